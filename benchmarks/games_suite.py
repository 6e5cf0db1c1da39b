"""Seconds for Algorithms 3 and 4 to reach a relative gap of 1e-4: vr with no step, JAX tuned."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from re import Pattern
from statistics import median

import numpy as np
import scipy.sparse as sp

import games_jax
from command import Row, Vr
from games_task import RHO, RIDGE, RISK_AVERSION, TARGET, gap, load

SEEDS = 5
BUDGETS = [round(4 * 1.1**k, 1) for k in range(45)]
MODEL = f"--l2 {RIDGE} --no-intercept"
# Each task's command, and its rivals.
TASKS = {
    "auc": (f"auc --solver alg3 {MODEL}", ["auc"]),
    "chi2": (f"robust --solver alg3 --divergence chi2 --rho {RHO} {MODEL}", ["chi2", "chi2-level"]),
    "kl": (f"robust --solver alg4 --divergence kl --rho {RHO} {MODEL}", ["kl"]),
    "portfolio": (
        f"portfolio --solver alg4 --input returns --constraint none --risk-aversion {RISK_AVERSION}",
        ["portfolio"],
    ),
}


def seconds(vr: Vr, args: list[object], gap_of: Callable[[np.ndarray], float]) -> float:
    """The median time of three runs at the least budget that reaches the target."""
    for passes in BUDGETS:
        run = [*args, "--passes", passes, "--tol", 0]
        _, model = vr.train(*run)
        if model and gap_of(np.ravel(model["weights"])) <= TARGET:
            return median(vr.report(*run)["solve_seconds"] for _ in range(3))
    return math.inf


def rows(vr: Vr, data: Path, wanted: Pattern[str]) -> Iterator[Row]:
    for task in filter(wanted.search, TASKS):
        (command, rivals), (x, y) = TASKS[task], load(data, task)
        gap_of, file = gap(task, x, y), data / "a9a"
        if task == "portfolio":
            np.save(file := vr.folder / "returns.npy", x)
        args = [*command.split(), file]
        ours = median(seconds(vr, [*args, "--seed", seed], gap_of) for seed in range(SEEDS))
        dense = x.toarray() if sp.issparse(x) else x
        for name in rivals:
            theirs = median(games_jax.seconds_to_target(name, dense, y, gap_of, SEEDS))
            yield Row(task, f"jax:{name}", min(theirs, games_jax.SECONDS), ours, math.isinf(theirs))
