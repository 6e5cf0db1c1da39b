"""The settings of chapter 5 of Liang Zhang's thesis (ETH Zürich, 2021), for vr and JAX alike."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

import files


class Task(NamedTuple):
    passes: int
    flags: str
    steps: dict[str, float]
    momentum: float  # of New 2


TASKS = {
    "california": Task(
        400,
        "--loss cauchy --loss-scale 1 --no-intercept",
        {"SGD": 1e-2, "SPIDER": 1e-1, "New2": 1e-2},
        1e-3,
    ),
    "softmax": Task(
        10,
        "--loss softmax --nonconvex 0.1 --no-intercept",
        {"SGD": 1e-3, "SPIDER": 5e-3, "New2": 1e-3},
        0.1,
    ),
    "mlp": Task(
        3, "--loss softmax --hidden 128,64", {"SGD": 0.02, "SPIDER": 0.02, "New2": 0.02}, 0.1
    ),
}
NEVER = 1 << 40
# The checkpoint batch D, the batch S and the epoch length Q.
BATCHES = {"SGD": (32, 32, NEVER), "SPIDER": (1024, 256, 32), "New2": (256, 32, NEVER)}


def training_data(folder: Path, task: str) -> tuple[np.ndarray, np.ndarray]:
    """Features in [0, 1] as f32, and targets."""
    if task != "california":
        pixels, labels = files.mnist(folder)
        return pixels[:50000].astype(np.float32) / 255, labels[:50000].astype(np.int32)
    raw, price = files.load(folder, "california")
    lon, lat, age, rooms, beds, people, homes, income = raw.T
    x = np.c_[income, age, rooms / homes, beds / homes, people, people / homes, lat, lon]
    rows = np.random.default_rng(0).permutation(len(price))[:15480]
    x = (x[rows] - x[rows].min(0)) / np.ptp(x[rows], axis=0)
    return x.astype(np.float32), (price[rows] / 1e5).astype(np.float32)
