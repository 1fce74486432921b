"""The pool after PostgreSQL has dropped its connections."""

from contextlib import closing

import psycopg
from django.db.utils import ConnectionHandler

from dashboard import environment


def test_the_first_query_succeeds_though_every_pooled_connection_is_dead(
    postgres, monkeypatch, tmp_path, django_db_blocker
):
    url = postgres.new_url(template="template1")
    monkeypatch.setenv("TASKWAKE_DATABASE_URL", url)
    config = environment.database(tmp_path)
    config["OPTIONS"]["pool"]["min_size"] = 12
    database = ConnectionHandler({"default": {}, "restarted": config})["restarted"]
    with django_db_blocker.unblock(), closing(database.pool), closing(database):
        database.pool.open(wait=True)
        with psycopg.connect(url) as session:
            others = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'taskwake'"
            assert session.execute(f"SELECT pg_terminate_backend(pid, 30000) {others}").rowcount == 12
        assert database.cursor().execute("SELECT 1").fetchone() == (1,)
