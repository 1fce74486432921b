"""Tags for decisions."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.links import about
from dashboard.templatetags.taskwake import badge
from dashboard.views.settle.words import SAFETY, STANDINGS, USES
from tasks.queries.safety import Answer
from tasks.rules.policy import ERASED
from tasks.rules.task import Decided, Task

register = template.Library()


@register.simple_tag
def standing_badge(standing: str) -> str:
    return badge(*STANDINGS[standing][:3]) if standing in STANDINGS else ""


@register.simple_tag
def safety_badge(answer: Answer) -> SafeString:
    return badge(*SAFETY[answer.safe][:3])


@register.simple_tag
def use_badge(use: str) -> SafeString:
    return badge(*USES[use][:3])


@register.simple_tag(takes_context=True)
def decide_button(context: template.Context, text: str, task: Task, kind: str, subject: str = "") -> str:
    if not context["principal"].is_operator:
        return ""
    url = about("decide", task.agent, task.id, kind=kind, subject=subject)
    return format_html('<a class="button small" href="{0}" hx-get="{0}" hx-target="#dialog">{1}</a>', url, text)


@register.simple_tag
def erasure(task: Task) -> Decided | None:
    return task.decided(ERASED).get("")
