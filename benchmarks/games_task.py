"""The minimax and compositional tasks: their data, true objectives and optima."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, logsumexp

import files

RIDGE, RHO, RISK_AVERSION = 1e-3, 1.0, 0.1
TARGET = 1e-4
Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]


def load(folder: Path, task: str) -> files.Data:
    """a9a, or the daily returns of 20 stocks in percent, which have no targets."""
    if task != "portfolio":
        return files.load(folder, "a9a")
    prices = np.genfromtxt(folder / "sp500_dataset.csv.gz", delimiter=",", skip_header=1)[:, 1:]
    return 100 * np.diff(prices, axis=0) / prices[:-1], np.zeros(len(prices) - 1)


def objective(task: str, x: Any, y: np.ndarray) -> Objective:
    def portfolio(w: np.ndarray) -> tuple[float, np.ndarray]:
        z = x @ w
        slopes = 2 * RISK_AVERSION * (z - z.mean()) - 1
        return RISK_AVERSION * z.var() - z.mean(), slopes @ x / len(z)

    def auc(w: np.ndarray) -> tuple[float, np.ndarray]:
        z, up = x @ w, y > 0
        p, margin = up.mean(), 1 - z[up].mean() + z[~up].mean()
        slopes = np.where(up, (1 - p) * (z - z[up].mean() - margin), 0)
        slopes += np.where(up, 0, p * (z - z[~up].mean() + margin))
        value = p * (1 - p) * (z[up].var() + z[~up].var() + margin**2 - 1)
        return value + RIDGE / 2 * w @ w, 2 * slopes @ x / len(z) + RIDGE * w

    def robust(w: np.ndarray) -> tuple[float, np.ndarray]:
        margins = y * (x @ w)
        losses = np.logaddexp(0, -margins)
        if task == "kl":
            value = RHO * (logsumexp(losses / RHO) - np.log(len(y)))
            u = np.exp((losses - value) / RHO)
        else:

            def ratios(level: float) -> np.ndarray:
                return np.maximum(0, 1 + (losses - level) / RHO)

            u = ratios(brentq(lambda t: ratios(t).mean() - 1, -1, losses.max() + 1, xtol=1e-15))
            value = np.mean(u * losses - RHO / 2 * (u - 1) ** 2)
        return value + RIDGE / 2 * w @ w, RIDGE * w - (u * y * expit(-margins)) @ x / len(y)

    return {"portfolio": portfolio, "auc": auc}.get(task, robust)


def gap(task: str, x: Any, y: np.ndarray) -> Callable[[np.ndarray], float]:
    """The objective above its minimum, as a share of that at zero."""
    phi, zero = objective(task, x, y), np.zeros(x.shape[1])
    options = {"ftol": 0, "gtol": 1e-9, "maxiter": 2000}
    best, first = minimize(phi, zero, jac=True, method="L-BFGS-B", options=options).fun, phi(zero)[0]
    return lambda w: (phi(np.asarray(w, float)[: len(zero)])[0] - best) / (first - best)
