"""Words for what cancels cost."""

from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import Any

from django import template

from dashboard import wording
from tasks.rules.units import Money
from tasks.store import spending
from tasks.store.queries import TaskView

register = template.Library()

FEW = 5  # cancels; from fewer, nothing is "usual"


@register.simple_tag
def between(least: Money, most: Money | None, currency: str) -> str:
    """Bounds are rounded outwards."""
    if most == least:
        return wording.money(least, currency)
    low = wording.money(least, currency, ROUND_FLOOR)
    return f"at least {low}" if most is None else f"{low} to {wording.money(most, currency, ROUND_CEILING)}"


@register.inclusion_tag("spend/forecast.html")
def cancel_forecast(view: TaskView) -> dict[str, Any]:
    past = spending.forecast(view.task.agent, but=view.pk)
    return {"agent": view.task.agent, "past": past, "few": past.times.sample < FEW}
