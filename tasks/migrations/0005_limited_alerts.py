from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0004_span_seeks"),
    ]

    operations = [
        migrations.AddField(
            model_name="alert",
            name="limited_text",
            field=models.TextField(null=True),
        ),
    ]
