"""The root URLconf. Each area of pages lists its own routes."""

from django.urls import include, path

AREAS = [
    "dashboard.monitoring",
    "dashboard.reporter_wheel",
    "tasks.ingest.urls",
    "tasks.ingest.traces",
    "tasks.api.urls",
    "dashboard.views.signin",
    "dashboard.views.overview",
    "dashboard.views.cancel",
    "dashboard.views.lineage",
    "dashboard.views.workflow",
    "dashboard.views.quotes",
    "dashboard.views.agents",
    "dashboard.views.people",
    "dashboard.views.tokens",
    "dashboard.views.audit",
    "dashboard.views.prices",
    "dashboard.views.budgets",
    "dashboard.views.spend",
    "dashboard.views.policies",
    "dashboard.views.review",
    "dashboard.views.compensations",
    "dashboard.views.effects",
    "dashboard.views.resume",
    "dashboard.views.alerts",
    "dashboard.views.findings",
    "dashboard.views.erase",
    "dashboard.views.imports",
    "dashboard.views.task",  # last: its route matches whatever follows /tasks/
]

urlpatterns = [path("", include(area)) for area in AREAS]
