"""The pages, a module for each area, and the answers that all of them give."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails


def problem(request: HttpRequest, status: int, title: str, detail: str) -> HttpResponse:
    """Say why a request could not be met: in a dialog if htmx asked, else on a page."""
    response = render(request, "components/problem.html", {"title": title, "detail": detail}, status=status)
    response["HX-Retarget"], response["HX-Reswap"] = "#dialog", "innerHTML"
    return response


def done(request: HttpRequest, url: str) -> HttpResponse:
    """End a dialog at `url`. A page that is already there is live, and needs no reload."""
    htmx = HtmxDetails(request)
    if not htmx:
        return redirect(url)
    return HttpResponse() if htmx.current_url_abs_path == url else HttpResponseClientRedirect(url)
