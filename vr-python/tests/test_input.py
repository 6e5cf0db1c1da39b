"""Every form of input gives the same model, is left as it was, or is refused."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from vropt import LinearClassifier, LinearRegressor


def wide_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def halved_and_reversed(X):
    """Each entry twice, in falling column order."""
    X = sp.csr_array(X[:, ::-1])
    parts = np.repeat(X.data / 2, 2), np.repeat(X.shape[1] - 1 - X.indices, 2), 2 * X.indptr
    return sp.csr_array(parts, X.shape)


def with_spare_room(X):
    X = sp.csr_array(X)
    X.data, X.indices = np.append(X.data, np.nan), np.append(X.indices, np.int32(99))
    return X


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "unaligned": unaligned,
    "lists": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "nullable frame": lambda X: pd.DataFrame(X).astype("Int64"),
    "sparse frame": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "64-bit indices": wide_indices,
    "unsorted duplicates": halved_and_reversed,
    "spare room": with_spare_room,
    "csr_matrix": sp.csr_matrix,
    "csr of float32": lambda X: sp.csr_array(X.astype(np.float32)),
    "csr of int8": lambda X: sp.csr_array(X.astype(np.int8)),
}
for dtype in ("f2", "f4", "g", ">f8", "i1", "u2", "i8", "O"):
    FORMS[dtype] = lambda X, dtype=dtype: X.astype(dtype)
for layout in ("csr", "csc", "coo", "bsr", "lil", "dok"):
    FORMS[layout] = lambda X, layout=layout: sp.csr_array(X).asformat(layout)


def snapshot(X):
    # A data frame's pickle also holds its caches.
    return X.to_csv() if isinstance(X, pd.DataFrame) else pickle.dumps(X)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model_and_is_not_modified(data, form):
    X, y = data
    expected = LinearClassifier(tol=1e-12).fit(X, y)
    given = FORMS[form](X)
    before = snapshot(given)
    model = LinearClassifier(tol=1e-12).fit(given, y)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(given), expected.predict_proba(X), atol=1e-5)
    assert snapshot(given) == before


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, np.asfortranarray])
def test_only_other_layouts_are_copied(dtype, form):
    X = form(np.random.default_rng(0).normal(size=(2000, 200)).astype(dtype))
    y = np.arange(2000) % 2
    tracemalloc.start()
    scores = (model := LinearClassifier().fit(X, y)).decision_function(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak > 2000 * 200) == (form is np.asfortranarray)
    np.testing.assert_allclose(scores, X @ model.coef_[0] + model.intercept_, atol=1e-12)


def spoil(part, at, value):
    return lambda X: getattr(X, part).__setitem__(at, value)


DAMAGE = {
    "large index": spoil("indices", 3, 10**6),
    "negative index": spoil("indices", 3, -1),
    "offset past the end": spoil("indptr", -1, 10**6),
    "falling offsets": spoil("indptr", 2, 10**6),
    "no last offset": spoil("indptr", -1, 0),
    "negative offset": spoil("indptr", 0, -1),
    "too few offsets": lambda X: setattr(X, "indptr", X.indptr[:-1]),
    "too few values": lambda X: setattr(X, "data", X.data[:-1]),
    "too few indices": lambda X: setattr(X, "indices", X.indices[:-1]),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("form", [sp.csr_array, wide_indices, halved_and_reversed, sp.csc_array])
def test_malformed_sparse_matrices_are_refused(data, form, damage):
    X, y = data
    model, broken = LinearClassifier().fit(X, y), form(X)
    DAMAGE[damage](broken)
    for use in (model.predict, lambda X: model.fit(X, y)):
        with pytest.raises(ValueError, match="malformed"):
            use(broken)


def test_coordinates_are_checked_before_they_are_converted_or_narrowed(data):
    X, y = data
    coo, wide = sp.coo_array(X), wide_indices(X)
    coo.row[0] = 10**6
    wide.indices[0] += 2**32
    for broken in (coo, wide):
        with pytest.raises(ValueError, match="malformed"):
            LinearClassifier().fit(broken, y)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_value_that_is_not_finite_is_located(data, form):
    X, y = data
    X[7, 2] = np.inf
    with pytest.raises(ValueError, match="row 7, column 2 is inf"):
        LinearRegressor().fit(form(X), y)


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="limit"):
        LinearRegressor(scale="standard").fit(sp.csr_array((2, 2**31 - 1)), [0, 1])


@pytest.mark.parametrize(
    "names",
    [
        np.array(["no", "yes"]),
        np.array(["10", "9"], object),
        np.array([b"a", b"b"]),
        np.array([False, True]),
        np.array([-1.0, 1.0], np.float32),
        np.array([3, 7], object),
        np.array([2**60, 2**60 + 1]),
    ],
    ids=repr,
)
def test_labels_of_any_type_come_back(data, names):
    X, y = data
    expected = names[LinearClassifier().fit(X, y).predict(X)]
    for labels in (names[y], pd.Series(names[y]), names[y].tolist()):
        assert LinearClassifier().fit(X, labels).predict(X).tolist() == expected.tolist()


@pytest.mark.parametrize("odd", [None, np.nan, pd.NA, 1])
def test_missing_or_mixed_labels_are_refused(data, odd):
    with pytest.raises(ValueError, match="label"):
        LinearClassifier().fit(data[0], np.array(["a", "b"] * 99 + ["a", odd], object))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"l2": -1}, "L2 penalty"),
        ({"l1": np.nan}, "L1 penalty"),
        ({"l2": "strong"}, "l2"),
        ({"tol": -1}, "tolerance"),
        ({"loss": "squared"}, "loss must be"),
        ({"method": "adam"}, "adam.*sarah"),
        ({"method": "sdca", "step": 0.1}, "does not apply"),
        ({"method": "sgd", "step": 1e200}, "diverged"),
        ({"constraint": "ball"}, "constraint"),
        ({"scale": "unit"}, "scale"),
        ({"fit_intercept": "no"}, "fit_intercept"),
        ({"random_state": -1}, "seed"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"n_jobs": 1.5}, "n_jobs"),
        ({"class_weight": "equal"}, "class_weight"),
        ({"class_weight": {0: -1}}, "weight"),
        ({"options": {"bach": 3}}, "bach"),
        ({"options": {"l2": 3}}, "parameter of its own"),
        ({"options": {"batch": 0}}, "batch"),
    ],
    ids=str,
)
def test_bad_parameters_are_named(data, parameters, message):
    with pytest.raises(ValueError, match=message):
        LinearClassifier(**parameters).fit(*data)


@pytest.mark.parametrize("name", ["batch", "checkpoint_batch"])
def test_a_batch_that_cannot_be_stored_is_refused(data, name):
    with pytest.raises((MemoryError, ValueError)):
        LinearClassifier(method="sarah", passes=1e30, options={name: 2**61}).fit(*data)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_what_todense_gives_is_read(data):
    X, y = data
    model = LinearClassifier().fit(sp.csr_matrix(X).todense(), y)
    assert np.array_equal(model.coef_, LinearClassifier().fit(X, y).coef_)


def test_masked_values_and_dates_are_refused(data):
    X, y = data
    with pytest.raises(ValueError, match="masked"):
        LinearClassifier().fit(np.ma.masked_equal(X, 2), y)
    with pytest.raises(ValueError, match="dates"):
        LinearClassifier().fit(pd.DataFrame({"a": X[:, 0], "b": pd.Timestamp("2020")}), y)
