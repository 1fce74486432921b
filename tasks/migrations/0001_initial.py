import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(unique=True)),
                ("url", models.TextField(default="")),
                ("grpc_address", models.TextField(default="")),
                ("credentials", models.TextField(default="")),
                ("watch", models.BooleanField(default=False)),
                ("subscribe_legacy", models.BooleanField(default=False)),
                ("model", models.TextField(default="")),
                ("spend_total", models.TextField(default="")),
                ("cancel_limit", models.PositiveIntegerField(default=60)),
                ("automatic_references", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.BigIntegerField(db_index=True)),
                ("actor", models.TextField()),
                ("actor_key", models.TextField()),
                ("action", models.TextField()),
                ("subject", models.TextField()),
                ("detail", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="BulkCancel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField(unique=True)),
                ("by", models.TextField()),
                ("reason", models.TextField()),
                ("chosen", models.TextField()),
                ("requested_at", models.BigIntegerField()),
            ],
            options={
                "db_table": "bulk_cancel",
            },
        ),
        migrations.CreateModel(
            name="TaskRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("a2a_id", models.TextField()),
                ("arrivals", models.BinaryField()),
                ("folded", models.BinaryField()),
                ("folded_until", models.BigIntegerField(null=True)),
                ("last_at", models.BigIntegerField(null=True)),
                ("erased_at", models.BigIntegerField(null=True)),
                ("context_id", models.TextField(null=True)),
                ("type", models.TextField()),
                ("state", models.TextField()),
                ("outcome", models.TextField(null=True)),
                ("started_at", models.BigIntegerField()),
                ("requested_at", models.BigIntegerField(null=True)),
                ("ended_at", models.BigIntegerField(null=True)),
                ("reach_at", models.BigIntegerField(null=True)),
                ("checked", models.BooleanField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.agent",
                    ),
                ),
            ],
            options={
                "db_table": "task",
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("tasks", models.TextField()),
                ("urgent", models.BooleanField()),
                ("at", models.BigIntegerField()),
            ],
            options={
                "db_table": "change",
            },
        ),
        migrations.CreateModel(
            name="Destination",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(unique=True)),
                ("webhook", models.BooleanField()),
                ("secrets", models.TextField()),
                ("kinds", models.JSONField()),
                ("base_url", models.TextField()),
            ],
            options={
                "db_table": "alert_destination",
            },
        ),
        migrations.CreateModel(
            name="Lease",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("owner", models.TextField()),
                ("until", models.DateTimeField()),
            ],
            options={
                "db_table": "lease",
            },
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("task_type", models.TextField(db_index=True)),
                ("policy", models.TextField()),
                ("by", models.TextField()),
                ("reason", models.TextField(default="")),
                ("at", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="PriceRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("model", models.TextField(unique=True)),
                ("input", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                ("cache_read", models.BigIntegerField(null=True)),
                ("cache_write", models.BigIntegerField(null=True)),
                ("set_at", models.BigIntegerField()),
            ],
            options={
                "db_table": "price",
            },
        ),
        migrations.CreateModel(
            name="SignInTry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("address", models.TextField()),
                ("at", models.BigIntegerField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", models.TextField()),
                ("agents", models.JSONField(null=True)),
                ("created_at", models.BigIntegerField()),
                ("name", models.TextField()),
                ("digest", models.TextField(unique=True)),
                ("ending", models.TextField()),
                ("used_at", models.BigIntegerField(null=True)),
                ("ends_at", models.BigIntegerField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Watch",
            fields=[
                (
                    "agent",
                    models.OneToOneField(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="tasks.agent",
                    ),
                ),
                ("checked_at", models.BigIntegerField()),
                ("problem", models.TextField()),
                ("tasks", models.IntegerField()),
                ("streams", models.IntegerField()),
            ],
            options={
                "db_table": "watch",
            },
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("incident", models.TextField(unique=True)),
                ("kind", models.TextField()),
                ("a2a_id", models.TextField(null=True)),
                ("title", models.TextField()),
                ("text", models.TextField()),
                ("at", models.BigIntegerField()),
                (
                    "agent",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tasks.agent"
                    ),
                ),
            ],
            options={
                "db_table": "alert",
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("request_id", models.TextField(unique=True)),
                ("purpose", models.TextField(default="cancel")),
                ("nonce", models.TextField(null=True)),
                ("by", models.TextField()),
                ("reason", models.TextField()),
                ("requested_at", models.BigIntegerField()),
                ("expires_at", models.BigIntegerField()),
                ("open", models.BooleanField(default=True)),
                ("due_at", models.BigIntegerField(default=0)),
                ("owner", models.TextField(default="")),
                ("tries", models.IntegerField(default=0)),
                ("in_doubt", models.BooleanField(default=False)),
                ("sent_at", models.BigIntegerField(null=True)),
                ("answered_at", models.BigIntegerField(null=True)),
                ("result", models.TextField(default="")),
                ("detail", models.TextField(default="")),
                ("message", models.TextField(default="")),
                ("context", models.JSONField(default=dict)),
                ("awaits_end", models.BooleanField(default=False)),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.agent",
                    ),
                ),
                (
                    "started",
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
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="attempts",
                        to="tasks.taskrow",
                    ),
                ),
            ],
            options={
                "db_table": "outbox",
            },
        ),
        migrations.CreateModel(
            name="ChargeRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.IntegerField()),
                ("start", models.BigIntegerField()),
                ("at", models.BigIntegerField()),
                ("currency", models.TextField()),
                ("amount", models.BigIntegerField(null=True)),
                ("input", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                ("unpriced", models.BigIntegerField()),
                ("model", models.TextField()),
                ("origin", models.TextField()),
                ("priced_by", models.TextField()),
                ("priced_as", models.TextField()),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="charges",
                        to="tasks.taskrow",
                    ),
                ),
            ],
            options={
                "db_table": "charge",
            },
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.IntegerField()),
                ("at", models.BigIntegerField()),
                ("folded", models.BinaryField()),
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
                "db_table": "checkpoint",
            },
        ),
        migrations.CreateModel(
            name="CheckRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("since", models.BigIntegerField()),
                ("due", models.BigIntegerField(default=0)),
                ("evidence", models.TextField()),
                ("weight", models.IntegerField(default=1)),
                ("open", models.BooleanField(default=True)),
                ("alerted", models.BooleanField(db_default=False)),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="checks",
                        to="tasks.taskrow",
                    ),
                ),
            ],
            options={
                "db_table": "failed_check",
            },
        ),
        migrations.CreateModel(
            name="CompensatingAction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.TextField()),
                ("of_agent", models.TextField(default="")),
                ("text", models.TextField()),
                ("by", models.TextField()),
                ("at", models.BigIntegerField()),
                (
                    "to",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tasks.agent"),
                ),
            ],
            options={
                "db_table": "compensating_action",
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("due_at", models.BigIntegerField(null=True)),
                ("tries", models.IntegerField(default=0)),
                ("sent_at", models.BigIntegerField(null=True)),
                ("problem", models.TextField(default="")),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="deliveries", to="tasks.alert"
                    ),
                ),
                (
                    "destination",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="deliveries", to="tasks.destination"
                    ),
                ),
            ],
            options={
                "db_table": "alert_delivery",
            },
        ),
        migrations.CreateModel(
            name="EdgeRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("named_agent", models.TextField(null=True)),
                ("named_id", models.TextField()),
                ("referenced_at", models.BigIntegerField(null=True)),
                ("delegated_at", models.BigIntegerField(null=True)),
                ("resumed_at", models.BigIntegerField(null=True)),
                ("declared", models.TextField(null=True)),
                (
                    "target",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="incoming",
                        to="tasks.taskrow",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="edges",
                        to="tasks.taskrow",
                    ),
                ),
            ],
            options={
                "db_table": "edge",
            },
        ),
        migrations.CreateModel(
            name="EffectRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.IntegerField()),
                ("at", models.BigIntegerField()),
                ("kind", models.TextField()),
                ("key", models.TextField(null=True)),
                ("description", models.TextField(null=True)),
                ("noop", models.BooleanField()),
                ("compensates", models.TextField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.agent",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="effects",
                        to="tasks.taskrow",
                    ),
                ),
            ],
            options={
                "db_table": "effect",
            },
        ),
        migrations.CreateModel(
            name="EventRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField(null=True)),
                ("at", models.BigIntegerField()),
                ("received_at", models.BigIntegerField()),
                ("source", models.TextField()),
                ("kind", models.TextField()),
                ("raw", models.TextField()),
                ("terms", models.TextField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.agent",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="events",
                        to="tasks.taskrow",
                    ),
                ),
            ],
            options={
                "db_table": "event",
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("a2a_id", models.TextField()),
                ("check_name", models.TextField(default="")),
                ("title", models.TextField()),
                ("broke", models.TextField()),
                ("steps", models.TextField()),
                ("evidence", models.TextField()),
                ("by", models.TextField()),
                ("at", models.BigIntegerField()),
                ("nonce", models.TextField(unique=True)),
                (
                    "agent",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tasks.agent"),
                ),
            ],
            options={
                "db_table": "finding",
            },
        ),
        migrations.CreateModel(
            name="Follow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("a2a_id", models.TextField()),
                ("followed", models.BooleanField(default=False)),
                ("stopped", models.BooleanField(default=False)),
                ("asked_at", models.BigIntegerField(null=True)),
                ("checked_at", models.BigIntegerField(null=True)),
                ("problem", models.TextField(default="")),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.agent",
                    ),
                ),
            ],
            options={
                "db_table": "follow",
            },
        ),
        migrations.CreateModel(
            name="Heard",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.TextField()),
                ("at", models.BigIntegerField()),
                ("offset", models.BigIntegerField(null=True)),
                (
                    "agent",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tasks.agent"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LedgerRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reference", models.TextField()),
                ("at", models.BigIntegerField()),
                ("kind", models.TextField()),
                ("key", models.TextField(null=True)),
                ("description", models.TextField(null=True)),
                ("compensates", models.TextField(null=True)),
                ("role", models.TextField()),
                ("moment", models.TextField()),
                ("repeated", models.BooleanField()),
                ("standing", models.TextField()),
                ("undone_by", models.BigIntegerField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.agent",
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
                "db_table": "ledger",
            },
        ),
        migrations.CreateModel(
            name="Limit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("currency", models.TextField(default="USD")),
                ("spend", models.BigIntegerField(null=True)),
                ("burn", models.BigIntegerField(null=True)),
                ("silence", models.IntegerField(null=True)),
                (
                    "agent",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tasks.agent"
                    ),
                ),
            ],
            options={
                "db_table": "alert_limit",
            },
        ),
        migrations.CreateModel(
            name="MessageRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.IntegerField()),
                ("at", models.BigIntegerField()),
                ("message_id", models.TextField()),
                ("role", models.TextField()),
                ("text", models.TextField()),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="messages",
                        to="tasks.taskrow",
                    ),
                ),
            ],
            options={
                "db_table": "message",
            },
        ),
        migrations.CreateModel(
            name="NameRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.IntegerField()),
                ("text", models.TextField()),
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
                "db_table": "artifact_name",
            },
        ),
        migrations.CreateModel(
            name="Person",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", models.TextField()),
                ("agents", models.JSONField(null=True)),
                ("created_at", models.BigIntegerField()),
                ("identity", models.TextField(null=True, unique=True)),
                ("by_group", models.BooleanField(default=False)),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="person", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LoginLink",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.TextField(unique=True)),
                ("ends_at", models.BigIntegerField()),
                (
                    "person",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tasks.person"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PieceRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.IntegerField()),
                ("at", models.BigIntegerField()),
                ("artifact", models.IntegerField()),
                ("replaces", models.BooleanField()),
                ("kind", models.TextField()),
                ("media_type", models.TextField()),
                ("filename", models.TextField()),
                ("data", models.BinaryField()),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="pieces",
                        to="tasks.taskrow",
                    ),
                ),
            ],
            options={
                "db_table": "piece",
            },
        ),
        migrations.CreateModel(
            name="Refusal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cause", models.TextField()),
                ("count", models.BigIntegerField(default=0)),
                ("at", models.BigIntegerField()),
                (
                    "agent",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tasks.agent"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reply",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "verdict",
                    models.TextField(
                        choices=[
                            ("worked", "Worked"),
                            ("did_not_work", "Did Not Work"),
                            ("partially_worked", "Partially Worked"),
                        ]
                    ),
                ),
                ("note", models.TextField()),
                ("by", models.TextField()),
                ("at", models.BigIntegerField()),
                ("nonce", models.TextField(unique=True)),
                (
                    "finding",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="replies", to="tasks.finding"
                    ),
                ),
            ],
            options={
                "db_table": "finding_reply",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="SpanRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("span", models.BinaryField()),
                ("awaits", models.TextField(null=True)),
                ("received_at", models.BigIntegerField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.agent",
                    ),
                ),
            ],
            options={
                "db_table": "span",
            },
        ),
        migrations.CreateModel(
            name="TallyRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("length", models.BigIntegerField()),
                ("start", models.BigIntegerField()),
                ("type", models.TextField()),
                ("tally", models.TextField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.agent",
                    ),
                ),
            ],
            options={
                "db_table": "cancel_tally",
            },
        ),
        migrations.CreateModel(
            name="Target",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", models.TextField()),
                ("handled", models.TextField(default="")),
                (
                    "bulk",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="targets",
                        to="tasks.bulkcancel",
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
                "db_table": "bulk_target",
            },
        ),
        migrations.CreateModel(
            name="WarningRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("level", models.TextField()),
                ("partial", models.BooleanField(null=True)),
                ("depth", models.IntegerField()),
                ("declared", models.IntegerField(default=0)),
                ("discarded", models.BooleanField(default=False)),
                ("cleared", models.BooleanField(default=False)),
                ("standing", models.TextField(default="open")),
                ("open", models.BooleanField(default=True)),
                ("alerted", models.BooleanField(db_default=False)),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="warned",
                        to="tasks.taskrow",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="warnings",
                        to="tasks.taskrow",
                    ),
                ),
                (
                    "via",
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
                "db_table": "warning",
            },
        ),
        migrations.CreateModel(
            name="CancelRow",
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
                ("type", models.TextField()),
                ("at", models.BigIntegerField()),
                ("marks", models.TextField()),
                ("tally", models.TextField()),
                ("stop", models.TextField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tasks.agent",
                    ),
                ),
            ],
            options={
                "db_table": "cancel",
            },
        ),
        migrations.AddIndex(
            model_name="taskrow",
            index=models.Index(fields=["started_at", "a2a_id", "id"], name="task_by_start"),
        ),
        migrations.AddIndex(
            model_name="taskrow",
            index=models.Index(fields=["state", "started_at"], name="task_by_state"),
        ),
        migrations.AddIndex(
            model_name="taskrow",
            index=models.Index(fields=["agent", "started_at"], name="task_by_agent"),
        ),
        migrations.AddIndex(
            model_name="taskrow",
            index=models.Index(fields=["type", "started_at"], name="task_by_type"),
        ),
        migrations.AddIndex(
            model_name="taskrow",
            index=models.Index(fields=["context_id"], name="task_by_context"),
        ),
        migrations.AddIndex(
            model_name="taskrow",
            index=models.Index(
                condition=models.Q(("outcome__isnull", False)), fields=["outcome", "started_at"], name="task_by_outcome"
            ),
        ),
        migrations.AddConstraint(
            model_name="taskrow",
            constraint=models.UniqueConstraint(fields=("a2a_id", "agent"), name="task_identity"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(condition=models.Q(("open", True)), fields=["agent", "due_at"], name="outbox_open"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(condition=models.Q(("awaits_end", True)), fields=["started"], name="outbox_awaiting"),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(fields=("task", "nonce"), name="outbox_nonce"),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(
                condition=models.Q(("open", True), ("purpose", "cancel")), fields=("task",), name="outbox_one_cancel"
            ),
        ),
        migrations.AddIndex(
            model_name="chargerow",
            index=models.Index(fields=["task", "step"], name="charge_by_step"),
        ),
        migrations.AddIndex(
            model_name="chargerow",
            index=models.Index(fields=["at"], name="charge_by_time"),
        ),
        migrations.AddIndex(
            model_name="chargerow",
            index=models.Index(condition=models.Q(("amount__isnull", True)), fields=["model"], name="charge_unpriced"),
        ),
        migrations.AddIndex(
            model_name="checkpoint",
            index=models.Index(fields=["task", "step"], name="checkpoint_by_step"),
        ),
        migrations.AddIndex(
            model_name="checkrow",
            index=models.Index(fields=["name", "since"], name="check_by_name"),
        ),
        migrations.AddIndex(
            model_name="checkrow",
            index=models.Index(fields=["since"], name="check_by_time"),
        ),
        migrations.AddIndex(
            model_name="checkrow",
            index=models.Index(condition=models.Q(("alerted", False)), fields=["name", "due"], name="check_to_alert"),
        ),
        migrations.AddIndex(
            model_name="checkrow",
            index=models.Index(condition=models.Q(("open", True)), fields=["task", "due"], name="check_open"),
        ),
        migrations.AddConstraint(
            model_name="checkrow",
            constraint=models.UniqueConstraint(fields=("task", "name"), name="check_identity"),
        ),
        migrations.AddConstraint(
            model_name="compensatingaction",
            constraint=models.UniqueConstraint(fields=("kind", "of_agent"), name="action_identity"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="delivery_due"),
        ),
        migrations.AddIndex(
            model_name="edgerow",
            index=models.Index(fields=["named_id"], name="edge_by_name"),
        ),
        migrations.AddIndex(
            model_name="edgerow",
            index=models.Index(fields=["target", "task"], name="edge_by_target"),
        ),
        migrations.AddConstraint(
            model_name="edgerow",
            constraint=models.UniqueConstraint(fields=("task", "number"), name="edge_identity"),
        ),
        migrations.AddIndex(
            model_name="effectrow",
            index=models.Index(fields=["task", "step"], name="effect_by_step"),
        ),
        migrations.AddIndex(
            model_name="effectrow",
            index=models.Index(fields=["agent", "key"], name="effect_by_key"),
        ),
        migrations.AddIndex(
            model_name="effectrow",
            index=models.Index(fields=["agent", "compensates"], name="effect_by_undo"),
        ),
        migrations.AddIndex(
            model_name="eventrow",
            index=models.Index(fields=["task", "at"], name="event_by_time"),
        ),
        migrations.AddConstraint(
            model_name="eventrow",
            constraint=models.UniqueConstraint(fields=("task", "key"), name="event_identity"),
        ),
        migrations.AddConstraint(
            model_name="follow",
            constraint=models.UniqueConstraint(fields=("agent", "a2a_id"), name="follow_identity"),
        ),
        migrations.AddConstraint(
            model_name="heard",
            constraint=models.UniqueConstraint(fields=("agent", "source"), name="heard_identity"),
        ),
        migrations.AddIndex(
            model_name="ledgerrow",
            index=models.Index(fields=["at", "id"], name="ledger_by_time"),
        ),
        migrations.AddIndex(
            model_name="ledgerrow",
            index=models.Index(fields=["task", "standing", "at"], name="ledger_by_task"),
        ),
        migrations.AddIndex(
            model_name="ledgerrow",
            index=models.Index(fields=["agent", "at"], name="ledger_by_agent"),
        ),
        migrations.AddIndex(
            model_name="ledgerrow",
            index=models.Index(fields=["kind", "at"], name="ledger_by_kind"),
        ),
        migrations.AddIndex(
            model_name="ledgerrow",
            index=models.Index(fields=["moment", "at"], name="ledger_by_moment"),
        ),
        migrations.AddIndex(
            model_name="ledgerrow",
            index=models.Index(fields=["standing", "at"], name="ledger_by_standing"),
        ),
        migrations.AddIndex(
            model_name="ledgerrow",
            index=models.Index(condition=models.Q(("repeated", True)), fields=["at"], name="ledger_repeated"),
        ),
        migrations.AddIndex(
            model_name="ledgerrow",
            index=models.Index(condition=models.Q(("key__isnull", True)), fields=["at"], name="ledger_keyless"),
        ),
        migrations.AddIndex(
            model_name="ledgerrow",
            index=models.Index(condition=models.Q(("role", "retry")), fields=["at"], name="ledger_retries"),
        ),
        migrations.AddIndex(
            model_name="ledgerrow",
            index=models.Index(condition=models.Q(("role", "undo")), fields=["at"], name="ledger_undos"),
        ),
        migrations.AddConstraint(
            model_name="ledgerrow",
            constraint=models.UniqueConstraint(fields=("task", "reference"), name="ledger_identity"),
        ),
        migrations.AddIndex(
            model_name="messagerow",
            index=models.Index(fields=["task", "step"], name="message_by_step"),
        ),
        migrations.AddConstraint(
            model_name="messagerow",
            constraint=models.UniqueConstraint(fields=("task", "message_id"), name="message_identity"),
        ),
        migrations.AddConstraint(
            model_name="namerow",
            constraint=models.UniqueConstraint(fields=("task", "text"), name="artifact_name_identity"),
        ),
        migrations.AddIndex(
            model_name="piecerow",
            index=models.Index(fields=["task", "step"], name="piece_by_step"),
        ),
        migrations.AddConstraint(
            model_name="refusal",
            constraint=models.UniqueConstraint(fields=("agent", "cause"), name="refusal_identity"),
        ),
        migrations.AddIndex(
            model_name="spanrow",
            index=models.Index(fields=["agent", "received_at"], name="span_by_age"),
        ),
        migrations.AddIndex(
            model_name="spanrow",
            index=models.Index(
                condition=models.Q(("awaits__isnull", False)), fields=["agent", "awaits"], name="span_awaiting"
            ),
        ),
        migrations.AddConstraint(
            model_name="spanrow",
            constraint=models.UniqueConstraint(fields=("agent", "key"), name="span_identity"),
        ),
        migrations.AddConstraint(
            model_name="tallyrow",
            constraint=models.UniqueConstraint(fields=("length", "start", "agent", "type"), name="tally_identity"),
        ),
        migrations.AddIndex(
            model_name="target",
            index=models.Index(fields=["task"], name="bulk_target_by_task"),
        ),
        migrations.AddConstraint(
            model_name="target",
            constraint=models.UniqueConstraint(fields=("bulk", "task"), name="bulk_target_identity"),
        ),
        migrations.AddIndex(
            model_name="warningrow",
            index=models.Index(fields=["source", "depth", "task"], name="warning_by_source"),
        ),
        migrations.AddIndex(
            model_name="warningrow",
            index=models.Index(
                condition=models.Q(("open", True)), fields=["source", "depth", "task"], name="warning_open"
            ),
        ),
        migrations.AddIndex(
            model_name="warningrow",
            index=models.Index(
                condition=models.Q(("alerted", False), ("open", True)), fields=["source"], name="warning_to_alert"
            ),
        ),
        migrations.AddConstraint(
            model_name="warningrow",
            constraint=models.UniqueConstraint(fields=("task", "source"), name="warning_identity"),
        ),
        migrations.AddIndex(
            model_name="cancelrow",
            index=models.Index(fields=["at", "task"], name="cancel_by_time"),
        ),
        migrations.AddIndex(
            model_name="cancelrow",
            index=models.Index(fields=["agent", "at"], name="cancel_by_agent"),
        ),
    ]
