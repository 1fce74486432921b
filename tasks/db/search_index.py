"""Each database's own full-text index, over message text and artifact names.

The database keeps the indexes up to date, so text that is erased or folded again cannot still be found.
"""

import re
import unicodedata
from typing import Any

from django.db import connections
from django.db.models.expressions import RawSQL

from tasks.db.plain_text import ELLIPSIS, in_utf8, spell_out, spell_out_sql, unaccented, unaccented_sql
from tasks.db.sql import postgres

_TABLES = ("message", "artifact_name")
_INDEXED = 20_000  # characters of each text
# All of ASCII but letters and digits, so that "doc5.txt" is two words; and the punctuation beyond it, which
# PostgreSQL's C locale takes for letters.
_ASCII = r"\x01-/:-@\[-`{-\x7f"
_SEPARATORS = rf"[{_ASCII}\u00a0\u00a1\u00ab\u00b7\u00bb\u00bf\u2000-\u200b\u200e-\u206f\u3000-\u3002]+"


def install(using: str, **signal: Any) -> None:
    """Runs after every migration, since SQLite drops a table's triggers whenever it alters the table."""
    connection = connections[using]
    if not set(_TABLES) <= set(connection.introspection.table_names()):
        return
    with connection.cursor() as cursor:
        for statement in _for_postgres(connection) if connection.vendor == "postgresql" else _for_sqlite():
            cursor.execute(statement)


def reinstall(using: str) -> None:
    """For a migration, when what is indexed has changed."""
    connection = connections[using]
    with connection.cursor() as cursor:
        for table in _TABLES:
            if connection.vendor == "postgresql":
                cursor.execute(f"DROP INDEX IF EXISTS {table}_words")
            else:
                for trigger in ("add", "drop", "change"):
                    cursor.execute(f"DROP TRIGGER IF EXISTS {table}_words_{trigger}")
                cursor.execute(f"DROP TABLE IF EXISTS {table}_words")
        install(using)
        for table in _TABLES if connection.vendor == "sqlite" else ():
            cursor.execute(f"INSERT INTO {table}_words (rowid, text) SELECT id, {_indexed(table)} FROM {table}")


def _indexed(row: str) -> str:
    """On SQLite, whose tokenizer then takes off the accents."""
    start = f"substr({row}.text, 1, {_INDEXED})"
    return (
        f"CASE WHEN length(CAST({row}.text AS BLOB)) = length({row}.text) THEN {start} ELSE {spell_out_sql(start)} END"
    )


def _vector(connection: Any) -> str:
    text, separators = f"left(text, {_INDEXED})", f"[{_ASCII}]+"
    if in_utf8(connection):
        text, separators = unaccented_sql(text), _SEPARATORS
    return f"to_tsvector('simple', regexp_replace({text}, '{separators}', ' ', 'g'))"


def _for_postgres(connection: Any) -> list[str]:
    return [
        *(
            f"CREATE INDEX IF NOT EXISTS {table}_words ON {table} USING gin ({_vector(connection)})"
            for table in _TABLES
        ),
        *(
            f"CREATE INDEX IF NOT EXISTS task_{column}_prefix ON task ({column} text_pattern_ops)"
            for column in ("a2a_id", "context_id")
        ),
    ]


def _for_sqlite() -> list[str]:
    statements = []
    for table in _TABLES:
        words = f"{table}_words"
        add = f"INSERT INTO {words} (rowid, text) VALUES (new.id, {_indexed('new')});"
        drop = f"INSERT INTO {words} ({words}, rowid, text) VALUES ('delete', old.id, {_indexed('old')});"
        statements += [
            f"""CREATE VIRTUAL TABLE IF NOT EXISTS {words}
                USING fts5(text, content='', columnsize=0, tokenize='unicode61 remove_diacritics 2')""",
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

    An id may be shortened, as lists show it. Those with a row id below `first` may be left out.
    """
    connection = connections["default"]
    spelt = unicodedata.normalize("NFC", text)
    if not postgres():
        spelt = spell_out(spelt)
    elif in_utf8(connection):
        spelt = unaccented(text)
    else:
        text = text.replace("…", "...")  # The encoding may lack it.
    words = [word for word in re.split(_SEPARATORS, spelt) if any(map(str.isalnum, word))]
    if postgres():
        has = "SELECT task_id FROM {table} WHERE {vector} @@ to_tsquery('simple', %s) AND task_id >= {first:d}"
        query = " & ".join(map(_in_any_case, words))
    else:
        # The plus makes SQLite use the index on task_id, and not read ids from the lowest up.
        later = "AND rowid >= (SELECT MIN(+id) FROM {table} WHERE task_id >= {first:d})" if first else ""
        rowids = "SELECT rowid FROM {table}_words WHERE {table}_words MATCH %s"
        has = f"SELECT task_id FROM {{table}} WHERE id IN ({rowids} {later})"
        query = " ".join(f'"{word}"*' for word in words)
    tables = _TABLES if words else ()
    named = [_named(column, text) for column in ("a2a_id", "context_id", "caller")]
    if len(ends := ELLIPSIS.split(text)) == 2 and any(ends):
        named += [_named(column, *ends) for column in ("a2a_id", "context_id")]
    selects = [select for select, _ in named]
    vector = _vector(connection) if postgres() else ""
    selects += [has.format(table=table, vector=vector, first=first) for table in tables]
    return RawSQL(" UNION ALL ".join(selects), [*(p for _, params in named for p in params), *[query] * len(tables)])


def _in_any_case(word: str) -> str:
    """PostgreSQL's C locale knows the case of ASCII alone, so other words are tried as they are usually written."""
    forms = {word} if word.isascii() else {word, word.lower(), word.capitalize(), word.upper()}
    return "(" + " | ".join(f"'{form}':*" for form in sorted(forms)) + ")"


def _named(column: str, start: str, end: str = "") -> tuple[str, list[str]]:
    if postgres():
        pattern = "%".join(re.sub(r"([\\%_])", r"\\\1", piece) for piece in (start, end))
        return f"SELECT id FROM task WHERE {column} LIKE %s", [pattern]
    select, params = f"SELECT id FROM task WHERE {column} >= %s AND {column} < %s", [start, start + "\U0010ffff"]
    return (f"{select} AND substr({column}, -{len(end)}) = %s", [*params, end]) if end else (select, params)
