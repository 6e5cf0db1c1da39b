"""A model file as a fitted estimator."""

from dataclasses import fields
from os import PathLike
from typing import Any

from . import _core
from ._estimator import Classifier, Regressor
from ._linear import LinearClassifier, LinearRegressor
from ._minimax import AUCClassifier, RobustClassifier, RobustRegressor

# The estimator of each job's models.
CLASSIFIERS = {"fit": LinearClassifier, "auc": AUCClassifier, "robust": RobustClassifier}
REGRESSORS = {"fit": LinearRegressor, "robust": RobustRegressor}


def load(path: str | PathLike[str]) -> Classifier | Regressor:
    """Reads a model that the `vr` command or an estimator's `save` wrote.

    A model of a table predicts as the command does: it finds a data frame's columns by name,
    encodes its text columns and fills its empty cells.
    """
    model = _core.Model.load(path)
    description = model.describe()
    if not isinstance(description["training"], dict):  # the record is optional
        description["training"] = {}
    job = description["training"].get("job")
    kinds = CLASSIFIERS if description["classes"] else REGRESSORS
    kind = kinds.get(job, kinds["fit"])
    names = {field.name for field in fields(kind)}
    return kind(**_parameters(description, names))._restore(model, description)


def _parameters(description: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """Those with which the model was trained."""
    record = description["training"] | {"loss": description["loss"]["name"]}
    own = {name: record[name] for name in ("loss", "divergence", "rho") if name in record}
    given = record.get("given", {}) | {name: own[name] for name in own.keys() & names}
    given["fit_intercept"] = not given.pop("no_intercept", False)
    given["tol"], given["random_state"] = given.pop("tolerance", None), given.pop("seed", 0)
    if size := given.get("checkpoint_batch"):
        given["checkpoint_batch"] = "all" if size == "Exact" else size["Sampled"]
    options = {name: given.pop(name) for name in sorted(given.keys() - names)}
    return given | {"options": options or None}
