"""The words for side effects."""

from dashboard.wording import Label

MOMENTS = {
    "before": Label("Before the request", "neutral", ""),
    "window": Label("In the window", "warn", "", "After the cancel was requested, and before the task ended."),
    "after": Label("After the end", "bad", ""),
    "unknown": Label("Before the end", "neutral", "", "When the cancel was requested is not known."),
}
STANDINGS = {
    "open": Label("Open", "warn", "review", "Neither undone nor accepted."),
    "undoing": Label("Undo requested", "info", "pending", "Open until the undo completes or the agent reports it."),
    "undo_failed": Label("Undo failed", "bad", "failed"),
    "undo_unconfirmed": Label("Undo not confirmed", "warn", "unknown", "It is not known whether it was undone."),
    "undone": Label("Undone", "good", "completed"),
    "accepted": Label("Accepted", "good", "completed", "An operator decided that it stays."),
}
FLAGS = {
    "repeated": Label("Done twice", "bad", "warning", "Its key had been carried out before."),
    "no_key": Label("No key", "warn", "", "A retry could repeat it unnoticed."),
    "retry": Label("Suppressed retry", "neutral", "", "Its key stopped it, so nothing was done."),
    "undo": Label("Reported undo", "neutral", "", "The agent reported that it undid an earlier effect."),
}
