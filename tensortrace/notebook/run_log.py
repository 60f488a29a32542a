"""What IPython's history does not say of the cells that have run. No torch."""

from __future__ import annotations

import traceback
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tensortrace.capture.source.notebook_cells import cell_of, file_of, is_top_level, line_in_cell


class Outcome(NamedTuple):
    has_stepped: bool = False
    """An optimizer took a step."""
    has_failed: bool = False
    """An interrupt is no failure: that is how training is often ended."""
    last_line: int | None = None
    """The line at which it was stopped."""

    def has_reached(self, line: int) -> bool:
        return self.last_line is None or line <= self.last_line


@dataclass
class RunLog:
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    """By execution count."""
    deleted: set[str] = field(default_factory=set)
    """The ids of cells that have left the notebook."""
    corrections: dict[str, int] = field(default_factory=dict)
    """The count of the cell that each text from ``%tensortrace fix`` replaces."""

    def note_request(self, message: dict[str, Any] | None) -> None:
        """With each request to run a cell, JupyterLab lists the cells that were deleted since the last."""
        metadata = (message or {}).get("metadata") or {}
        self.deleted.update(metadata.get("deletedCells") or ())
        self.deleted.discard(metadata.get("cellId") or "")

    def note_steps(self, number: int) -> None:
        self.outcomes[number] = self.outcomes.get(number, Outcome())._replace(has_stepped=True)

    def note_error(self, error: BaseException) -> None:
        places = [
            (number, line_in_cell(file_of(frame.f_code), line))
            for frame, line in traceback.walk_tb(error.__traceback__)
            if is_top_level(frame.f_code) and (number := cell_of(file_of(frame.f_code))) is not None
        ]
        for number, line in places[-1:]:
            earlier = self.outcomes.get(number, Outcome())
            self.outcomes[number] = Outcome(earlier.has_stepped, isinstance(error, Exception), line)
