"""Any method on a gradient that is written in Python."""

import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult
from sklearn.exceptions import ConvergenceWarning

from . import _core
from ._input import Floats, as_numbers
from ._settings import Options, Seed, settings_of

METHOD_OPTIONS = {"checkpoint_batch", "epoch_length", "momentum", "probability", "random_iterate"}
METHOD_OPTIONS |= {"storm_c", "storm_k", "storm_omega", "storm_reset"}


def minimize(
    gradient: Callable[[Floats, Any], ArrayLike],
    x0: ArrayLike,
    n: int | None = None,
    *,
    sample: Callable[[np.random.Generator, int], Any] | None = None,
    loss: Callable[[Floats, Any], float] | None = None,
    l1: float | None = None,
    constraint: str | None = None,
    method: str = "auto",
    step: float | None = None,
    batch: int | None = None,
    tol: float | None = None,
    passes: float | None = None,
    steps: int | None = None,
    options: Options = None,
    random_state: Seed = 0,
) -> OptimizeResult:
    """Minimises a mean of n functions, or an expectation, plus l1‖x‖₁.

    Parameters
    ----------
    gradient : `gradient(x, batch)` is the mean gradient of a batch, in the shape of `x0`. It must
        draw nothing, because a batch is evaluated at two points.
    x0 : the start, of any shape
    n : the number of terms of a finite sum. A batch is then an array of their indices.
    sample : in place of n, `sample(generator, size)` draws a batch of any type
    loss : `loss(x, batch)` is the batch's mean value. It gives `fun`, and makes reviews cheaper.
    constraint : "nonnegative", "simplex", "ball:R", "l1-ball:R" or "box:LO,HI"
    method : "sgd", "spider", "sarah", "page", "storm", "new1", "new2" or, for a finite sum,
        "svrg", "saga" or "sag". "auto" is SARAH for a finite sum, and otherwise STORM.
    step : by default it is probed
    batch : the size of a batch
    tol : for a finite sum, bounds the gradient's norm over its first value; 1e-6 by default
    passes, steps : the budget; by default 1,000 passes, or 10,000 steps with `sample`
    options : the method's other settings, such as {"momentum": 0.1}

    Returns
    -------
    A result with `x`, `success`, `status`, `fun`, `gradient_norm`, `nit`, `samples`, `gradients`
    and `extra_gradients`. Without success there is also a `ConvergenceWarning`.
    """
    if (n is None) == (sample is None):
        raise ValueError("give either n, for a finite sum, or sample, for an expectation")
    if n is not None and not (isinstance(n, Integral) and 0 < n < 2**32):
        raise ValueError(f"n must be an integer from 1 to {2**32 - 1}, but is {n!r}")
    if unknown := set(options or {}) - METHOD_OPTIONS:
        raise ValueError(f"{unknown.pop()!r} is not one of the options {sorted(METHOD_OPTIONS)}")
    start = as_numbers(x0, "x0")
    if start.size == 0:
        raise ValueError("x0 is empty")
    if method == "auto":
        method = "sarah" if n else "storm"
    if passes is None and steps is None:
        passes, steps = (1000, None) if n else (None, 10_000)

    def flat_gradient(x: Floats, batch: Any) -> Floats:
        found = np.asarray(gradient(x.reshape(start.shape), batch))
        if found.shape != start.shape or found.dtype.kind not in "biuf":
            returned = f"{found.dtype} of shape {found.shape}"
            raise ValueError(f"gradient must give real numbers of shape {start.shape}: {returned}")
        return np.require(found, np.float64, ("C", "A")).reshape(-1)

    def draw(seed: int, size: int) -> Any:
        return sample and sample(np.random.default_rng(seed), size)

    settings = settings_of(
        l1=l1,
        constraint=constraint,
        method=method,
        step=step,
        batch=batch,
        tol=1e-6 if tol is None and n else tol,
        passes=passes,
        options=options,
        random_state=random_state,
    )
    flat_loss = None if loss is None else lambda x, batch: loss(x.reshape(start.shape), batch)
    source = draw if n is None else int(n)
    found = _core.minimize(
        flat_gradient, flat_loss, source, start.reshape(-1), settings, {"steps": steps}
    )
    result = OptimizeResult(found, x=found["x"].reshape(start.shape))
    result.success = result.status in ("converged", "budget")
    if not result.success:
        message = f"{method} ended as {result.status} after {result.nit} steps"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return result
