"""Serves the reporter as a wheel, so that an agent's machine needs no checkout and no package index."""

import tomllib
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.urls import path
from django.views.decorators.http import require_safe

from tasks.api.identity import public

if TYPE_CHECKING:
    from hatchling.builders.wheel import WheelBuilder

SCRIPT = "taskwake.mjs"  # the reporter for JavaScript
_SOURCE = settings.BASE_DIR / "reporter"


def _builder() -> "WheelBuilder":
    from hatchling.builders.wheel import WheelBuilder  # Most processes never need it.

    project = tomllib.loads((_SOURCE / "pyproject.toml").read_text(encoding="utf-8"))
    # Else a .gitignore above the installation, such as a virtual environment's, would leave files out.
    project["tool"]["hatch"]["build"]["ignore-vcs"] = True
    return WheelBuilder(str(_SOURCE), config=project)


@cache
def wheel_name() -> str:
    return f"taskwake_reporter-{_builder().metadata.version}-py3-none-any.whl"


@cache
def _wheel() -> bytes:
    with TemporaryDirectory() as folder:
        [built] = _builder().build(directory=folder, versions=["standard"])
        return Path(built).read_bytes()


@public  # It holds no secret, and pip sends no token.
@require_safe
def download(request: HttpRequest, name: str) -> HttpResponse:
    if name == wheel_name():
        return HttpResponse(_wheel(), content_type="application/zip")
    if name == SCRIPT:
        script = (settings.BASE_DIR / "docs" / "examples" / SCRIPT).read_bytes()
        return HttpResponse(script, content_type="text/plain; charset=utf-8")
    return HttpResponseNotFound(f"This dashboard serves {wheel_name()} and {SCRIPT}.\n", content_type="text/plain")


urlpatterns = [path("reporter/<str:name>", download, name="reporter-download")]
