"""The badges for policies, reviews and safety."""

from dashboard.wording import Label
from tasks.queries.decisions import POLICY_MEANINGS

POLICIES = {
    name: Label(name.capitalize(), "bad" if name == "discard" else "neutral", "", meaning)
    for name, meaning in POLICY_MEANINGS.items()
}
USES = {
    "discarded": Label("Discarded: do not use", "bad", "rejected"),
    "safe": Label("Marked safe", "good", "completed"),
    "usable": Label("Usable", "good", "completed"),
    "undecided": Label("Undecided", "warn", "unknown"),
    "unfinished": Label("Not whole", "neutral", "cut"),
}
STANDINGS = {
    "open": Label("To review", "warn", "review"),
    "reopened": Label("Reopened", "bad", "review", "The evidence has grown since it was reviewed."),
    "redo": Label("To redo", "warn", "resume"),
    "safe": Label("Safe", "good", "completed"),
    "discarded": Label("Discarded", "neutral", "rejected"),
    "redone": Label("Redone", "good", "resume"),
    "cleared": Label("Cleared", "good", "completed", "It rests only on artifacts that are marked safe."),
}
SAFETY = {
    True: Label("Safe to build on", "good", "completed"),
    False: Label("Not safe to build on", "bad", "warning"),
    None: Label("Safety not known", "neutral", "unknown"),
}
