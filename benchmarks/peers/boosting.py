"""Gradient boosting, as a careful user would run it."""

from importlib import import_module
from typing import Any

from sklearn.model_selection import train_test_split


def stopped_lightgbm(X: Any, y: Any) -> Any:
    """At rate 0.05, stopped early on a fifth of the rows, then refitted on them all.

    The caller adds an environment that holds LightGBM.
    """
    lightgbm = import_module("lightgbm")
    settings = {"learning_rate": 0.05, "n_jobs": 1, "verbose": -1}
    X_fit, X_stop, y_fit, y_stop = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
    trial = lightgbm.LGBMClassifier(n_estimators=3000, **settings).fit(
        X_fit,
        y_fit,
        eval_X=X_stop,
        eval_y=y_stop,
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
    )
    return lightgbm.LGBMClassifier(n_estimators=trial.best_iteration_, **settings).fit(X, y)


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
