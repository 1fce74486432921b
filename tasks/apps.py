from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate


class TasksConfig(AppConfig):
    name = "tasks"

    def ready(self) -> None:
        from tasks.db import plain_text, search_index

        connection_created.connect(plain_text.teach_sqlite)
        post_migrate.connect(search_index.install, sender=self)
