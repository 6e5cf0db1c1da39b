"""Other solvers for linear models.

Each adapter converts the data to the layout that its solver prefers, which is not timed, and
returns the call that is.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import linear_model

from linear_task import Model, Task

Fit = Callable[[], Model]
MANY = 100_000  # an iteration limit that never binds before the time limit


def fit_of(estimator: Any, x: Any, y: np.ndarray) -> Fit:
    def fit() -> Model:
        estimator.fit(x, y)
        w = np.atleast_2d(estimator.coef_)
        intercept = estimator.intercept_ if estimator.fit_intercept else 0.0
        return (w if w.shape[1] == x.shape[1] else w.T), intercept

    return fit


def sklearn(solver: str, task: Task, tol: float) -> Fit:
    common = {"tol": tol, "max_iter": MANY, "fit_intercept": task.intercept, "random_state": 0}
    if task.loss != "squared":
        model = linear_model.LogisticRegression(C=task.c, solver=solver, **common)
        return fit_of(model, task.x, task.y)
    if task.penalty == "l2":
        return fit_of(linear_model.Ridge(1 / task.c, solver=solver, **common), task.x, task.y)
    model = linear_model.Lasso(task.strength, precompute=solver == "gram", **common)
    return fit_of(model, task.columns(), task.y)


def cyanure(solver: str, task: Task, tol: float) -> Fit:
    estimators = import_module("cyanure.estimators")
    common = {"penalty": task.penalty, "lambda_1": task.strength, "solver": solver, "tol": tol}
    common |= {"max_iter": 5000, "fit_intercept": task.intercept, "duality_gap_interval": 5}
    common |= {"verbose": False, "n_threads": 1}
    if task.loss == "squared":
        return fit_of(estimators.Regression(**common), task.x, task.y)
    # Its squared hinge is halved.
    if task.loss == "squared-hinge":
        common |= {"loss": "sqhinge", "lambda_1": task.strength / 2}
    return fit_of(estimators.Classifier(**{"loss": "logistic"} | common), task.x, task.y)


def liblinear(solver: str, task: Task, tol: float) -> Fit:
    library, columns = import_module("liblinear.liblinearutil"), task.x.shape[1]
    problem = library.problem(task.y, sp.csr_matrix(task.x))  # its only storage is sparse
    codes = {"primal": 0, "dual": 7} if task.loss == "logistic" else {"primal": 2, "dual": 1}
    code = 6 if task.penalty == "l1" else codes[solver]
    options = f"-s {code} -c {task.c} -e {tol} -q" + (" -B 1 -R" if task.intercept else "")
    problem.set_bias(1 if task.intercept else -1)

    def fit() -> Model:
        model = library.train(problem, options)
        w = np.ctypeslib.as_array(model.w, (columns + task.intercept,)) * model.get_labels()[0]
        return w[:columns], w[columns:].sum()

    return fit


def skglm(_solver: str, task: Task, tol: float) -> Fit:
    library = import_module("skglm")
    kind = library.Lasso if task.loss == "squared" else library.SparseLogisticRegression
    model = kind(task.strength, tol=tol, max_iter=MANY, fit_intercept=task.intercept)
    return fit_of(model, task.columns(), task.y)


def snapml(_solver: str, task: Task, tol: float) -> Fit:
    model = import_module("snapml").LogisticRegression(
        regularizer=1 / task.c, dual=True, tol=tol, max_iter=5000, n_jobs=1, random_state=0
    )
    return fit_of(model, task.x.astype(np.float32), task.y)  # it works in f32


ADAPTERS = {adapter.__name__: adapter for adapter in (sklearn, cyanure, liblinear, skglm, snapml)}


def prepare(rival: str, task: Task, tol: float) -> Fit:
    package, solver = rival.split(":")
    return ADAPTERS[package](solver, task, tol)


def rivals_for(task: Task) -> list[str]:
    """Every rival that minimises exactly this objective, the likely winners first."""
    is_narrow, is_dense = task.x.shape[1] <= 1000, not sp.issparse(task.x)
    is_logistic = task.loss == "logistic"
    offers = {
        ("squared", "l2"): {"sklearn:cholesky": is_dense, "sklearn:sparse_cg": True},
        ("squared", "l1"): {"sklearn:gram": is_dense, "skglm:default": True, "sklearn:cd": True},
        ("logistic", "l1"): {"liblinear:primal": True, "skglm:default": True},
        ("softmax", "l2"): {"sklearn:lbfgs": True, "sklearn:newton-cg": True},
    }.get((task.loss, task.penalty)) or {
        "liblinear:dual": not task.intercept,
        "snapml:dual": is_logistic and not task.intercept,
        "sklearn:newton-cholesky": is_logistic and is_narrow,
        "liblinear:primal": True,
        "sklearn:lbfgs": is_logistic,
    }
    return ["cyanure:auto", *(rival for rival, applies in offers.items() if applies)]
