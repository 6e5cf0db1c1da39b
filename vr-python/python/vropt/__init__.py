"""Variance-reduced stochastic optimisation behind scikit-learn's interface."""

from ._bilevel import Cleaned, Tuned, clean, tune
from ._core import VERSION
from ._linear import LinearClassifier, LinearRegressor
from ._load import load
from ._minimax import AUCClassifier, RobustClassifier, RobustRegressor
from ._minimize import minimize
from ._portfolio import Portfolio, portfolio

__all__ = [
    "AUCClassifier",
    "Cleaned",
    "LinearClassifier",
    "LinearRegressor",
    "Portfolio",
    "RobustClassifier",
    "RobustRegressor",
    "Tuned",
    "clean",
    "load",
    "minimize",
    "portfolio",
    "tune",
]
__version__: str = VERSION
