"""Live pages: a hint says that tasks changed, each distinct view is rendered once, and browsers morph what differs."""

from dashboard.live.consumer import LiveConsumer
from dashboard.live.hints import run
from dashboard.live.kept import while_streaming
from dashboard.live.view import LiveView

__all__ = ["LiveConsumer", "LiveView", "run", "while_streaming"]
