"""AUC maximisation and distributionally robust training."""

from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.utils import Tags

from . import _losses
from ._estimator import Classifier, Estimator, Regressor
from ._input import Data, Floats, MatrixLike
from ._labels import classification_data, regression_data
from ._settings import given


@dataclass(kw_only=True, repr=False, eq=False)
class AUCClassifier(Classifier):
    """A linear score that ranks the second of two classes above the first.

    It minimises the square loss over all pairs of a positive and a negative row, as `vr auc`
    does. `predict` calls as large a share of the training rows positive as truly is. The other
    parameters and attributes are those of `LinearClassifier`.

    Parameters
    ----------
    solver : "auto", "alg3" or "sgda"; `method` is the estimator of the last two

    Attributes
    ----------
    auc_ : the area under the ROC curve, on the training rows
    """

    solver: str = "auto"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model. It releases the GIL, and Ctrl-C stops it."""
        data = classification_data(X, y, sample_weight)
        if (count := len(data.classes)) > 2:
            raise ValueError(f"Only binary classification is supported. y has {count} classes.")
        self._train(X, data, {"auc": {}})
        return self

    @property
    def auc_(self) -> float:
        return self._fitted().training()["auc"]


@dataclass(kw_only=True, repr=False, eq=False)
class _Robust(Estimator):
    divergence: str = "chi2"
    rho: float | None = None
    solver: str = "auto"

    def _harden(self, X: MatrixLike, data: Data, **replaced: Any) -> Self:
        task = {"robust": given({"divergence": self.divergence, "rho": self.rho})}
        results = self._train(X, data, task, stacklevel=4, **replaced)
        self.worst_case_weights_: Floats = results["worst_weights"]
        return self

    @property
    def worst_case_loss_(self) -> float:
        return self._fitted().training()["worst_case_loss"]


@dataclass(kw_only=True, repr=False, eq=False)
class RobustClassifier(Classifier, _Robust):
    """A linear classifier for the worst reweighting q of its rows. As `vr robust`, it minimises

        max over q of Σ qᵢ lossᵢ - rho · divergence(q), plus (l2/2)‖w‖².

    The other parameters and attributes are those of `LinearClassifier`.

    Parameters
    ----------
    divergence : "chi2" or "kl"
    rho : the smaller it is, the more the worst rows count; by default 1
    solver : "auto", "alg3" or "sgda"; `method` is the estimator of the last two

    Attributes
    ----------
    worst_case_weights_ : the qᵢ, which sum to 1; a model file does not keep them
    worst_case_loss_ : Σ qᵢ lossᵢ
    """

    loss: str = "logistic"

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model. It releases the GIL, and Ctrl-C stops it."""
        loss = _losses.checked(self.loss, _losses.CLASSIFICATION)
        return self._harden(X, classification_data(X, y, sample_weight), loss=loss)


@dataclass(kw_only=True, repr=False, eq=False)
class RobustRegressor(Regressor, _Robust):
    """`RobustClassifier` for the "squared" or the "huber" loss.

    By default `rho` is the mean loss of the best constant.
    """

    loss: str = "squared"
    loss_scale: float | None = None

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model. It releases the GIL, and Ctrl-C stops it."""
        _losses.checked(self.loss, _losses.REGRESSION)
        return self._harden(X, regression_data(X, y, sample_weight))
