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
                ("number", models.IntegerField(unique=True)),
                ("digest", models.BigIntegerField(null=True)),
                ("input_at", models.BigIntegerField(null=True)),
                ("sketch", models.BinaryField()),
                ("step", models.IntegerField()),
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
                ("work", models.TextField()),
                ("tasks", models.TextField()),
                ("at", models.BigIntegerField()),
                ("due", models.BigIntegerField()),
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
            model_name="alert",
            name="limited_text",
            field=models.TextField(null=True),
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
            model_name="spanrow",
            name="seeks",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="warningrow",
            name="discards",
            field=models.TextField(db_default=""),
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
        migrations.AddIndex(
            model_name="spanrow",
            index=models.Index(fields=["key"], name="span_by_key"),
        ),
        migrations.AddIndex(
            model_name="spanrow",
            index=models.Index(condition=models.Q(("seeks__isnull", False)), fields=["seeks"], name="span_seeking"),
        ),
        migrations.AddIndex(
            model_name="taskrow",
            index=models.Index(condition=models.Q(("erased_at__isnull", False)), fields=["agent"], name="task_erased"),
        ),
        migrations.AddIndex(
            model_name="indexedtext",
            index=models.Index(fields=["input_at", "number"], name="text_by_time"),
        ),
    ]
