"""Class labels, to and from the terms of the model file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._input import Data, MatrixLike, as_features, as_numbers, as_targets, as_weights, header_of

EXACT_INTEGERS = 2**53


def regression_data(X: MatrixLike, y: Any, sample_weight: Any = None) -> Data:
    features = as_features(X)
    targets = as_numbers(as_targets(y, features.shape[0]), "y")
    weights = as_weights(sample_weight, len(targets))
    return Data(features, targets, [], False, weights, header_of(X, y))


def classification_data(
    X: MatrixLike, y: Any, sample_weight: Any = None, *, classes: NDArray[Any] | None = None
) -> Data:
    """Validation rows are given the `classes` of the training rows."""
    features = as_features(X)
    labels = as_targets(y, features.shape[0])
    found = _distinct(labels)
    if classes is None:
        classes = found
    elif unknown := set(found.tolist()) - set(classes.tolist()):
        raise ValueError(f"the label {unknown.pop()!r} is not among those of the training rows")
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes[0]}; a classifier needs two or more")

    names = classes.tolist()
    is_text = not all(type(name) in (int, float) and abs(name) <= EXACT_INTEGERS for name in names)
    if not is_text:
        targets = as_numbers(labels, "y")
    elif labels.dtype == object:
        position = {name: at for at, name in enumerate(names)}
        targets = np.fromiter(map(position.__getitem__, labels), np.float64, len(labels))
    else:
        targets = np.searchsorted(classes, labels).astype(np.float64)
    spelt = [(at if is_text else name, _spelling(name)) for at, name in enumerate(names)]
    weights = as_weights(sample_weight, len(targets))
    return Data(features, targets, spelt, is_text, weights, header_of(X, y), classes)


def _spelling(label: object) -> str:
    return label.decode() if isinstance(label, bytes) else str(label)


def _distinct(labels: NDArray[Any]) -> NDArray[Any]:
    if labels.dtype == object:
        try:
            # Hashing is much faster than NumPy's sort of objects.
            names = sorted(set(labels))
        except TypeError:
            raise ValueError("Unknown label type: y mixes types, or has missing labels") from None
        if all(isinstance(name, str) for name in names):
            return np.array(names, object)
        labels = np.array(names)
        if labels.dtype == object or labels.ndim != 1:
            raise ValueError(f"Unknown label type: {type(names[0]).__name__}")
    classes = np.unique(labels)
    if classes.dtype.kind == "f" and not (np.isfinite(classes).all() and (classes % 1 == 0).all()):
        as_numbers(labels, "y")
        raise ValueError("Unknown label type: y is continuous; give classes, or regress")
    return classes


def saved_classes(description: dict[str, Any]) -> NDArray[Any]:
    """The classes of a model file, in the type that pandas would read them in."""
    if labels := description["schema"].get("text_labels"):
        is_boolean = [label.lower() for label in labels] == ["false", "true"]
        return np.array([False, True]) if is_boolean else np.array(labels, object)
    values = np.array([entry["value"] for entry in description["classes"]])
    is_whole = not np.any(values % 1) and np.abs(values).max() <= EXACT_INTEGERS
    return values.astype(np.int64) if is_whole else values
