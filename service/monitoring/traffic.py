"""Counts live traffic. A request only adds to a sample, which a thread counts and drops."""

import math
import random
import threading
import time
import weakref
import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats
from model_core.columns.examples import Features
from model_core.columns.samples import join_features
from model_core.measures.drift import judge_drift
from model_core.measures.drift_counts import DriftCounts, count_drift
from model_core.model.contents import Contents
from model_core.model.distributions import row_cost
from model_core.model.scoring import Scored
from model_core.options import Label
from service.errors import ServiceError
from service.logs import logger
from service.records import Loaded
from service.store import Store
from service.store.days import DAY, day_of

SAMPLE_ROWS, SAMPLE_CELLS = 1000, 2**17
"""Of one version between two flushes, this much is counted in full."""
_STEADY_THINNING = 4
"""Traffic that stays above that gives a sample this many times smaller."""
FLUSH_SECONDS, LONGEST_FLUSH_SECONDS = 2.0, 60.0
_BUSY_FLUSH_SECONDS = 10.0
"""Each flush starts a new sample, which heavy traffic does not need so often."""
# Flushes are spaced out so that they take no more than this share of a core.
_PROCESSOR_SHARE = 0.01
_SHARES_EFFORT = 1 / 16
_PURGE_SECONDS = 3600


class TrafficSums(NamedTuple):
    """One version's traffic, as one array that adds up."""

    flat: Floats
    """The rows, those predicted as each class, and `DriftCounts` if any row was sampled."""

    def plus(self, other: "TrafficSums") -> "TrafficSums":
        shorter, longer = sorted((self.flat, other.flat), key=len)
        return TrafficSums(longer + np.pad(shorter, (0, len(longer) - len(shorter))))

    def drift_counts(self, contents: Contents) -> DriftCounts | None:
        counts = self.flat[1 + contents.layer.classes :]
        return DriftCounts.unflatten(contents, counts) if len(counts) else None

    def pack(self) -> bytes:
        return zlib.compress(self.flat.astype("<f8").tobytes(), 1)

    @classmethod
    def unpack(cls, packed: bytes | None) -> "TrafficSums":
        return cls(np.frombuffer(zlib.decompress(packed) if packed else bytes(8), "<f8"))


class _Window:
    """One version's traffic since the last flush."""

    __slots__ = ("day", "expected", "loaded", "pieces", "predicted", "rows", "size", "weights")

    def __init__(self, loaded: Loaded, last_rows: int) -> None:
        self.loaded, self.day = loaded, day_of(time.time())
        cells = row_cost(loaded.model.layer.encoding)
        self.size = min(SAMPLE_ROWS, math.ceil(SAMPLE_CELLS / cells))
        self.expected = last_rows * _STEADY_THINNING if last_rows > self.size else 0
        self.rows = 0
        self.predicted: dict[Label, int] = defaultdict(int)
        self.pieces: list[Features] = []
        self.weights: list[float] = []

    def keep(self, features: Features, first: int, rows: int, taken: int, weight: float) -> None:
        """Sample `taken` of the `rows` rows from `first` on."""
        if taken < rows:
            features = features.take(np.array(random.sample(range(first, first + rows), taken)))
        elif rows < len(features):
            features = features.take(slice(first, first + rows))
        self.pieces.append(features)
        self.weights += [weight] * len(features)

    def sums(self) -> TrafficSums:
        model = self.loaded.model
        parts = [np.array([self.rows, *(self.predicted[label] for label in model.classes)], float)]
        if self.pieces:
            sample, weights = join_features(self.pieces), np.array(self.weights)
            parts.append(count_drift(model.contents, sample, weights, _SHARES_EFFORT).flatten())
        return TrafficSums(np.concatenate(parts))


def portable_sample(scored: Scored) -> Features:
    """As many rows as `Traffic.add` may want, for a child process to send back."""
    features = scored.features
    assert features is not None
    rows = random.sample(range(len(features)), min(len(features), SAMPLE_ROWS))
    return join_features([features.take(np.array(rows, np.intp))])


class Traffic:
    """One worker's counts on their way to the store. Its thread also purges old decisions."""

    def __init__(self, store: Store, keep_days: float) -> None:
        self._store, self._keep_seconds = store, keep_days * DAY
        self._windows: dict[tuple[str, int], _Window] = {}
        self._last_rows: dict[tuple[str, int], int] = {}
        self._unsaved: dict[tuple[str, int, int], tuple[Contents, TrafficSums]] = {}
        self.is_busy = False
        """Whether the last flush had more rows than a sample holds."""
        self._adding, self._flushing = threading.Lock(), threading.Lock()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def add(
        self,
        loaded: Loaded,
        rows: int,
        predicted: Sequence[tuple[Label, int]],
        features: Features,
        first: int = 0,
    ) -> None:
        """Count `rows` rows. `features` holds them from `first` on, or is a sample of them."""
        key = loaded.name, loaded.version
        with self._adding:
            if (window := self._windows.get(key)) is None:
                window = self._windows[key] = _Window(loaded, self._last_rows.get(key, 0))
                self.start()
            seen = window.rows = window.rows + rows
            for label, count in predicted:
                window.predicted[label] += count
            # The chance falls as traffic grows, so a burst adds only a logarithm to the sample.
            spacing = (seen if seen > window.expected else window.expected) / window.size
            if spacing <= 1:
                window.keep(features, first, rows, rows, 1.0)
            elif taken := int(rows / spacing + random.random()):
                window.keep(features, first, min(rows, len(features)), taken, spacing)

    def flush(self) -> None:
        """Add what has been counted to the store. If that is away, it waits for the next flush."""
        with self._flushing:
            with self._adding:
                windows, self._windows = self._windows, {}
                self._last_rows = {key: window.rows for key, window in windows.items()}
            self.is_busy = any(window.rows > window.size for window in windows.values())
            for (name, version), window in windows.items():
                key, sums = (name, version, window.day), window.sums()
                if key in self._unsaved:
                    sums = sums.plus(self._unsaved[key][1])
                self._unsaved[key] = window.loaded.model.contents, sums
            for key, unsaved in list(self._unsaved.items()):
                self._store.days.add_traffic(*key, partial(_merge, *unsaved))
                del self._unsaved[key]

    def purge(self) -> None:
        self._store.decisions.purge(time.time() - self._keep_seconds)

    def start(self) -> None:
        if self._thread is None:
            watched = weakref.ref(self), self._closed
            self._thread = threading.Thread(target=_keep_up, args=watched, daemon=True)
            self._thread.start()

    def close(self) -> None:
        self._closed.set()
        try:
            self.flush()
        except ServiceError as error:
            logger.warning("The latest counts of traffic are lost. %s", error)


def _merge(
    contents: Contents, new: TrafficSums, stored: bytes | None
) -> tuple[bytes, float | None]:
    """The worst PSI is None, and not 0, where drift cannot be measured."""
    sums, worst = new.plus(TrafficSums.unpack(stored)), None
    if contents.distributions and (counts := sums.drift_counts(contents)):
        drift = judge_drift(contents, counts, histograms=False)
        shifts = (*drift.columns, drift.scores)
        worst = max((shift.psi for shift in shifts if shift and shift.drifted), default=0.0)
    return sums.pack(), worst


def _keep_up(reference: weakref.ref[Traffic], closed: threading.Event) -> None:
    """Runs until the app is closed or, if it never is, collected."""
    pause, purged = FLUSH_SECONDS, -math.inf
    while not closed.wait(pause) and (traffic := reference()):
        began = time.thread_time()
        try:
            traffic.flush()
            pause = (time.thread_time() - began) / _PROCESSOR_SHARE
            shortest = _BUSY_FLUSH_SECONDS if traffic.is_busy else FLUSH_SECONDS
            pause = min(max(pause, shortest), LONGEST_FLUSH_SECONDS)
            if time.monotonic() > purged + _PURGE_SECONDS:
                traffic.purge()
                purged = time.monotonic()
        except ServiceError:
            pass  # The registry logs that the store is away.
        except Exception:
            logger.exception("Traffic could not be counted.")
        del traffic
