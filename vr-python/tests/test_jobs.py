"""The minimax, bilevel and compositional jobs, against their definitions and the command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import vropt


def test_the_auc_is_the_true_one(data):
    X, y = data
    weights = np.arange(200) % 3
    model = vropt.AUCClassifier().fit(X, y, weights)
    expected = roc_auc_score(y, model.decision_function(X), sample_weight=weights)
    assert model.auc_ == pytest.approx(expected) and expected > 0.85
    assert not hasattr(model, "predict_proba")


def test_the_worst_case_under_kl_is_a_softmax_of_the_losses(data):
    X, y = data
    model = vropt.RobustRegressor(divergence="kl", rho=0.2).fit(X, y)
    losses = (model.predict(X) - y) ** 2 / 2
    np.testing.assert_allclose(model.worst_case_weights_, softmax(losses / 0.2))
    assert model.worst_case_loss_ == pytest.approx(losses @ model.worst_case_weights_)


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("auc", vropt.AUCClassifier),
        ("robust --divergence kl --rho 0.5", vropt.RobustClassifier),
        ("robust --loss squared --l2 0.1", vropt.RobustRegressor),
    ],
)
def test_the_commands_models_load_and_refit(vr, data, command, kind):
    X, y = data
    np.save("x.npy", X)
    np.save("y.npy", y)
    vr(f"{command} x.npy --labels y.npy --output theirs.json")
    loaded = vropt.load("theirs.json")
    assert type(loaded) is kind
    refitted = clone(loaded).fit(X, y)
    np.testing.assert_allclose(refitted.coef_, loaded.coef_)
    refitted.save("ours.json")
    np.testing.assert_allclose(np.loadtxt(vr("predict ours.json x.npy")), loaded.predict(X))


@pytest.fixture
def rows():
    """Training and validation rows, whose target depends on the first two columns."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 8))
    z = 3 * X[:, 0] - 3 * X[:, 1] + 0.3 * rng.normal(size=1200)
    return X[:400], z[:400], X[400:], z[400:]


def test_tuned_penalties_define_the_model_and_spare_the_useful_features(rows):
    X, y, *validation = rows
    tuned = vropt.tune(X, y, validation, loss="squared", fit_intercept=False)
    ridge = np.linalg.solve(X.T @ X / 400 + np.diag(tuned.penalties), X.T @ y / 400)
    np.testing.assert_allclose(tuned.model.coef_, ridge, atol=1e-2)
    assert tuned.penalties[:2].max() < np.median(tuned.penalties[2:])


def test_tuning_holds_rows_out_and_keeps_its_bounds(rows):
    X, z, new, new_z = rows
    tuned = vropt.tune(sp.csr_array(X), z > 0, min_penalty=1e-3, max_penalty=1)
    assert tuned.penalties.min() >= 0.999e-3 and tuned.penalties.max() <= 1.001
    assert tuned.model.score(new, new_z > 0) > 0.95


def test_tuning_refuses_a_parameter_that_it_would_ignore(data):
    with pytest.raises(TypeError, match="class_weight"):
        vropt.tune(*data, class_weight="balanced")


def test_cleaning_finds_flipped_labels(vr, rows):
    X, z, trusted, trusted_z = rows
    names, flipped = np.array(["no", "yes"]), np.flatnonzero(np.abs(z) > 3)[::5]
    z[flipped] *= -1
    validation = trusted.astype(np.float32), names[(trusted_z > 0) * 1]
    cleaned = vropt.clean(X, names[(z > 0) * 1], validation)
    assert set(cleaned.suspects[: len(flipped)]) == set(flipped)
    assert cleaned.row_weights[flipped].max() < 0.5 < np.median(cleaned.row_weights)
    cleaned.model.save("model.json")
    np.save("x.npy", X)
    assert vr("predict model.json x.npy") == vropt.load("model.json").predict(X).tolist()


def test_validation_rows_must_match_the_training_rows(data):
    X, y = pd.DataFrame(data[0], columns=list("abcdef")), data[1]
    for validation, message in [
        ((X, y + 1), "label 2"),
        ((X.iloc[:, ::-1], y), "same order"),
        ((data[0][:, 1:], y), "5 columns"),
        ((X * np.nan, y), "validation.*NaN"),
        (X, "must be"),
        (None, "none"),
    ]:
        with pytest.raises(ValueError, match=message):
            vropt.clean(X, y, validation)


@pytest.fixture
def prices():
    growth = 1 + np.random.default_rng(0).normal([0.001, 0.002, 0.0], 0.01, (300, 3))
    dates = pd.date_range("2024-01-01", periods=300, name="Date")
    return pd.DataFrame(100 * growth.cumprod(axis=0), dates, ["gold", "oil", "tin"])


def test_an_unconstrained_portfolio_has_its_closed_form(prices):
    returns = 100 * prices.pct_change().to_numpy()[1:]
    expected = np.linalg.solve(2 * 0.3 * np.cov(returns.T, bias=True), returns.mean(axis=0))
    found = vropt.portfolio(returns, input="returns", risk_aversion=0.3, constraint="none")
    np.testing.assert_allclose(found.weights, expected)
    assert found.volatility == pytest.approx(np.std(returns @ expected))


def test_prices_in_any_order_give_the_commands_portfolio(vr, prices):
    prices.to_csv("prices.csv")
    vr("portfolio prices.csv --output weights.json")
    expected = json.loads(Path("weights.json").read_text())
    for table in (prices.to_numpy(), prices[::-1], prices.sample(frac=1).reset_index()):
        found = vropt.portfolio(table)
        np.testing.assert_allclose(found.weights, expected["weights"], atol=1e-12)
    assert found.assets == expected["assets"]
    with pytest.raises(ValueError, match="dates are text"):
        vropt.portfolio(pd.read_csv("prices.csv", index_col=0))


def test_an_asset_without_prices_keeps_its_place_and_is_announced(prices):
    with pytest.warns(UserWarning, match="gold"):
        found = vropt.portfolio(prices.assign(gold=np.nan))
    assert found.weights.tolist() == [0, *vropt.portfolio(prices[["oil", "tin"]]).weights]


def test_every_kind_of_date_orders_the_prices_and_is_no_asset():
    prices = 100 * np.random.default_rng(0).normal(1.001, 0.01, (100, 3)).cumprod(axis=0)
    expected = vropt.portfolio(prices).weights
    frame, days = pd.DataFrame(prices), pd.date_range("2020", periods=100)
    numbers = days.strftime("%Y%m%d").astype(int)
    for dated in (
        frame.assign(day=days.date),
        frame.assign(day=days.to_period()),
        frame.assign(Date=numbers),
        frame.set_axis(numbers),
        frame.set_axis(200001 + np.arange(100) // 12 * 100 + np.arange(100) % 12).reset_index(),
    ):
        assert np.array_equal(vropt.portfolio(dated[::-1]).weights, expected)
