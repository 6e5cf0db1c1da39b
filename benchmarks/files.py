"""The benchmark's data, read from the data folder or generated, and written out for vr."""

import gzip
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

Data = tuple[Any, np.ndarray]
TEXT = "news20_tfidf.svm.gz"
LIBSVM = {"news20": TEXT, "ijcnn1": "ijcnn1.gz", "heart": "heart_scale"}


@lru_cache(maxsize=1)
def load(folder: Path, name: str) -> Data:
    """Raw features, dense or CSR, and targets."""
    if name == "mnist":
        return mnist(folder)
    if name == "generated":
        return generated(600_000, 784)
    if name in ("california", "boston"):
        file = "cal_housing.data" if name == "california" else "boston_housing.csv"
        table = np.loadtxt(folder / file, delimiter=",")
        return np.ascontiguousarray(table[:, :-1]), table[:, -1]
    x, y = load_svmlight_file(str(folder / LIBSVM.get(name, name)))
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    return x, np.where(y > 0, 1.0, -1.0)


def mnist(folder: Path) -> Data:
    def read(name: str, header: int) -> np.ndarray:
        packed = (folder / f"train-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    pixels = read("images-idx3", 16).reshape(-1, 784)
    return pixels.astype(float), read("labels-idx1", 8).astype(int)


def generated(rows: int, columns: int) -> Data:
    """Gaussian columns whose variance falls as 1/j, with labels drawn from a logistic model."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, columns))
    x /= np.sqrt(np.arange(1, columns + 1))
    scores = x @ rng.standard_normal(columns) + rng.logistic(size=rows)
    return x, np.where(scores > 0, 1.0, -1.0)


def save(folder: Path, x: Any, y: np.ndarray) -> list[object]:
    """Write data without loss, sparse as LIBSVM and dense as .npy, and return vr's arguments."""
    if not sp.issparse(x):
        np.save(folder / "x.npy", x)
        np.save(folder / "y.npy", y)
        return [folder / "x.npy", "--labels", folder / "y.npy"]
    with open(folder / "x.svm", "w") as out:
        for label, start, stop in zip(y.tolist(), x.indptr, x.indptr[1:], strict=False):
            cells = zip(x.indices[start:stop].tolist(), x.data[start:stop].tolist(), strict=True)
            print(label, *(f"{j + 1}:{value!r}" for j, value in cells), file=out)
    return [folder / "x.svm"]
