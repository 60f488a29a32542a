"""Print the findings in saved traces. Given a file from each rank, compare their collectives too."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping

from tensortrace.commands import UsageError
from tensortrace.commands.files import as_usage_errors, say
from tensortrace.compare.rank_differences import compare_ranks, ranks_text
from tensortrace.lineage.file.format import read
from tensortrace.lineage.history import History
from tensortrace.render.text import finding_text
from tensortrace.support.words import counted

_LARGEST_WORLD = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help="a .ttrace.json file, or one from each rank")


def run(options: argparse.Namespace) -> int:
    with as_usage_errors():
        histories = {path: read(path) for path in options.files}
    ranks = _by_rank(histories)
    blocks = [block for path, history in histories.items() for block in _contents(path, history)]
    say("\n\n".join([*blocks, *_across(ranks)]))
    return 0


def _contents(path: str, history: History) -> Iterator[str]:
    about = history.about
    facts = [
        about.get("program"),
        f"rank {about['rank']} of {about.get('world_size', '?')}" if "rank" in about else "",
        counted(len(history.ops), "operation"),
        counted(len(history.findings), "finding"),
        f"ended by {about['ended_by']}" if "ended_by" in about else "",
    ]
    yield f"{path}: {', '.join(str(fact) for fact in facts if fact)}"
    yield from (finding.text or finding_text(finding) for finding in history.findings)


def _by_rank(histories: Mapping[str, History]) -> dict[int, History]:
    """The histories of a distributed run, or none if these are ordinary traces."""
    if not any("rank" in history.about for history in histories.values()):
        return {}
    first_path, first = next(iter(histories.items()))
    paths: dict[int, str] = {}
    for path, history in histories.items():
        if "rank" not in history.about:
            raise UsageError(f"{path} is not from a distributed run, and the others are. Show it by itself.")
        for key, what in (("program", "programs"), ("world_size", "numbers of ranks")):
            if history.about.get(key) != first.about.get(key):
                raise UsageError(
                    f"{first_path} and {path} come from different {what} ({first.about.get(key)!r} and "
                    f"{history.about.get(key)!r}). Show the files of one run together."
                )
        rank = int(history.about["rank"])
        if rank in paths:
            raise UsageError(f"{paths[rank]} and {path} are both rank {rank}. Give one file from each rank.")
        paths[rank] = path
    return {rank: histories[path] for rank, path in sorted(paths.items())}


def _across(ranks: Mapping[int, History]) -> Iterator[str]:
    world_size = max((int(history.about.get("world_size", 0)) for history in ranks.values()), default=0)
    if missing := [rank for rank in range(min(world_size, _LARGEST_WORLD)) if rank not in ranks]:
        yield (
            f"Missing: {ranks_text(missing)} of {world_size}. Give every rank's file, since the fault "
            "may lie on a missing one. A rank that was ended by SIGKILL writes none."
        )
    if len(ranks) > 1:
        agreement = compare_ranks(ranks)
        yield finding_text(agreement.finding) if agreement.finding else "\n".join(agreement.remarks)
