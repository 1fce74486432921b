import json
from itertools import islice

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from tasks.clock import now


def queue_delegations(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    database = schema_editor.connection.alias
    edges = apps.get_model("tasks", "EdgeRow").objects.using(database).filter(delegated_at__isnull=False)
    pks = iter(sorted(set(edges.values_list("task_id", flat=True))))
    changes = apps.get_model("tasks", "Change").objects.using(database)
    while some := list(islice(pks, 5_000)):
        changes.create(tasks=json.dumps(some), urgent=True, at=now())


def copy_spend(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Each task holds its totals already, so none needs to be folded again."""
    database, spend, last = schema_editor.connection.alias, apps.get_model("tasks", "SpendRow"), 0
    tasks = apps.get_model("tasks", "TaskRow").objects.using(database).order_by("pk").values_list("pk", "folded")
    while some := list(tasks.filter(pk__gt=last)[:1_000]):
        spend.objects.using(database).bulk_create(
            spend(task_id=pk, currency=currency, amount=min(ledger.get("total", 0), 2**63 - 1))
            for pk, folded in some
            for currency, ledger in json.loads(bytes(folded) or b"{}").get("ledgers", {}).items()
        )
        last = some[-1][0]


class Migration(migrations.Migration):
    dependencies = [
        ("tasks", "0007_budgets"),
    ]

    operations = [
        migrations.CreateModel(
            name="DelegationRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "parent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.taskrow",
                    ),
                ),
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
                "db_table": "delegation",
                "indexes": [models.Index(fields=["task", "parent"], name="delegation_by_task")],
                "constraints": [models.UniqueConstraint(fields=("parent", "task"), name="delegation_identity")],
            },
        ),
        migrations.CreateModel(
            name="MemberRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("depth", models.IntegerField()),
                (
                    "parent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.taskrow",
                    ),
                ),
                (
                    "root",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.taskrow",
                    ),
                ),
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
                "db_table": "workflow_member",
                "indexes": [models.Index(fields=["root", "depth", "task"], name="member_by_root")],
                "constraints": [models.UniqueConstraint(fields=("task", "root"), name="member_identity")],
            },
        ),
        migrations.CreateModel(
            name="SpendRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("currency", models.TextField()),
                ("amount", models.BigIntegerField()),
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
                "db_table": "task_spend",
                "indexes": [models.Index(fields=["currency", "amount", "task"], name="spend_by_amount")],
                "constraints": [models.UniqueConstraint(fields=("task", "currency"), name="spend_identity")],
            },
        ),
        migrations.RunPython(queue_delegations),
        migrations.RunPython(copy_spend),
    ]
