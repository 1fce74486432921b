import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0005_limited_alerts"),
    ]

    operations = [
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
                "indexes": [models.Index(fields=["input_at", "number"], name="text_by_time")],
            },
        ),
    ]
