"""The WebSocket consumer and the HTTP routes that take events."""
