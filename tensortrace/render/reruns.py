"""The cells that must run again, as a notebook's kernel has worked them out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tensortrace.lineage.findings import Finding
from tensortrace.lineage.records import Location
from tensortrace.render.diffs import choices


class Reruns(NamedTuple):
    cells: tuple[Location, ...]
    """In order."""
    warning: str = ""
    """What would be lost."""
    note: str = ""

    @property
    def names(self) -> list[str]:
        return [f"In[{cell.cell}]" for cell in self.cells]

    def sentence(self, verb: str = "Rerun") -> str:
        parts = (f"{verb} {listed(self.names) or 'the code'}.", self.warning, self.note)
        return " ".join(filter(None, parts))

    def for_viewer(self) -> dict[str, Any]:
        cells = [{"cell": cell.cell, "cell_id": cell.cell_id} for cell in self.cells]
        return {"cells": cells, "warning": self.warning, "note": self.note}


def fix_commands(finding: Finding) -> dict[str, str]:
    """The magic that applies each choice, by its condition."""
    conditions = list(choices(finding))
    return {
        each: f"%tensortrace fix{f' {n}' if conditions[1:] else ''}" for n, each in enumerate(conditions, 1)
    }


def listed(words: Sequence[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
