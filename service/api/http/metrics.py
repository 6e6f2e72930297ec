"""Prometheus metrics, with a bounded number of series."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from model_core.options import Label
from service.api.http.metric_files import shared_folder
from service.records import ACTIVE

MAX_MODELS = 200
MAX_CLASS_SERIES = 2000
MAX_VERSION_SERIES = 5000
OTHER = "(other)"
SECONDS = (0.00025, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 600)
WorstDrift = Sequence[tuple[str, int, float]]
"""Model, version and PSI."""


class Meters:
    """The metrics of one app. Each series is looked up once: `labels()` is slow."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._requests = self._counter("requests", "Requests answered.", "route", "status")
        self._rows = self._counter("rows", "Rows scored.", "model", "version")
        self._predictions = self._counter(
            "predictions", "Rows predicted.", "model", "version", "label"
        )
        self._jobs = self._counter("jobs", "Jobs that have ended.", "kind", "status")
        self._seconds = Histogram(
            "perceptron_request_seconds",
            "Time from a request's headers to its answer.",
            ["route"],
            registry=self._registry,
            buckets=SECONDS,
        )
        self._by_outcome: dict[tuple[str, int], tuple[Counter, Histogram]] = {}
        self._by_version: dict[tuple[str, int, str | None], Counter] = {}
        self._models: set[object] = set()
        self._classes: set[object] = set()

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"perceptron_{name}", meaning, labels, registry=self._registry)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        if not (series := self._by_outcome.get((route, status))):
            series = self._requests.labels(route, status), self._seconds.labels(route)
            self._by_outcome[route, status] = series
        series[0].inc()
        series[1].observe(seconds)

    def count_rows(
        self, model: str, version: int, rows: int, predicted: Sequence[tuple[Label, int]]
    ) -> None:
        known = self._by_version.get
        (known((model, version, None)) or self._series(model, version, None)).inc(rows)
        for label, count in predicted:
            key = model, version, str(label)
            (known(key) or self._series(*key)).inc(count)

    def _series(self, model: str, version: int, label: str | None) -> Counter:
        """Of a label's predictions, or with None of all rows. Many versions crowd out no label."""
        is_named = _admit(self._models, model, MAX_MODELS)
        has_room = is_named and len(self._by_version) < MAX_VERSION_SERIES
        names = model if is_named else OTHER, version if has_room else OTHER
        if label is None:
            series = self._rows.labels(*names)
        elif (
            is_named
            and len(label) <= 100
            and _admit(self._classes, (model, label), MAX_CLASS_SERIES)
        ):
            series = self._predictions.labels(*names, label)
        else:
            series = self._predictions.labels(*names, OTHER)
        if has_room:
            self._by_version[model, version, label] = series
        return series

    def count_job(self, kind: str, status: str) -> None:
        self._jobs.labels(kind, status).inc()

    def render(self, jobs: Mapping[Any, int] | None, drift: WorstDrift = ()) -> bytes:
        """The sum over all workers, and the store's `jobs` by status and `drift` if it answers."""
        registry = self._registry
        if shared_folder():
            registry = CollectorRegistry()
            MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return generate_latest(registry) + generate_latest(_StoreGauges(jobs, drift))


def _admit(known: set[object], key: object, most: int) -> bool:
    if len(known) < most:
        known.add(key)
    return key in known


class _StoreGauges(Collector):
    """Read from the store, so that a killed worker leaves no stale count."""

    def __init__(self, jobs: Mapping[Any, int] | None, drift: WorstDrift) -> None:
        self.jobs, self.drift = jobs, drift

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("perceptron_store_up", "1 if it answers.", self.jobs is not None)
        if self.jobs is not None:
            active = GaugeMetricFamily("perceptron_active_jobs", "Jobs now.", labels=["status"])
            for status in ACTIVE:
                active.add_metric([status], self.jobs.get(status, 0))
            yield active
        meaning = "The largest PSI of what has drifted, today or yesterday."
        worst = GaugeMetricFamily("perceptron_drift_psi", meaning, labels=["model", "version"])
        for model, version, psi in self.drift:
            worst.add_metric([model, str(version)], psi)
        yield worst
