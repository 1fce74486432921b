"""A short fingerprint of plain values, to tell later whether they are still the same."""

from hashlib import blake2b


def digest(values: object) -> str:
    return blake2b(ascii(values).encode(), digest_size=16).hexdigest()
