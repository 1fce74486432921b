"""Signing in and out, and one's own password."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.password_validation import password_validators_help_texts
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils.html import format_html
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from dashboard import oidc
from dashboard.access import Request, base_url, public, requires
from dashboard.responses import errors_on, form_page, posted
from tasks import clock
from tasks.api.identity import identify, token_in
from tasks.models.access import Person
from tasks.queries.access import person_of_user
from tasks.rules.refusals import Refused
from tasks.rules.units import SECOND
from tasks.services import oidc_accounts, people, sessions

LINK_PROVES_FOR = 15 * 60 * SECOND  # so long after a link, a forgotten password can be replaced
DEAD_LINK = "This link has been used or has expired, or a newer one has replaced it."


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
@require_http_methods(["GET", "POST"])  # a link checker's HEAD must not use it up
def by_link(request: HttpRequest, secret: str) -> HttpResponse:
    current, link = _person(request), people.find_link(secret)
    if current and link and link.person != current and request.method == "GET":
        return render(request, "signin/switch.html", {"current": current, "invited": link.person})
    if person := people.use_link(secret):
        sessions.sign_in(request, person, "link")
        request.session["link_at"] = clock.now()
        _suggest_a_way_back(request, person)
    elif current:
        messages.warning(request, f"{DEAD_LINK} You are still signed in as {current.user.username}.")
    else:
        return _form(request, f"{DEAD_LINK} Ask for a new one.", status=403)
    return redirect("/")


def _suggest_a_way_back(request: HttpRequest, person: Person) -> None:
    if not person.identity and not person.user.has_usable_password():
        ways = "Set a password or connect single sign-on" if oidc.enabled() else "Set a password"
        text = 'That link worked only once. <a href="{}">{}</a>, so that you can sign in again without a new one.'
        messages.info(request, format_html(text, reverse("account"), ways))


@public
@never_cache
def by_provider(request: HttpRequest) -> HttpResponse:
    if not oidc.enabled():
        raise Http404
    request.session.pop("connecting", None)
    return _to_provider(request, _next(request))


def _to_provider(request: HttpRequest, back: str) -> HttpResponse:
    request.session["next"] = back
    try:
        return oidc.begin(request, base_url(request) + reverse("oidc-callback"))
    except Refused as error:
        return _form(request, str(error), status=502)


@public
@never_cache
def from_provider(request: HttpRequest) -> HttpResponse:
    if not oidc.enabled():
        raise Http404
    back, current = request.session.pop("next", None), _person(request)
    connecting = request.session.pop("connecting", False)
    try:
        claims = oidc.finish(request)
        if current and connecting:
            oidc_accounts.connect(people.person_principal(current), current, claims)
        person = current if current and connecting else oidc_accounts.admit(claims)
    except Refused as error:
        if back:  # a sign-in that began here, not any request for this address
            sessions.log_refusal(request, str(error), "OIDC")
        if current and connecting:
            messages.error(request, str(error))
            return redirect("account")
        return _form(request, str(error), status=403)
    sessions.sign_in(request, person, "OIDC")
    if current and connecting:
        messages.success(request, "Single sign-on is connected, and your other sessions have ended.")
    elif current and current != person:
        messages.warning(request, f"You are now signed in as {person.user.username}, not {current.user.username}.")
    return redirect(back or "/")


@requires("viewer")
@require_POST
def connect(request: Request) -> HttpResponse:
    """Like a new password, this gives a lasting way in, so it needs the same proof."""
    person = _person(request)
    if person is None or not _may_connect(request, person):
        raise Refused("Single sign-on cannot be connected from this session. Open a new sign-in link first.")
    try:
        if _needs_current(request, person):
            sessions.confirm_password(request, person.user, request.POST.get("current", ""))
    except Refused as error:
        messages.error(request, str(error))
        return redirect("account")
    request.session["connecting"] = True
    response = _to_provider(request, reverse("account"))
    if not response.has_header("Location"):
        return response
    # The content security policy keeps a form from redirecting to another site, so a page goes on from here.
    page = render(request, "signin/onward.html", {"url": response["Location"]})
    page["Refresh"] = f"0; url={response['Location']}"
    return page


@public
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    sessions.sign_out(request, identify(request))
    return redirect(settings.LOGIN_URL)


@requires("viewer")
def account(request: Request) -> HttpResponse:
    person = _person(request)
    may_connect = person is not None and _may_connect(request, person)
    if person is None or person.identity:  # a password would outlive the provider's say
        return render(request, "signin/account.html", {"person": person, "may_connect": may_connect})
    needs_current = _needs_current(request, person)
    form = SetPasswordForm(person.user, posted(request))
    form.fields["new_password1"].help_text = " ".join(password_validators_help_texts())
    if form.is_valid():
        current = request.POST.get("current", "") if needs_current else None
        with errors_on(form):
            sessions.set_password(request, request.principal, person.user, form.cleaned_data["new_password1"], current)
            messages.success(request, "Your password is set, and your other sessions have ended.")
            return redirect("account")
    return form_page(
        request, "signin/account.html", form, person=person, needs_current=needs_current, may_connect=may_connect
    )


def _person(request: HttpRequest) -> Person | None:
    """Whoever is signed in to this browser's session."""
    return person_of_user(request.user.pk) if token_in(request) is None and request.user.pk else None


def _by_fresh_link(request: HttpRequest) -> bool:
    return clock.now() - request.session.get("link_at", 0) < LINK_PROVES_FOR


def _needs_current(request: HttpRequest, person: Person) -> bool:
    return person.user.has_usable_password() and not _by_fresh_link(request)


def _may_connect(request: HttpRequest, person: Person) -> bool:
    return oidc.enabled() and (not person.identity or _by_fresh_link(request))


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
    path("account/connect", connect, name="oidc-connect"),
]
