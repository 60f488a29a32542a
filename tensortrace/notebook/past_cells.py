"""The cells that have run, read from IPython's history, which begins before tensortrace is loaded."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tensortrace.capture.source.notebook_cells import cell_ids
from tensortrace.lineage.records import Location
from tensortrace.syntax.assignments import targets_in, value_for
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import File

_RUNS_ITS_BODY = re.compile(r"\s*%%(time|capture|tensortrace)\b.*")


class PastCell(NamedTuple):
    number: int
    raw: str
    file: File


class PastCells:
    def __init__(self, shell: Any) -> None:
        history = shell.history_manager
        texts = list(zip(history.input_hist_raw, history.input_hist_parsed, strict=False)) if history else []
        # Counted from the end, since %reset empties the history. Between cells, the count is the next cell's.
        count = shell.execution_count
        latest = count - (f"_i{count}" not in shell.user_ns)
        self.newest_first = [_past_cell(latest - age, *text) for age, text in enumerate(reversed(texts))]

    def values(self, name: str, before: Location | None = None) -> Iterator[Code]:
        """What a global variable was assigned, or took its items from in a loop, newest first."""
        limit = (before.cell, before.line) if before and before.cell else None
        for number, _, file in self.newest_first:
            is_wanted = name in file.text and (limit is None or number <= limit[0])
            for target in reversed(targets_in(Code(file, file.tree), name)) if is_wanted else ():
                value = value_for(target) or _looped_over(target)
                if value and (limit is None or (number, value.node.lineno) < limit):
                    yield value


def _past_cell(number: int, raw: str, parsed: str) -> PastCell:
    magic = _RUNS_ITS_BODY.match(raw)
    text = "\n" * magic[0].count("\n") + raw[magic.end() :] if magic else parsed
    start = Location(f"<In[{number}]>", 1, cell=number, cell_id=cell_ids.get(number))
    return PastCell(number, raw, File(start, text))


def _looped_over(target: Code) -> Code | None:
    loop = target.statement.node
    return target.at(loop.iter) if isinstance(loop, ast.For) else None
