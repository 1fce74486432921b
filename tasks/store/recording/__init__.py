"""From an event to the log and to its folded task."""
