"""scikit-learn's way from a data frame to a model and its figures."""

from typing import Any

from sklearn import metrics
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def on_frames(estimator: Any) -> Any:
    """Impute and scale numbers, and one-hot the other columns."""
    numeric = make_pipeline(SimpleImputer(), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (numeric, make_column_selector(dtype_include="number")),
        (one_hot, make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(columns, estimator)


def on_numbers(estimator: Any) -> Any:
    return make_pipeline(StandardScaler(), estimator)


def logistic(**options: Any) -> Any:
    return LogisticRegression(max_iter=1000, **options)


def figures(model: Any, X: Any, y: Any) -> dict[str, float]:
    return figures_of(model.predict_proba(X)[:, 1], y)


def figures_of(probability: Any, y: Any) -> dict[str, float]:
    """What our `Metrics` holds for two classes, under its names, less the intervals."""
    predicted = (probability > 0.5).astype(y.dtype)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(y, predicted, labels=[0, 1])
    matrix = metrics.confusion_matrix(y, predicted, labels=[0, 1])
    return {
        "accuracy": matrix.trace() / len(y),
        "precision": precision[1],
        "recall": recall[1],
        "f1": f1[1],
        "balanced_accuracy": recall.mean(),
        "mcc": metrics.matthews_corrcoef(y, predicted),
        "roc_auc": metrics.roc_auc_score(y, probability),
        "average_precision": metrics.average_precision_score(y, probability),
        "log_loss": metrics.log_loss(y, probability, labels=[0, 1]),
    }
