"""The project's template tags and filters."""

import secrets
from datetime import datetime
from decimal import ROUND_FLOOR, ROUND_HALF_UP
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

from django import template
from django.conf import settings
from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from dashboard import links, messages, navigation, wording
from dashboard.drawing.axis import WIDTH
from dashboard.drawing.text import clip
from tasks.queries.safety import Answer
from tasks.queries.tasks import TaskWarning
from tasks.rules.events import TERMINAL
from tasks.rules.policy import ERASED
from tasks.rules.task import Decided, Task
from tasks.rules.units import ALWAYS, Money, Time, money_text, to_datetime, to_time

register = template.Library()

NOTHING = mark_safe('<span class="muted">—</span>')

register.simple_tag(links.task_url, name="task_url")
register.simple_tag(links.about, name="about")
register.simple_tag(wording.at_least, name="at_least")
register.simple_tag(wording.between, name="between")
register.simple_tag(wording.total_spend, name="total_spend")
register.simple_tag(wording.window_spend, name="window_spend")
register.simple_tag(wording.part_spend, name="part_spend")
register.simple_tag(wording.total, name="total_of")
register.simple_tag(wording.missing_estimate, name="missing_estimate")
register.simple_tag(wording.window_estimate, name="window_estimate")
register.filter(wording.estimated)
register.filter(wording.model_calls)
register.filter(clip)


@register.filter
def breaks_at_domain(name: str) -> SafeString:
    """An email address that is too long for its line breaks before the @, and not inside a word."""
    return format_html("{}<wbr>{}{}", *name.partition("@")) if "@" in name else format_html("{}", name)


@register.simple_tag
def once() -> SafeString:
    """Tells this showing of a form from every other. See `dashboard.once`."""
    return format_html('<input type="hidden" name="once" value="{}">', secrets.token_urlsafe(32))


@register.filter
def money(amount: Money | None, currency: str = "USD", rounding: str = ROUND_HALF_UP) -> str:
    if not isinstance(amount, int):
        return NOTHING
    text = wording.money(amount, currency, rounding)
    return format_html('<span class="money" title="{} {}">{}</span>', money_text(amount), currency, text)


@register.simple_tag
def bounded(amount: Money | None, currency: str, lower_bound: bool) -> str:
    """`money` that may stand after "at least", which rounding up would make untrue."""
    return money(amount, currency, ROUND_FLOOR if lower_bound else ROUND_HALF_UP)


@register.filter
def duration(micros: int | None) -> str:
    return wording.duration(int(micros)) if isinstance(micros, int | float) else NOTHING


@register.filter
def number(value: int | None) -> str:
    return f"{value:,}" if isinstance(value, int | float) else NOTHING


@register.filter
def size(count: int) -> str:
    return filesizeformat(count)


@register.filter
def short_id(text: str) -> str:
    return text if len(text) <= 20 else f"{text[:8]}…{text[-4:]}"


def _time(at: Time | datetime | None, form: str) -> str:
    """The browser rewrites the text. The HTML never depends on now, so an idle page is never sent again."""
    if isinstance(at, datetime):
        at = to_time(at)
    if not isinstance(at, int):
        return NOTHING
    if at == ALWAYS:
        return "at an unknown time"
    moment = to_datetime(at).replace(tzinfo=None)
    exact, utc = (
        moment.isoformat("T", "milliseconds"),
        moment.isoformat(" ", "milliseconds" if form == "exact" else "seconds"),
    )
    text = f"since {utc} UTC" if form == "clock" else f"{utc} UTC"
    return mark_safe(f'<time datetime="{exact}Z" title="{exact.replace("T", " ")} UTC" data-as="{form}">{text}</time>')


@register.filter
def when(at: Time | datetime | None) -> str:
    return _time(at, "local")


@register.filter
def exactly(at: Time | datetime | None) -> str:
    """To the millisecond, for moments that may fall in the same second."""
    return _time(at, "exact")


@register.filter
def ago(at: Time | datetime | None) -> str:
    return _time(at, "ago")


@register.filter
def clock(at: Time | datetime | None) -> str:
    return _time(at, "clock")


@register.simple_tag
def open_for(task: Task, since: Time) -> str:
    """The clock of an open window. It stands still once the task is no longer tracked."""
    return clock(since) if task.untracked_at is None else duration(max(task.untracked_at - since, 0))


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#i-{}"/></svg>', name)


@lru_cache(maxsize=256)
def _badge(label: wording.Label, kind: str) -> SafeString:
    title = format_html(' title="{}"', label.meaning) if label.meaning else ""
    shape = icon(label.icon) if label.icon else ""
    return format_html('<span class="{} {}"{}>{}{}</span>', kind, label.tone, title, shape, label.text)


@register.simple_tag
def badge(text: str, tone: str = "neutral", shape: str = "") -> SafeString:
    return _badge(wording.Label(text, tone, shape), "badge")


@register.simple_tag
def state_badge(task: Any) -> SafeString:
    """For anything with a `state` and an `outcome`, or the name of a state."""
    if isinstance(task, str):
        label = wording.STATES[task]
    elif isinstance(task, Task):
        label = wording.task_state(task)
    else:
        label = wording.state_of(task.state, task.outcome, getattr(task, "doubt", None))
    return _badge(label, "badge state")


@register.simple_tag
def level_badge(warning: TaskWarning) -> SafeString:
    return _badge(wording.level_label(warning), "badge")


@register.simple_tag
def artifact_badge(status: str) -> SafeString:
    return _badge(wording.ARTIFACTS[status], "badge")


@register.simple_tag
def check_badge(name: str, open: bool = True) -> SafeString:
    return _badge(wording.check_label(name, open), "badge")


@register.simple_tag
def warning_badge(warning: TaskWarning) -> SafeString:
    """Its level, and what operators have decided about it."""
    return _badge(wording.warning_label(warning), "badge")


@register.simple_tag
def label_badge(label: wording.Label) -> SafeString:
    return _badge(label, "badge")


@register.simple_tag
def discarded_badge() -> SafeString:
    return _badge(wording.DISCARDED, "badge")


@register.simple_tag
def task_link(ref: Any) -> SafeString:
    """For a `Task`, or a `Ref`, which may be unresolved or out of the viewer's scope."""
    if getattr(ref, "hidden", False):
        return mark_safe('<span class="muted">a task that you may not see</span>')
    if not isinstance(ref, Task) and ref.pk is None:
        return format_html('<span class="mono">{}</span> <span class="muted">(unresolved)</span>', short_id(ref.id))
    return format_html(
        '<a class="task-link" href="{}" title="{}">{} <span class="mono">{}</span></a>',
        links.task_url(ref.agent, ref.id),
        ref.id,
        ref.agent,
        short_id(ref.id),
    )


@register.simple_tag(takes_context=True)
def region(context: template.Context, name: str) -> SafeString:
    return context["live"].region(name)


@register.simple_tag(takes_context=True)
def navigation_here(context: template.Context) -> navigation.Navigation:
    request = context["request"]
    return navigation.at(request.path, request.principal)


@register.simple_tag
def data_parts(message: Any) -> tuple[list[messages.DataPart], bool]:
    return messages.data_parts(message.data_start, message.tool_call)


@register.filter
def evidence_name(evidence: str) -> str:
    return wording.EVIDENCE[evidence]


@register.simple_tag
def is_demo() -> bool:
    return bool(settings.DEMO)


@register.inclusion_tag("components/downloads.html")
def downloads(name: str, query: str = "") -> dict[str, Any]:
    query = query.removeprefix("?")
    return {"links": [(form.upper(), reverse(f"{name}-{form}") + (query and f"?{query}")) for form in ("csv", "json")]}


@register.simple_tag
def standing_badge(standing: str) -> str:
    label = wording.REVIEW_STANDINGS.get(standing)
    return badge(*label[:3]) if label else ""


@register.simple_tag
def safety_badge(answer: Answer) -> SafeString:
    return badge(*wording.SAFETY[answer.safe][:3])


@register.simple_tag
def use_badge(use: str) -> SafeString:
    return badge(*wording.USES[use][:3])


@register.simple_tag(takes_context=True)
def decide_button(context: template.Context, text: str, task: Task, kind: str, subject: str = "") -> str:
    if not context["principal"].is_operator:
        return ""
    url = links.about("decide", task.agent, task.id, kind=kind, subject=subject)
    return format_html('<a class="button small" href="{0}" hx-get="{0}" hx-target="#dialog">{1}</a>', url, text)


@register.simple_tag
def erasure(task: Task) -> Decided | None:
    return task.decided(ERASED).get("")


@register.filter
def is_running(state: str) -> bool:
    return state not in TERMINAL


@register.filter
def across(place: int, start: int = 0) -> str:
    """A place on the time axis, or its distance from `start`, as a share of the picture's width."""
    return f"{100 * (place - start) / WIDTH:g}%"


@register.simple_tag
def context_lineage_url(context_id: str) -> str:
    return f"{reverse('lineage')}?{urlencode({'context': context_id})}"


@register.simple_tag
def trace_url(trace_id: str) -> str:
    """Empty if no template is set. The id was checked to be hexadecimal when it was read."""
    return settings.TRACE_URL.replace("{traceId}", trace_id)
