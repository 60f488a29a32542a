"""Fits the points of the signs that rank suspects to planted slips, and prints them beside the present ones.

    python fit_signs.py --keep FOLDER [--cases] LOG...

FOLDER and the logs are those of plant.py. Each crash is diagnosed again from its trace, so it needs no torch.
"""

from __future__ import annotations

import argparse
import linecache
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from grading import Origin
from plant import read_log

from tensortrace.diagnose.dispatch import diagnose_failure
from tensortrace.diagnose.engine import answer
from tensortrace.diagnose.engine.leads import line_up
from tensortrace.diagnose.engine.signs import Sign
from tensortrace.lineage.file.format import read
from tensortrace.lineage.history import History
from tensortrace.syntax.sources import Sources

SHRINKAGE = 40
"""How firmly the present points hold. They stand for the slips that they were fitted to."""
CASE_WEIGHT = 3
STEPS = 3_000
Example = tuple[np.ndarray, np.ndarray]
"""A row for each line, and a last for "none of them": its signs, and whether it is the planted one."""


def kept_trace(folder: Path) -> History:
    texts = {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.py")}
    # The stacks begin in this tool's own files, and diagnosis is less sure if it cannot read a caller.
    sources = Sources(
        lambda file: texts.get(file) or "".join(linecache.getlines(file)), files=lambda: sorted(texts)
    )
    return replace(read(folder / "run.ttrace.json"), sources=sources)


def cases() -> Iterator[tuple[Origin, History]]:
    """They have the faults that people report, of which few can be planted."""
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    import replay
    import scoring

    for path in replay.faulty(scoring.case_files()):
        yield Origin("program.py", frozenset(scoring.read_case(path).origins)), replay.saved_trace(path)


def lines_weighed(history: History) -> list[line_up.Line]:
    weighed = []

    def noting(leads: list[line_up.Lead]) -> list[line_up.Line]:
        weighed.append(line_up.line_up(leads))
        return weighed[-1]

    with mock.patch.object(answer, "line_up", noting):
        for failure in history.failures[:1]:
            diagnose_failure(history, failure)
    return weighed[0] if weighed else []


def examples_of(crashes: Iterator[tuple[Origin, History]]) -> list[Example]:
    return [example_of(origin, lines) for origin, history in crashes if (lines := lines_weighed(history))]


def example_of(origin: Origin, lines: list[line_up.Line]) -> Example:
    places = [line.lead.account.location for line in lines]
    planted = [origin.is_at({"file": place.file, "line": place.line}) for place in places if place]
    rows = [[sign in line.signs for sign in Sign] + [False] for line in lines]
    return np.array([*rows, [False] * len(Sign) + [True]], float), np.array(
        [*planted, not any(planted)], float
    )


def fitted(examples: list[Example], present: list[int]) -> np.ndarray:
    """The points under which the planted lines have the largest share of the odds."""
    rows, planted = (np.concatenate(part) for part in zip(*examples, strict=True))
    crash = np.repeat(np.arange(len(examples)), [len(each) for _, each in examples])
    start = np.array(present) * np.log(2) / line_up.POINTS_TO_DOUBLE
    weights, rates = start.copy(), 1 / (rows.sum(0) + SHRINKAGE)
    for _ in range(STEPS):
        odds = np.exp(rows @ weights)
        shares = [each / np.bincount(crash, each)[crash] for each in (odds * planted, odds)]
        weights += rates * (rows.T @ (shares[0] - shares[1]) - SHRINKAGE * (weights - start))
    return np.round(weights * line_up.POINTS_TO_DOUBLE / np.log(2)).astype(int)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--keep", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--cases", action="store_true", help="fit to the saved cases of the tests too")
    parser.add_argument("logs", type=Path, nargs="+")
    options = parser.parse_args(arguments)
    kept = [
        entry for log in options.logs for entry in read_log(log) if entry.get("kept") and entry["findings"]
    ]
    planted = (
        (Origin(entry["file"], frozenset(entry["lines"])), kept_trace(options.keep / entry["kept"]))
        for entry in kept
    )
    if not (examples := examples_of(planted)):
        parser.error("no kept crash in these logs has lines to weigh")
    examples += examples_of(cases()) * CASE_WEIGHT if options.cases else []
    counts = np.concatenate([rows for rows, _ in examples]).sum(0).astype(int)
    present = {sign.name: sign.points for sign in Sign} | {"no line": line_up.FOR_NO_LINE}
    print(f"{len(examples)} crashes\n{'':26}   now fitted  lines")
    for (name, now), points, count in zip(
        present.items(), fitted(examples, [*present.values()]), counts, strict=True
    ):
        print(f"{name:26}{now:6} {points:6} {count:6}")


if __name__ == "__main__":
    main()
