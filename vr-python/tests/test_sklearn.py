"""scikit-learn's own checks, its tools, and its answers."""

import numpy as np
import pytest
from sklearn import linear_model, svm
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from vropt import (
    AUCClassifier,
    LinearClassifier,
    LinearRegressor,
    RobustClassifier,
    RobustRegressor,
)

ESTIMATORS = [
    LinearClassifier(),
    LinearClassifier(loss="squared-hinge"),
    LinearRegressor(),
    AUCClassifier(),
    RobustClassifier(),
    RobustRegressor(),
]


@pytest.mark.filterwarnings("default::sklearn.exceptions.ConvergenceWarning")
@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    if "sample_weight_equivalence" in check.func.__name__:
        estimator = clone(estimator).set_params(tol=1e-20)
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names_are_checked(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_grid_search_over_a_pipeline(estimator):
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), estimator)
    name = f"{pipeline.steps[-1][0]}__l2"
    search = GridSearchCV(pipeline, {name: np.array([1e4, 1e-2])}, cv=3, error_score="raise")
    order = np.random.default_rng(0).permutation(len(y))
    assert search.fit(X[order], y[order] == 1).best_params_ == {name: 1e-2}


N = 150
TIGHT = {"tol": 1e-10, "max_iter": 100_000}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, linear_model.LogisticRegression(solver="newton-cg", **TIGHT)),
        (
            {"l2": 1 / (0.1 * N)},
            linear_model.LogisticRegression(C=0.1, solver="newton-cg", **TIGHT),
        ),
        (
            {"class_weight": {0: 3, 1: 1, 2: 0.5}},
            linear_model.LogisticRegression(
                class_weight={0: 3, 1: 1, 2: 0.5}, solver="newton-cg", **TIGHT
            ),
        ),
        (
            {"loss": "squared_hinge", "l2": 1 / (2 * N), "fit_intercept": False},
            svm.LinearSVC(C=2, fit_intercept=False, **TIGHT),
        ),
    ],
)
def test_c_converts_as_documented(ours, theirs):
    X, y = load_iris(return_X_y=True)
    model = LinearClassifier(tol=1e-13, **ours).fit(X, y)
    np.testing.assert_allclose(model.coef_, theirs.fit(X, y).coef_, atol=1e-4)
    np.testing.assert_allclose(model.decision_function(X), theirs.decision_function(X), atol=1e-3)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, linear_model.Ridge()),
        ({"l2": 0.3 / 442}, linear_model.Ridge(alpha=0.3)),
        ({"l1": 0.2}, linear_model.Lasso(alpha=0.2, **TIGHT)),
        ({"l1": 0.09, "l2": 0.01}, linear_model.ElasticNet(alpha=0.1, l1_ratio=0.9, **TIGHT)),
    ],
)
def test_alpha_converts_as_documented(ours, theirs):
    X, y = load_diabetes(return_X_y=True)
    model = LinearRegressor(tol=1e-13, **ours).fit(X, y)
    np.testing.assert_allclose(model.coef_, theirs.fit(X, y).coef_, atol=1e-3)
    assert model.intercept_ == pytest.approx(theirs.intercept_)


def test_balanced_classes_count_their_sample_weights():
    X, y = load_iris(return_X_y=True)
    X, y, weights = X[30:], y[30:], np.arange(120) % 4
    theirs = linear_model.LogisticRegression(class_weight="balanced", solver="newton-cg", **TIGHT)
    ours = LinearClassifier(class_weight="balanced", tol=1e-13).fit(X, y, weights)
    np.testing.assert_allclose(ours.coef_, theirs.fit(X, y, weights).coef_, atol=1e-4)


@pytest.mark.parametrize("given", [{"1": 3}, {"0": 1, "1": 3}, {"0": 1, "1": 3, "absent": 2}])
def test_class_weights_find_text_labels_that_look_like_numbers(data, given):
    X, y = data
    model = LinearClassifier(class_weight=given).fit(X, y.astype(str))
    assert np.array_equal(model.coef_, LinearClassifier().fit(X, y, 1 + 2 * y).coef_)


@pytest.mark.parametrize("given", [{0: -1}, {0: np.nan}, {0: "a"}, {"1": 2}, "even", [1, 2]])
def test_bad_class_weights_are_named(data, given):
    with pytest.raises(ValueError, match="class_weight"):
        LinearClassifier(class_weight=given).fit(*data)


def test_balancing_leaves_out_a_class_without_weight():
    X, y = load_iris(return_X_y=True)
    X, y = X[30:], y[30:]
    model = LinearClassifier(class_weight="balanced").fit(X, y, y < 2)
    by_hand = LinearClassifier().fit(X, y, np.array([35 / 20, 35 / 50, 0])[y])
    np.testing.assert_allclose(model.coef_, by_hand.coef_)


def test_weights_that_leave_one_class_are_refused(data):
    X, y = data
    for model in LinearClassifier(), RobustClassifier(), AUCClassifier():
        with pytest.raises(ValueError, match="only one class, 1, has weight"):
            model.fit(X, y, sample_weight=y)
    with pytest.raises(ValueError, match="only one class, 0, has weight"):
        LinearClassifier(class_weight={1: 0}).fit(X, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_log_probabilities_do_not_underflow(classes):
    X, y = load_iris(return_X_y=True)
    model = LinearClassifier().fit(X, y.clip(max=classes - 1))
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))
    assert -np.inf < model.predict_log_proba(1000 * X).min() < -1000
