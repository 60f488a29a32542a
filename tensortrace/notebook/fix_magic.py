"""``%tensortrace fix``: a finding's edit, for hosts that have no Apply button."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from IPython.core.error import UsageError

from tensortrace.api.file_edits import HeldBack, changed_files
from tensortrace.api.overwrite import NotWritten, overwrite
from tensortrace.lineage.file.credentials import masked
from tensortrace.lineage.findings import Edit, Finding
from tensortrace.notebook.old_code import old_file_lines
from tensortrace.notebook.reruns.planner import Planner, Shown
from tensortrace.notebook.reruns.timeline import Timeline
from tensortrace.render.diffs import choices, diff_lines
from tensortrace.render.printable import printable
from tensortrace.render.reruns import Reruns, listed
from tensortrace.support.words import counted


def fix(shell: Any, planner: Planner, shown: Shown, number: int | None) -> None:
    """Writes a file's edit, and hands over each corrected cell. It runs nothing."""
    finding, timeline = shown.finding, planner.timeline()
    if not finding.edits and (lines := old_file_lines(finding, shown.callers)):
        reruns = planner.plan(shown.cell, timeline).after_file_edits(lines)
        planner.import_anew(lines)
        print(f"The edited file will be imported anew. {reruns.sentence()}")
        return
    edits = _chosen(finding, number)
    if not edits:
        return
    cells, reruns = _corrected_cells(timeline, edits), planner.after(shown, edits, timeline)
    files = _write([edit for edit in edits if edit.location.cell is None])
    planner.import_anew([edit.location for edit in edits])
    said = [*_diff(edits), *(f"Edited {path}." for path in files)]
    for count, text in cells.items():
        planner.log.corrections[text.strip()] = count
        said += ["", f"# In[{count}], corrected:", *text.strip("\n").split("\n"), ""]
    print("\n".join(map(_shown, [*said, _next_steps(reruns, list(cells))])))
    if cells:
        shell.set_next_input(next(iter(cells.values())))


def _chosen(finding: Finding, number: int | None) -> list[Edit]:
    offered = list(choices(finding).values())
    if not offered:
        advice = [f"Fix: {finding.fix}"] if finding.fix else []
        said = [f"The last finding ({finding.title}) has no edit, so nothing was changed.", *advice]
        print("\n".join(map(_shown, [*said, *finding.notes])))
        return []
    if number is not None and not 1 <= number <= len(offered):
        raise UsageError(
            f"there is no choice {number}: the last finding has {counted(len(offered), 'choice')}."
        )
    if number is not None or len(offered) == 1 or not offered[0][0].condition:
        return offered[(number or 1) - 1]
    said = ["Nothing was changed, since the fix depends on what you meant. Choose one:"]
    for each, edits in enumerate(offered, 1):
        said += ["", f"%tensortrace fix {each}", *(f"  {line}" for line in _diff(edits))]
    print("\n".join(map(_shown, said)))
    return []


def _diff(edits: list[Edit]) -> list[str]:
    lines = [f"If {edits[0].condition}:"] if edits[0].condition else []
    for edit in edits:
        lines += [
            str(edit.location),
            *(f"  {sign} {masked(text)}".rstrip() for sign, text in diff_lines(edit)),
        ]
    return lines


def _shown(line: str) -> str:
    """Tabs stay, so that a cell can be copied from here."""
    return "\t".join(map(printable, line.split("\t")))


def _corrected_cells(timeline: Timeline, edits: list[Edit]) -> dict[int, str]:
    """By each cell's latest count, in the order in which they run."""
    by_run = defaultdict(list)
    for edit in edits:
        if edit.location.cell is not None:
            run = timeline.latest_run(edit.location.cell)
            if run is None or timeline.is_gone(run):
                raise UsageError(f"nothing was changed: In[{edit.location.cell}] is no longer here.")
            by_run[run].append(edit)
    return {run.number: _corrected(run.cell.raw, by_run[run]) for run in timeline.runs if run in by_run}


def _corrected(text: str, edits: list[Edit]) -> str:
    lines = re.split(r"\r?\n", text)
    # IPython drops the blank lines at the top of a plain cell before it numbers the rest.
    for blank in (text[: len(text) - len(text.lstrip())].count("\n"), 0):
        spans = {edit: slice(edit.location.line - 1 + blank, edit.last_line + blank) for edit in edits}
        if all("\n".join(lines[span]) == edit.old for edit, span in spans.items()):
            for edit in sorted(edits, key=lambda edit: -edit.location.line):
                lines[spans[edit]] = [edit.new]
            return "\n".join(lines)
    raise UsageError(
        f"nothing was changed: {edits[0].location} was edited since. Run it again for a new fix."
    )


def _write(edits: list[Edit]) -> list[str]:
    try:
        changed = changed_files(edits)
        overwrite({Path(path): content for path, (content, _) in changed.items()})
    except HeldBack as reason:
        raise UsageError(f"nothing was changed: {reason}") from None
    except NotWritten as reason:
        raise UsageError(str(reason)) from None
    return list(changed)


def _next_steps(reruns: Reruns, corrected: list[int]) -> str:
    if not corrected:
        return reruns.sentence()
    names = listed([f"In[{count}]" for count in corrected])
    return f"Put that in place of {names}. {reruns.sentence('Then rerun')}"
