import json

import pytest

from tasks.wire.errors import BadEvent
from tasks.wire.events import read_event
from tasks.wire.limits import Limits


def read(event, notes=None, **limits):
    raw = event if isinstance(event, bytes) else json.dumps(event).encode()
    return read_event(raw, source="push", agent="worker", limits=Limits(**limits), notes=notes)


def refusal(event, **limits):
    with pytest.raises(BadEvent) as caught:
        read(event, **limits)
    return str(caught.value)
