import base64
import hashlib
import html
import io
import re
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard import preview
from tasks.eventlog.record import decide
from tasks.queries.search import Filters, find
from tasks.rules.content import Part
from tasks.rules.events import Decision
from tasks.rules.policy import TASK_POLICY
from tasks.services import people
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support import recording

ASKED = "?agent=worker&task=t&artifact=a"
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def deliver(*parts, name="out"):
    artifact = {"artifactId": "a", "name": name, "parts": list(parts)}
    recording.send(ev.event("artifactUpdate", {"taskId": "t", "artifact": artifact}))


def raw(data, media_type):
    return {"raw": base64.b64encode(data).decode(), "mediaType": media_type}


def test_a_download_is_the_reported_bytes_and_cannot_run(operator):
    deliver({"text": "<script>alert(1)</script>", "mediaType": "text/html"}, name='../a"\r\nX: 1.html')
    response = operator.get("/artifact/download" + ASKED)
    assert hashlib.sha256(response.getvalue()).hexdigest() == recording.task("t")["artifacts"][0]["sha256"]
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"] == r'attachment; filename=".._a\"__X: 1.html"'
    assert response["Content-Security-Policy"].startswith("sandbox")


def test_a_picture_is_told_by_its_bytes_and_joined_from_its_chunks(operator):
    deliver(raw(PNG[:20], "text/html"), raw(PNG[20:], "text/html"))
    assert operator.get("/artifact" + ASKED).content.count(b"<img") == 1
    response = operator.get("/artifact/image" + ASKED)
    assert (response["Content-Type"], response.getvalue()) == ("image/png", PNG)


def saved(response):
    return re.search('filename="(.*)"', response["Content-Disposition"])[1], response.getvalue()


def offered(client, address):
    links = re.findall(r'href="(/artifact/download[^"]*offset[^"]*)"', client.get(address).content.decode())
    return [saved(client.get(html.unescape(link))) for link in links]


@pytest.mark.parametrize(
    "part",
    [{"raw": "JVBERg==", "filename": "invoice.pdf"}, {"file": {"bytes": "JVBERg==", "name": "invoice.pdf"}}],
)
@pytest.mark.parametrize("name", [None, "Result"])
def test_a_file_keeps_its_name(operator, part, name):
    deliver(part, name=name)
    assert "invoice.pdf" in text_of(operator.get("/tasks/worker/t?tab=artifacts"))
    assert saved(operator.get("/artifact/download" + ASKED)) == ("invoice.pdf", b"%PDF")
    assert saved(operator.get(f"/artifact/download{ASKED}&split=1")) == ("invoice.pdf", b"%PDF")
    assert recording.task("t")["artifacts"][0]["filenames"] == ["invoice.pdf"]
    given = {"messageId": "m", "taskId": "reader", "role": "ROLE_USER", "parts": [part]}
    recording.send(ev.event("message", given))
    assert {view.task.id for view in find(Filters(q="invoice.pdf"), None).tasks} == {"t", "reader"}


def test_each_part_is_offered_by_itself_and_all_as_an_archive(operator):
    deliver(
        {"text": "A cap"},
        {"text": "tion"},
        raw(PNG[:20], "image/png") | {"filename": "../chart.png"},
        raw(PNG[20:], ""),
        raw(b"a,b", "text/csv") | {"filename": "one.csv"},
        raw(b"c,d", "text/csv") | {"filename": "two.csv"},
        raw(PNG, ""),
        {"data": {"n": 1}},
        {"url": "https://example.org/a.pdf", "filename": "a.pdf"},
        raw(b"e,f", "text/csv") | {"filename": "ONE.csv"},
    )
    files = [
        ("out-1.txt", b"A caption"),
        (".._chart.png", PNG),
        ("one.csv", b"a,b"),
        ("two.csv", b"c,d"),
        ("out-5.png", PNG),
        ("out-6.json", b'{"n":1}'),
        ("a.pdf.url.txt", b"https://example.org/a.pdf"),
        ("ONE.csv", b"e,f"),
    ]
    assert offered(operator, "/artifact" + ASKED) == files
    assert offered(operator, "/tasks/worker/t?tab=artifacts") == [file for file in files if "out-" not in file[0]]
    [address] = {
        html.unescape(re.search(r'href="(/artifact/download[^"]*split=1)"', operator.get(page).content.decode())[1])
        for page in ("/artifact" + ASKED, "/tasks/worker/t?tab=artifacts")
    }
    name, data = saved(operator.get(address))
    archive = zipfile.ZipFile(io.BytesIO(data))
    assert name == "out.zip"
    assert [(entry, archive.read(entry)) for entry in archive.namelist()] == [*files[:-1], ("8-ONE.csv", b"e,f")]
    name, joined = saved(operator.get("/artifact/download" + ASKED))
    assert name == "out"
    assert hashlib.sha256(joined).hexdigest() == recording.task("t")["artifacts"][0]["sha256"]
    assert operator.get(f"/artifact/download{ASKED}&offset=2").status_code == 404


def test_a_replaced_file_takes_its_name_with_it(operator):
    deliver(raw(b"a", "") | {"filename": "draft.txt"})
    deliver(raw(b"b", "") | {"filename": "final.txt"})
    assert recording.task("t")["artifacts"][0]["filenames"] == ["final.txt"]


def test_the_cut_one_among_many_is_on_the_first_page(operator):
    recording.send(*(ev.chunk("t", f"doc{n}", last=True) for n in range(230)), ev.chunk("t", "unfinished-one"))
    recording.send(ev.status("t", "canceled"))
    for tab, times in (("summary", 2), ("artifacts", 1), ("decisions", 1)):
        text = text_of(operator.get(f"/tasks/worker/t?tab={tab}"))
        assert text.count("unfinished-one") >= times and "doc229" not in text
    assert "doc229" in text_of(operator.get("/tasks/worker/t?tab=artifacts&before=200"))


def test_svg_and_urls_are_only_text(operator):
    deliver(raw(b"<svg onload='alert(1)'/>", "image/svg+xml"), {"url": "javascript:alert(1)"}, {"data": {"a": [1]}})
    response = operator.get("/artifact" + ASKED)
    assert "<svg onload='alert(1)'/>" in text_of(response) and '{ "a": [ 1 ] }' in text_of(response)
    assert b'="javascript:' not in response.content and b"<svg onload" not in response.content
    assert operator.get("/artifact/image" + ASKED).status_code == 404


def test_discarded_output_is_marked_wherever_it_is_offered(operator):
    deliver({"text": "draft"})
    recording.send(ev.status("t", "canceled"))
    decide("worker", "t", Decision(TASK_POLICY, value="discard"))
    assert "Discarded: do not use" in text_of(operator.get("/tasks/worker/t"))
    assert "Discarded: do not use" in text_of(operator.get("/artifact" + ASKED))
    assert "DISCARDED-out" in operator.get("/artifact/download" + ASKED)["Content-Disposition"]


@pytest.mark.parametrize("path", ["/artifact", "/artifact/image", "/artifact/download"])
def test_content_stays_within_the_scope(client, db, path):
    deliver(raw(PNG, "image/png"))
    recording.send(ev.task("own"), agent="other")
    client.force_login(people.add("limited", "viewer", ["other"]).user)
    assert client.get(path + ASKED).status_code == 404


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.text("aé€😀", max_size=3), st.integers(1, 30_000)), max_size=5))
def test_the_pieces_of_a_large_text_add_up_to_it(chunks):
    parts = [Part("text", (text * times).encode()) for text, times in chunks]
    shown, offset = "", 0
    while offset is not None:
        blocks, offset = preview.blocks(parts, offset)
        piece = "".join(block.text for block in blocks)
        assert len(piece.encode()) <= preview.PIECE
        shown += piece
    assert shown == "".join(text * times for text, times in chunks)
