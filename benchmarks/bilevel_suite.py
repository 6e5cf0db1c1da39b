"""Seconds until penalties or row weights reach a gap of 0.01: tuned SABA against untuned vr."""

import math
from collections.abc import Iterator
from pathlib import Path
from re import Pattern
from statistics import median

import numpy as np

import files
from bilevel_jax import RIVALS, Rival, path
from bilevel_task import LOG_PENALTIES, RIDGE, Task, cleaning, penalties
from command import Row, Vr

TARGET = 0.01
RIVAL_SECONDS = 3.0
# Both sides are scored each time their budget has grown by this factor.
GROWTH = 1.2

LEAST, MOST = map(math.exp, LOG_PENALTIES)
JOBS = {
    "tune": (penalties, "penalties", f"--min-penalty {LEAST} --max-penalty {MOST}"),
    "clean": (cleaning, "row_weights", f"--loss softmax --l2 {RIDGE} --precision f32"),
}


def rival_seconds(rival: Rival, task: Task, seed: int) -> float:
    due = 0.0
    for seconds, knobs in path(rival, task, seed):
        if seconds >= due:
            if seconds > RIVAL_SECONDS or task.gap(knobs) <= TARGET:
                break
            due = GROWTH * seconds
    return min(seconds, RIVAL_SECONDS)


def our_seconds(vr: Vr, args: list[object], field: str, task: Task, seed: int) -> float:
    for passes in (GROWTH**power for power in range(30)):
        report, model = vr.train(*args, "--passes", passes, "--tol", 0, "--seed", seed)
        if model and task.gap(np.array(model[field])) <= TARGET:
            return report["solve_seconds"]
    return math.inf


def rows(vr: Vr, data: Path, wanted: Pattern[str]) -> Iterator[Row]:
    for job in filter(wanted.search, JOBS):
        make, field, flags = JOBS[job]
        task, rival, folder = make(data), RIVALS[job], vr.folder / "validation"
        folder.mkdir(exist_ok=True)
        features, _, labels = files.save(folder, *task.validation)
        args = [job, *files.save(vr.folder, *task.training), *flags.split(), "--no-intercept"]
        args += ["--validation", features, "--validation-labels", labels]
        next(path(rival, task, 0))  # compiles
        theirs = median(rival_seconds(rival, task, seed) for seed in range(3))
        ours = median(our_seconds(vr, args, field, task, seed) for seed in range(3))
        yield Row(job, "jax:saba", theirs, ours, is_bound=theirs >= RIVAL_SECONDS)
