"""The objectives of `vr auc`, `vr robust` and `vr portfolio` in NumPy, and their direct rivals."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

import files

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]
Watch = Callable[[np.ndarray], None]  # sees each iterate, and raises StopIteration to end the run
Rival = Callable[[Watch], object]
CACHE = Path(__file__).resolve().parents[1] / "target" / "benchmarks"
RISK_AVERSION = 0.1


class Task(NamedTuple):
    arguments: list[object]
    objective: Objective
    start: np.ndarray
    rivals: dict[str, Rival]


def make_task(data: Path, scratch: Path, label: str) -> Task:
    name, job = label.split("/")
    if name == "sp500":
        return portfolio(data, scratch, job)
    if name == "generated":
        x, y, path = generated(1_000_000, 100_000, 20)
        l2 = 1 / len(y)
    else:
        (x, y), path, l2 = files.load(data, name), data / name, 1e-3
    arguments: list[object] = [path, "--l2", l2, "--no-intercept"]
    if job == "auc":
        return auc(sp.csr_array(x), y, l2, ["auc", *arguments])
    objective = robust(sp.csr_array(sp.diags_array(y) @ x), l2, {"chi2": chi2, "kl": kl}[job])
    start, arguments = np.zeros(x.shape[1]), ["robust", *arguments, "--divergence", job, "--rho", 1]
    return Task(arguments, objective, start, {"scipy:l-bfgs": lbfgs(objective, start)})


def generated(rows: int, columns: int, draws: int) -> tuple[Any, np.ndarray, Path]:
    """Word counts whose frequency falls as 1/rank, with logistic labels. The file is kept."""
    rng = np.random.default_rng(0)
    words = np.int32((columns + 1) ** rng.random(rows * draws)) - 1
    starts = np.arange(0, rows * draws + 1, draws, dtype=np.int32)
    x = sp.csr_array((np.ones(rows * draws), words, starts), shape=(rows, columns))
    x.sum_duplicates()
    scores = x @ rng.standard_normal(columns) / 2
    y = np.where(scores - np.quantile(scores, 0.75) + rng.logistic(size=rows) > 0, 1.0, -1.0)
    path = CACHE / f"words-{rows}-{columns}-{draws}.svm"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        files.save(CACHE, x, y)
        (CACHE / "x.svm").rename(path)
    return x, y, path


def lbfgs(objective: Objective, start: np.ndarray) -> Rival:
    options = {"maxiter": 5000, "ftol": 0, "gtol": 0}
    return lambda watch: minimize(
        objective, start, jac=True, method="L-BFGS-B", callback=watch, options=options
    )


def auc(x: Any, y: np.ndarray, l2: float, arguments: list[object]) -> Task:
    classes, columns = (x[y > 0], x[y < 0]), x.shape[1]
    scale = np.mean(y > 0) * np.mean(y < 0)

    def objective(w: np.ndarray) -> tuple[float, np.ndarray]:
        up, down = (rows @ w for rows in classes)
        miss = 1 - up.mean() + down.mean()
        slope = (up - up.mean() - miss) @ classes[0] / len(up)
        slope += (down - down.mean() + miss) @ classes[1] / len(down)
        value = scale * (up.var() + down.var() + miss**2 - 1) + l2 / 2 * w @ w
        return value, 2 * scale * slope + l2 * w

    def jacobi_cg(watch: Watch) -> None:
        downhill = -objective(start)[1]
        squares = sum(rows.power(2).sum(0) / rows.shape[0] for rows in classes)
        shape = (columns, columns)
        hessian = LinearOperator(shape, lambda w: objective(w)[1] + downhill, dtype=float)
        jacobi = sp.diags_array(1 / (2 * scale * squares + l2))
        cg(hessian, downhill, rtol=0, M=jacobi, callback=watch)

    def direct(watch: Watch) -> None:
        parts = (dense[y > 0], dense[y < 0])
        means = [np.ones(len(part), np.float32) @ part / len(part) for part in parts]
        matrix = np.outer(means[0] - means[1], means[0] - means[1])
        for part, mean in zip(parts, means, strict=True):
            matrix += part.T @ part / len(part) - np.outer(mean, mean)
        watch(np.linalg.solve(matrix + l2 / (2 * scale) * np.eye(columns), means[0] - means[1]))

    start = np.zeros(columns)
    rivals: dict[str, Rival] = {"scipy:l-bfgs": lbfgs(objective, start), "scipy:cg": jacobi_cg}
    if columns <= 1000:
        dense = x.astype(np.float32).toarray()
        rivals["numpy:direct"] = direct
    return Task(arguments, objective, start, rivals)


def chi2(losses: np.ndarray) -> tuple[float, np.ndarray]:
    """The worst case at rho = 1, and its weights."""
    ratios = 1 + losses - losses.mean()
    while (excess := np.maximum(ratios, 0).sum() - len(losses)) > 1e-12 * len(losses):
        ratios -= excess / np.sum(ratios > 0)
    ratios = np.maximum(ratios, 0)
    return np.mean(ratios * losses - (ratios - 1) ** 2 / 2), ratios / len(losses)


def kl(losses: np.ndarray) -> tuple[float, np.ndarray]:
    powers = np.exp(losses - losses.max())
    return losses.max() + np.log(powers.mean()), powers / powers.sum()


def robust(signed_rows: Any, l2: float, worst_case: Objective) -> Objective:
    def objective(w: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signed_rows @ w
        value, weights = worst_case(np.maximum(-margins, 0) + np.log1p(np.exp(-np.abs(margins))))
        return value + l2 / 2 * w @ w, l2 * w - (weights * expit(-margins)) @ signed_rows

    return objective


def portfolio(data: Path, scratch: Path, constraint: str) -> Task:
    table = data / "sp500_dataset.csv.gz"
    prices = np.loadtxt(table, delimiter=",", skiprows=1, usecols=range(1, 21))
    returns, assets = 100 * (prices[1:] / prices[:-1] - 1), prices.shape[1]
    np.save(scratch / "returns.npy", returns)
    arguments: list[object] = ["portfolio", scratch / "returns.npy", "--input", "returns"]
    arguments += ["--risk-aversion", RISK_AVERSION, "--constraint", constraint]

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        gains = returns @ x
        slopes = 2 * RISK_AVERSION * (gains - gains.mean()) - 1
        return RISK_AVERSION * gains.var() - gains.mean(), slopes @ returns / len(gains)

    def moments() -> tuple[np.ndarray, np.ndarray]:
        return 2 * RISK_AVERSION * np.cov(returns.T, bias=True), returns.mean(0)

    def slsqp(watch: Watch) -> None:
        hessian, mean = moments()
        minimize(
            lambda x: (x @ hessian @ x / 2 - mean @ x, hessian @ x - mean),
            equal,
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * assets,
            constraints={"type": "eq", "fun": lambda x: x.sum() - 1, "jac": np.ones_like},
            callback=watch,
            options={"ftol": 0},
        )

    equal, none = np.full(assets, 1 / assets), np.zeros(assets)
    if constraint == "long-only":
        return Task(arguments, objective, equal, {"scipy:slsqp": slsqp})
    rivals: dict[str, Rival] = {
        "scipy:l-bfgs": lbfgs(objective, none),
        "numpy:direct": lambda watch: watch(np.linalg.solve(*moments())),
    }
    return Task(arguments, objective, none, rivals)
