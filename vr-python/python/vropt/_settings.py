"""Parameters into a job's settings, and its status into warnings and errors."""

import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from joblib import cpu_count
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

Seed: TypeAlias = int | np.random.RandomState | None
Options: TypeAlias = Mapping[str, Any] | None

MOST_THREADS = 1024


def settings_of(
    *, random_state: Seed, options: Options, tol: float | None, **named: Any
) -> dict[str, Any]:
    """The `named` settings and the `options`, as the compiled code reads them."""
    if not isinstance(options, Mapping | None):
        raise ValueError(f"options must be a dictionary, but is {options!r}")
    named |= {"tolerance": tol, "seed": _seed(random_state)}
    if "fit_intercept" in named:
        named["no_intercept"] = not truth("fit_intercept", named.pop("fit_intercept"))
    if twice := named.keys() & (options or {}).keys():
        raise ValueError(f"{twice.pop()} has a parameter of its own, and is not an option")
    settings = given({**named, **(options or {})})
    if (size := settings.get("checkpoint_batch")) is not None:
        settings["checkpoint_batch"] = "Exact" if size == "all" else {"Sampled": size}
    return settings


def given(settings: dict[str, Any]) -> dict[str, Any]:
    """Those that are not None, with NumPy's numbers as Python's."""
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in settings.items()
        if value is not None
    }


def truth(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, but is {value!r}")
    return bool(value)


def _seed(random_state: Seed) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def threads_of(n_jobs: int | None) -> int:
    """As in scikit-learn, None is one thread, -1 is one for each core, and -2 is one fewer."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, int | np.integer) or not 0 < abs(n_jobs) <= MOST_THREADS:
        raise ValueError(f"n_jobs must be from 1 to {MOST_THREADS}, or negative, but is {n_jobs!r}")
    return int(n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs))


def judge(report: dict[str, Any], stacklevel: int) -> None:
    """Raises if a job left no answer, and warns if its answer misses the tolerance."""
    notices = "".join(f"\n- {notice}" for notice in report["notices"])
    if report["status"] == "diverged":
        raise ValueError(f"{report['method']} diverged; lower the step or leave it out{notices}")
    if report["status"] == "not-converged":
        gap = "" if report["gap"] is None else f", at a duality gap of {report['gap']:.3g}"
        message = f"{report['method']} did not converge in {report['passes']:.4g} passes{gap}"
        warnings.warn(message + notices, ConvergenceWarning, stacklevel=stacklevel + 1)
