from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0003_discards"),
    ]

    operations = [
        migrations.AddField(
            model_name="spanrow",
            name="seeks",
            field=models.TextField(null=True),
        ),
        migrations.AddIndex(
            model_name="spanrow",
            index=models.Index(fields=["key"], name="span_by_key"),
        ),
        migrations.AddIndex(
            model_name="spanrow",
            index=models.Index(condition=models.Q(("seeks__isnull", False)), fields=["seeks"], name="span_seeking"),
        ),
    ]
