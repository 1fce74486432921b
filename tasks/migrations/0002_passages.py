from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="match_text",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="edgerow",
            name="quoted",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="edgerow",
            name="shared",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="messagerow",
            name="data",
            field=models.TextField(db_default=""),
        ),
        migrations.AddField(
            model_name="messagerow",
            name="earliest",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="messagerow",
            name="latest",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="messagerow",
            name="said",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="messagerow",
            name="tool_call",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="piecerow",
            name="earliest",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="warningrow",
            name="evidence",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="warningrow",
            name="no_output",
            field=models.BooleanField(db_default=False),
        ),
    ]
