"""Pushes that arrive together share one query for their tokens, and no answer is kept."""

import asyncio

import pytest

from tasks.db.threads import in_thread
from tasks.ingest import principals
from tasks.models.access import Token
from tasks.services import tokens


@pytest.mark.django_db(transaction=True)
async def test_one_query_serves_all_and_a_revocation_holds_at_once(monkeypatch):
    asked = []

    def counted(texts):
        asked.append(texts)
        return tokens.principals_of_tokens(texts)

    async def names():
        found = await asyncio.gather(*map(principals.principal_of, [first, second, "tw_wrong"] * 5))
        return [principal and principal.name for principal in found]

    monkeypatch.setattr(principals, "principals_of_tokens", counted)
    first, second = [await in_thread(tokens.create_token, name, "ingest", [name]) for name in "ab"]
    assert await names() == ["a", "b", None] * 5
    assert len(asked) == 1
    await in_thread(lambda: tokens.revoke_token(Token.objects.get(name="a")))
    assert await names() == [None, "b", None] * 5
