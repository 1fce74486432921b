"""Text as a search compares it: without letter case and accents. `field__has=word` finds a word in that way."""

import re
import unicodedata
from typing import Any

from django.db import models

# Letters that Unicode does not split into a plain letter and an accent.
_LETTERS = {"ß": "ss", "ẞ": "ss", "ı": "i"} | {  # noqa: RUF001
    letter: plain
    for both, plain in {"øØ": "o", "łŁ": "l", "đĐ": "d", "æÆ": "ae", "œŒ": "oe"}.items()
    for letter in both
}
_ACCENTS = r"[\u0300-\u036f]+"
ELLIPSIS = re.compile(r"…|\.\.\.")  # where a page has shortened an id


def spell_out(text: str) -> str:
    return text.translate(str.maketrans(_LETTERS))  # type: ignore[arg-type]


def unaccented(text: str) -> str:
    return spell_out(re.sub(_ACCENTS, "", unicodedata.normalize("NFD", text)))


def plain(text: str) -> str:
    return unaccented(text).casefold()


def spell_out_sql(text: str) -> str:
    for letter, spelt in _LETTERS.items():
        text = f"replace({text}, '{letter}', '{spelt}')"
    return text


def in_utf8(connection: Any) -> bool:
    """For PostgreSQL, which in another encoding cannot take accents off. There they must be typed."""
    connection.ensure_connection()
    return connection.connection.info.parameter_status("server_encoding") == "UTF8"


def unaccented_sql(text: str) -> str:
    """For PostgreSQL. It needs no extension, which only a superuser may be able to add."""
    stripped = spell_out_sql(f"regexp_replace(normalize({text}, NFD), '{_ACCENTS}', '', 'g')")
    return f"CASE WHEN octet_length({text}) = length({text}) THEN {text} ELSE {stripped} END"


def teach_sqlite(connection: Any, **signal: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function("plain", 1, lambda text: text and plain(text), deterministic=True)


@models.TextField.register_lookup
@models.CharField.register_lookup
class Has(models.Lookup):
    """`icontains` knows the case of ASCII alone on SQLite and in PostgreSQL's C locale, and no accents anywhere."""

    lookup_name = "has"
    prepare_rhs = False

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, _ = self.process_lhs(compiler, connection)
        # Calling Python for a row is slow, and LIKE is enough for ASCII.
        text = f"CASE WHEN length(CAST({column} AS BLOB)) = length({column}) THEN {column} ELSE plain({column}) END"
        return f"{text} LIKE %s ESCAPE '\\'", [self._pattern(connection, plain(self.rhs))]

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, _ = self.process_lhs(compiler, connection)
        if not in_utf8(connection):
            return f"{column} ILIKE %s", [self._pattern(connection, self.rhs)]
        # Only the case of the word's own letters matters, so the locale need not know it.
        letters = {letter for letter in plain(self.rhs) if not letter.isascii()}
        small = {letter.upper(): letter for letter in letters if len(letter.upper()) == 1}
        small |= {"ς": "ς".casefold()}
        text = f"translate(lower({unaccented_sql(column)}), %s, %s)"
        return f"{text} LIKE %s", ["".join(small), "".join(small.values()), self._pattern(connection, plain(self.rhs))]

    def _pattern(self, connection: Any, word: str) -> str:
        """An ellipsis stands for any text."""
        pieces = ELLIPSIS.split(word, maxsplit=1)
        return f"%{'%'.join(map(connection.ops.prep_for_like_query, pieces if any(pieces) else [self.rhs]))}%"
