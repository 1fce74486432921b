"""Each area keeps its own routes."""

import logging
from importlib import import_module

from django.urls import include, path

AREAS = [
    "dashboard.monitoring",
    "tasks.ingest.urls",
    "tasks.ingest.traces",
    "tasks.api.urls",
    "dashboard.views.signin",
    "dashboard.views.overview",
    "dashboard.views.cancel",
    "dashboard.views.lineage",
    "dashboard.views.agents",
    "dashboard.views.people",
    "dashboard.views.prices",
    "dashboard.views.settle",
    "dashboard.views.imports",
    "dashboard.views.task",  # last: its route matches whatever follows /tasks/
]


def _landed(area):  # TEMPORARY
    try:
        return hasattr(import_module(area), "urlpatterns")
    except Exception as error:
        logging.getLogger(__name__).warning("Not landed: %s: %r", area, error)


urlpatterns = [path("", include(area)) for area in AREAS if _landed(area)]
