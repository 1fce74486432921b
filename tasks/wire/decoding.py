"""JSON text to values, within the limits."""

import json
import math
from hashlib import blake2b
from typing import Any

import msgspec

from tasks.wire.errors import BadEvent, NotJson, PastLimit, shown
from tasks.wire.limits import Limits
from tasks.wire.long_lists import LongList
from tasks.wire.text import encodable

_FLOAT_DIGITS = 15


class LongNumber(float):
    """A number with more digits than a float keeps. An amount needs them all."""

    __slots__ = ("text",)
    text: str


def _number(text: str) -> float:
    if len(text) <= _FLOAT_DIGITS:
        number = float(text)
    else:
        number = LongNumber(text)
        number.text = text
    if math.isinf(number):
        raise ValueError
    return number


def _encodable(value: LongNumber | LongList) -> float | msgspec.Raw:
    if isinstance(value, LongList):
        return msgspec.Raw(b"[%s]" % b",".join([_canonical(run)[1:-1] for run in value.runs()]))
    return float(value)


_decode = msgspec.json.Decoder(float_hook=_number).decode
_canonical = msgspec.json.Encoder(order="deterministic", enc_hook=_encodable).encode


def decode(raw: bytes, limits: Limits) -> Any:
    if len(raw) > limits.bytes:
        raise too_large(limits)
    try:
        value = _decode(raw)
    except RecursionError:
        raise too_deep(limits) from None
    except (ValueError, msgspec.DecodeError):
        return _decode_slowly(raw, limits)
    if len(raw) > 2 * limits.nesting and raw.count(b"{") + raw.count(b"[") > limits.nesting:
        _check_depth(value, limits)
    return value


def digest(value: object) -> str:
    """Equal for equal values, whatever the order of their keys."""
    return blake2b(_canonical(value), digest_size=12).hexdigest()


def too_large(limits: Limits) -> PastLimit:
    return PastLimit(f"larger than the size limit of {limits.bytes:,} bytes")


def too_deep(limits: Limits) -> PastLimit:
    return PastLimit(f"nested deeper than the nesting limit of {limits.nesting} levels")


def _check_depth(value: Any, limits: Limits) -> None:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(limits.nesting):
        if not level:
            return
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    if level:
        raise too_deep(limits)


def _decode_slowly(raw: bytes, limits: Limits) -> Any:
    """Unlike msgspec, `json` accepts the lone surrogates that JavaScript can send, and lets us name a bad number."""
    try:
        value = json.loads(raw.decode(), parse_float=_any_number, parse_int=_any_integer)
        _check_depth(value, limits)
        return _mended(value)
    except UnicodeDecodeError as error:
        raise NotJson(
            f"not UTF-8 text (byte {raw[error.start]:#04x} at offset {error.start}): encode it as UTF-8"
        ) from None
    except RecursionError:
        raise too_deep(limits) from None
    except json.JSONDecodeError as error:
        if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
            raise NotJson("not valid JSON: it is cut off" if raw.strip() else "not valid JSON: it is empty") from None
        cause = error.msg.removesuffix(" at").lower()
        raise NotJson(f"not valid JSON: {cause} at {shown(error.doc[error.pos : error.pos + 20])}") from None


def _any_number(text: str) -> float:
    try:
        return _number(text)
    except ValueError:
        return math.inf


def _any_integer(text: str) -> float:
    try:
        return int(text)
    except ValueError:  # Thousands of digits.
        return math.inf


def _mended(value: Any) -> Any:
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise BadEvent("NaN is not a JSON number" if math.isnan(value) else "the number is infinite or too large")
    if isinstance(value, list):
        return [_mended(item) for item in value]
    if not isinstance(value, dict):
        return value
    mended = {}
    for key, item in value.items():
        try:
            mended[encodable(key)] = _mended(item)
        except BadEvent as error:
            raise error.within(key if key.isidentifier() and len(key) < 60 else shown(key)) from None
    return mended
