"""The linear tasks again, timed from Python around `fit`. The package `vropt` must be installed."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from re import Pattern
from statistics import median

from command import Row, Vr
from linear_rivals import Fit, fit_of, prepare
from linear_suite import REFERENCE, Attempt, first_to_reach, race
from linear_task import Task, make_task

# Its LIBLINEAR penalises the intercept, and so minimises another objective if there is one.
SMALL = {
    "heart/l2/1/raw": ["liblinear", "lbfgs", "newton-cholesky"],
    "heart/l2/1/raw/intercept": ["lbfgs", "newton-cholesky"],
    "heart/ridge/1/raw/intercept": ["cholesky"],
    "heart/lasso/0.01/raw/intercept": ["cd", "gram"],
}
SMALL_REPEATS = 51


def vropt_fit(task: Task, tol: float) -> Fit:
    vropt = import_module("vropt")
    kind = vropt.LinearRegressor if task.loss == "squared" else vropt.LinearClassifier
    penalty = {task.penalty: task.strength}
    estimator = kind(loss=task.loss, fit_intercept=task.intercept, tol=tol, **penalty)
    return fit_of(estimator, task.x, task.y)


def timed(task: Task, fit_at: Callable[[Task, float], Fit], repeats: int = 1) -> Attempt:
    def attempt(tol: float) -> tuple[float, float]:
        fit, seconds = fit_at(task, tol), []
        for _ in range(repeats):
            start = time.perf_counter()
            model = fit()
            seconds.append(time.perf_counter() - start)
        return median(seconds), task.objective(model)

    return attempt


def reference_rows(_vr: Vr, data: Path, wanted: Pattern[str]) -> Iterator[Row]:
    """The tasks and the rivals of the `linear` suite."""
    for label in filter(wanted.search, REFERENCE):
        task = make_task(data, label)
        yield race(label, task, timed(task, vropt_fit), *REFERENCE[label])


def small_rows(_vr: Vr, data: Path, wanted: Pattern[str]) -> Iterator[Row]:
    """270 rows, where checking the input costs as much as solving, against scikit-learn."""
    for label in filter(wanted.search, SMALL):
        task = make_task(data, label)
        if task.loss == "squared":  # scikit-learn's direct solvers need dense rows
            task = replace(task, x=task.x.toarray())
        ours = timed(task, vropt_fit, SMALL_REPEATS)
        goal = ours(task.target / 100)[1] * (1 + task.target)
        rivals = [f"sklearn:{solver}" for solver in SMALL[label]]
        attempts = (timed(task, partial(prepare, rival), SMALL_REPEATS) for rival in rivals)
        seconds = [first_to_reach(attempt, 0.1, goal) for attempt in attempts]
        theirs, rival = min(zip(seconds, rivals, strict=True))
        yield Row(label, rival, theirs, first_to_reach(ours, 0.1, goal))
