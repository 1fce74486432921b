"""Prometheus gauges that are read at each scrape. What ingest counts as it goes is in tasks.ingest.metrics."""

from collections.abc import Iterable, Iterator, Mapping

from django.conf import settings
from prometheus_client import REGISTRY, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from dashboard.relay import relay
from tasks.models.outbox import Result
from tasks.queries import gauges
from tasks.rules.checks import CHECKS
from tasks.rules.events import STATES

_OUTCOMES = ("pending", "honored", "not_honored", "too_late")


def exposition() -> bytes:
    return generate_latest(REGISTRY) + generate_latest(_Readings())


job_failures: dict[str, int] = {}  # for each job that this process runs


class _Readings(Collector):
    def collect(self) -> Iterator[Metric]:
        yield _labelled("tasks", "Tasks.", "state", STATES, gauges.tasks_by_state())
        yield _labelled("cancels", "Tasks with a cancel.", "outcome", _OUTCOMES, gauges.cancels_by_outcome())
        attempts = gauges.closed_attempts_by_result()
        yield _labelled("cancel_attempts", "Our own cancel requests that are over.", "result", Result.values, attempts)
        yield _labelled("failed_checks", "Tasks that fail a check.", "check", CHECKS, gauges.failed_checks_by_name())
        yield from _backlog("open_windows", "Cancels requested of tasks that have not ended", gauges.open_windows())
        yield from _backlog("outbox", "Requests to agents that are waiting or unanswered", gauges.outbox())
        yield from _backlog("derive_backlog", "Commits whose warnings and checks are not derived", gauges.underived())

        failures = CounterMetricFamily("taskwake_job_failures", "Restarts of this process's jobs.", labels=["name"])
        for name, count in list(job_failures.items()):
            failures.add_metric([name], count)
        yield failures
        if settings.REDIS_URL:
            yield GaugeMetricFamily("taskwake_redis_up", "Whether this process hears Redis.", bool(relay.connected))


def _labelled(name: str, text: str, label: str, values: Iterable[str], counts: Mapping[str, int]) -> Metric:
    """With a zero for each value that has not occurred, so that an alert on it has a series to look at."""
    family = GaugeMetricFamily(f"taskwake_{name}", text, labels=[label])
    for value, count in {**dict.fromkeys(values, 0), **counts}.items():
        family.add_metric([value], count)
    return family


def _backlog(name: str, text: str, backlog: gauges.Backlog) -> Iterator[Metric]:
    yield GaugeMetricFamily(f"taskwake_{name}", f"{text}.", backlog.count)
    yield GaugeMetricFamily(f"taskwake_{name}_oldest_seconds", f"{text}: age of the oldest.", backlog.oldest_seconds)
