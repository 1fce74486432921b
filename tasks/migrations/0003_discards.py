from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0002_passages"),
    ]

    operations = [
        migrations.AddField(
            model_name="warningrow",
            name="discards",
            field=models.TextField(db_default=""),
        ),
        migrations.AddIndex(
            model_name="taskrow",
            index=models.Index(condition=models.Q(("erased_at__isnull", False)), fields=["agent"], name="task_erased"),
        ),
    ]
