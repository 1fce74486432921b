from datetime import timedelta

import pytest

from tasks.db import leases

pytestmark = pytest.mark.django_db


def test_a_lease_has_one_owner_until_it_is_given_up():
    assert leases.hold(["a", "b"], "first") == {"a", "b"}
    assert leases.hold(["b", "c"], "second") == {"c"}
    assert leases.hold(["a"], "first") == {"a"}
    assert leases.hold(["a", "b", "c"], "second") == {"b", "c"}
    leases.release("first")
    assert leases.hold(["a"], "second") == {"a"}


def test_a_lapsed_lease_passes_to_another():
    leases.hold(["a"], "first", term=timedelta(seconds=-1))
    assert not leases.living_owners().exists()
    assert leases.hold(["a"], "second") == {"a"}
    assert leases.hold(["a"], "first") == set()
