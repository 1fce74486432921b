"""A conversation in which each turn references the one before."""

from tests.support import events as ev


def turn(number, state="completed"):
    name, at = f"turn-{number}", number * 10
    return [
        ev.task(name, text=f"Question {number}", references=[f"turn-{number - 1}"] if number else [], at=at),
        ev.chunk(name, "answer", f"Answer {number}", append=True, last=state == "completed", at=at + 1),
        ev.spend(name, "0.01", at=at + 2),
        ev.status(name, state, at=at + 3),
    ]


def chat(turns):
    """One turn in ten is stopped in mid-answer: canceled and failed by turns, starting with the first."""
    states = {0: "canceled", 10: "failed"}
    return [event for number in range(turns) for event in turn(number, states.get(number % 20, "completed"))]
