"""The recursive estimator in JAX, as one compiled program. Compiling is not timed.

    python steps_jax.py DATA california|softmax|mlp SGD|SPIDER|New2

Prints the median seconds of three seeds, the gradients of a run, and each seed's final loss.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from steps_task import BATCHES, TASKS, training_data

Tree = Any  # a point is the first layer's weights, and then all other parameters
tmap = jax.tree.map


def start(task: str, rng: np.random.Generator) -> Tree:
    if task != "mlp":
        return jnp.zeros(8 if task == "california" else (10, 784)), []
    layers = [
        [jnp.float32(rng.uniform(-1, 1, shape) / inputs**0.5) for shape in ((out, inputs), out)]
        for inputs, out in ((784, 128), (128, 64), (64, 10))
    ]
    return layers[0][0], [layers[0][1], *layers[1:]]


def head(task: str, rest: Tree, z: Array, y: Array) -> Array:
    """The mean loss, from the first layer's products."""
    if task == "california":
        return jnp.mean(jnp.log1p(0.5 * (z - y) ** 2))
    z = z + rest[0][:, None] if rest else z
    for w, bias in rest[1:]:
        z = w @ jax.nn.relu(z) + bias[:, None]
    return jnp.mean(jax.nn.logsumexp(z, 0) - jnp.sum(z * jax.nn.one_hot(y, 10, axis=0), 0))


def objective(task: str, data: Tree, x: Tree) -> float:
    penalty = 0.1 * jnp.sum(x[0] ** 2 / (1 + x[0] ** 2)) if task == "softmax" else 0.0
    return float(head(task, x[1], x[0] @ data[0].T, data[1]) + penalty)


def difference(task: str, data: Tree, rows: Array, x: Tree, old: Tree, carry: float) -> Tree:
    """g(x) - carry * g(old), or g(x) without `old`. Both points share one backward product."""
    a, y = (part.at[rows].get(mode="promise_in_bounds") for part in data)

    def parts(point: Tree, z: Array) -> Tree:
        penalty = 0.2 * point[0] / (1 + point[0] ** 2) ** 2 if task == "softmax" else 0.0
        return *jax.grad(partial(head, task), (0, 1))(point[1], z, y), penalty

    if old is None:
        rest, dz, dw = parts(x, x[0] @ a.T)
    else:
        if task == "softmax":  # stacking the two points pays only for ten output rows
            now, then = jnp.split(jnp.concatenate([x[0], old[0]]) @ a.T, 2)
        else:
            now, then = x[0] @ a.T, old[0] @ a.T
        rest, dz, dw = tmap(lambda u, v: u - carry * v, parts(x, now), parts(old, then))
    return dz @ a + dw, rest


def program(task: str, method: str) -> Callable[..., Tree]:
    """A scan over epochs around the inner loop."""
    alpha, oracle = TASKS[task].steps[method], partial(difference, task)
    carry = 1 - TASKS[task].momentum if method == "New2" else 1.0

    def move(x: Tree, h: Tree) -> Tree:
        return tmap(lambda u, v: u - alpha * v, x, h)

    def run(data: Tree, x0: Tree, large: Array, small: Array, spans: Array) -> Tree:
        def plain(t: Array, x: Tree) -> Tree:
            return move(x, oracle(data, small[t], x, None, 0.0))

        def step(t: Array, state: Tree) -> Tree:
            x, old, h = state
            h = tmap(lambda u, v: u + carry * v, oracle(data, small[t], x, old, carry), h)
            return move(x, h), x, h

        def epoch(x: Tree, drawn: Tree) -> tuple[Tree, None]:
            batch, (first, end) = drawn
            h = oracle(data, batch, x, None, 0.0)
            return lax.fori_loop(first + 1, end, step, (move(x, h), x, h))[0], None

        if method == "SGD":
            return lax.fori_loop(0, len(small), plain, x0)
        return lax.scan(epoch, x0, (large, spans))[0]

    return run


def plan(method: str, samples: int) -> tuple[np.ndarray, int]:
    """The steps at which each epoch starts and ends, and the gradients of them all."""
    (d, s, q), ends = BATCHES[method], [0]
    while samples >= d:
        length = min(q, 1 + (samples - d) // s)
        samples -= d + (length - 1) * s
        ends.append(ends[-1] + length)
    epochs, steps = len(ends) - 1, ends[-1]
    gradients = steps * s if method == "SGD" else epochs * d + (steps - epochs) * 2 * s
    return np.array([ends[:-1], ends[1:]], np.int32).T, gradients


def main() -> None:
    folder, task, method = sys.argv[1:]
    data = tuple(map(jnp.asarray, training_data(Path(folder), task)))
    rows, (d, s, _) = len(data[1]), BATCHES[method]
    spans, gradients = plan(method, TASKS[task].passes * rows)
    compiled, times, losses = None, [], []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x0 = jax.block_until_ready(start(task, rng))
        started = time.perf_counter()
        shapes = (len(spans), d), (spans[-1, 1], s)
        args = data, x0, *(rng.integers(rows, size=size, dtype=np.int32) for size in shapes), spans
        drawing = time.perf_counter() - started
        compiled = compiled or jax.jit(program(task, method)).lower(*args).compile()
        started = time.perf_counter()
        x = jax.block_until_ready(compiled(*args))
        times.append(drawing + time.perf_counter() - started)
        losses.append(objective(task, data, x))
    print(json.dumps({"seconds": median(times), "gradients": gradients, "losses": losses}))


if __name__ == "__main__":
    main()
