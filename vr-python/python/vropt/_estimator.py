"""What every estimator does with its model: keeping it, predicting with it and saving it."""

import math
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import log_expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from . import _core, _tables
from ._class_weight import require_two_classes
from ._input import Data, Features, Floats, MatrixLike, as_features
from ._labels import saved_classes
from ._settings import Options, Seed, judge, settings_of, threads_of

# These parameters are not among the settings that jobs share.
OF_THE_ESTIMATOR = ("class_weight", "divergence", "n_jobs", "rho", "warm_start")


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(BaseEstimator):
    """The parameters that every job takes. scikit-learn reads them from `__init__`."""

    l2: float | None = None
    fit_intercept: bool = True
    scale: str = "none"
    method: str = "auto"
    step: float | None = None
    tol: float | None = None
    passes: float | None = None
    options: Options = None
    random_state: Seed = 0
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _settings(self, **replaced: Any) -> dict[str, Any]:
        names = (field.name for field in fields(self) if field.name not in OF_THE_ESTIMATOR)
        return settings_of(**{name: getattr(self, name) for name in names} | replaced)

    def _train(
        self,
        X: MatrixLike,
        data: Data,
        task: dict[str, Any],
        *,
        validation: Data | None = None,
        start: _core.Model | None = None,
        stacklevel: int = 3,
        **replaced: Any,
    ) -> dict[str, Any]:
        """Runs a job on the data of X. If that raises, an earlier fit is left whole."""
        require_two_classes(data)
        seen = BaseEstimator()
        validate_data(seen, X, skip_check_array=True)
        settings, threads = self._settings(**replaced), threads_of(self.n_jobs)
        results = _core.train(task, data, validation, settings, threads, start)
        judge(results["report"], stacklevel)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(seen))
        if data.labels is not None:
            self.classes_: NDArray[Any] = data.labels
        self._keep(results["model"], results["report"], columns=[])
        return results

    def _keep(
        self, model: _core.Model, report: dict[str, Any], columns: list[_tables.Column]
    ) -> None:
        self._model, self._columns = model, columns
        self.report_ = report
        self.objective_: float | None = report.get("objective")
        self.dual_gap_: float | None = report.get("gap")
        self.n_iter_ = math.ceil(report.get("passes", 0))

    def _restore(self, model: _core.Model, description: dict[str, Any]) -> Self:
        """Becomes the fitted estimator of a model file."""
        columns = _tables.feature_columns(description["schema"])
        self.n_features_in_: int = len(columns) or description["schema"]["width"]
        if columns and "name" in columns[0]:
            self.feature_names_in_ = np.array([column["name"] for column in columns], object)
        if description["classes"]:
            self.classes_ = saved_classes(description)
        self._keep(model, description["training"], columns)
        return self

    def _fitted(self) -> _core.Model:
        if not hasattr(self, "_model"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self._model

    def _features(self, X: MatrixLike) -> Features:
        if self._columns and not sp.issparse(X):
            return as_features(_tables.encode(X, self._columns))
        features = as_features(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return features

    def _scores(self, X: MatrixLike) -> Floats:
        """One for each row, or one for each row and class if there are more than two."""
        model, features = self._fitted(), self._features(X)
        scores = model.scores(features).reshape(features.shape[0], -1)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _linear_part(self, part: Floats | None) -> Floats:
        if part is None:
            raise AttributeError("a network has no coef_ or intercept_")
        part.setflags(write=False)  # it is a copy, so a change would be lost
        return part

    def save(self, path: str | PathLike[str], *, zero_based: bool | None = None) -> None:
        """Writes the model file that `vr predict` and `vropt.load` read.

        `zero_based` makes a model of arrays read LIBSVM files whose indices start at 0, or at 1.
        Without it, a model of sparse rows reads those that start at 1.
        """
        self._fitted().save(path, zero_based)


class Classifier(ClassifierMixin, Estimator):
    @property
    def coef_(self) -> Floats:
        """The weights: one row for two classes, and otherwise one for each class."""
        return self._linear_part(self._fitted().weights())

    @property
    def intercept_(self) -> Floats:
        """One for each row of `coef_`."""
        return self._linear_part(self._fitted().intercept())

    def decision_function(self, X: MatrixLike) -> Floats:
        """The score of the second of two classes, or of each of more."""
        return self._scores(X)

    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """The class with the highest score."""
        scores = self._scores(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def _has_probabilities(self) -> bool:
        if hasattr(self, "_model"):
            return self._model.has_probabilities()
        return getattr(self, "loss", None) in ("logistic", "softmax")

    @available_if(_has_probabilities)
    def predict_proba(self, X: MatrixLike) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return self._fitted().probabilities(self._features(X)).reshape(-1, len(self.classes_))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: MatrixLike) -> Floats:
        """The logarithm of `predict_proba`, finite also where that rounds to 0."""
        scores = self._scores(X)
        logs = log_softmax(scores, 1) if scores.ndim == 2 else log_expit(np.outer(scores, [-1, 1]))
        return np.asarray(logs)


class Regressor(RegressorMixin, Estimator):
    @property
    def coef_(self) -> Floats:
        """The weight of each feature."""
        return self._linear_part(self._fitted().weights())[0]

    @property
    def intercept_(self) -> float:
        """It is 0 without `fit_intercept`."""
        return float(self._linear_part(self._fitted().intercept())[0])

    def predict(self, X: MatrixLike) -> Floats:
        """The predicted target of each row."""
        return self._scores(X)
