import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0016_messages_in_doubt"),
    ]

    operations = [
        migrations.CreateModel(
            name="AsideRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("stage", models.TextField()),
                ("error", models.TextField()),
                ("since", models.BigIntegerField()),
                ("tries", models.IntegerField(default=0)),
                ("due", models.BigIntegerField()),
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
                "db_table": "set_aside",
                "constraints": [models.UniqueConstraint(fields=("task", "stage"), name="aside_identity")],
            },
        ),
    ]
