"""The lineage of a task or a context: a graph, a panel for what is selected, and a complete table."""

from django.urls import path

from dashboard.views.lineage import export, page

urlpatterns = [
    path("lineage", page.lineage, name="lineage"),
    path("lineage/export", export.download, name="lineage-export"),
]
