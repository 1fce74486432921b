"""The job, in real processes."""

from tests.agents.scripted import Scripted, error
from tests.faults.books import query
from tests.support import events as ev
from tests.support.waiting import wait_for


def test_each_task_is_asked_once_across_a_crash_and_running_time_needs_no_event(install):
    with Scripted() as agent:
        agent.answers["CancelTask"] = lambda _: error(-32002)  # So that every task stays running, and over.

        def asked(*expected):
            wait_for(lambda: len(agent.asked("CancelTask")) >= len(expected), "the cancels")
            assert sorted(request.params["id"] for request in agent.asked("CancelTask")) == sorted(expected)

        server = install().start()
        server.tokens["worker"] = server.add_agent("worker", "--url", agent.url)
        server.run("budget", "set", "money", "--amount", "5", "--enforce")
        server.run("budget", "set", "time", "--minutes", "0.01", "--type", "slow", "--enforce")
        server.send(ev.task("root"), ev.delegated("root", "a"), ev.task("a"), ev.spend("a", "6"))
        asked("root", "a")
        wait_for(lambda: not query(server, "SELECT 1 FROM outbox WHERE open"), "the answers")
        server.kill()
        server.start()
        server.send(ev.delegated("a", "late"), ev.task("late"), ev.spend("a", "1"), ev.task("quiet", type="slow"))
        asked("root", "a", "late", "quiet")
        assert query(server, "SELECT COUNT(*) FROM alert WHERE kind = 'budget'") == [(2,)]


def test_two_servers_ask_once_and_a_restored_backup_does_not_ask_again(install, tmp_path):
    with Scripted() as agent:
        agent.answers["CancelTask"] = lambda _: error(-32002)

        def asked(server, *expected):
            wait_for(lambda: len(agent.asked("CancelTask")) >= len(expected), "the cancels")
            wait_for(lambda: not query(server, "SELECT 1 FROM outbox WHERE open"), "the answers")
            assert sorted(request.params["id"] for request in agent.asked("CancelTask")) == sorted(expected)

        one = install().start()
        one.add_agent("worker", "--url", agent.url)
        one.run("budget", "set", "money", "--amount", "5", "--enforce")
        two = install(beside=one).start()
        one.send(ev.task("root"), ev.delegated("root", "a"), ev.task("a"), ev.spend("root", "3"))
        two.send(ev.spend("a", "3"))
        one.send(ev.spend("root", "1"))
        asked(one, "root", "a")
        assert query(one, "SELECT COUNT(*) FROM alert WHERE kind = 'budget'") == [(1,)]
        one.stop()
        two.stop()
        if "TASKWAKE_DATABASE_URL" in one.env:
            return  # PostgreSQL is backed up with its own tools.

        one.run("backup", tmp_path / "backup")
        restored = install()
        restored.run("restore", tmp_path / "backup")
        restored.start().send(ev.spend("a", "1"), ev.delegated("a", "late"), ev.task("late"))
        asked(restored, "root", "a", "late")
        assert query(restored, "SELECT COUNT(*) FROM alert WHERE kind = 'budget'") == [(1,)]
