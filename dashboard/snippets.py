"""The lines to paste for each way of connecting an agent. A name is quoted for the language that it lands in."""

import json
import shlex

from dashboard.reporter_wheel import SCRIPT, wheel_name

_HELLO = {"task": {"id": "hello", "contextId": "hello", "status": {"state": "TASK_STATE_COMPLETED"}}}


def lines_to_paste(base_url: str, agent: str, token: str) -> dict[str, str]:
    events = f"{base_url}/api/v1/events"
    return {
        # By URL: the bare name would be looked up in a package index, where it is not ours.
        "install": f"pip install {shlex.quote(f'{base_url}/reporter/{wheel_name()}')}\n"
        f"export TASKWAKE_URL={shlex.quote(base_url)}\n"
        f"export TASKWAKE_TOKEN={token}",
        "launch": "taskwake-run python agent.py",
        "instrument": "import taskwake_reporter\n\ntaskwake_reporter.instrument()  # before the agent is built",
        "reporter": "from taskwake_reporter import Reporter\n\n"
        f"reporter = Reporter({base_url!r}, agent={agent!r})\n"
        "reporter.install()  # before DefaultRequestHandler is built",
        "download": f"curl -fO {shlex.quote(f'{base_url}/reporter/{SCRIPT}')}\nexport TASKWAKE_TOKEN={token}",
        "javascript": f'import {{ Reporter }} from "./{SCRIPT}";\n\n'
        f"const reporter = new Reporter({json.dumps(base_url)});\n"
        "const requestHandler = reporter.wrap(new DefaultRequestHandler(card, taskStore, executor));",
        "push": json.dumps({"url": events, "token": token}),
        "otlp": "export OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf\n"
        f"export OTEL_EXPORTER_OTLP_TRACES_ENDPOINT={shlex.quote(f'{base_url}/v1/traces')}\n"
        f"export OTEL_EXPORTER_OTLP_TRACES_HEADERS=Authorization=Bearer%20{token}",
        "http": f"curl {shlex.quote(events)} \\\n"
        f"  -H 'Authorization: Bearer {token}' -H 'Content-Type: application/json' \\\n"
        f"  -d {shlex.quote(json.dumps(_HELLO))}",
        "files": f"taskwake ingest --agent={shlex.quote(agent)} events.jsonl",
    }
