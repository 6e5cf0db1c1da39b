"""SABA in JAX: f32, fixed blocks of 64 rows, and many steps in each compiled call."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bilevel_task import LOG_PENALTIES, RIDGE, Task

BLOCK = 64
Tree = Any
Table = tuple[Array, Array, Array]  # features, targets and row numbers


class Rival(NamedTuple):
    """A task's two levels, with the steps that tuning found best."""

    lower: Callable[[Array, Array, Table], Array]
    upper: Callable[[Array, Table], Array]
    encode: Callable[[np.ndarray], np.ndarray]
    project: Callable[[Array], Array]
    knobs: Callable[[Array], Array]
    sizes: tuple[int, int]
    alpha: float
    beta: float
    decay: float
    steps_per_call: int


def logistic(w: Array, rows: Table) -> Array:
    return jax.nn.softplus(-rows[1] * (rows[0] @ w)).mean()


def entropies(w: Array, rows: Table) -> Array:
    scores = rows[0] @ w.reshape(10, -1).T
    return jax.nn.logsumexp(scores, 1) - jnp.sum(scores * rows[1], 1)


def weighted(x: Array, w: Array, rows: Table) -> Array:
    return jnp.mean(jax.nn.sigmoid(x[rows[2]]) * entropies(w, rows)) + RIDGE / 2 * w @ w


RIVALS = {
    "tune": Rival(
        lower=lambda x, w, rows: logistic(w, rows) + jnp.exp(x) @ w**2 / 2,
        upper=logistic,
        encode=lambda y: y,
        project=lambda x: jnp.clip(x, *LOG_PENALTIES),
        knobs=jnp.exp,
        sizes=(22, 22),
        alpha=50,
        beta=3,
        decay=0.2,
        steps_per_call=200,
    ),
    "clean": Rival(
        lower=weighted,
        upper=lambda w, rows: entropies(w, rows).mean(),
        encode=lambda y: np.eye(10)[y],
        project=lambda x: x,
        knobs=jax.nn.sigmoid,
        sizes=(20_000, 7840),
        alpha=3000,
        beta=0.02,
        decay=0,
        steps_per_call=50,
    ),
}


class Memory(NamedTuple):
    """SAGA's table. The coming block's entry is carried, or XLA would copy the whole table."""

    table: Tree
    mean: Tree
    block: Array
    entry: Tree

    def rows(self, of: Table) -> Table:
        rows = lax.rem(self.block * BLOCK + jnp.arange(BLOCK), len(of[0]))
        return jax.tree.map(lambda column: column.at[rows].get(mode="promise_in_bounds"), of)

    def visit(self, new: Tree, draw: Array) -> tuple[Tree, "Memory"]:
        blocks = len(jax.tree.leaves(self.table)[0])
        change = jax.tree.map(jnp.subtract, new, self.entry)
        table = jax.tree.map(lambda all_, own: all_.at[self.block].set(own), self.table, new)
        mean = jax.tree.map(lambda mean, own: mean + own / blocks, self.mean, change)
        entry = jax.tree.map(lambda all_: all_[draw % blocks], table)
        return jax.tree.map(jnp.add, change, self.mean), Memory(table, mean, draw % blocks, entry)


def empty(like: Tree, rows: int) -> Memory:
    table = jax.tree.map(lambda own: jnp.zeros((-(-rows // BLOCK), len(own))), like)
    mean, entry = (jax.tree.map(jnp.zeros_like, like) for _ in range(2))
    return Memory(table, mean, jnp.int32(0), entry)


@partial(jax.jit, static_argnums=0, donate_argnums=2)
def advance(rival: Rival, data: list[Table], state: Tree, draws: Array, first: Array) -> Tree:
    def step(state: Tree, turn: tuple[Array, Array]) -> tuple[Tree, None]:
        (x, y, v, below, above), (draw, t) = state, turn
        gradients = partial(jax.grad(rival.lower, (1, 0)), x, rows=below.rows(data[0]))
        (slope, _), (bend, cross) = jax.jvp(gradients, (y,), (v,))
        (slope, bend, cross), below = below.visit((slope, bend, cross), draw[0])
        pull, above = above.visit(jax.grad(rival.upper)(y, above.rows(data[1])), draw[1])
        share = (1 + t / 1000) ** -rival.decay
        x, beta = rival.project(x - share * rival.alpha * cross), share * rival.beta
        return (x, y - beta * slope, v - beta * (bend + pull), below, above), None

    return lax.scan(step, state, (draws, first + jnp.arange(len(draws))))[0]


def path(rival: Rival, task: Task, seed: int) -> Iterator[tuple[float, np.ndarray]]:
    """The seconds so far and the penalties or row weights, after each compiled call."""
    data = [
        (jnp.float32(x), jnp.float32(rival.encode(y)), jnp.arange(len(y)))
        for x, y in (task.training, task.validation)
    ]
    x, y = jnp.full(rival.sizes[0], -2.0, jnp.float32), jnp.zeros(rival.sizes[1])
    memories = empty((y, y, x), len(data[0][0])), empty(y, len(data[1][0]))
    state = jax.block_until_ready((x, y, jnp.zeros_like(y), *memories))
    rng, seconds, steps = np.random.default_rng(seed), 0.0, 0
    while True:
        started = time.perf_counter()
        draws = rng.integers(1 << 31, size=(rival.steps_per_call, 2), dtype=np.int32)
        state = jax.block_until_ready(advance(rival, data, state, draws, np.float32(steps)))
        seconds, steps = seconds + time.perf_counter() - started, steps + len(draws)
        yield seconds, np.array(rival.knobs(state[0]), dtype=float)
