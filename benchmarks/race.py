"""Race the `vr` command against its fastest rivals, on the same work, on one core.

Prints one row a task, with the ratio of the rival's seconds to vr's. A wrong answer from vr
counts as 0. Exits with 1 if a ratio is below the goal.
"""

import argparse
import math
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from command import Row, Vr

SUITES = {
    "linear": ("linear_suite", "reference_rows"),
    "wider": ("linear_suite", "wider_rows"),
    "python": ("python_suite", "reference_rows"),
    "python-small": ("python_suite", "small_rows"),
    "jobs": ("jobs_suite", "rows"),
    "steps": ("steps_suite", "rows"),
    "games": ("games_suite", "rows"),
    "bilevel": ("bilevel_suite", "rows"),
    "load": ("load_suite", "rows"),
}


def use_one_core() -> None:
    """Must run before NumPy or any rival is imported."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for pool in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "POLARS_MAX"):
        os.environ[f"{pool}_THREADS"] = "1"


def meets(rows: Iterable[Row], goal: float) -> bool:
    """Print the rows as they come, and say whether there are some and all meet the goal."""
    ratios = []
    for row in rows:
        ratios.append(row.theirs / row.ours)
        theirs = f"{'>' if row.is_bound else ''}{row.theirs:.4g} s"
        ours = f"{row.ours:.4g} s" if math.isfinite(row.ours) else "wrong answer"
        line = f"{row.task:32} {row.rival:24} {theirs:>12}   vr {ours:>12} {ratios[-1]:7.2f}x"
        print(line, flush=True)
    print(f"{len(ratios)} tasks, worst {min(ratios, default=0):.2f}x")
    return min(ratios, default=0) >= goal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vr", help="the release binary")
    parser.add_argument("data", type=Path, help="the folder of data files")
    parser.add_argument("suite", choices=list(SUITES))
    parser.add_argument("--only", default="", help="a regular expression over task names")
    parser.add_argument("--goal", type=float, default=2.0)
    options = parser.parse_args()
    use_one_core()
    warnings.simplefilter("ignore")
    module, function = SUITES[options.suite]
    suite = getattr(import_module(module), function)
    with tempfile.TemporaryDirectory() as folder:
        rows = suite(Vr(options.vr, Path(folder)), options.data, re.compile(options.only))
        sys.exit(0 if meets(rows, options.goal) else 1)


if __name__ == "__main__":
    main()
