"""Signing in and out, and one's own password."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.password_validation import password_validators_help_texts
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from dashboard import oidc
from dashboard.access import Request, base_url, public, requires
from dashboard.responses import errors_on, form_page, posted
from tasks import clock
from tasks.api.identity import identify
from tasks.queries.access import person_of_user
from tasks.rules.refusals import Refused
from tasks.rules.units import SECOND
from tasks.services import people, sessions

LINK_PROVES_FOR = 15 * 60 * SECOND  # so long after a link, a forgotten password can be replaced


@public
@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect(_next(request)) if _signed_in(request) else _form(request)
    try:
        sessions.sign_in_by_password(request, request.POST.get("username", ""), request.POST.get("password", ""))
    except Refused as error:
        return _form(request, str(error), error.status)
    return redirect(_next(request))


@public
@never_cache
@require_GET  # a link checker's HEAD must not use it up
def by_link(request: HttpRequest, secret: str) -> HttpResponse:
    if person := people.use_link(secret):
        sessions.sign_in(request, person, "link")
        request.session["link_at"] = clock.now()
    elif not _signed_in(request):
        return _form(request, "This link has been used or has expired. Ask for a new one.", status=403)
    return redirect("/")


@public
@never_cache
def by_provider(request: HttpRequest) -> HttpResponse:
    if not oidc.enabled():
        raise Http404
    request.session["next"] = _next(request)
    try:
        return oidc.begin(request, base_url(request) + reverse("oidc-callback"))
    except Refused as error:
        return _form(request, str(error), status=502)


@public
@never_cache
def from_provider(request: HttpRequest) -> HttpResponse:
    if not oidc.enabled():
        raise Http404
    back = request.session.pop("next", None)
    try:
        person = oidc.finish(request)
    except Refused as error:
        if back:  # a sign-in that began here, not any request for this address
            sessions.log_refusal(request, str(error), "OIDC")
        return _form(request, str(error), status=403)
    sessions.sign_in(request, person, "OIDC")
    return redirect(back or "/")


@public
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    sessions.sign_out(request, identify(request))
    return redirect(settings.LOGIN_URL)


@requires("viewer")
def account(request: Request) -> HttpResponse:
    person = person_of_user(request.user.pk) if request.principal.session and request.user.pk else None
    if person is None or person.identity:  # a password would outlive the provider's say
        return render(request, "signin/account.html", {"person": person})
    by_fresh_link = clock.now() - request.session.get("link_at", 0) < LINK_PROVES_FOR
    needs_current = person.user.has_usable_password() and not by_fresh_link
    form = SetPasswordForm(person.user, posted(request))
    form.fields["new_password1"].help_text = " ".join(password_validators_help_texts())
    if form.is_valid():
        current = request.POST.get("current", "") if needs_current else None
        with errors_on(form):
            sessions.set_password(request, request.principal, person.user, form.cleaned_data["new_password1"], current)
            messages.success(request, "Your password is set, and your other sessions have ended.")
            return redirect("account")
    return form_page(request, "signin/account.html", form, person=person, needs_current=needs_current)


def _form(request: HttpRequest, problem: str = "", status: int = 200) -> HttpResponse:
    context = {"problem": problem, "next": _next(request), "oidc": oidc.enabled()}
    return render(request, "signin/form.html", context, status=status)


def _signed_in(request: HttpRequest) -> bool:
    return (principal := identify(request)) is not None and principal.can("viewer")


def _next(request: HttpRequest) -> str:
    target = request.POST.get("next") or request.GET.get("next", "")
    plain = target.startswith("/") and target.isprintable()
    return target if plain and url_has_allowed_host_and_scheme(target, allowed_hosts=None) else "/"


urlpatterns = [
    path("login", sign_in, name="login"),
    path("login/<str:secret>", by_link),
    path("oidc/start", by_provider, name="oidc-start"),
    path("oidc/callback", from_provider, name="oidc-callback"),
    path("logout", sign_out, name="logout"),
    path("account", account, name="account"),
]
