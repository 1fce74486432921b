import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="IndexedText",
            fields=[
                (
                    "task",
                    models.OneToOneField(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="tasks.taskrow",
                    ),
                ),
                ("input_at", models.BigIntegerField(db_index=True, null=True)),
                ("sketch", models.BinaryField()),
                ("echoes", models.TextField(null=True)),
                ("rests_until", models.BigIntegerField(null=True)),
            ],
            options={
                "db_table": "indexed_text",
            },
        ),
        migrations.CreateModel(
            name="IndexNode",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("split", models.BooleanField()),
                ("entries", models.BinaryField()),
            ],
            options={
                "db_table": "index_node",
            },
        ),
        migrations.CreateModel(
            name="TextChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tasks", models.TextField()),
                ("due", models.BigIntegerField(default=0)),
                ("refold", models.BooleanField(default=False)),
            ],
            options={
                "db_table": "text_change",
            },
        ),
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
        migrations.CreateModel(
            name="ShortArtifact",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.BigIntegerField()),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.taskrow",
                    ),
                ),
            ],
            options={
                "db_table": "short_artifact",
                "indexes": [models.Index(fields=["task"], name="short_artifact_by_task")],
                "constraints": [models.UniqueConstraint(fields=("key", "task"), name="short_artifact_identity")],
            },
        ),
    ]
