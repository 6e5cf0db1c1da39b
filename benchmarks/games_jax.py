"""Algorithms 3 and 4 in JAX, in f32, with SPIDER's estimator. An epoch is one compiled call."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jobs_task import RISK_AVERSION

RHO, RIDGE = 1.0, 1e-3  # those of the a9a tasks
SECONDS = 3.0
Rows = Sequence[Array]  # features, targets and row numbers


class Rival(NamedTuple):
    """y moves by its estimate, and then x descends along its own. The numbers are tuned."""

    start: tuple[Array, Array]
    of_y: Callable[[Array, Array, Rows], Array]
    move_y: Callable[[Array, Array], Array]
    of_x: Callable[[Array, Array, Rows, Rows], Array]
    step: float
    batch: int
    epoch: int


def losses(w: Array, rows: Rows) -> Array:
    return jnp.logaddexp(0, -rows[1] * (rows[0] @ w))


def game(g: Callable[..., Array], start: Any, move_y: Any, *settings: Any) -> Rival:
    return Rival(start, jax.grad(g, 1), move_y, lambda x, y, b, _: jax.grad(g)(x, y, b), *settings)


def onto_mean_one(u: Array) -> Array:
    """The projection on u >= 0 with mean 1, by Newton's method on the threshold."""

    def climb(levels: tuple[Array, Array]) -> tuple[Array, Array]:
        above = u > levels[0]
        return jnp.where(above, u - 1, -1).sum() / above.sum(), levels[0]

    first = (u - 1).mean()
    return jax.nn.relu(u - lax.while_loop(lambda t: t[0] - t[1] > 1e-6, climb, (first, -1e9))[0])


def rival(name: str, features: np.ndarray, targets: np.ndarray) -> Rival:
    (n, d), p, zero = features.shape, float(np.mean(targets > 0)), jnp.float32(0)
    w0 = jnp.zeros(d)

    def auc(x: Array, y: Array, rows: Rows) -> Array:
        z, up = rows[0] @ x[:d], rows[1] > 0
        each = (z - jnp.where(up, x[d], x[d + 1])) ** 2 - 2 * (1 + y) * rows[1] * z
        value = (jnp.where(up, 1 - p, p) * each).mean() - p * (1 - p) * y**2
        return value + RIDGE / 2 * x[:d] @ x[:d]

    def chi2(w: Array, u: Array, rows: Rows) -> Array:
        value = (u[rows[2]] * losses(w, rows)).mean() - RHO / 2 * ((u - 1) ** 2).mean()
        return value + RIDGE / 2 * w @ w

    def dual(w: Array, level: Array, rows: Rows) -> Array:
        squares = jax.nn.relu(1 + (losses(w, rows) - level) / RHO) ** 2
        return level + RHO / 2 * squares.mean() + RIDGE / 2 * w @ w

    def powers(w: Array, rows: Rows) -> Array:
        return jnp.exp(losses(w, rows) / RHO).mean()

    def mean_variance(x: Array, y: Array, outer: Rows, inner: Rows) -> Array:
        pull = 2 * RISK_AVERSION * (outer[0] @ x - y)
        return (pull - 1) @ outer[0] / len(pull) - pull.mean() * inner[0].mean(0)

    return {
        "auc": game(auc, (jnp.zeros(d + 2), zero), lambda y, h: y + 0.3 * h, 0.15, 64, 200),
        "chi2": game(
            chi2, (w0, jnp.ones(n)), lambda u, h: onto_mean_one(u + 1e3 * h), 0.3, 256, 50
        ),
        "chi2-level": game(dual, (w0, zero + 0.7), lambda t, h: t - 0.1 * h, 0.3, 64, 300),
        "kl": Rival(
            (w0, zero + 2 ** (1 / RHO)),
            lambda w, _, rows: powers(w, rows),
            lambda _, h: jnp.maximum(h, 1),
            lambda w, y, rows, _: RHO / y * jax.grad(powers)(w, rows) + RIDGE * w,
            *(0.3, 64, 300),
        ),
        "portfolio": Rival(
            (w0, zero),
            lambda x, _, rows: (rows[0] @ x).mean(),
            lambda _, h: h,
            mean_variance,
            *(0.1, 64, 50),
        ),
    }[name]


def epoch(rival: Rival, data: Rows, x: Array, y: Array, draws: Array) -> tuple[Array, Array]:
    def step(state: Any, draw: Array) -> tuple[Any, None]:
        x, y, old_x, old_y, h_x, h_y = state
        a, b, c = ([part.at[rows].get(mode="promise_in_bounds") for part in data] for rows in draw)
        h_y += rival.of_y(x, y, a) - rival.of_y(old_x, old_y, a)
        next_y = rival.move_y(y, h_y)
        h_x += rival.of_x(x, next_y, b, c) - rival.of_x(old_x, y, b, c)
        return (x - rival.step * h_x, next_y, x, y, h_x, h_y), None

    h_y = rival.of_y(x, y, data)
    next_y = rival.move_y(y, h_y)
    h_x = rival.of_x(x, next_y, data, data)
    return lax.scan(step, (x - rival.step * h_x, next_y, x, y, h_x, h_y), draws)[0][:2]


def seconds_to_target(
    name: str, features: np.ndarray, targets: np.ndarray, is_done: Callable[[Any], bool], seeds: int
) -> list[float]:
    """One time for each seed. Drawing rows is on the clock; compiling and judging are not."""
    chosen = rival(name, features, targets)
    data = jnp.float32(features), jnp.float32(targets), jnp.arange(len(targets))
    shape = chosen.epoch - 1, 3, chosen.batch
    run = jax.jit(lambda *args: epoch(chosen, *args))
    jax.block_until_ready(run(data, *chosen.start, np.zeros(shape, np.int32)))

    def race(seed: int) -> float:
        rng, point, spent = np.random.default_rng(seed), chosen.start, 0.0
        while spent < SECONDS:
            started = time.perf_counter()
            draws = rng.integers(len(targets), size=shape, dtype=np.int32)
            point = jax.block_until_ready(run(data, *point, draws))
            spent += time.perf_counter() - started
            if is_done(np.asarray(point[0], float)[: features.shape[1]]):
                return spent
        return math.inf

    return [race(seed) for seed in range(seeds)]
