"""Text as words, whatever its case, spacing, punctuation, markup or JSON escaping."""

import html
import re
import unicodedata
from collections.abc import Iterator

import regex

# A text that was escaped twice has more backslashes, so any number counts as one.
_ESCAPE = re.compile(r"\\(?<!\\\\)\\*+(?:u([0-9a-fA-F]{4})|([nrtbf])|(?=[\"/]))")
_ENTITY = re.compile(r"&#?\w{1,32};")
# Strict about attributes, since prose in angle brackets is no tag.
_TAG = re.compile(
    r"""</?[A-Za-z][\w:.-]{0,40}+(?:\s++[\w:-]++=(?:"[^"<>]{0,300}"|'[^'<>]{0,300}'|[^\s"'<>]++))*+\s*+/?>"""
)
_LINK_TARGET = re.compile(r"\]\([^\s()\]]{1,2000}+\)")
# Normalizing sorts the marks on a letter in quadratic time, and holds up every thread. Unicode allows a cut at 30.
_PILE_OF_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+")

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD = regex.compile(
    rf"[[\p{{L}}\p{{N}}]&&[{_UNSPACED}]]\p{{M}}*|[\p{{L}}\p{{N}}][[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]*", regex.V1
)
# No word goes on into such a character.
_BOUNDARY = regex.compile(rf"[[^\p{{L}}\p{{N}}\p{{M}}][[\p{{L}}\p{{N}}]&&[{_UNSPACED}]]]", regex.V1)
_BLOCK = 2**18  # characters
_ASCII_SPACING = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))


def plain(text: str) -> str:
    """The text as a person would read it, with escapes undone and markup left out."""
    if "\\" in text:
        text = _ESCAPE.sub(_unescaped, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if "<" in text:
        text = _TAG.sub(" ", text)
    if "]" in text:
        text = _LINK_TARGET.sub("]", text)
    if not unicodedata.is_normalized("NFKC", text):
        text = unicodedata.normalize("NFKC", _PILE_OF_MARKS.sub(r"\1", text))
    # The one mark whose case folds to a letter. Left as it is, `words` would count a word that `places` does not.
    return text.replace("\N{COMBINING GREEK YPOGEGRAMMENI}", "\N{GREEK SMALL LETTER IOTA}")


def words(text: str) -> list[bytes]:
    return [word for some in in_blocks(text) for word in some]


def count(text: str) -> int:
    return sum(map(len, in_blocks(text)))


def in_blocks(text: str) -> Iterator[list[bytes]]:
    """The words, some at a time. As objects they take ten times the memory of their text."""
    text, start = plain(text), 0
    while len(text) - start > _BLOCK and (cut := _BOUNDARY.search(text, start + _BLOCK, concurrent=True)):
        yield _split(text[start : cut.start()])
        start = cut.start()
    yield _split(text[start:])


def _split(plain_text: str) -> list[bytes]:
    spaced = plain_text.casefold().encode().translate(_ASCII_SPACING)
    pieces = spaced.split()  # Many times quicker than the pattern.
    if spaced.isascii():
        return pieces
    found = []
    for piece in pieces:
        if piece.isascii():
            found.append(piece)
        else:
            found += map(str.encode, _WORD.findall(piece.decode()))
    return found


def places(plain_text: str) -> Iterator[tuple[int, int]]:
    """Where each word of a plain text begins and ends."""
    return (match.span() for match in _WORD.finditer(plain_text))


def _unescaped(escape: re.Match[str]) -> str:
    code, letter = escape.groups()
    if code:
        return chr(int(code, 16))
    return "" if letter is None else "\n" if letter == "n" else " "
