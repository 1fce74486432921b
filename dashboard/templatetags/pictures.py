"""Filters and links for the cancel timeline and the lineage graph."""

from urllib.parse import urlencode

from django import template
from django.urls import reverse

from dashboard import links
from dashboard.drawing.axis import WIDTH
from dashboard.drawing.text import clip

register = template.Library()

register.filter(clip)


@register.filter
def across(place: int, start: int = 0) -> str:
    """A place on the time axis, or its distance from `start`, as a share of the picture's width."""
    return f"{100 * (place - start) / WIDTH:g}%"


@register.simple_tag
def lineage_url(agent: str, task_id: str) -> str:
    return links.about("lineage", agent, task_id)


@register.simple_tag
def context_lineage_url(context_id: str) -> str:
    return f"{reverse('lineage')}?{urlencode({'context': context_id})}"
