"""Keeps one reporter among the SDK's global plugins, whatever the program sets there afterwards.

`plugins.set_global` replaces every plugin, and a program may have imported it by name long ago. So the reporter is put
back at the other end, where a handler or a client asks for the global plugins.
"""

import importlib
from collections.abc import Iterator

from a2a import plugins

from .plugin import ReporterPlugins
from .quiet import log

READERS = ("a2a.server.request_handlers.default_request_handler_v2", "a2a.client.base_client")

_installed: ReporterPlugins | None = None


def install(ours: ReporterPlugins) -> None:
    """Keep the program's other plugins, and replace an earlier reporter: a handler belongs to one agent."""
    global _installed
    _installed = ours
    plugins.set_global(plugins.sequential(*_others(), ours))
    for name in READERS:
        try:
            names = vars(importlib.import_module(name))
        except ImportError:
            names = {}
        if "get_global" in names:
            names["get_global"] = _with_reporter
        else:
            log.warning("With this a2a-sdk, plugins.set_global() removes the reporter. Call install() after it.")


def uninstall(ours: ReporterPlugins) -> None:
    global _installed
    if _installed is ours:
        _installed = None
        plugins.set_global(plugins.sequential(*(p for p in _flat(plugins.get_global()) if p is not ours)))


def _with_reporter() -> plugins.PluginManager:
    if _installed is None:
        return plugins.get_global()
    listed = [p for p in _flat(plugins.get_global()) if isinstance(p, ReporterPlugins)]
    return plugins.sequential(*_others(), listed[-1] if listed else _installed)


def _others() -> list[plugins.Plugin]:
    return [p for p in _flat(plugins.get_global()) if not isinstance(p, ReporterPlugins)]


def _flat(plugin: plugins.Plugin) -> Iterator[plugins.Plugin]:
    if type(plugin) is plugins.SequentialPluginManager:
        for inner in plugin.plugins:
            yield from _flat(inner)
    else:
        yield plugin
