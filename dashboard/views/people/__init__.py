"""Who has access, and what they did with it."""

from django.urls import path

from dashboard.views.people import accounts, audit_log, tokens

urlpatterns = [
    path("people", accounts.index, name="people"),
    path("people/new", accounts.add, name="person-add"),
    path("people/<int:pk>", accounts.edit, name="person"),
    path("people/<int:pk>/link", accounts.link, name="person-link"),
    path("people/<int:pk>/revoke", accounts.revoke, name="person-revoke"),
    path("people/<int:pk>/restore", accounts.restore, name="person-restore"),
    path("tokens", tokens.index, name="tokens"),
    path("tokens/new", tokens.add, name="token-add"),
    path("tokens/<int:pk>/rotate", tokens.rotate, name="token-rotate"),
    path("tokens/<int:pk>/revoke", tokens.revoke, name="token-revoke"),
    path("audit", audit_log.index, name="audit"),
    *accounts.DOWNLOADS,
    *tokens.DOWNLOADS,
    *audit_log.DOWNLOADS,
]
