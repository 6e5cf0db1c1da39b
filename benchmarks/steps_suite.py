"""Seconds for the same budget of a recursive method in f32. vr must end at JAX's loss."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from re import Pattern
from statistics import median
from typing import Any

import files
from command import Row, Vr
from steps_task import BATCHES, TASKS, training_data

# It speeds up loops whose steps are tiny.
SMALL_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"


def run_jax(data: Path, task: str, method: str) -> dict[str, Any]:
    """JAX reads its flags once, so each setting gets a process. The faster one counts."""
    command = [sys.executable, str(Path(__file__).with_name("steps_jax.py")), str(data)]
    runs = (
        subprocess.check_output([*command, task, method], env=os.environ | {"XLA_FLAGS": flags})
        for flags in (["", SMALL_LOOPS] if task == "california" else [""])
    )
    return min(map(json.loads, runs), key=lambda run: run["seconds"])


def flags_of(name: str, method: str) -> list[str]:
    task, (d, s, q) = TASKS[name], BATCHES[method]
    own = {
        "SGD": "",
        "SPIDER": f"--checkpoint-batch {d} --epoch-length {q}",
        "New2": f"--checkpoint-batch {d} --momentum {task.momentum}",
    }[method]
    steps = f"--method {method.lower()} --step {task.steps[method]} --batch {s} {own}"
    return f"{task.flags} --l2 0 {steps} --passes {task.passes} --tol 0 --precision f32".split()


def rows(vr: Vr, data: Path, wanted: Pattern[str]) -> Iterator[Row]:
    for task in TASKS:
        methods = [method for method in BATCHES if wanted.search(f"{task}/{method}")]
        inputs = files.save(vr.folder, *training_data(data, task)) if methods else []
        below, above = (0.5, 1.15) if task == "mlp" else (0.98, 1.02)
        for method in methods:
            args = ["fit", *inputs, *flags_of(task, method)]
            runs = [vr.report(*args, "--seed", seed) for seed in range(3)]
            jax = run_jax(data, task, method)
            loss = median(run["objective"] or math.inf for run in runs)
            is_same = below * min(jax["losses"]) <= loss <= above * max(jax["losses"])
            is_same &= abs(runs[0]["gradients"] / jax["gradients"] - 1) < 0.03
            seconds = median(run["solve_seconds"] for run in runs) if is_same else math.inf
            yield Row(f"{task}/{method}", "jax", jax["seconds"], seconds)
