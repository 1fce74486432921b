"""Going on from what survived: resumes, redos, and the versions that they make."""

from django.urls import path

from dashboard.views.resume import dialogs

urlpatterns = [path("resume", dialogs.resume, name="resume"), path("redo", dialogs.redo, name="redo")]
