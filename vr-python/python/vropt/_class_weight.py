"""The weight that each class has in a fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._input import Data, Floats, as_numbers


def weighted_by_class(data: Data, class_weight: object) -> Data:
    """Multiplies the weight of each row by the factor of its class."""
    positions = _positions(data)
    if isinstance(class_weight, Mapping):
        factors = _given_factors(class_weight, np.asarray(data.labels))
    elif isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(positions, data.weights)
        share = totals.sum() / np.count_nonzero(totals)
        factors = np.divide(share, totals, out=np.zeros(len(totals)), where=totals > 0)
    else:
        raise ValueError(f"class_weight must be a dictionary or 'balanced': {class_weight!r}")
    weights = factors[positions]
    return data._replace(weights=weights if data.weights is None else weights * data.weights)


def require_two_classes(data: Data) -> None:
    """Refuses weights that leave one class, as its intercept would grow without end."""
    if data.labels is None or data.weights is None:
        return
    weighted = data.labels[np.bincount(_positions(data), data.weights) > 0]
    if len(weighted) == 1:
        raise ValueError(f"only one class, {weighted[0]}, has weight; a classifier needs two")


def _positions(data: Data) -> NDArray[np.intp]:
    return np.searchsorted([value for value, _ in data.classes], data.targets)


def _given_factors(given: Mapping[Any, Any], classes: NDArray[Any]) -> Floats:
    # scikit-learn's compute_class_weight looks the label "1" up as the number 1.
    labels = classes.tolist()
    unknown = [label for label in given if label not in labels]
    # A fold may lack a class, so an unknown label is a slip only if a class goes unnamed too.
    if unknown and any(label not in given for label in labels):
        raise ValueError(f"class_weight names {unknown[0]!r}, but the classes are {labels}")
    factors = as_numbers([given.get(label, 1) for label in labels], "class_weight")
    if factors.shape != classes.shape or factors.min() < 0:
        raise ValueError("class_weight must give each class one number, of at least 0")
    return factors
