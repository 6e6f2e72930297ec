"""The one layer: terms → scores → probabilities and predictions."""

from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import PlainValidator, TypeAdapter, ValidationInfo, field_serializer, model_validator

from model_core.arrays import Floats, Indices
from model_core.errors import InputError
from model_core.saved_fields import Array, Saved, require
from model_core.solvers.losses import sigmoid, softmax
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Matrix
from model_core.threads import in_parallel

# Converting a Python 0 costs NumPy more than comparing one row does.
_ZERO = np.zeros(())
_CROSSED_ROWS = 4096
_PIECES = TypeAdapter(list[Array])


class Calibration(Saved):
    """Probabilities are the sigmoid, or with several units the softmax, of these lines."""

    slope: Array
    intercept: Array

    @classmethod
    def identity(cls, units: int) -> "Calibration":
        return cls(slope=np.ones(units), intercept=np.zeros(units))

    def probability_at(self, score: float) -> float:
        return float(sigmoid(self.slope * score + self.intercept)[0])

    def score_at(self, probability: float) -> float:
        with np.errstate(divide="ignore"):
            logit = np.log(probability) - np.log1p(-probability)
        return float((logit - self.intercept[0]) / self.slope[0])


class Folded(NamedTuple):
    """A layer with its way of deciding folded into the weights, and its calibration to match."""

    weights: Floats
    bias: Floats
    slope: Floats
    intercept: Floats


def _join(value: Any, info: ValidationInfo) -> Floats:
    """Weights as an array, or as a file has them: a piece for each `Term`."""
    if isinstance(value, list):
        value = np.hstack(_PIECES.validate_python(value, context=info.context))
    return _PIECES.validate_python([value])[0]


class Layer(Saved):
    """Two classes share one unit, which is for `positive`. More have a unit each."""

    encoding: Encoding
    weights: Annotated[Floats, PlainValidator(_join)]
    """Units × terms, as the solver left them; they multiply each term less its origin."""
    bias: Array
    calibration: Calibration
    positive: int | None
    cut: float = 0.0
    """The raw score above which the positive class is predicted."""
    threshold: float | None = None
    """The probability at `cut`."""
    likeliest: bool = False
    """With more than two classes: predict the most probable, not the largest raw score."""
    costs: Array | None = None
    """Of missing a row of each class, where the class of least expected cost is predicted."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        units, lines = len(self.bias), self.calibration
        require(self.weights.shape == (units, self.encoding.width), "weights of the wrong shape")
        require(self.bias.shape == lines.slope.shape == lines.intercept.shape == (units,), "units")
        require(bool((lines.slope > 0).all()), "a slope is not positive")
        require(self.positive in ((0, 1) if units == 1 else (None,)), "no such positive class")
        if self.costs is not None:
            require(self.costs.shape == (self.classes,) and self.costs.min() > 0, "wrong costs")
        return self

    @field_serializer("weights")
    def _split(self, weights: Floats) -> list[Array]:
        """Apart, each kind's weights are saved in the narrowest type that holds them."""
        return [weights[:, span] for span in self.encoding.spans]

    @cached_property
    def classes(self) -> int:
        return max(len(self.bias), 2)

    @cached_property
    def folded(self) -> Folded:
        slope, intercept = self.calibration.slope, self.calibration.intercept
        if self.likeliest:
            # The least expected cost is at the largest probability × cost.
            tilt = np.zeros_like(slope) if self.costs is None else np.log(self.costs)
            weights, bias = self.weights * slope[:, None], self.bias * slope + intercept + tilt
            return Folded(weights, bias, np.ones_like(slope), -tilt)
        return Folded(self.weights, self.bias - self.cut, slope, intercept + slope * self.cut)

    def at_threshold(self, threshold: float) -> "Layer":
        """The same weights and probabilities, with another cut."""
        self._require_two_classes()
        return self._with(cut=self.calibration.score_at(threshold), threshold=threshold, costs=None)

    def at_least_cost(self, costs: Floats) -> "Layer":
        """The same weights and probabilities, predicting the class of least expected cost."""
        if self.positive is None:
            return self._with(likeliest=True, costs=costs)
        miss, alarm = costs[self.positive], costs[1 - self.positive]
        cut = (np.log(alarm / miss) - self.calibration.intercept[0]) / self.calibration.slope[0]
        return self._with(cut=cut, threshold=alarm / (alarm + miss), costs=costs)

    def _with(self, **changes: Any) -> "Layer":
        """Unlike `model_copy`, this leaves the cached properties behind."""
        return Layer(**{name: getattr(self, name) for name in Layer.model_fields} | changes)

    def scores(self, matrix: Matrix) -> Floats:
        """Units × rows: above 0 for the positive class, or largest for the predicted one."""
        (weights, bias, _, _), crosses = self.folded, self.encoding.crosses
        if crosses is None:
            return matrix.scores(weights, bias)
        if len(matrix) <= _CROSSED_ROWS:
            crossed = crosses.scores(self.encoding.inputs_of(matrix), self._cross_weights)
            return matrix.scores(weights, bias) + crossed

        @np.errstate(all="ignore")  # Each thread has its own. Callers check for overflow.
        def of_run(start: int) -> Floats:
            return self.scores(matrix.take(slice(start, start + _CROSSED_ROWS)))

        return np.hstack(in_parallel(of_run, range(0, len(matrix), _CROSSED_ROWS)))

    @cached_property
    def _cross_weights(self) -> Floats:
        """Terms × units, so that a cell's weights are read together."""
        return np.ascontiguousarray(self.folded.weights[:, self.encoding.cross_span].T)

    def probabilities(self, scores: Floats) -> Floats:
        """Classes × rows."""
        logits = scores * self.folded.slope[:, None]
        logits += self.folded.intercept[:, None]
        if self.positive is None:
            return softmax(logits)
        shares = np.empty((2, scores.shape[1]))
        shares[self.positive] = sigmoid(logits[0])
        np.subtract(1, shares[self.positive], out=shares[1 - self.positive])
        return shares

    def choose(self, scores: Floats, threshold: float | None = None) -> Indices:
        """Each row's class."""
        shift = self.shift(threshold)
        return choose_classes(scores - shift if shift else scores, self.positive)

    def units_of(self, classes: Indices) -> Indices:
        """The unit that scores each of these classes."""
        return classes if self.positive is None else np.zeros_like(classes)

    def shift(self, threshold: float | None) -> float:
        """The score above which another threshold than its own predicts the positive class."""
        if threshold is None or threshold == self.threshold:
            return 0.0
        self._require_two_classes()
        # Scores are refused from 1e150 on, so this is as good as infinite, and JSON can hold it.
        return min(max(self.calibration.score_at(threshold) - self.cut, -1e150), 1e150)

    def _require_two_classes(self) -> None:
        if self.positive is None:
            detail = f"`threshold` is for two classes, and this model has {self.classes}. Drop it."
            raise InputError("invalid_option", detail)


def choose_classes(scores: Floats, positive: int | None) -> Indices:
    if positive is None:
        return np.asarray(scores.argmax(axis=0))
    chosen: Indices = (scores[0] > _ZERO if positive else scores[0] <= _ZERO).astype(np.intp)
    return chosen
