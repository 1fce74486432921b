"""SVG neither wraps nor shortens text, so it is cut to fit here."""

from unicodedata import east_asian_width


def clip(text: str, width: int) -> str:
    """One line, about as wide as `width` ordinary letters."""
    line = " ".join(text[: 4 * width].split())
    if 2 * len(line) <= width:
        return line
    used = 0.0
    for index, letter in enumerate(line):
        used += 2 if east_asian_width(letter) in "WF" else 1.3 if letter.isupper() or letter in "mw@%" else 1
        if used > width:
            return line[: max(index - 1, 0)].rstrip() + "…"
    return line
