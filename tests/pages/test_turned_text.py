"""A right-to-left override in an agent's text is shown, not obeyed, where it would mislead."""

from tasks.store.deriving.derive import catch_up
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send


def test_it_neither_disguises_a_file_nor_turns_a_sentence(operator):
    send(ev.task("t", type="a\u202eb"), ev.chunk("t", "a", name="photo\u202egpj.exe"), ev.status("t", "canceled"))
    catch_up()
    assert "photo\ufffdgpj.exe" in text_of(operator.get("/tasks/worker/t?tab=artifacts"))
    assert "“a\ufffdb” has no policy" in text_of(operator.get("/review"))
