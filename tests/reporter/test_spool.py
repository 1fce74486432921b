import sqlite3
from contextlib import closing, suppress

from tests.support.waiting import wait_for


def spooled(folder):
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(folder / "writer.spool.sqlite3")) as database:
        return database.execute("SELECT count(*) FROM spool").fetchone()[0]


def amounts(receiver):
    return [int(spend["amount"]) for spend in receiver.bodies("spend")]


def test_an_outage_longer_than_memory_loses_nothing(new_reporter, receiver, tmp_path):
    receiver.up = False
    reporter = new_reporter(spool=True, max_bytes=10_000)
    for number in range(100):
        reporter.spend(number, task_id="t")
        if number % 20 == 19:
            wait_for(lambda number=number: spooled(tmp_path) == number + 1)
    receiver.up = True
    assert reporter.flush(30)
    assert amounts(receiver) == list(range(100))
    assert (reporter.dropped, spooled(tmp_path)) == (0, 0)


def test_the_next_process_sends_what_the_last_one_could_not(run_program, receiver, tmp_path):
    receiver.up = False
    run_program("reporter.flush(0.2); reporter.spend(1, task_id='t'); reporter.spend(2, task_id='t')", spool=True)
    assert (tmp_path / "writer.spool.sqlite3").stat().st_mode & 0o777 == 0o600
    receiver.up = True
    run_program("reporter.spend(3, task_id='t')", spool=True)
    assert amounts(receiver) == [1, 2, 3]


def test_a_broken_spool_falls_back_to_memory(new_reporter, receiver, tmp_path, caplog):
    (tmp_path / "writer.spool.sqlite3").write_text("not a database" * 100)
    receiver.up = False
    reporter = new_reporter(spool=True)
    reporter.spend(1, task_id="t")
    wait_for(lambda: "cannot use its spool" in caplog.text)
    receiver.up = True
    assert reporter.flush(30)
    assert amounts(receiver) == [1]
