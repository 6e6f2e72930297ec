"""Stand-ins for model files, apart from the fixtures so that a child imports them quickly."""

from service.records import Headline, ModelFile, Summary

FIGURES = ("accuracy", "precision", "recall", "f1", "balanced_accuracy", "roc_auc")


def model_file(artifact=b"weights", accuracy=0.5, **changes):
    """The store never opens a file, so any bytes will do."""
    metrics = Headline(split="test", **dict.fromkeys(FIGURES, accuracy))
    summary = Summary(
        target="spam",
        classes=[False, True],
        positive_label=True,
        features=3,
        rows=10,
        loss="logistic",
        metrics=metrics,
    )
    return ModelFile(artifact, summary.model_copy(update=changes))
