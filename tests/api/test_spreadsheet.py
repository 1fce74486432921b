from decimal import Decimal
from itertools import count

import pytest

from tasks.api.spreadsheet import cell, csv_response


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", "\n=1", "  =1", "\uff1d1"])
def test_text_never_becomes_a_formula(text):
    assert cell(text) == f"'{text}"


def test_other_values_are_left_as_they_are():
    values = ["a=b", "", None, -3, Decimal("-1E-9"), True]
    assert list(map(cell, values)) == ["a=b", "", "", "-3", "-0.000000001", "true"]


async def test_rows_are_read_only_as_they_are_sent():
    numbers = count()
    chunks = aiter(csv_response("many.csv", ["n"], ([next(numbers)] for _ in range(1_000_000))))
    assert (await anext(chunks)).startswith(b"n\r\n0\r\n1\r\n")
    assert next(numbers) < 20_000
    await chunks.aclose()
