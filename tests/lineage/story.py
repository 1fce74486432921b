"""A translation that was canceled in its fifth document, and all that rests on it. Events by agent."""

from urllib.parse import urlencode

from tests.support import events as ev


def story():
    translator = [ev.task("translation", text="Translate five documents into German", at=0)]
    for number in range(1, 6):
        begin = number * 600 - 590
        name = f"doc{number}"
        translator += [
            ev.chunk("translation", name, f"Erster Teil {number}. ", name=f"{name}.txt", at=begin),
            ev.chunk("translation", name, "Zweiter Teil.", append=True, last=number < 5, at=begin + 591.5),
            *(ev.spend("translation", "0.15", at=begin + step * 95) for step in range(1, 7)),
        ]
    translator += [
        ev.effect("translation", "email", key="m1", description="Progress report", at=1300),
        ev.cancel_request("translation", by="operator", reason="Wrong language", at=3000),
        ev.spend("translation", "0.20", at=3001),
        ev.spend("translation", "0.60", since=ev.stamp(2900), at=3002),
        ev.effect("translation", "charge", key="c1", at=3002.4),
        ev.status("translation", "canceled", at=3003),
        ev.spend("translation", "0.40", at=3020),
        ev.task("retry", text="Finish the translation", at=3030),
        ev.consumed("retry", "translation", "doc1", resumes=True, at=3031),
        ev.task("glossary", "completed", text="Build the glossary", at=-50),
        ev.delegated("translation", "glossary", at=2),
        ev.message("translation", references=["style-guide"], at=1),
    ]
    return {
        "translator": translator,
        "summarizer": [
            ev.task("summary", text="Summarize the documents", references=["translation"], context="c2", at=2500),
            ev.chunk("summary", "text", "In short", last=True, at=2600),
            ev.status("summary", "completed", at=2700),
            ev.task("index", text="Index the German text", context="c2", at=3005),
            ev.consumed("index", "translation", "doc5", source_agent="translator", at=3010),
        ],
        "publisher": [
            ev.task("newsletter", text="Write the newsletter", references=["summary"], context="c3", at=2800)
        ],
    }


def tell(server, events_by_agent):
    for agent, events in events_by_agent.items():
        for start in range(0, len(events), 2000):
            server.send(*events[start : start + 2000], agent=agent)


def source(name, state="canceled"):
    return [ev.task(name, context=name, at=0), ev.chunk(name, "a", at=1), ev.status(name, state, at=100)]


def reader(name, *references, context="readers"):
    return [
        ev.task(name, text=f"Read for {name}", references=references, context=context, at=10),
        ev.status(name, "completed", at=50),
    ]


def fan(name, width):
    return source(name) + [event for n in range(width) for event in reader(f"{name}-{n}", name, context=name)]


def chain(name, length):
    names = [name, *(f"{name}-{n}" for n in range(length))]
    return source(name) + [event for n in range(length) for event in reader(names[n + 1], names[n])]


def diamonds(name, count):
    events, top = source(name), name
    for n in range(count):
        left, right, bottom = (f"{name}-{n}{corner}" for corner in "lrb")
        events += reader(left, top) + reader(right, top) + reader(bottom, left, right)
        top = bottom
    return events


def url(task, agent="worker", **more):
    return "/lineage?" + urlencode({"agent": agent, "task": task, **more})


TRANSLATION = url("translation", "translator")
