"""The command under test, and the result of one race."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

NOT_CONVERGED = 3


class Row(NamedTuple):
    task: str
    rival: str
    theirs: float
    ours: float  # infinite where vr missed the target
    is_bound: bool = False  # whether every rival ran out of time, which `theirs` then is


class Vr(NamedTuple):
    """The binary, and a scratch folder for its inputs and models."""

    program: str
    folder: Path

    def report(self, *args: object) -> dict[str, Any]:
        command = [self.program, *map(str, args), "--threads", "1", "--json"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        if done.returncode not in (0, NOT_CONVERGED):
            sys.exit(f"vr {args[0]} failed: {done.stderr.strip()[-300:]}")
        return json.loads(done.stdout)

    def train(self, *args: object) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """The report, and the model if one was saved."""
        model = self.folder / "model.json"
        model.unlink(missing_ok=True)
        report = self.report(*args, "--output", model)
        return report, json.loads(model.read_text()) if model.exists() else None
