"""The perceptron as a scikit-learn estimator, for pipelines and searches."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import _safe_indexing, check_random_state, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from model_core.arrays import Floats
from model_core.columns.dataset import WeightedTable
from model_core.columns.labels import Classes
from model_core.columns.weights import RULE, are_weights
from model_core.errors import InputError
from model_core.options import Loss, Terms, TrainOptions
from model_core.spelling.words import listing, spell
from model_core.tables.objects import as_table
from model_core.tables.table import Table
from model_core.terms.kinds.segments import ClippedCopies
from model_core.terms.kinds.sparse_numbers import SparseNumbers
from model_core.training.train import train_model

# The other warnings are about the rows or the metrics, and stay in `model_.report`.
_WARNED = {"column_left_out": UserWarning, "not_converged": ConvergenceWarning}


class PerceptronClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A single-layer classifier of raw values: it imputes, scales and encodes by itself.

    The parameters are those of `TrainOptions`, with `random_state` for `seed`. No rows are held
    out unless `test_size` is given, and `terms` is `linear`. After `fit`, `model_` is the
    `Perceptron`, and `terms_` names the columns of `coef_`: one for a numeric column, one for each
    category of another, and last the cells of any crosses.
    """

    _terms: list[str] | None

    def __init__(
        self,
        *,
        terms: Terms = "linear",
        loss: Loss = "logistic",
        solver: Literal["auto", "sgd"] = "auto",
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        decay: bool | None = None,
        multiclass: Literal["softmax", "ovr"] | None = None,
        l2: float | None = None,
        temper: bool | None = None,
        standardize: bool = True,
        balance: Literal["none", "weights", "oversample"] = "none",
        noise: float = 0,
        class_weights: Mapping[Any, float] | None = None,
        positive_label: Any = None,
        threshold: Literal["auto", "none", "f1"] | float = "auto",
        min_recall: float | None = None,
        min_precision: float | None = None,
        costs: Mapping[Any, float] | None = None,
        increasing: Sequence[str] | None = None,
        decreasing: Sequence[str] | None = None,
        tune: bool = False,
        test_size: float = 0,
        refit: bool = True,
        weight: str | None = None,
        group: str | None = None,
        order_by: str | None = None,
        ignore: Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        categorical: Sequence[str] | None = None,
        text: Sequence[str] | None = None,
        missing_values: Sequence[str] | None = None,
        case_sensitive: bool | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        # scikit-learn reads the parameters from this signature, and wants each kept as it is.
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = validate_data(self, y=y)
        check_classification_targets(y)
        weights = None if sample_weight is None else _weights(sample_weight, len(y))
        if weights is not None and not weights.all():  # As good as absent, even to their class.
            kept = np.flatnonzero(weights)
            X, y, weights = (_safe_indexing(each, kept) for each in indexable(X, y, weights))
        table, classes = as_table(self._table(X, reset=True), y), np.unique(y)
        if len(classes) < 2:
            raise InputError("one_class", "y has one class. Training needs at least two.")
        options = {name: value for name, value in self.get_params().items() if value is not None}
        options["seed"] = _seed(options.pop("random_state", None))
        rows = table if weights is None else WeightedTable(table, weights)
        model = train_model(rows, TrainOptions.parse(options))
        self._places = _places(classes.tolist(), model.classes)
        self.model_, self.classes_ = model, classes
        self._describe()
        for notice in model.report.warnings:
            if notice.code in _WARNED:
                warnings.warn(notice.message, _WARNED[notice.code], stacklevel=2)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Two classes: a score a row, above 0 for `classes_[1]`. More: rows × `classes_`."""
        table = self._table(X)
        scores = self.model_.decision_function(table)
        return scores * self._sign() if scores.ndim == 1 else self._by_class(scores)

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self.decision_function(X)
        return self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated probabilities, rows × `classes_`."""
        table = self._table(X)
        return self._by_class(self.model_.predict_proba(table))

    @property
    def terms_(self) -> list[str]:
        """A sparse matrix may have millions of columns, so their names are made on demand."""
        return self._terms or [f"c{place + 1}" for place in range(self.n_features_in_)]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _table(self, X: Any, reset: bool = False) -> Table:
        if not reset:
            check_is_fitted(self)
        if hasattr(X, "columns"):  # A data frame keeps the type of each column.
            return as_table(validate_data(self, X, reset=reset, skip_check_array=True))
        X = validate_data(
            self, X, reset=reset, dtype=None, accept_sparse="csr", ensure_all_finite=False
        )
        return as_table(X, None, getattr(self, "feature_names_in_", None))

    def _sign(self) -> int:
        """The model scores its positive label, and scikit-learn the second class."""
        return 1 if self.model_.classes[self._places[1]] == self.model_.positive_label else -1

    def _by_class(self, columns: Floats) -> Floats:
        return columns if self._places == sorted(self._places) else columns[:, self._places]

    def _describe(self) -> None:
        weights, bias = (
            self._sparse_weights() if self.model_.schema.sparse_width else self._weights()
        )
        if len(bias) == 1:
            self.coef_, self.intercept_ = weights * self._sign(), bias * self._sign()
        else:
            self.coef_, self.intercept_ = weights[self._places], bias[self._places]

    def _sparse_weights(self) -> tuple[Floats, Floats]:
        layer, self._terms = self.model_.layer, None
        ((term, span),) = layer.encoding.of_kind(SparseNumbers)
        weights = np.zeros((len(layer.bias), self.n_features_in_))
        weights[:, term.places] = layer.folded.weights[:, span]
        return weights, layer.folded.bias

    def _weights(self) -> tuple[Floats, Floats]:
        """The weights in the order of the input's columns, with 0 for a column that is not used."""
        parameters = self.model_.parameters()
        weights = np.pad(parameters.weights, [(0, 0), (0, 1)])
        is_copy = np.zeros(weights.shape[1], bool)
        # Feature selectors need one weight a column: it is the slope within the usual range.
        for copies, span in self.model_.layer.encoding.of_kind(ClippedCopies):
            weights[:, copies.places] += weights[:, span]
            is_copy[span] = True
        terms: dict[str | None, list[tuple[str, int]]] = {}
        for place, term in enumerate(parameters.terms):
            if not is_copy[place]:
                column = None if term.kind == "cross" else term.column
                terms.setdefault(column, []).append((term.name, place))
        names = [column.name for column in self.model_.report.columns]
        laid_out = [term for name in names for term in terms.get(name, [(name, -1)])]
        laid_out += terms.get(None, [])
        self._terms = [name for name, _ in laid_out]
        return weights[:, [at for _, at in laid_out]], np.array(parameters.bias)


def _weights(sample_weight: Any, rows: int) -> Floats:
    weights = np.array(sample_weight, np.float64)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,):
        detail = (
            f"`sample_weight` has the shape {weights.shape}. Give one for each of {rows:,} rows."
        )
        raise InputError("invalid_option", detail)
    if not are_weights(weights).all() or not weights.any():
        detail = f"`sample_weight` must hold weights, and they must not all be zero. {RULE}"
        raise InputError("invalid_value", detail)
    return weights


def _seed(random_state: Any) -> int:
    is_seed = isinstance(random_state, Integral)
    return int(random_state if is_seed else check_random_state(random_state).randint(2**31 - 1))


def _places(labels: list[Any], classes: Sequence[Any]) -> list[int]:
    """Where each of scikit-learn's classes is among the model's."""
    known = Classes(classes)
    places = [place for label in labels if (place := known.find(spell(label))) is not None]
    if len(labels) != len(classes) or len(set(places)) != len(classes):
        raise InputError(
            "invalid_labels",
            f"y holds {len(labels):,} labels, which read as the {len(classes):,} classes "
            f"{listing(classes)}. Drop the rows with no label and spell each class one way, or "
            "set `case_sensitive=True` or `missing_values=[]` to keep them apart.",
        )
    return places
