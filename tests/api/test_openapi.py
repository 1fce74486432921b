from collections import defaultdict

from ninja import Schema

from tasks.api import urls


def test_no_two_schemas_share_a_name():
    """OpenAPI knows a schema by its name alone, so one would be described as the other."""
    modules, waiting = defaultdict(set), [Schema]
    while waiting:
        waiting += (schema := waiting.pop()).__subclasses__()
        if schema.__module__.startswith(urls.__package__):
            modules[schema.__name__].add(schema.__module__)
    assert modules["TaskName"]
    assert {name: found for name, found in modules.items() if len(found) > 1} == {}
