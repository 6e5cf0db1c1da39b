"""Seconds to a relative suboptimality of 1e-6 (softmax: 1e-4), for vr with its default method.

Tolerances mean something else in each solver, so each gets the loosest that reaches the target,
on a ladder of half decades.
"""

import logging
import math
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from re import Pattern
from statistics import median

import files
from command import Row, Vr
from linear_rivals import prepare, rivals_for
from linear_task import Task, make_task

Attempt = Callable[[float], tuple[float, float]]  # from a tolerance to seconds and an objective
CAP = 20.0  # seconds for one fit of a rival

# The optimum, and the rivals that won a wider survey, with the tolerance to start from.
REFERENCE: dict[str, tuple[float, dict[str, float]]] = {
    "a9a/l2/1": (
        0.328221355818,
        {"liblinear:dual": 10, "liblinear:primal": 1e-3, "cyanure:auto": 1e-2},
    ),
    "a9a/l2/0.01": (0.322774736271, {"cyanure:auto": 0.1, "sklearn:newton-cholesky": 1e-2}),
    "news20/l2/1": (
        0.244822582156,
        {"liblinear:dual": 10, "snapml:dual": 0.1, "cyanure:auto": 1e-4},
    ),
    "news20/l2/0.01": (0.0208495257699, {"liblinear:dual": 0.3, "cyanure:auto": 1e-5}),
    "mnist/l2/1": (
        0.282500038632,
        {"liblinear:dual": 10, "snapml:dual": 0.1, "cyanure:svrg": 1e-2},
    ),
    "mnist/l2/0.01": (0.252826056252, {"cyanure:auto": 1e-2}),
    "news20/l1/0.01": (0.207782422224, {"liblinear:primal": 1e-4}),
    "news20/lasso/0.01": (0.154281897008, {"cyanure:auto": 3e-2}),
    "mnist/softmax/1": (0.355341515109, {"cyanure:auto": 1}),
}

WIDER = [
    "heart/l2/1/raw/intercept",
    "heart/l1/0.01/raw/intercept",
    "boston/lasso/0.001/raw/intercept",
    "california/ridge/1/raw/intercept",
    "california/lasso/0.001/raw/intercept",
    "mushrooms/l2/1/raw/intercept",
    "phishing/l2/0.1/raw",
    "ijcnn1/l2/1/raw/intercept",
    "ijcnn1/svm/1/raw",
    "w8a/l2/1/raw/intercept",
    "w8a/l2/10",
    "w8a/l1/0.01/raw/intercept",
    "a9a/l2/1/raw/intercept",
    "a9a/l1/0.001/raw/intercept",
    "news20/l2/0.1/intercept",
    "news20/l2/10",
    "news20/svm/1",
    "news20/ridge/1/intercept",
    "news20/l1/0.1/intercept",
    "news20/lasso/0.03/intercept",
    "mnist/l2/1/raw/intercept",
    "mnist/ridge/1/intercept",
    "mnist/lasso/0.01/intercept",
    "mnist/softmax/0.1/intercept",
    "generated/l2/1",
]


def first_to_reach(attempt: Attempt, loosest: float, goal: float) -> float:
    """Median seconds at the first tolerance whose median objective of three runs meets the goal."""
    for rung in range(28):
        tol = loosest * 10 ** (-rung / 2)
        runs = [attempt(tol)]
        if math.isinf(runs[0][0]):
            break
        if runs[0][1] <= goal:
            runs += [attempt(tol), attempt(tol)]
            if median(objective for _, objective in runs) <= goal:
                return median(seconds for seconds, _ in runs)
    return math.inf


def vr_attempt(vr: Vr, task: Task) -> Attempt:
    args = ["fit", *files.save(vr.folder, task.x, task.y), "--loss", task.loss]
    args += [f"--{task.penalty}", task.strength, *([] if task.intercept else ["--no-intercept"])]

    def attempt(tol: float) -> tuple[float, float]:
        report, model = vr.train(*args, "--tol", tol)
        if model is None:
            return math.inf, math.inf
        return report["solve_seconds"], task.objective((model["weights"], model["intercept"]))

    return attempt


def time_rival(rival: str, task: Task, loosest: float, goal: float, cap: float) -> float:
    """Searches in a child process, which a timer ends if one fit outlasts `cap`."""

    def attempt(tol: float) -> tuple[float, float]:
        fit = prepare(rival, task, tol)
        signal.setitimer(signal.ITIMER_REAL, cap)
        start = time.perf_counter()
        model = fit()
        seconds = time.perf_counter() - start
        signal.setitimer(signal.ITIMER_REAL, 0)
        return seconds, task.objective(model)

    def search() -> None:
        # Some rivals print from C++ whatever they are told.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        logging.disable(logging.WARNING)
        result.value = first_to_reach(attempt, loosest, goal)

    if rival.startswith("skglm"):  # it compiles on first use
        prepare(rival, replace(task, x=task.x[:200], y=task.y[:200]), 1e-3)()
    context = multiprocessing.get_context("fork")
    result = context.Value("d", math.inf)
    child = context.Process(target=search)
    child.start()
    child.join()
    if child.exitcode not in (0, -signal.SIGALRM):
        raise RuntimeError(f"{rival} failed")
    return result.value


def race(label: str, task: Task, ours: Attempt, optimum: float, loosest: dict[str, float]) -> Row:
    """`loosest` holds the tolerance to start from, for each rival and perhaps for vr."""
    goal = optimum * (1 + task.target)
    rivals = dict(loosest)
    seconds = first_to_reach(ours, rivals.pop("vr", 100 * task.target), goal)
    row = Row(label, "every rival", CAP, seconds, is_bound=True)
    for rival, tol in rivals.items():
        # The margin covers a first call's warming up.
        seconds = time_rival(rival, task, tol, goal, min(CAP, 1.5 * row.theirs + 0.2))
        if seconds < row.theirs:
            row = Row(label, rival, seconds, row.ours)
    return row


def reference_rows(vr: Vr, data: Path, wanted: Pattern[str]) -> Iterator[Row]:
    """Unit rows without an intercept, against optima found by other solvers."""
    for label in filter(wanted.search, REFERENCE):
        task = make_task(data, label)
        yield race(label, task, vr_attempt(vr, task), *REFERENCE[label])


def wider_rows(vr: Vr, data: Path, wanted: Pattern[str]) -> Iterator[Row]:
    """Other data, losses and strengths, against vr's own fit at a hundredth of the target."""
    for label in filter(wanted.search, WIDER):
        task = make_task(data, label)
        ours = vr_attempt(vr, task)
        loosest = {name: 10 if ":dual" in name else 0.1 for name in ["vr", *rivals_for(task)]}
        yield race(label, task, ours, ours(task.target / 100)[1], loosest)
