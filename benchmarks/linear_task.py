"""One objective of a linear model: mean loss + strength * penalty."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp
from sklearn.preprocessing import normalize

import files

Model = tuple[Any, Any]  # weights with a row for each output, and intercepts
KINDS = {
    "l2": ("logistic", "l2"),
    "l1": ("logistic", "l1"),
    "ridge": ("squared", "l2"),
    "lasso": ("squared", "l1"),
    "svm": ("squared-hinge", "l2"),
    "softmax": ("softmax", "l2"),
}


@dataclass(frozen=True)
class Task:
    x: Any
    y: np.ndarray
    loss: str
    penalty: str
    strength: float
    intercept: bool

    @property
    def target(self) -> float:
        """The relative suboptimality to reach."""
        return 1e-4 if self.loss == "softmax" else 1e-6

    @property
    def c(self) -> float:
        """The strength as LIBLINEAR and scikit-learn take it."""
        return 1 / (self.strength * len(self.y))

    def columns(self) -> Any:
        return self.x.tocsc() if sp.issparse(self.x) else np.asfortranarray(self.x)

    def objective(self, model: Model) -> float:
        w, y = np.atleast_2d(np.asarray(model[0], float)), self.y
        z = np.squeeze(self.x @ w.T + np.ravel(model[1]))
        if self.loss == "softmax":
            losses = logsumexp(z, axis=1) - z[np.arange(len(y)), y]
        elif self.loss == "squared":
            losses = (z - y) ** 2 / 2
        elif self.loss == "logistic":
            losses = np.logaddexp(0, -y * z)
        else:
            losses = np.maximum(0, 1 - y * z) ** 2
        penalty = np.abs(w).sum() if self.penalty == "l1" else (w * w).sum() / 2
        return float(losses.mean() + self.strength * penalty)


def make_task(folder: Path, label: str) -> Task:
    """The task `data/kind/factor`, perhaps followed by `/raw` and `/intercept`.

    The strength is factor/n for L2. For L1 it is that factor of the least strength at which all
    weights are zero. Unless raw, rows are scaled to unit norm.
    """
    name, kind, factor, *options = label.split("/")
    (x, y), (loss, penalty) = files.load(folder, name), KINDS[kind]
    x, intercept = x if "raw" in options else normalize(x), "intercept" in options
    if name == "mnist" and loss != "softmax":
        y = np.where(y % 2 == 0, 1.0, -1.0)
    unit = 1.0
    if penalty == "l1":
        residuals = y - y.mean() if intercept else y
        unit = np.abs(x.T @ residuals).max() / (2 if loss == "logistic" else 1)
    return Task(x, y, loss, penalty, float(factor) * unit / len(y), intercept)
