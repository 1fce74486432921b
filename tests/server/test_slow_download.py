"""A long answer is made only as fast as its reader takes it."""

import textwrap

from tests.support import server as support
from tests.support.waiting import wait_for

MEGABYTES = 200
WITH_A_LONG_ANSWER = f"""
    import os, sys, django
    sys.path.insert(0, {str(support.MANAGE.parent)!r})
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    django.setup()
    from django.http import JsonResponse, StreamingHttpResponse
    from django.urls import path
    import dashboard.urls, manage

    made = []

    async def megabytes():
        for number in range({MEGABYTES}):
            made.append(number)
            yield bytes(2**20)

    dashboard.urls.urlpatterns += [
        path("long", lambda request: StreamingHttpResponse(megabytes())),
        path("made", lambda request: JsonResponse(len(made), safe=False)),
    ]
    manage.main()
"""


def test_a_reader_that_pauses_pauses_the_answer(install, tmp_path, monkeypatch):
    server = install()
    (tmp_path / "script").write_text(textwrap.dedent(WITH_A_LONG_ANSWER))
    monkeypatch.setattr(support, "MANAGE", tmp_path / "script")
    counts = []

    def settled():
        counts.append(server.http.get("/made").json())
        return counts[-1] and counts[-10:] == [counts[-1]] * 10

    with server.start().http.stream("GET", "/long") as response:
        wait_for(settled, "the answer to pause")
        assert counts[-1] < MEGABYTES / 4
        assert sum(map(len, response.iter_bytes())) == MEGABYTES * 2**20
