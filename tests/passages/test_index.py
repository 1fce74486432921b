import numpy as np
import pytest

from tasks.derived.passages import index

pytestmark = pytest.mark.django_db


def test_the_tree_gives_back_what_was_added_until_it_is_dropped(monkeypatch):
    monkeypatch.setattr(index, "_FULL", 20)
    monkeypatch.setattr(index, "_SLICE", 300)
    random = np.random.default_rng(1)
    keys = np.array([0, 2**36 - 1, *random.integers(2**36, size=400)], np.uint64)
    added = set()
    for numbers in np.arange(1, 241).reshape(12, 20).tolist():
        new = np.concatenate([index.entries(np.append(random.choice(keys, 5), keys[:2]), n) for n in numbers])
        index.OUTPUTS.add(new)
        added.update(new.tolist())
    assert index.OUTPUTS.find(keys).tolist() == sorted(added)
    assert not len(index.INPUTS.find(keys))
    assert (index.counts(index.OUTPUTS.find(keys[:2], enough=5), keys[:2]) >= 5).all()

    index.keep_only(np.arange(1, 100, dtype=np.uint64))
    assert index.OUTPUTS.find(keys).tolist() == sorted(entry for entry in added if entry % 2**28 < 100)
