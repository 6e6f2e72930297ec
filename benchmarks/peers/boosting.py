"""Gradient boosting, as a careful user would run it."""

from importlib import import_module
from typing import Any, Self

from sklearn.model_selection import train_test_split


class LightGBM:
    """At rate 0.05. The caller adds an environment that holds it.

    The first fit is stopped early on a fifth of the rows. A refit grows as many trees on them all.
    """

    def __init__(self, threads: int) -> None:
        self._settings = {"learning_rate": 0.05, "n_jobs": threads, "verbose": -1}
        self.model: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        lightgbm = import_module("lightgbm")
        if self.model is not None:
            trees = self.model.n_estimators_
            self.model = lightgbm.LGBMClassifier(n_estimators=trees, **self._settings).fit(X, y)
            return self
        split = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
        X_fit, X_stop, y_fit, y_stop = split
        stop = lightgbm.early_stopping(50, verbose=False)
        self.model = lightgbm.LGBMClassifier(n_estimators=3000, **self._settings)
        self.model.fit(X_fit, y_fit, eval_X=X_stop, eval_y=y_stop, callbacks=[stop])
        return self

    def predict_proba(self, X: Any) -> Any:
        return self.model.predict_proba(X)


def stopped_lightgbm(X: Any, y: Any) -> Any:
    """On one thread, stopped early and then refitted."""
    return LightGBM(threads=1).fit(X, y).fit(X, y).model


class CatBoost:
    """With its defaults, on two cores. The caller adds an environment that holds it."""

    def __init__(self, X: Any, y: Any, **settings: Any) -> None:
        self._texts = list(X.select_dtypes(exclude=["number", "bool"]))
        quiet = {"thread_count": 2, "verbose": False, "allow_writing_files": False}
        self.model = import_module("catboost").CatBoostClassifier(**quiet, **settings)
        self.model.fit(self._filled(X), y, cat_features=self._texts)

    def predict_proba(self, X: Any) -> Any:
        return self.model.predict_proba(self._filled(X))

    def _filled(self, X: Any) -> Any:
        """It takes no missing category."""
        return X.assign(**{name: X[name].astype(object).fillna("?") for name in self._texts})
