"""Plants slips in a correct PyTorch program, one at a time, and grades what tensortrace says and repairs.

    python plant.py [--rehearse-cuda] [--mutate GLOB]... [--count N] [--log FILE] SCRIPT [ARGS]
    python plant.py --log FILE [--show GRADE]

The script's folder is copied for each run, so keep it small. The planted line is the known origin, and the
seeded run of the unchanged program is the oracle: its printed numbers and its final weights. The second form
prints the tables of a log, or its entries of one grade. A slip that is in the log already is not run again.
It needs `os.fork`.

A program that raises is graded by its first error finding:
    right      the origin, or a sure edit, is on the planted statement
    mended     both are elsewhere, and the edit restores the results
    suspect    it blames no line, and the planted one is among its first three `suspects`
    near       the finding shows the planted line. If it blames another, the heading does not count.
    facts      it does not, and claims no cause
    wrong      it does not, and gives another origin with a cause
    none       there is no finding
One that runs to other results is `caught` if it gets a new warning, or else `missed`.
Origins are as `slips.origin_lines` defines them.
A repair is `restored`, `broken` if the program still fails, or `different` if it computes something else.

With --keep, each slip that raises gets a subfolder, which its entry names under "kept". That holds the
program's Python files before any repair, and run.ttrace.json, which names them relative to the subfolder.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import sys
import tempfile
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path

from grading import CRASH_GRADES, REPAIR_GRADES, SILENT_GRADES, Json
from slips import Slip
from summaries import print_entries, print_tables

IDENTITY = ("file", "line", "column", "old", "new")
Identity = tuple[object, ...]


def identity(fields: Json) -> Identity:
    return tuple(fields[field] for field in IDENTITY)


def read_log(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def balanced(slips: list[Slip], seed: int) -> list[Slip]:
    """One slip of each kind in turn, so that the first of any count are a balanced sample."""
    shuffled, kinds = random.Random(seed).sample(slips, len(slips)), defaultdict(list)
    for slip in shuffled:
        kinds[slip.kind].append(slip)
    return [slip for turn in zip_longest(*kinds.values()) for slip in turn if slip]


def raised_in(log: Path, name: str) -> list[Identity]:
    return [identity(e) for e in read_log(log) if e["program"] == name and e["outcome"] == "raises"]


def found_again(slips: list[Slip], wanted: list[Identity], name: str) -> list[Slip]:
    known = {identity(vars(slip)): slip for slip in slips}
    if lost := sum(key not in known for key in wanted):
        print(f"{name}: {lost} slips that raised before are not among those that fit now")
    return [known[key] for key in dict.fromkeys(wanted) if key in known]


def measure(options: argparse.Namespace, entries: list[Json], scratch: Path) -> None:
    """Adds to the entries, and to the log, one slip at a time."""
    script = options.script.resolve()
    name = options.name or script.parent.name
    wanted = raised_in(options.again, name) if options.again else []
    if options.again and not wanted:
        print(f"{name}: no slip raised in {options.again}")
        return

    # Reading a log needs no torch, which is slow to import.
    import torch
    from forked_runs import Command, Program
    from trials import Trials, UnfitProgram

    torch.set_num_threads(1)
    exec(options.setup, {})
    command = Command(script, options.arguments, options.rehearse_cuda, options.seconds, options.volatile)
    try:
        trials = Trials.prepare(name, Program(command, scratch), options.keep)
    except UnfitProgram as reason:
        sys.exit(str(reason))
    for finding in trials.original.findings:
        print(f"{name} has a finding with no slip in it:\n{finding['text']}")
    slips = trials.slips_in(options.mutate or ["*.py"])
    slips = [slip for slip in slips if not options.kind or slip.kind in options.kind]
    print(f"{name}: {len(slips)} slips fit")
    chosen = found_again(slips, wanted, name) if wanted else balanced(slips, options.seed)[: options.count]
    done = {identity(entry) for entry in entries if entry["program"] == name}
    for slip in chosen:
        if (key := identity(vars(slip))) in done:
            continue
        done.add(key)
        about = {"program": name, **dict(zip(IDENTITY, key, strict=True)), "kind": slip.kind}
        entries.append({**about, "lines": sorted(slip.lines), **trials.judge(slip)})
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps(entries[-1]), file=log)


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    add, grades = parser.add_argument, CRASH_GRADES + SILENT_GRADES + REPAIR_GRADES
    add("--rehearse-cuda", action="store_true", help="run under a CUDA rehearsal, which device slips need")
    add("--mutate", action="append", metavar="GLOB", help="the files to plant in (default: all that run)")
    add("--kind", action="append", help="plant only this kind of slip")
    add("--count", type=int, default=40, help="how many slips to plant")
    add("--seed", type=int, default=0, help="picks the slips")
    add("--again", type=Path, metavar="OLD_LOG", help="plant the slips that raised there, whatever the count")
    add("--seconds", type=int, default=20, help="the processor time that one run may take")
    add(
        "--setup", metavar="CODE", default="", help="Python to run first: 'import offline; offline.install()'"
    )
    add("--volatile", metavar="REGEX", default="$^", help="printed text that differs from run to run")
    add("--name", help="the program's name in the log (default: its folder's)")
    add("--log", type=Path, metavar="FILE", help="a JSON-lines file, which is added to")
    add("--keep", type=Path, metavar="FOLDER", help="keep the sources and the trace of each slip that raises")
    add("--by", choices=["kind", "program"], default="kind", help="the rows of the tables")
    add("--show", choices=grades, metavar="GRADE", help="print the entries of this grade, and no tables")
    add("script", type=Path, nargs="?")
    add("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args(arguments)
    if not options.script and not options.log:
        parser.error("name a script to plant slips in, or a --log to read")
    for path in filter(None, (options.script or options.log, options.again)):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    if options.again and options.log and options.again.resolve() == options.log.resolve():
        parser.error("--again needs another --log, since a slip that is in the log is not run again")
    return options


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
    entries = read_log(options.log) if options.log and options.log.exists() else []
    if options.script:
        with tempfile.TemporaryDirectory() as scratch:
            measure(options, entries, Path(scratch).resolve())
    try:
        if options.show:
            print_entries(entries, options.show)
        else:
            print_tables(entries, options.by)
        sys.stdout.flush()
    except BrokenPipeError:  # A pager was closed. Python would flush once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if __name__ == "__main__":
    main()
