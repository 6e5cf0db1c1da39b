"""Variance-reduced stochastic optimisation behind scikit-learn's interface."""

from ._core import VERSION
from ._linear import LinearClassifier, LinearRegressor
from ._load import load
from ._minimize import minimize

__all__ = ["LinearClassifier", "LinearRegressor", "load", "minimize"]
__version__: str = VERSION
