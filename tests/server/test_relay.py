"""A listener in this process hears a commit made in another."""

import asyncio

import pytest

from dashboard.relay import Relay
from tasks.db import hints
from tests.support import events as ev
from tests.support.waiting import wait_for


@pytest.mark.django_db(transaction=True)
async def test_hints_cross_processes_also_after_redis_restarts(install, redis, settings):
    layer = {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer"}
    settings.CHANNEL_LAYERS = {"default": layer | {"CONFIG": {"hosts": [redis.url], "prefix": "taskwake"}}}
    other = install(TASKWAKE_REDIS_URL=redis.url).start()
    heard = []

    def hear_a_commit():
        heard.clear()
        wait_for(lambda: other.send(ev.spend("t", "1")) and heard, "a hint", interval=0.2)
        assert heard[0] == {1}

    stop_listening = hints.listen(heard.append)
    relay = asyncio.create_task(Relay().run())
    try:
        for step in (hear_a_commit, redis.restart, hear_a_commit):
            await asyncio.to_thread(step)
    finally:
        stop_listening()
        relay.cancel()
