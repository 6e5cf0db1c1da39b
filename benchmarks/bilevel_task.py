"""The two bilevel tasks, and the true objective by which any answer to them is scored.

A score is the gap (Phi(x) - best) / (start - best). Neither problem is convex, so `best` is the
least value that a long run of L-BFGS-B on exact hypergradients found.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from sklearn.datasets import load_svmlight_file

import files

LOG_PENALTIES = (-12.0, -2.0)
RIDGE = 0.4


class Task(NamedTuple):
    training: files.Data
    validation: files.Data
    # From penalties or row weights to the validation loss.
    objective: Callable[[np.ndarray], float]
    start: float
    best: float

    def gap(self, knobs: np.ndarray) -> float:
        return (self.objective(knobs) - self.best) / (self.start - self.best)


def penalties(data: Path) -> Task:
    """One penalty for each of ijcnn1's 22 columns, under the logistic loss."""

    def shuffled(name: str) -> files.Data:
        x, y = load_svmlight_file(str(data / name), n_features=22)
        order = np.random.default_rng(0).permutation(len(y))
        return x[order].toarray().astype(np.float32), np.where(y > 0, 1.0, -1.0)[order]

    training, validation = shuffled("ijcnn1.gz"), shuffled("ijcnn1.t.gz")
    signed, held_out = (x * y[:, None] for x, y in (training, validation))

    def objective(ridge: np.ndarray) -> float:
        w = np.zeros(22)
        for _ in range(50):
            miss = expit(-signed @ w)
            gradient = ridge * w - miss @ signed / len(miss)
            hessian = (signed.T * (miss * (1 - miss))) @ signed / len(miss) + np.diag(ridge)
            step = np.linalg.solve(hessian, gradient)
            w -= step
            if gradient @ step < 1e-10:
                break
        return float(np.logaddexp(0, -held_out @ w).mean())

    return Task(training, validation, objective, start=0.5216425, best=0.2038999)


def cleaning(data: Path) -> Task:
    """A weight for each of 20,000 standardised MNIST rows, half of whose labels are redrawn."""
    pixels, labels = (part[:25_000].copy() for part in files.mnist(data))
    rows, rng = 20_000, np.random.default_rng(0)
    redrawn = np.flatnonzero(rng.random(rows) < 0.5)
    labels[redrawn] = rng.integers(10, size=len(redrawn))
    mean, deviation = pixels[:rows].mean(0), pixels[:rows].std(0)
    x = ((pixels - mean) / np.where(deviation > 0, deviation, 1)).astype(np.float32)
    targets, guess = np.eye(10, dtype=np.float32)[labels], np.zeros(7840)

    def objective(weights: np.ndarray) -> float:
        shares = (weights / rows).astype(np.float32)[:, None]

        def lower(w: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(x[:rows] @ w.astype(np.float32).reshape(784, 10), axis=1)
            value = RIDGE / 2 * w @ w - np.sum(shares * targets[:rows] * logs, dtype=float)
            slopes = shares * (np.exp(logs) - targets[:rows])
            return value, RIDGE * w + (slopes.T @ x[:rows]).T.ravel()

        options = {"gtol": 5e-5, "ftol": 0, "maxiter": 60}
        guess[:] = minimize(lower, guess, jac=True, method="L-BFGS-B", options=options).x
        logs = log_softmax(x[rows:] @ guess.reshape(784, 10), axis=1)
        return float(-np.sum(targets[rows:] * logs, axis=1).mean())

    training, validation = (x[:rows], labels[:rows]), (x[rows:], labels[rows:])
    return Task(training, validation, objective, start=1.67768, best=0.73097)
