"""Which losses suit which estimator."""

CLASSIFICATION = ("logistic", "softmax", "squared-hinge")
REGRESSION = ("squared", "huber", "cauchy")


def checked(loss: object, choices: tuple[str, ...]) -> str:
    """The loss as a job names it. Softmax on two classes runs as logistic, so it serves both."""
    name = loss.replace("_", "-") if isinstance(loss, str) else None
    if name is None or name not in choices:
        raise ValueError(f"loss must be one of {', '.join(choices)}, but is {loss!r}")
    return "softmax" if name == "logistic" else name
