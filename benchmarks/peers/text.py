"""The peers for a table of one column of text: TF-IDF under scikit-learn, and fastText."""

import re
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline, make_union

from benchmarks.data import Array
from benchmarks.servers import scratch

# fastText splits at spaces, so punctuation and Chinese characters are set apart for it.
_TOKEN = re.compile(r"[^\W\u3400-\u9fff]+|\S")


@dataclass
class TfIdf:
    """Word 1-2-grams and character 1-4-grams, with C chosen on a fifth of the rows."""

    pipeline: Any

    @classmethod
    def fit(cls, X: pd.DataFrame, y: Array) -> "TfIdf":
        shared = {"sublinear_tf": True, "min_df": 2}
        vectorizer = make_union(
            TfidfVectorizer(ngram_range=(1, 2), **shared),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), **shared),
        )
        terms = vectorizer.fit_transform(X.iloc[:, 0])
        a, b, y_a, y_b = train_test_split(terms, y, test_size=0.2, random_state=0, stratify=y)
        model = min(
            (LogisticRegression(C=C, max_iter=1000).fit(a, y_a) for C in (3, 10, 30, 100)),
            key=lambda fit: log_loss(y_b, fit.predict_proba(b), labels=fit.classes_),
        )
        return cls(make_pipeline(vectorizer, model.fit(terms, y)))

    def predict_proba(self, X: pd.DataFrame) -> Any:
        return self.pipeline.predict_proba(X.iloc[:, 0])


@dataclass
class FastText:
    model: Any

    @classmethod
    def fit(cls, X: pd.DataFrame, y: Array) -> "FastText":
        lines = [f"__label__{label} {text}\n" for label, text in zip(y, _spaced(X), strict=True)]
        settings = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "dim": 50, "thread": 1, "verbose": 0}
        with scratch() as folder:
            # It learns in the file's order, and a table may be sorted by class.
            order = np.random.default_rng(0).permutation(len(lines))
            (folder / "rows").write_text("".join(lines[row] for row in order), encoding="utf-8")
            return cls(import_module("fasttext").train_supervised(str(folder / "rows"), **settings))

    def predict_proba(self, X: pd.DataFrame) -> Array:
        probabilities = np.zeros((len(X), len(self.model.labels)))
        found = self.model.predict(_spaced(X), k=-1)
        for row, labels, shares in zip(probabilities, *found, strict=True):
            row[[int(label.removeprefix("__label__")) for label in labels]] = shares
        return probabilities


def _spaced(X: pd.DataFrame) -> list[str]:
    return [" ".join(_TOKEN.findall(text.lower())) for text in X.iloc[:, 0]]
