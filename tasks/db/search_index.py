"""Each database's own full-text index, over message text and artifact names.

The database keeps the indexes up to date, so text that is erased or folded again cannot still be found.
"""

import re
from typing import Any

from django.db import connections
from django.db.models.expressions import RawSQL

from tasks.db.sql import postgres

_TABLES = ("message", "artifact_name")
_INDEXED = 20_000  # characters of each text
_SEPARATORS = r"[\x01-/:-@\[-`{-\x7f]+"  # all of ASCII but letters and digits, so that "doc5.txt" is two words
_VECTOR = f"to_tsvector('simple', regexp_replace(left(text, {_INDEXED}), '{_SEPARATORS}', ' ', 'g'))"


def install(using: str, **signal: Any) -> None:
    """Runs after every migration, since SQLite drops a table's triggers whenever it alters the table."""
    connection = connections[using]
    if not set(_TABLES) <= set(connection.introspection.table_names()):
        return
    with connection.cursor() as cursor:
        for statement in _for_postgres() if connection.vendor == "postgresql" else _for_sqlite():
            cursor.execute(statement)


def _for_postgres() -> list[str]:
    return [
        *(f"CREATE INDEX IF NOT EXISTS {table}_words ON {table} USING gin ({_VECTOR})" for table in _TABLES),
        *(
            f"CREATE INDEX IF NOT EXISTS task_{column}_prefix ON task ({column} text_pattern_ops)"
            for column in ("a2a_id", "context_id")
        ),
    ]


def _for_sqlite() -> list[str]:
    statements = []
    for table in _TABLES:
        words = f"{table}_words"
        add = f"INSERT INTO {words} (rowid, text) VALUES (new.id, substr(new.text, 1, {_INDEXED}));"
        drop = f"INSERT INTO {words} ({words}, rowid, text) VALUES ('delete', old.id, substr(old.text, 1, {_INDEXED}));"
        statements += [
            f"""CREATE VIRTUAL TABLE IF NOT EXISTS {words}
                USING fts5(text, content='', columnsize=0, tokenize='unicode61 remove_diacritics 0')""",
            f"CREATE TRIGGER IF NOT EXISTS {words}_add AFTER INSERT ON {table} BEGIN {add} END",
            f"CREATE TRIGGER IF NOT EXISTS {words}_drop AFTER DELETE ON {table} BEGIN {drop} END",
            f"CREATE TRIGGER IF NOT EXISTS {words}_change AFTER UPDATE OF text ON {table} BEGIN {drop} {add} END",
        ]
    return statements


def purge() -> None:
    """After an erasure. SQLite only marks words as deleted; this takes them out of its index."""
    if not postgres():
        with connections["default"].cursor() as cursor:
            for table in _TABLES:
                cursor.execute(f"INSERT INTO {table}_words ({table}_words) VALUES ('optimize')")


def tasks_with(text: str, first: int = 0) -> RawSQL:
    """The tasks whose id, context or caller begins with `text`, or with all its words in a message or artifact name.

    Those with a row id below `first` may be left out.
    """
    words = [word for word in re.split(_SEPARATORS, text) if any(map(str.isalnum, word))]
    if postgres():
        begins, prefix = "{0} LIKE %s", [re.sub(r"([\\%_])", r"\\\1", text) + "%"]
        has = "SELECT task_id FROM {table} WHERE {vector} @@ to_tsquery('simple', %s) AND task_id >= {first:d}"
        query = " & ".join(f"'{word}':*" for word in words)
    else:
        begins, prefix = "{0} >= %s AND {0} < %s", [text, text + "\U0010ffff"]
        # The plus makes SQLite use the index on task_id, and not read ids from the lowest up.
        later = "AND rowid >= (SELECT MIN(+id) FROM {table} WHERE task_id >= {first:d})" if first else ""
        rowids = "SELECT rowid FROM {table}_words WHERE {table}_words MATCH %s"
        has = f"SELECT task_id FROM {{table}} WHERE id IN ({rowids} {later})"
        query = " ".join(f'"{word}"*' for word in words)
    tables = _TABLES if words else ()
    selects = [f"SELECT id FROM task WHERE {begins.format(column)}" for column in ("a2a_id", "context_id", "caller")]
    selects += [has.format(table=table, vector=_VECTOR, first=first) for table in tables]
    return RawSQL(" UNION ALL ".join(selects), [*prefix * 3, *[query] * len(tables)])
