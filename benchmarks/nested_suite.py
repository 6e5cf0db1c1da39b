"""Every nested job: the bilevel ones, and then the minimax and compositional ones."""

from collections.abc import Iterator
from pathlib import Path
from re import Pattern

import bilevel_suite
import games_suite
from command import Row, Vr


def rows(vr: Vr, data: Path, wanted: Pattern[str]) -> Iterator[Row]:
    for suite in (bilevel_suite, games_suite):
        yield from suite.rows(vr, data, wanted)
