"""Asking agents to cancel: the confirmations, what came of a bulk cancel, and what to do when one is tracking."""

from django.urls import path

from dashboard.views.cancel import confirm, outcomes, tracking

urlpatterns = [
    path("cancel", confirm.cancel, name="cancel"),
    path("cancel/so-far", confirm.so_far, name="cancel-so-far"),
    path("cancel/selected", confirm.selected, name="cancel-selected"),
    path("cancel/matching", confirm.matching, name="cancel-matching"),
    path("cancel/delegates", confirm.delegated, name="cancel-delegates"),
    path("cancel/workflow", confirm.workflow, name="cancel-workflow"),
    path("cancel/ask", tracking.ask, name="cancel-ask"),
    path("cancel/stop-tracking", tracking.stop_tracking, name="cancel-stop-tracking"),
    path("cancel/resume-tracking", tracking.resume_tracking, name="cancel-resume-tracking"),
    path("cancels/<int:pk>", outcomes.page, name="bulk-cancel"),
]
