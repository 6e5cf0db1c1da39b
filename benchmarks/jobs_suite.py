"""Seconds until the objective has made all but 1e-4 of its decrease, for vr's default solvers.

Neither side pays to find out that it is there: vr gets the least budget that suffices, and a
rival's iterates are scored off its clock.
"""

import math
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from re import Pattern
from statistics import median

import numpy as np

from command import Row, Vr
from jobs_task import Rival, Task, make_task

TARGET = 1e-4
SLOW = 2.0  # seconds, beyond which one run is enough
PATIENCE = 3.0  # a rival is stopped after this many times vr's seconds, but not before SLOW
TASKS = [f"{data}/{job}" for data in ("a9a", "w8a", "generated") for job in ("auc", "chi2", "kl")]
TASKS += ["sp500/none", "sp500/long-only"]


def typical(run: Callable[[], float]) -> float:
    first = run()
    if first >= SLOW:
        return first
    return median([first, *(run() for _ in range(2 if first > 0.1 else 8))])


def time_rival(rival: Rival, task: Task, goal: float, limit: float) -> float:
    spent, reached, resumed = 0.0, math.inf, time.perf_counter()

    def watch(x: np.ndarray) -> None:
        nonlocal spent, reached, resumed
        spent += time.perf_counter() - resumed
        if spent >= limit or task.objective(x)[0] <= goal:
            reached = min(spent, limit)
            raise StopIteration
        resumed = time.perf_counter()

    with suppress(StopIteration):
        rival(watch)
    return reached


def race(vr: Vr, label: str, task: Task) -> Row:
    def run(*limits: object) -> tuple[dict[str, float], float]:
        report, model = vr.train(*task.arguments, *limits)
        return report, task.objective(np.ravel(model["weights"]))[0] if model else math.inf

    # A rival that found less than this would only reach the goal sooner.
    report, least = run("--tol", 1e-8)
    goal = least + TARGET * (task.objective(task.start)[0] - least)
    budgets = range(math.ceil(report["passes"]) + 1)
    passes = bisect_left(budgets, True, key=lambda p: run("--tol", 0, "--passes", p)[1] <= goal)

    def ours() -> float:
        report, value = run("--tol", 0, "--passes", passes)
        return report["solve_seconds"] if value <= goal else math.inf

    our_seconds = typical(ours)
    limit = max(SLOW, PATIENCE * our_seconds)

    def theirs(name: str) -> float:
        return typical(lambda: time_rival(task.rivals[name], task, goal, limit))

    seconds, rival = min((theirs(name), name) for name in task.rivals)
    return Row(label, rival, seconds, our_seconds, is_bound=seconds == limit)


def rows(vr: Vr, data: Path, wanted: Pattern[str]) -> Iterator[Row]:
    for label in filter(wanted.search, TASKS):
        yield race(vr, label, make_task(data, vr.folder, label))
