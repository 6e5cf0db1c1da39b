"""A table's columns, encoded as a model file's schema says."""

from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ._input import MatrixLike, column_names

Column = dict[str, Any]


def feature_columns(schema: dict[str, Any]) -> list[Column]:
    """The columns that give features. There are none unless the training file was a table."""
    return [column for column in schema.get("columns", []) if isinstance(column["role"], dict)]


def encode(X: MatrixLike, columns: list[Column]) -> MatrixLike:
    """Finds the columns by name, or else by position; fills empty cells and encodes text."""
    blocks = [
        _one_hot(cells, role["category"]["levels"])
        if "category" in (role := column["role"])
        else _filled(cells, role["number"]["fill"], column.get("name", position))
        for position, (column, cells) in enumerate(zip(columns, _cells(X, columns), strict=True))
    ]
    if any(map(sp.issparse, blocks)):
        return sp.hstack([sp.csr_array(block) for block in blocks], format="csr")
    return np.hstack(blocks)


def _cells(X: MatrixLike, columns: list[Column]) -> list[Any]:
    names = column_names(X)
    if names is not None and "name" in columns[0]:
        spelling = {name.strip(): name for name in names} | {name: name for name in names}
        if missing := [column["name"] for column in columns if column["name"] not in spelling]:
            raise ValueError(f"X lacks the columns {missing}")
        return [X[spelling[column["name"]]] for column in columns]
    table = X if isinstance(X, np.ndarray) else np.asarray(X, object)
    if table.ndim != 2 or table.shape[1] != len(columns):
        raise ValueError(f"X has shape {table.shape}, but the model reads {len(columns)} columns")
    return list(np.asarray(table).T)


def _filled(cells: Any, fill: float, name: object) -> NDArray[np.float64]:
    try:
        if (dtype := np.asarray(cells).dtype).kind in "cmM":
            raise TypeError(f"it holds {dtype}")
        if dtype.kind == "O" and hasattr(cells, "isna"):  # NumPy cannot read pandas' NA
            cells = np.where(cells.isna(), np.nan, cells)
        numbers = np.asarray(cells, np.float64).reshape(len(cells), 1)
    except (TypeError, ValueError) as error:
        raise ValueError(f"column {name!r} must hold numbers: {error}") from None
    return np.where(np.isnan(numbers), fill, numbers)


def _one_hot(cells: Any, levels: list[str]) -> Any:
    """An empty cell or a new level gives zeros."""
    # pandas reads the text of a level as a number or a truth value where it can.
    position: dict[Hashable, int] = {}
    for at, level in enumerate(levels):
        position[level] = at
        if level.lower() in ("false", "true"):
            position[level.lower() == "true"] = at
        with suppress(ValueError):
            position[float(level)] = at
    keys = (cell.strip() if isinstance(cell, str) else cell for cell in cells)
    found = np.array([position.get(key, -1) for key in keys], int)
    rows = np.flatnonzero(found >= 0)
    return sp.csr_array((np.ones(len(rows)), (rows, found[rows])), (len(found), len(levels)))
