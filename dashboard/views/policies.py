"""The policy of each task type, and the types that have none."""

import sys
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.template.defaultfilters import pluralize
from django.urls import path, reverse
from django_htmx.middleware import HtmxDetails

from dashboard.access import Request, requires
from dashboard.forms import ReasonForm
from dashboard.live import LiveView
from dashboard.responses import end_dialog_at, errors_on, form_dialog, form_view, posted
from dashboard.views import downloads
from dashboard.wording import POLICIES
from tasks.queries import policies
from tasks.queries.decisions import POLICY_CHOICES
from tasks.rules.access import Principal
from tasks.services import policies as policy_service

MOST_LISTED = 200


class PolicyForm(ReasonForm):
    type = forms.CharField(label="Task type", strip=False)
    policy = forms.ChoiceField(
        widget=forms.RadioSelect,
        choices=POLICY_CHOICES,
        help_text="For future cancels, and past ones that have no policy. A task that has one keeps it.",
    )
    field_order = ["type", "policy", "reason"]


def _load(params: QueryDict, principal: Principal) -> dict[str, Any]:
    set_ones = policies.current(principal.agents)
    unused = policies.unused([policy.task_type for policy in set_ones], principal.agents)
    return {
        "without": policies.types_without(principal.agents, MOST_LISTED),
        "policies": [(policy, POLICIES[policy.policy], unused.get(policy.task_type)) for policy in set_ones],
        "watch": set(),
    }


LIVE = LiveView("policies", _load, ["settle/policy_tables.html"])


@requires("admin", every_agent=True)
@form_view
def set_policy(request: Request) -> HttpResponse:
    form = PolicyForm(posted(request), initial={"type": request.GET.get("type")})
    if form.is_valid():
        given = form.cleaned_data
        with errors_on(form):
            _, taken = policy_service.set_policy(request.principal, given["type"], given["policy"], given["reason"])
            if not (here := HtmxDetails(request).current_url_abs_path):
                messages.success(request, f"Set the policy. {taken:,} canceled task{pluralize(taken)} took it.")
            return end_dialog_at(request, here or reverse("policies"))
    return form_dialog(request, form, "Set a type's policy", "Set policy", reverse("policies"))


def _rows(params: QueryDict, principal: Principal) -> downloads.Rows:
    for policy in policies.current(principal.agents):
        yield policy.task_type, policy.policy, policy.by, downloads.time(policy.at), policy.reason
    for task_type, *_ in policies.types_without(principal.agents, sys.maxsize):
        yield task_type, None, None, None, None


urlpatterns = [
    path("policies", LIVE.as_view("settle/policies.html"), name="policies"),
    path("policies/set", set_policy, name="set-policy"),
    *downloads.routes("policies", ("type", "policy", "by", "time", "reason"), _rows),
]
