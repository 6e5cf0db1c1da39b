"""Gradients that are written in Python."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from vropt import minimize

RECURSIVE = ["sgd", "spider", "sarah", "page", "storm", "new1", "new2"]
METHODS = [*RECURSIVE, "svrg", "saga", "sag"]
RNG = np.random.default_rng(0)
A = RNG.normal(size=(64, 3))
B = A @ [1.0, -2.0, 0.0] + 0.01 * RNG.normal(size=64)


def gradient(x, rows):
    return A[rows].T @ (A[rows] @ x - B[rows]) / len(rows)


def loss(x, rows):
    return np.mean((A[rows] @ x - B[rows]) ** 2) / 2


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("value", [loss, None])
def test_every_method_solves_least_squares(method, value):
    start, tol = np.zeros(3), 1e-2 if method in ("sgd", "storm", "new2") else 1e-8
    result = minimize(gradient, start, 64, loss=value, method=method, tol=tol)
    assert result.success and result.status == "converged"
    np.testing.assert_allclose(result.x, np.linalg.lstsq(A, B)[0], atol=10 * tol)
    assert result.fun == (value and pytest.approx(value(result.x, np.arange(64))))
    assert not start.any()


def test_a_given_step_is_taken_as_printed():
    result = minimize(lambda x, _: x, [8.0], 1, method="sgd", step=0.5, steps=3, tol=0)
    assert (result.x[0], result.nit, result.status) == (1.0, 3, "budget")


@pytest.mark.parametrize("method", RECURSIVE)
def test_an_expectation_over_a_matrix(method):
    mean = np.arange(6.0).reshape(2, 3)

    def run(seed):
        return minimize(
            lambda x, noise: x - mean - noise.mean(axis=0),
            np.zeros((2, 3)),
            sample=lambda generator, size: generator.normal(0, 0.1, (size, 2, 3)),
            method=method,
            steps=300,
            random_state=seed,
        ).x

    np.testing.assert_allclose(run(0), mean, atol=0.05)
    assert np.array_equal(run(0), run(0)) and not np.array_equal(run(0), run(1))


@pytest.mark.parametrize("method", ["auto", "saga"])
@pytest.mark.parametrize(
    ("given", "expected"), [({"l1": 0.5}, [0.5, 0, 0]), ({"constraint": "simplex"}, [0.8, 0.2, 0])]
)
def test_penalties_and_constraints(method, given, expected):
    result = minimize(lambda x, _: x - [1.0, 0.4, -0.2], np.zeros(3), 4, method=method, **given)
    np.testing.assert_allclose(result.x, expected, atol=1e-5)


class Own(Exception):
    pass


@pytest.mark.parametrize("method", ["sarah", "storm", "svrg", "saga"])
@pytest.mark.parametrize("calls", [0, 5, 400])
@pytest.mark.parametrize("error", [Own("mine"), KeyboardInterrupt()], ids=repr)
def test_an_exception_arrives_intact_and_ends_the_calls(method, calls, error):
    made = []

    def failing(x, rows):
        made.append(1)
        if len(made) > calls:
            raise error
        return gradient(x, rows)

    with pytest.raises(type(error)) as caught:
        minimize(failing, np.zeros(3), 64, method=method, tol=0, passes=1e12)
    assert caught.value is error and len(made) == calls + 1
    assert caught.traceback[-1].name == "failing"


def test_exceptions_from_the_loss_and_the_sampler():
    with pytest.raises(ZeroDivisionError):
        minimize(gradient, np.zeros(3), 64, loss=lambda x, rows: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        minimize(gradient, np.zeros(3), sample=lambda generator, size: 1 / 0)


@pytest.mark.parametrize(
    ("given", "status"), [({"passes": 2}, "not-converged"), ({"step": 50}, "diverged")]
)
def test_failure_warns(given, status):
    with pytest.warns(ConvergenceWarning, match=status):
        assert not minimize(gradient, np.zeros(3), 64, **given).success


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"gradient": lambda x, _: x[:2]}, "shape"),
        ({"gradient": lambda x, _: None}, "real numbers"),
        ({"x0": [0, np.nan, 0]}, "x0"),
        ({"x0": []}, "empty"),
        ({"n": 0}, "n must"),
        ({"n": None}, "either"),
        ({"method": "sdca"}, "linear model"),
        ({"method": "saga", "n": None, "sample": print}, "finite sum"),
        ({"steps": -1}, "steps"),
        ({"options": {"l2": 1}}, "l2"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(ValueError, match=message):
        minimize(**{"gradient": gradient, "x0": np.zeros(3), "n": 64} | given)
