"""Seconds for Algorithms 3 and 4 to reach a relative gap of 1e-4: vr with no step, JAX tuned."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from re import Pattern
from statistics import median

import numpy as np

import files
import games_jax
from command import Row, Vr
from jobs_suite import TARGET
from jobs_task import make_task

SEEDS = 5
BUDGETS = [round(8 * 1.07**k, 1) for k in range(50)]
# Each task's solver, and its rivals.
TASKS = {
    "a9a/auc": ("alg3", ["auc"]),
    "a9a/chi2": ("alg3", ["chi2", "chi2-level"]),
    "a9a/kl": ("alg4", ["kl"]),
    "sp500/none": ("alg4", ["portfolio"]),
}


def seconds(vr: Vr, args: list[object], is_done: Callable[[np.ndarray], bool]) -> float:
    """The median time of three runs at the least budget that reaches the target."""
    for passes in BUDGETS:
        run = [*args, "--passes", passes, "--tol", 0]
        _, model = vr.train(*run)
        if model and is_done(np.ravel(model["weights"])):
            return median(vr.report(*run)["solve_seconds"] for _ in range(3))
    return math.inf


def race(vr: Vr, data: Path, label: str) -> Iterator[Row]:
    (solver, rivals), task = TASKS[label], make_task(data, vr.folder, label)
    least = vr.report(*task.arguments, "--tol", 1e-8)["objective"]
    goal = least + TARGET * (task.objective(task.start)[0] - least)

    def is_done(weights: np.ndarray) -> bool:
        return task.objective(weights)[0] <= goal

    args = [*task.arguments, "--solver", solver]
    ours = median(seconds(vr, [*args, "--seed", seed], is_done) for seed in range(SEEDS))
    if label.startswith("a9a"):
        sparse, y = files.load(data, "a9a")
        x = sparse.toarray()
    else:
        x = np.load(vr.folder / "returns.npy")
        y = np.zeros(len(x))
    for name in rivals:
        theirs = median(games_jax.seconds_to_target(name, x, y, is_done, SEEDS))
        yield Row(label, f"jax:{name}", min(theirs, games_jax.SECONDS), ours, math.isinf(theirs))


def rows(vr: Vr, data: Path, wanted: Pattern[str]) -> Iterator[Row]:
    for label in filter(wanted.search, TASKS):
        yield from race(vr, data, label)
