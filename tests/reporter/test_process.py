import signal


def test_exit_flushes(run_program, receiver):
    done = run_program("reporter.spend(1, task_id='t'); assert not {'django', 'a2a'} & set(sys.modules)")
    assert (done.returncode, done.stderr) == (0, "")
    assert len(receiver.stored) == 1


def test_sigterm_flushes_and_still_ends_the_process(run_program, receiver):
    done = run_program("reporter.spend(1, task_id='t'); signal.raise_signal(signal.SIGTERM); print('alive')")
    assert (done.returncode, done.stdout) == (-signal.SIGTERM, "")
    assert len(receiver.stored) == 1


def test_forked_children_report_their_own_events_only(run_program, receiver):
    done = run_program("""
import multiprocessing
reporter.spend(1, task_id='t')
if not os.fork():
    reporter.spend(2, task_id='t')
    sys.exit()
worker = multiprocessing.get_context('fork').Process(target=lambda: reporter.spend(3, task_id='t'))
worker.start(); worker.join()
reporter.spend(4, task_id='t')
""")
    assert done.returncode == 0, done.stderr
    assert sorted(spend["amount"] for spend in receiver.bodies("spend")) == ["1", "2", "3", "4"]
    assert len({event["id"] for event in receiver.stored}) == 4
