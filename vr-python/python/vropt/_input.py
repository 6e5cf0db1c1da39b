"""Arrays, sparse matrices and tables, brought into the shape that the compiled code reads."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d

Floats: TypeAlias = NDArray[np.float64]
MatrixLike: TypeAlias = Any  # an array, nested lists, a data frame or a sparse matrix


class Features(NamedTuple):
    """A matrix whose values and indices the compiled code has yet to check."""

    shape: tuple[int, int]
    values: NDArray[np.floating]
    sparse: tuple[NDArray[np.uint64], NDArray[np.int32]] | None = None


class Data(NamedTuple):
    """Features with their targets. `classes` has the value and the spelling of each class."""

    features: Features
    targets: Floats
    classes: list[tuple[float, str]]
    is_text: bool
    weights: Floats | None
    header: tuple[list[str], str | None] | None
    labels: NDArray[Any] | None = None  # the classes, as the caller gave them


def as_features(X: MatrixLike) -> Features:
    """Copies only what is not C-contiguous floats, or CSR with 32-bit indices."""
    is_ready = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f"
    if not is_ready and not sp.issparse(X):
        X = _converted(X)
    return _sparse_features(X) if sp.issparse(X) else Features(X.shape, _flat_floats(X))


def _converted(X: MatrixLike) -> Any:
    if np.ma.isMaskedArray(X) and np.ma.is_masked(X):
        raise ValueError("X has masked values; fill them, or drop their rows")
    if isinstance(X, np.matrix):  # what a sparse matrix's todense() gives
        X = np.asarray(X)
    floats = [np.float64, np.float32]
    try:
        return check_array(X, accept_sparse=True, dtype=floats, order="C", ensure_all_finite=False)
    except np.exceptions.DTypePromotionError:
        raise ValueError("X must hold numbers, but has a column of dates or the like") from None


def _flat_floats(values: NDArray[Any]) -> NDArray[np.floating]:
    dtype = np.float32 if values.dtype == np.float32 else np.float64
    return np.require(values, dtype, ("C", "A")).reshape(-1)


def _sparse_features(X: Any) -> Features:
    # SciPy's own conversions trust the indices, and some of them sort their input in place.
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        raise ValueError(f"X must be a real matrix that is not empty, but is {X!r}")
    if X.format != "csr":
        X = _checked_copy(X).tocsr()
    indices, offsets = X.indices, X.indptr
    is_whole = indices.dtype.kind in "iu" and offsets.dtype.kind in "iu"
    if not is_whole or offsets.shape != (X.shape[0] + 1,) or (indices.ndim, X.data.ndim) != (1, 1):
        raise ValueError("X is malformed: its index arrays have the wrong type or shape")
    stored = offsets[-1]
    if len(indices) > stored:  # SciPy allows spare room
        indices = indices[:stored].copy()
    if indices.dtype != np.int32 and np.any((indices < 0) | (indices >= X.shape[1])):
        raise ValueError(f"X is malformed: a column index lies outside 0 to {X.shape[1] - 1}")
    structure = offsets.astype(np.uint64), np.require(indices, np.int32, ("C", "A"))
    return Features(X.shape, _flat_floats(X.data[:stored]), structure)


def _checked_copy(X: Any) -> Any:
    try:
        X = X.copy()  # which checks the coordinates of COO
        if X.format in ("csc", "bsr"):
            X.check_format(full_check=True)
            if np.any(X.indptr[1:] < X.indptr[:-1]):
                raise ValueError("the offsets must not fall")
        if X.format == "lil" and list(map(len, X.rows)) != list(map(len, X.data)):
            raise ValueError("its rows and its data differ in length")
    except ValueError as error:
        raise ValueError(f"X is malformed: {error}") from None
    return X


def as_targets(y: Any, rows: int) -> NDArray[Any]:
    """One target for each row, of any type."""
    if y is None:
        raise ValueError("this job requires y to be passed, but the target y is None")
    if type(y) is not np.ndarray or y.ndim != 1 or y.dtype.kind == "c":
        y = column_or_1d(y, warn=True)
    if len(y) != rows:
        raise ValueError(f"X has {rows} rows, but y has {len(y)}")
    return y


def as_numbers(values: Any, name: str) -> Floats:
    """Finite real numbers."""
    try:
        numbers = np.asarray(values)
        if numbers.dtype.kind in "cmM":
            raise TypeError(f"it holds {numbers.dtype}")
        numbers = np.require(numbers, np.float64, ("C", "A"))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
    if not np.isfinite(numbers).all():
        at = np.argmin(np.isfinite(numbers))
        raise ValueError(f"{name} contains NaN or infinity, at position {at}")
    return numbers


def as_weights(sample_weight: Any, rows: int) -> Floats | None:
    """One weight for each row, from an array or a single number."""
    if sample_weight is None:
        return None
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {rows} rows")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, nor all zero")
    return np.full(rows, weights)


def column_names(X: MatrixLike) -> list[str] | None:
    """The names of a data frame's columns, if all are text."""
    names = list(getattr(X, "columns", []))
    return names if names and all(isinstance(name, str) for name in names) else None


def header_of(X: MatrixLike, y: Any) -> tuple[list[str], str | None] | None:
    """The names by which the command will find the features and the target in a file."""
    names, target = column_names(X), getattr(y, "name", None)
    target = target if isinstance(target, str) and target else "target"
    return None if names is None else (names, None if target in names else target)
