"""Seconds to read a file. vr's time is that of its whole process."""

import gzip
import math
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from re import Pattern
from statistics import median

import numpy as np
import polars
import pyarrow.csv
from sklearn.datasets import load_svmlight_file

import files
from command import Row, Vr

READERS: dict[str, Callable[[str], object]] = {
    "sklearn": load_svmlight_file,
    "polars": polars.read_csv,
    "pyarrow": partial(
        pyarrow.csv.read_csv, read_options=pyarrow.csv.ReadOptions(use_threads=False)
    ),
}
TASKS = {
    "libsvm": (18846, ["sklearn"]),
    "libsvm.gz": (18846, ["sklearn"]),
    "csv": (60000, ["polars", "pyarrow"]),
}


def file_of(kind: str, data: Path, folder: Path) -> Path:
    """The text set, packed or not, or MNIST as a table of integers."""
    if kind == "libsvm.gz":
        return data / files.TEXT
    if kind == "libsvm":
        (folder / "text.svm").write_bytes(gzip.decompress((data / files.TEXT).read_bytes()))
        return folder / "text.svm"
    pixels, labels = files.mnist(data)
    polars.DataFrame(np.c_[labels, pixels.astype(int)]).write_csv(folder / "mnist.csv")
    return folder / "mnist.csv"


def clock(work: Callable[[], object]) -> float:
    return median(timeit.repeat(work, number=1, repeat=3))


def rows(vr: Vr, data: Path, wanted: Pattern[str]) -> Iterator[Row]:
    for kind in filter(wanted.search, TASKS):
        path, (count, rivals) = file_of(kind, data, vr.folder), TASKS[kind]
        inspect = partial(vr.report, "inspect", path)
        seconds, rival = min((clock(partial(READERS[name], str(path))), name) for name in rivals)
        yield Row(kind, rival, seconds, clock(inspect) if inspect()["rows"] == count else math.inf)
