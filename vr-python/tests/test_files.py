"""Models travel between Python and the command."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file

import vropt


def numbers(lines):
    return np.loadtxt(lines, delimiter=",")


@pytest.fixture
def table(data):
    return pd.DataFrame(data[0] + 0.25, columns=["age", "größe", "c d", "e,f", "g", "h"])


@pytest.mark.parametrize(
    "names", [["no", "yes"], ["b", "a", "Z"], ["10", "9"], [False, True], [-1, 1], [2.0, 5.0, 7.0]]
)
def test_the_command_predicts_with_a_model_of_a_data_frame(vr, table, data, names):
    y = pd.Series(np.array(names)[(data[1] + (table.age > 2)) % len(names)], name="kind")
    model = vropt.LinearClassifier(scale="standard").fit(table, y)
    model.save("model.json")
    table.assign(kind=y, note="x").iloc[:, ::-1].to_csv("rows.csv")
    assert vr("predict model.json rows.csv") == list(map(str, model.predict(table)))
    found = numbers(vr("predict model.json rows.csv --probabilities"))
    np.testing.assert_allclose(found, model.predict_proba(table), rtol=1e-12)
    assert vropt.load("model.json").predict(table).tolist() == model.predict(table).tolist()


def test_both_fronts_fit_the_same_model(vr, table, data):
    table.assign(price=data[1] + table.age).to_csv("rows.csv", index=False)
    vr("fit rows.csv --loss huber --l1 0.01 --method sarah --checkpoint-batch all --seed 3 -o a")
    loaded = vropt.load("a")
    refitted = clone(loaded).fit(table, data[1] + table.age)
    assert np.array_equal(refitted.coef_, loaded.coef_)
    refitted.save("b")
    table.mask(table > 2).to_csv("gaps.csv", index=False)
    np.testing.assert_allclose(numbers(vr("predict a gaps.csv")), numbers(vr("predict b gaps.csv")))


@pytest.mark.parametrize("zero_based", [None, False, True])
def test_the_command_predicts_with_a_model_of_sparse_rows(vr, data, zero_based):
    X, y = sp.csr_array(data[0]), data[1]
    model = vropt.LinearRegressor().fit(X, y)
    model.save("model.json", zero_based=zero_based)
    dump_svmlight_file(X, y, "rows.svm", zero_based=bool(zero_based))
    np.testing.assert_allclose(numbers(vr("predict model.json rows.svm")), model.predict(X))


def test_a_model_of_an_array_goes_both_ways(vr, data):
    X, y = data
    np.save("x.npy", X)
    np.save("y.npy", y)
    vropt.LinearClassifier().fit(X, y).save("ours.json")
    vr("fit x.npy --labels y.npy --output theirs.json")
    found = vropt.load("theirs.json").predict(X)
    assert vr("predict ours.json x.npy") == list(map(str, found))


@pytest.mark.parametrize("flags", ["", "--scale standard", "--scale rows", "--hidden 4"])
def test_a_loaded_model_reads_a_table_as_the_command_does(vr, table, data, flags):
    rng = np.random.default_rng(1)
    table = table.mask(rng.random(table.shape) < 0.1).assign(
        city=rng.choice(["Bern", "Oslo", None], 200),
        zone=rng.choice([10, 20, 30], 200),
        is_new=rng.random(200) < 0.5,
        sold=np.array(["no", "yes"])[data[1]],
    )
    table.to_csv("train.csv", index=False)
    vr(f"fit train.csv --categorical zone --output model.json {flags}")
    table.replace({"Bern": "Rome"}).iloc[:, ::-1].to_csv("new.csv", index=False)

    model, new = pickle.loads(pickle.dumps(vropt.load("model.json"))), pd.read_csv("new.csv")
    expected = numbers(vr("predict model.json new.csv --probabilities"))
    np.testing.assert_allclose(model.predict_proba(new), expected, rtol=1e-10)
    by_position = new[model.feature_names_in_].to_numpy()
    assert model.predict(by_position).tolist() == vr("predict model.json new.csv")
    with pytest.raises(ValueError, match=r"lacks.*city"):
        model.predict(new.drop(columns="city"))


def test_a_loaded_model_fills_any_gap_and_takes_no_date_for_a_number(tmp_path, table, data):
    vropt.LinearRegressor().fit(table, data[1]).save(tmp_path / "model.json")
    model, gaps = vropt.load(tmp_path / "model.json"), table > 2
    found = model.predict(table.astype(object).mask(gaps, pd.NA))
    np.testing.assert_allclose(found, model.predict(table.mask(gaps).fillna(table.mean())))
    with pytest.raises(ValueError, match="'age' must hold numbers"):
        model.predict(table.assign(age=pd.Timestamp("2020")))


def test_files_that_cannot_be_used(tmp_path, data):
    with pytest.raises(FileNotFoundError, match="absent"):
        vropt.load(tmp_path / "absent")
    model, path = vropt.LinearRegressor().fit(*data), tmp_path / "model.json"
    with pytest.raises(FileNotFoundError):
        model.save(tmp_path / "absent" / "model.json")
    model.save(path)
    path.write_text(path.read_text().replace('"width":6', '"width":7'))
    with pytest.raises(ValueError, match="damaged"):
        vropt.load(path)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_in_the_manual_run(python, root, page):
    examples = re.findall(r"```python\n(.*?)```", (root / page).read_text("utf-8"), re.DOTALL)
    assert python("\n".join(examples))
