"""Statuses, warm starts, threads, signals and forks."""

import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

from vropt import LinearClassifier, LinearRegressor

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def test_the_gap_bounds_the_distance_from_the_minimum(data):
    X, y = data
    rough, exact = (LinearClassifier(l1=0.01, tol=tol).fit(X, y) for tol in (0.1, 1e-12))
    losses = np.logaddexp(0, -(2 * y - 1) * (X @ rough.coef_[0] + rough.intercept_))
    assert rough.objective_ == pytest.approx(losses.mean() + 0.01 * np.abs(rough.coef_).sum())
    assert 0 < rough.objective_ - exact.objective_ <= rough.dual_gap_ <= 0.1 * rough.objective_


@pytest.mark.parametrize("method", ["sdca", "svrg", "saga", "sag", "spider", "sarah", "page"])
def test_named_methods_reach_the_optimum(data, method):
    model = LinearClassifier(method=method).fit(*data)
    assert model.report_["method"] == method
    assert model.objective_ == pytest.approx(LinearClassifier().fit(*data).objective_, rel=2e-6)


def test_a_short_budget_warns_at_the_callers_line(data):
    with pytest.warns(ConvergenceWarning, match="did not converge") as caught:
        model = LinearClassifier(method="saga", passes=2).fit(*data)
    assert caught[0].filename == __file__
    assert model.score(*data) > 0.7
    assert LinearClassifier(method="saga", passes=2, tol=0).fit(*data).report_["status"] == "budget"


@pytest.mark.parametrize("method", ["auto", "saga", "sarah"])
def test_a_warm_start_saves_passes(data, method):
    X, y = data
    model = LinearClassifier(method=method, warm_start=True).fit(X, y)
    cold = model.n_iter_
    assert model.fit(X, y).n_iter_ < cold / 2
    assert model.fit(X[:, :3], y).coef_.shape == (1, 3)
    assert model.fit(X[:, :3], np.arange(200) % 3).coef_.shape == (3, 3)


def test_a_failed_fit_leaves_the_last_model(data):
    X, y = data
    model = LinearClassifier().fit(X, y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((3, 2), np.nan), ["a", "b", "c"])
    assert pickle.dumps(model) == before


def test_coefficients_refuse_changes_that_would_be_lost(data):
    model = LinearRegressor().fit(*data)
    with pytest.raises(ValueError, match="read-only"):
        model.coef_[0] = 0
    with pytest.raises(AttributeError):
        model.coef_ = np.zeros(6)


def test_the_seed_matters_and_the_threads_do_not():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 60)), rng.integers(0, 3, 20_000)

    def weights(**parameters):
        return LinearClassifier(method="sarah", passes=4, tol=0, **parameters).fit(X, y).coef_

    assert np.array_equal(weights(), weights(n_jobs=3))
    assert not np.array_equal(weights(), weights(random_state=1))
    assert not np.array_equal(weights(random_state=None), weights(random_state=None))


def test_other_threads_run_during_a_fit_but_cannot_change_its_indices(data):
    X, y = sp.csr_array(data[0]), data[1]
    model = LinearClassifier(method="sgd", tol=0, passes=50_000)
    with ThreadPoolExecutor() as pool:
        fit = pool.submit(model.fit, X, y)
        while X.indices.flags.writeable:
            assert not fit.done()
            time.sleep(0.001)
        LinearClassifier().fit(X, y)  # which must not lift the other fit's guard
        with pytest.raises(ValueError, match="read-only"):
            X.indices[0] = 10**9
    assert fit.result().score(X, y) > 0.7
    assert X.indices.flags.writeable


def test_indices_in_foreign_memory_stay_writable(data):
    X = sp.csr_array(data[0])
    owner = X.indices
    X.indices = np.lib.stride_tricks.as_strided(owner)
    assert LinearClassifier().fit(X, data[1]).score(*data) > 0.7
    assert X.indices.flags.writeable


@posix
def test_ctrl_c_stops_an_endless_fit(data):
    model = LinearClassifier(method="sgd", tol=0, passes=1e15)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        model.fit(*data)
    assert not hasattr(model, "coef_")
    assert model.set_params(passes=5).fit(*data).score(*data) > 0.7


@posix
def test_a_forked_child_fits_after_its_parent_did(python):
    script = """
import multiprocessing, warnings
import numpy as np, vropt
warnings.simplefilter("ignore", DeprecationWarning)  # newer Pythons advise against forking
X = np.random.default_rng(0).normal(size=(20_000, 60))
def score(_):
    return vropt.LinearRegressor(n_jobs=2).fit(X, X[:, 0]).score(X, X[:, 0])
first = score(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(score, range(2)) == [first, first])
"""
    assert python(script) == ["True"]
