"""Finds how many items of a JSON array or object fit into a few kilobytes, without decoding them."""

import numpy as np

SIZE = 8 * 1024  # bytes; decoding so many takes about a millisecond

_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1


def whole_items(text: bytes, start: int) -> tuple[int, int]:
    """Where the items that fit end, at a comma or the closing bracket, and how deeply they nest.

    `text` is valid JSON, and an item begins at `start`. That is returned if even the first is too long.
    """
    window = np.frombuffer(text[start : start + SIZE].replace(b"\\\\", b"__").replace(b'\\"', b"__"), np.uint8)
    outside = ~np.logical_xor.accumulate(window == ord('"'))
    depths = np.cumsum(_STEPS[window] * outside)
    if len(closed := np.flatnonzero(depths < 0)):
        end = int(closed[0])
    else:
        commas = np.flatnonzero((window == ord(",")) & outside & (depths == 0))
        end = int(commas[-1]) if len(commas) else 0
    return start + end, int(depths[:end].max(initial=0))
