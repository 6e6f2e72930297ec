import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import make_classification
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import model_core
from model_core.options import ReadOptions, TrainOptions
from model_core.sklearn import PerceptronClassifier


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(0)
    age, town = random.normal(40, 10, 400), random.choice(["Oslo", "Rome", "Lima"], 400)
    leaves = (age - 40) / 5 + 3 * (town == "Rome") + random.normal(size=400) > 3
    frame = pd.DataFrame({"town": pd.Categorical(town), "age": age})
    return frame, np.where(leaves, "churn", "stay")


@parametrize_with_checks(
    [PerceptronClassifier(), PerceptronClassifier(loss="hinge")],
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked_as_scikit_learn_does():
    check_dataframe_column_names_consistency("PerceptronClassifier", PerceptronClassifier())


def test_parameters_are_the_training_options():
    parameters = inspect.signature(PerceptronClassifier).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    defaults["seed"] = defaults.pop("random_state")
    of_files = {*ReadOptions.model_fields, "target", "curves"} - {"missing_values"}
    expected = {
        name: None if field.default == [] else field.default
        for name, field in TrainOptions.model_fields.items()
        if name not in of_files
    }
    assert defaults == expected | {"test_size": 0, "terms": "linear"}


@pytest.mark.parametrize("classes", [2, 3])
def test_weights_are_those_of_logistic_regression(classes):
    X, y = make_classification(
        300, 5, n_informative=3, n_redundant=0, n_classes=classes, random_state=0
    )
    X = StandardScaler().fit_transform(X)
    ours = PerceptronClassifier(l2=0.01, threshold="none").fit(X, y)
    theirs = LogisticRegression(C=1 / (0.01 * len(X)), tol=1e-10).fit(X, y)
    assert ours.model_.report.rows.test == 0
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=5e-3)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=5e-3)


@pytest.mark.parametrize("positive", [None, "churn", "stay"])
def test_scores_are_for_the_second_class_whatever_the_positive_label(people, positive):
    X, y = people
    fitted = PerceptronClassifier(positive_label=positive).fit(X, y)
    assert fitted.model_.positive_label == (positive or "churn")
    assert fitted.classes_.tolist() == ["churn", "stay"]
    assert roc_auc_score(y, fitted.decision_function(X)) > 0.9
    assert roc_auc_score(y, fitted.predict_proba(X)[:, 1]) > 0.9
    library = model_core.train(X, y, terms="linear", test_size=0, positive_label=positive)
    assert fitted.predict(X).tolist() == library.predict(X).tolist()


def test_coefficients_follow_the_columns_and_give_the_scores(people):
    X, y = people
    X = X.assign(same=1.0)[["same", "town", "age"]]
    with pytest.warns(UserWarning, match="`same` is left out"):
        fitted = PerceptronClassifier().fit(X, y)
    terms = pd.get_dummies(X, prefix_sep=" = ").reindex(columns=fitted.terms_, fill_value=0)
    assert (fitted.terms_[0], fitted.terms_[-1], fitted.coef_[0, 0]) == ("same", "age", 0)
    scores = terms.to_numpy(float) @ fitted.coef_[0] + fitted.intercept_
    np.testing.assert_allclose(scores, fitted.decision_function(X), atol=1e-9)


def test_classes_keep_their_order_where_the_model_sorts_them_otherwise():
    X, y = np.repeat(np.eye(3), 10, axis=0), np.repeat([" z", "a", "m"], 10)
    fitted = PerceptronClassifier().fit(X, y)
    assert fitted.model_.classes == ["a", "m", "z"]
    assert fitted.predict(X).tolist() == y.tolist()
    assert fitted.predict_proba(np.eye(3)).argmax(axis=1).tolist() == [0, 1, 2]
    assert fitted.coef_.argmax(axis=1).tolist() == [0, 1, 2]


def test_labels_that_would_be_merged_are_refused():
    X, y = np.repeat(np.eye(3), 10, axis=0), np.repeat(["Yes", "yes", "maybe"], 10)
    with pytest.raises(ValueError, match="case_sensitive"):
        PerceptronClassifier().fit(X, y)
    assert PerceptronClassifier(case_sensitive=True).fit(X, y).score(X, y) == 1


def test_a_grid_search_over_a_frame_with_categories_and_gaps(people):
    X, y = people
    X = X.assign(age=X.age.mask(X.index % 20 == 0))
    grid = {"l2": np.array([1e-3, 1e3]), "loss": ["logistic", "hinge"]}
    search = GridSearchCV(
        PerceptronClassifier(), grid, scoring="roc_auc", cv=3, error_score="raise"
    )
    assert search.fit(X, y).best_score_ > 0.9


def test_pipelines_with_sparse_steps_and_feature_selection(people):
    X, y = people
    sparse = make_pipeline(OneHotEncoder(), PerceptronClassifier())
    assert cross_val_score(sparse, X[["town"]], y, scoring="roc_auc", cv=3).min() > 0.6
    numbers = np.random.default_rng(0).normal(size=(200, 4))
    chosen = RFE(PerceptronClassifier(), n_features_to_select=1).fit(numbers, numbers[:, 2] > 0)
    assert chosen.support_.tolist() == [False, False, True, False]


def test_polars_frames_give_the_same_model(people):
    X, y = people
    frame = pl.DataFrame({"town": X.town.tolist(), "age": X.age.to_numpy()})
    np.testing.assert_allclose(
        PerceptronClassifier().fit(frame, y).predict_proba(frame),
        PerceptronClassifier().fit(X, y).predict_proba(X),
    )


def test_an_array_stands_in_for_a_frame_with_an_ignored_column(people):
    X, y = people
    fitted = PerceptronClassifier(ignore=["town"]).fit(X, y)
    with pytest.warns(UserWarning, match="feature names"):
        assert fitted.predict(X.to_numpy()).tolist() == fitted.predict(X).tolist()
