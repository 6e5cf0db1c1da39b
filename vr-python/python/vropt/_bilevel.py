"""Tuning penalties and cleaning labels, on validation data."""

from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _losses
from ._input import Data, Floats, MatrixLike, column_names
from ._labels import classification_data, regression_data
from ._linear import LinearClassifier, LinearRegressor
from ._settings import Options, Seed, given

Linear: TypeAlias = LinearClassifier | LinearRegressor
Validation: TypeAlias = tuple[MatrixLike, ArrayLike] | tuple[MatrixLike, ArrayLike, ArrayLike]


class Parameters(TypedDict, total=False):
    """Those of the linear estimators that both jobs take."""

    loss_scale: float | None
    fit_intercept: bool
    scale: str
    method: str
    step: float | None
    tol: float | None
    passes: float | None
    options: Options
    random_state: Seed
    n_jobs: int | None


@dataclass(frozen=True, eq=False)
class Tuned:
    """A fitted model, and the L2 penalty of each feature. Refitting it would drop these."""

    model: Linear
    penalties: Floats


@dataclass(frozen=True, eq=False)
class Cleaned:
    """A fitted model, the weight in (0, 1) of each row, and the likely mislabelled, worst first."""

    model: Linear
    row_weights: Floats
    suspects: NDArray[np.intp]


def tune(
    X: MatrixLike,
    y: ArrayLike,
    validation: Validation | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    loss: str = "logistic",
    min_penalty: float | None = None,
    max_penalty: float | None = None,
    solver: str = "auto",
    **parameters: Unpack[Parameters],
) -> Tuned:
    """Finds the L2 penalty of each feature that gives the least validation loss, as `vr tune`.

    Parameters
    ----------
    validation : (X, y) or (X, y, sample_weight); by default a seeded part of the rows
    loss : that of a `LinearClassifier`, or "squared" or "huber" for a regression
    min_penalty, max_penalty : by default chosen from the data
    solver : "auto", "alg2", "soba" or "saba"; `method` is its estimator
    """
    task = {"tune": given({"min": min_penalty, "max": max_penalty})}
    model, results = _solve(task, (X, y, sample_weight), validation, loss, solver, {**parameters})
    return Tuned(model, results["model"].penalties())


def clean(
    X: MatrixLike,
    y: ArrayLike,
    validation: Validation,
    *,
    sample_weight: ArrayLike | None = None,
    loss: str = "logistic",
    l2: float | None = None,
    solver: str = "auto",
    **parameters: Unpack[Parameters],
) -> Cleaned:
    """Finds the weight of each row that gives the least validation loss, as `vr clean`.

    The validation rows' targets must be trusted. By default `l2` is chosen on them. The other
    parameters are those of `tune`.
    """
    rows, own = (X, y, sample_weight), {"l2": l2, **parameters}
    model, results = _solve({"clean": {}}, rows, validation, loss, solver, own)
    return Cleaned(model, results["model"].row_weights(), np.array(results["suspects"], np.intp))


def _solve(
    task: dict[str, Any],
    rows: tuple[MatrixLike, ArrayLike, ArrayLike | None],
    validation: Validation | None,
    loss: str,
    solver: str,
    parameters: dict[str, Any],
) -> tuple[Linear, dict[str, Any]]:
    if unknown := parameters.keys() - Parameters.__optional_keys__ - {"l2"}:
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    name = _losses.checked(loss, _losses.CLASSIFICATION + _losses.REGRESSION)
    regresses = name in _losses.REGRESSION
    model = (LinearRegressor if regresses else LinearClassifier)(loss=loss, **parameters)
    data, held_out = (regression_data if regresses else classification_data)(*rows), None
    if validation is not None:
        held_out = _validation_data(validation, data)
        if data.features.values.dtype != held_out.features.values.dtype:
            data, held_out = _in_float64(data), _in_float64(held_out)
    results = model._train(
        rows[0], data, task, validation=held_out, stacklevel=4, loss=name, solver=solver
    )
    return model, results


def _validation_data(validation: Validation, training: Data) -> Data:
    if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
        raise ValueError("validation must be (X, y) or (X, y, sample_weight)")
    names = column_names(validation[0])
    if names and training.header and names != training.header[0]:
        raise ValueError("validation must have the columns of X, in the same order")
    try:
        if training.labels is None:
            return regression_data(*validation)
        return classification_data(*validation, classes=training.labels)
    except ValueError as error:
        raise ValueError(f"in the validation data: {error}") from None


def _in_float64(data: Data) -> Data:
    values = data.features.values.astype(np.float64, copy=False)
    return data._replace(features=data.features._replace(values=values))
