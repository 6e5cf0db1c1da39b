"""Linear classification and regression."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _losses
from ._class_weight import weighted_by_class
from ._estimator import Classifier, Estimator, Regressor
from ._input import Data, MatrixLike
from ._labels import classification_data, regression_data
from ._settings import truth


@dataclass(kw_only=True, repr=False, eq=False)
class _Linear(Estimator):
    l1: float | None = None
    nonconvex: float | None = None
    constraint: str | None = None
    warm_start: bool = False

    def _start(self, data: Data) -> _core.Model | None:
        """The last model, if the fit is to start from it and it has the right shape."""
        if not truth("warm_start", self.warm_start) or not hasattr(self, "_model"):
            return None
        weights = self._model.weights()
        is_alike = data.labels is None or np.array_equal(data.labels, self.classes_)
        fits = is_alike and weights is not None and weights.shape[1] == data.features.shape[1]
        return self._model if fits else None


@dataclass(kw_only=True, repr=False, eq=False)
class LinearClassifier(Classifier, _Linear):
    """Logistic, softmax or squared-hinge classification. With sample weights s, it minimises

        Σ sᵢ loss(xᵢ·w + b, yᵢ) / Σ sᵢ + (l2/2)‖w‖² + l1‖w‖₁ + nonconvex · Σ w²/(1 + w²).

    Parameters
    ----------
    loss : "logistic" (softmax for more than two classes) or "squared-hinge"
    l2, l1, nonconvex : the penalties. With none of them l2 is 1/Σ sᵢ, which is C = 1.
    constraint : "nonnegative", "simplex", "ball:R", "l1-ball:R" or "box:LO,HI"
    fit_intercept : whether to fit b, which is never penalised
    scale : "none", "standard", "minmax" or "rows"; `coef_` then applies to the scaled features
    method : "auto", "sdca", "svrg", "saga", "sag", "sgd", "spider", "sarah", "page", "storm",
        "new1" or "new2"
    step : with it, a named method runs exactly as printed
    tol : bounds the duality gap over the objective; 1e-6, or 1e-4 for float32 data
    passes : the budget, in passes over the rows
    options : further flags of `vr fit`, such as {"batch": 64} or {"cv": 5}
    class_weight : "balanced", or a factor on the weight of each class
    warm_start : whether to start from the last fit
    random_state : seeds every random choice
    n_jobs : the number of threads, which changes no bit of the result

    Attributes
    ----------
    coef_, intercept_, classes_ : the model
    objective_ : the value reached
    dual_gap_ : a bound on its distance from the minimum, or None where there is none
    report_ : the status, the algorithm that ran, its cost and the choices that were made
    """

    loss: str = "logistic"
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model. It releases the GIL, and Ctrl-C stops it."""
        loss = _losses.checked(self.loss, _losses.CLASSIFICATION)
        data = classification_data(X, y, sample_weight)
        if self.class_weight is not None:
            data = weighted_by_class(data, self.class_weight)
        self._train(X, data, {"fit": {}}, start=self._start(data), loss=loss)
        return self


@dataclass(kw_only=True, repr=False, eq=False)
class LinearRegressor(Regressor, _Linear):
    """Ridge, lasso, elastic-net or robust regression.

    The objective, the parameters and the attributes are those of `LinearClassifier`, but for:

    Parameters
    ----------
    loss : "squared" (r²/2), "huber" or "cauchy"
    loss_scale : the scale of the last two; by default a robust deviation of the residuals
    """

    loss: str = "squared"
    loss_scale: float | None = None

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model. It releases the GIL, and Ctrl-C stops it."""
        _losses.checked(self.loss, _losses.REGRESSION)
        data = regression_data(X, y, sample_weight)
        self._train(X, data, {"fit": {}}, start=self._start(data))
        return self
