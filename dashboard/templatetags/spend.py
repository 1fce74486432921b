"""Words for what cancels cost."""

from typing import Any

from django import template

from dashboard.views.spend import words
from tasks.queries import spending
from tasks.queries.tasks import TaskView

register = template.Library()

FEW = 5  # cancels; from fewer, nothing is "usual"

register.simple_tag(words.between, name="between")


@register.inclusion_tag("spend/forecast.html")
def cancel_forecast(view: TaskView) -> dict[str, Any]:
    past = spending.forecast(view.task.agent, but=view.pk)
    return {"agent": view.task.agent, "past": past, "few": past.times.sample < FEW}
