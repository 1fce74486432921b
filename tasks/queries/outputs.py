"""Tasks' outputs as words, ready to be compared. Importing this loads NumPy."""

from collections.abc import Collection

import msgspec

from tasks.models.passages import IndexedText
from tasks.queries import texts
from tasks.rules.passages import Span
from tasks.rules.quotes import Output

_decode_echoes = msgspec.json.Decoder(dict[int, list[Span]]).decode


def outputs_of(pks: Collection[int]) -> dict[int, list[Output]]:
    """As they were when they were indexed, since that is when their echoes were found."""
    rows = IndexedText.objects.filter(task__among=pks).values_list("task_id", "step", "echoes")
    steps, masks = {pk: step for pk, step, _ in rows}, {pk: _decode_echoes(text or "{}") for pk, _, text in rows}
    return {
        pk: [Output(version, masks[pk].get(position, ())) for position, version in enumerate(produced.versions)]
        for pk, produced in texts.outputs(texts.compared(steps), until=steps).items()
    }
