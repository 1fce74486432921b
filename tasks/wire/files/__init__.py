"""Files of events: bytes → `blocks` of plain text → `entries` of JSON → events with `keys`. All in constant memory."""
