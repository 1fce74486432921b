from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0003_discards"),
    ]

    operations = [
        migrations.AddField(
            model_name="alert",
            name="limited_text",
            field=models.TextField(null=True),
        ),
    ]
