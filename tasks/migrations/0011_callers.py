from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0010_all_spend"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="caller_path",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="taskrow",
            name="caller",
            field=models.TextField(null=True),
        ),
        migrations.AddIndex(
            model_name="taskrow",
            index=models.Index(
                condition=models.Q(("caller__isnull", False)), fields=["caller", "started_at"], name="task_by_caller"
            ),
        ),
    ]
