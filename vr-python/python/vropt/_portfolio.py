"""Mean-variance portfolios."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.utils import check_array

from . import _core
from ._input import Floats, MatrixLike
from ._settings import Options, Seed, given, judge, settings_of, threads_of


@dataclass(frozen=True, eq=False)
class Portfolio:
    """A weight for each asset, and the mean and the deviation of a period's percent return."""

    assets: list[str]
    weights: Floats
    mean_return: float
    volatility: float
    report: dict[str, Any]


def portfolio(
    table: MatrixLike,
    *,
    input: Literal["prices", "returns"] = "prices",
    risk_aversion: float | None = None,
    constraint: Literal["long-only", "none"] = "long-only",
    solver: str = "auto",
    method: str = "auto",
    step: float | None = None,
    tol: float | None = None,
    passes: float | None = None,
    options: Options = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Portfolio:
    """Minimises risk_aversion · variance - mean of the percent return, as `vr portfolio`.

    Parameters
    ----------
    table : a column for each asset and a row for each period, oldest first, with NaN for a gap.
        A pandas frame with dates, as its index or a column, is put in their order.
    input : whether the table holds prices, or returns in percent
    risk_aversion : by default 0.1
    constraint : "long-only" weights are at least 0 and sum to 1; "none" allows any
    solver : "auto", "alg4" or "scgd"; `method` is the estimator of the last two
    """
    if input not in ("prices", "returns"):
        raise ValueError(f"input must be prices or returns, but is {input!r}")
    if hasattr(table, "select_dtypes"):
        table = _oldest_first(table, needs_order=input == "prices")
    try:
        values = check_array(table, dtype=np.float64, order="C", ensure_all_finite="allow-nan")
    except TypeError as error:
        raise ValueError(f"table must be a dense table of numbers: {error}") from None
    assets = [str(name) for name in getattr(table, "columns", range(values.shape[1]))]
    if len(set(assets)) < len(assets):
        raise ValueError("two assets have the same name")
    own = given({"risk_aversion": risk_aversion, "constraint": constraint})
    run: dict[str, Any] = {"solver": solver, "method": method, "step": step, "passes": passes}
    settings = settings_of(tol=tol, options=options, random_state=random_state, **run)
    threads = threads_of(n_jobs)
    results = _core.portfolio(assets, values.flatten(), input == "prices", own, settings, threads)

    for change in results["changes"]:
        warnings.warn(change, stacklevel=2)
    judge(results["report"], stacklevel=2)
    found = results["portfolio"]
    held = dict(zip(found["assets"], found["weights"], strict=True))
    weights = np.array([held.get(asset, 0.0) for asset in assets])
    return Portfolio(assets, weights, found["mean_return"], found["volatility"], results["report"])


def _oldest_first(frame: Any, needs_order: bool) -> Any:
    for at, (name, column) in enumerate(frame.items()):
        if _holds_dates(column) or (at == 0 and _spells_dates(column)):
            frame = frame.set_index(name)
            break
    index = frame.index
    if needs_order and any(isinstance(label, str) for label in index):
        raise ValueError("the dates are text, so their order is in doubt; use pandas.to_datetime")
    if not needs_order or not (_holds_dates(index) or _spells_dates(index)):
        return frame
    if index.hasnans or index.has_duplicates:
        raise ValueError("each row needs a date of its own")
    return frame.sort_index()


def _holds_dates(cells: Any) -> bool:
    from pandas.api.types import infer_dtype  # pandas is optional, but the caller has it

    is_named = str(cells.name).strip().lower() == "date"
    return is_named or infer_dtype(cells) in ("date", "datetime", "datetime64", "period")


def _spells_dates(cells: Any) -> bool:
    """Whether they are whole numbers such as 20240131 or 202401."""
    numbers = np.asarray(cells)
    if numbers.dtype.kind not in "iu":
        return False
    year, month = np.divmod(np.where(numbers > 9999_12, numbers // 100, numbers), 100)
    return bool(np.all((year >= 1800) & (year < 2200) & (month >= 1) & (month <= 12)))
