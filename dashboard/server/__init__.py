"""The server: Daphne and the background jobs in one event loop. Importing this installs Twisted's reactor."""

from dashboard.server.process import CannotListen, serve

__all__ = ["CannotListen", "serve"]
