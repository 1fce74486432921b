import pytest

from tasks.models.log import EventRow
from tasks.queries import paging
from tasks.rules.refusals import INVALID, Refused
from tests.support import events as ev
from tests.support.recording import send


@pytest.fixture
def rows(db):
    send(*(ev.task(f"t{number}", at=at) for number, at in enumerate([3, 1, 3, 2, 3, 1])))
    return EventRow.objects.all()


@pytest.mark.parametrize("by", [paging.BY_TIME, paging.BY_ID])
@pytest.mark.parametrize(("limit", "sizes"), [(1, [1] * 6), (2, [2, 2, 2]), (4, [4, 2]), (6, [6]), (7, [6])])
def test_pages_hold_each_row_once_and_in_order_despite_ties(rows, by, limit, sizes):
    pages = list(paging.every(lambda cursor: paging.page(rows, cursor, limit, by)))
    assert [len(page) for page in pages] == sizes
    assert [row for page in pages for row in page] == list(rows.order_by(*by).reverse())


def test_a_new_row_does_not_shift_the_next_page(rows):
    _, cursor = paging.page(rows, None, 2)
    before = paging.page(rows, cursor, 2)
    send(ev.task("new", at=3))
    assert paging.page(rows, cursor, 2) == before


@pytest.mark.parametrize("cursor", ["x", "1", "1_2_3", "1_", "9" * 19 + "_1", "\u0661_1", "1_1\n"])
def test_a_cursor_that_we_did_not_give_is_refused(cursor):
    with pytest.raises(Refused, match="was not given by this server") as refusal:
        paging.page(EventRow.objects.all(), cursor, 2)
    assert refusal.value.status == INVALID
