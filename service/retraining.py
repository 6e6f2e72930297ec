"""Trains a model's next version, and compares it with the live one where that is asked for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from model_core.arrays import Mask
from model_core.columns.dataset import Dataset, Source
from model_core.columns.examples import Examples
from model_core.columns.known_rows import KnownRows, row_keys
from model_core.errors import InputError, TooLargeError
from model_core.model.layer import Layer
from model_core.options import Limits
from model_core.perceptron import Perceptron
from model_core.reports import Progress, Report, Trial
from model_core.tables.table import Table
from model_core.training.policy import dropped_policy
from model_core.training.splits import Split
from model_core.training.train import train_model
from model_core.training.trial import FEWEST_ROWS, Incumbent
from service.names import LIVE
from service.records import Candidate, Loaded, ModelFile, Outcome, Promotion, PromotionReason
from service.schemas import TrainRequest

# On fewer test rows, a useful model often cannot be told from the baseline.
FEWEST_TO_RATE = 200


def train(
    rows: Table | Source,
    options: TrainRequest,
    limits: Limits,
    progress: Callable[[Progress], None] | None,
    base: Loaded | None,
    live: Loaded | None,
) -> Outcome:
    known: list[KnownRows] = []
    gate = _Gate(live, rows, options, limits) if live and options.promote == "if_better" else None

    def on_fit(dataset: Dataset, split: Split[Examples] | None, layer: Layer) -> None:
        if split and not options.refit:
            known.append(split.marked.total(_known_of_training_side))
        else:
            known.append(dataset.parts.total(lambda part: KnownRows.of(row_keys(part.features))))
        if gate:
            gate.judge(layer, split)

    start, schema = base.model if base else None, live.model.schema if live else None
    model = train_model(
        rows, options, limits=limits, progress=progress, base=start, live=schema, on_fit=on_fit
    )
    if live and options.like is None:
        lost = dropped_policy(live.model.contents, model.contents)
        warnings = [*model.report.warnings, *lost]
        model = Perceptron(model.contents, model.report.model_copy(update={"warnings": warnings}))
    file = ModelFile.of(model)
    follows = base.version if base and options.promote and options.continue_from == LIVE else None
    candidate = Candidate(
        file.rated(None) if start and _is_small_batch(model.report, start) else file,
        options.promote,
        follows,
        verdict=gate.verdict if gate else None,
        known_rows=_with_earlier(known[0], base),
    )
    return Outcome(model.report.model_dump(mode="json"), candidate)


class _Gate:
    """Reaches the verdict of `promote=if_better`."""

    def __init__(
        self, live: Loaded, rows: Table | Source, options: TrainRequest, limits: Limits
    ) -> None:
        self._baseline = live.version
        self._incumbent: Incumbent | None = None
        self.verdict = self._not_compared(
            f"fewer than {FEWEST_ROWS} held-out rows, or two groups, are new to it. Send more new "
            "rows, or raise `test_size`."
        )
        known = KnownRows.from_bytes(live.known_rows) if live.known_rows else None
        with self._faults_as_verdict():
            self._incumbent = Incumbent.of(live.model.contents, known, rows, options, limits)

    def judge(self, layer: Layer, split: Split[Examples] | None) -> None:
        with self._faults_as_verdict():
            if split and self._incumbent and (trial := self._incumbent.against(layer, split)):
                self.verdict = self._after(trial)

    def _after(self, trial: Trial) -> Promotion:
        low, high = trial.difference.interval
        finding = "better" if high < 0 else "worse" if low > 0 else "not clearly better"
        which = "that trained neither" if trial.only_fresh_rows else "that the latter may have seen"
        message = (
            f"It is {finding} than version {self._baseline}: on {trial.rows:,} held-out rows "
            f"{which}, its {trial.metric.replace('_', ' ')} is {trial.value:.4g} against "
            f"{trial.baseline_value:.4g}, a difference of {low:+.3g} to {high:+.3g} (95%)."
        )
        reason: PromotionReason = "better" if high < 0 else "not_better"
        return Promotion(reason=reason, message=message, baseline=self._baseline, comparison=trial)

    def _not_compared(self, why: str) -> Promotion:
        message = f"It was not compared with version {self._baseline}: {why}"
        return Promotion(reason="not_compared", message=message, baseline=self._baseline)

    @contextmanager
    def _faults_as_verdict(self) -> Iterator[None]:
        try:
            yield
        except (InputError, TooLargeError) as error:
            self.verdict = self._not_compared(f"that one cannot score these rows. {error}")


def _known_of_training_side(marked: tuple[Examples, Mask, Mask]) -> KnownRows:
    examples, trained, _ = marked
    return KnownRows.of(row_keys(examples.features)[trained])


def _with_earlier(known: KnownRows, base: Loaded | None) -> bytes | None:
    """A model that goes on from another has also learned from that one's rows."""
    if base is None:
        return known.to_bytes()
    return (known + KnownRows.from_bytes(base.known_rows)).to_bytes() if base.known_rows else None


def _is_small_batch(report: Report, base: Perceptron) -> bool:
    """Whether a model rests mostly on earlier rows, and has too few rows to be rated by."""
    rows, earlier = report.rows, base.contents.profile.counts.sum()
    return (rows.test or rows.train) < FEWEST_TO_RATE and bool(rows.train + rows.test < earlier)
