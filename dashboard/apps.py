from django.apps import AppConfig
from django.core import checks

from dashboard.checks import about_deployment, about_settings


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        checks.register(about_settings)
        checks.register(about_deployment, checks.Tags.security, deploy=True)
