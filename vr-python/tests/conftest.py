import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

# Without it scikit-learn skips one of its checks. SciPy reads it when it is imported.
os.environ["SCIPY_ARRAY_API"] = "1"


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[2]


@pytest.fixture(scope="session")
def program(root):
    if given := os.environ.get("VR"):
        return given
    build = ["cargo", "build", "--quiet", "--bin", "vr", "--message-format=json"]
    lines = subprocess.run(build, cwd=root, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return next(filter(None, (json.loads(line).get("executable") for line in lines)))


def output_of(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture
def vr(program, tmp_path, monkeypatch):
    """Runs the command in the test's own folder, and returns the lines that it prints."""
    monkeypatch.chdir(tmp_path)
    return lambda arguments: output_of([program, *arguments.split()], tmp_path)


@pytest.fixture
def python(tmp_path):
    """Runs a script in a new interpreter, outside the checkout."""
    return lambda script: output_of([sys.executable, "-W", "error", "-c", script], tmp_path)


@pytest.fixture
def data():
    """Small whole numbers, which every type holds exactly, and two overlapping classes."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (200, 6)).astype(float)
    return X, (X @ [1, -1, 2, 0, -2, 0] + rng.logistic(size=200) > 0).astype(int)
