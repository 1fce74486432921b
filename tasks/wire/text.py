"""Text that every database can hold."""

import re

_SURROGATE = re.compile("[\ud800-\udfff]")


def clean(text: str) -> str:
    """NUL and halves of surrogate pairs become the replacement character."""
    return encodable(text).replace("\0", "\ufffd")


def encodable(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
