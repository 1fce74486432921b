"""Signing in and out."""

from django.contrib import auth
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path

from dashboard.access import public
from tasks.store import people


@public
def by_link(request: HttpRequest, secret: str) -> HttpResponse:
    if person := people.use_link(secret):
        auth.login(request, person.user)
    return redirect("/")


urlpatterns = [path("login/<str:secret>", by_link)]
