"""Names that a person would take for the same, and what a mistyped one may have meant."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches


def likeness(name: str) -> str:
    """Equal for names that differ only in case, spacing, dashes, underscores, invisible marks or Unicode form."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in plain if not c.isspace() and unicodedata.category(c) not in ("Cf", "Cc", "Pd", "Pc"))


def lookalikes(names: Iterable[str]) -> dict[str, list[str]]:
    """For each name that has any, the others that look like it."""
    groups = defaultdict(list)
    for name in sorted(set(names)):
        groups[likeness(name)].append(name)
    return {
        name: [other for other in group[:6] if other != name][:5]
        for group in groups.values()
        if len(group) > 1
        for name in group
    }


def did_you_mean(text: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing."""
    by_likeness = {likeness(name): name for name in known}
    return "".join(
        f" Did you mean {by_likeness[near]!r}?" for near in get_close_matches(likeness(text), by_likeness, 1)
    )
