"""Live pages: a hint says that tasks changed, each distinct view is rendered once, and browsers morph what differs."""

from dashboard.live.consumer import LiveConsumer
from dashboard.live.hints import run
from dashboard.live.panels import Context, Panel
from dashboard.live.view import LiveView

__all__ = ["Context", "LiveConsumer", "LiveView", "Panel", "run"]
