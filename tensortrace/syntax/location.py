"""A line of a file or of a notebook cell."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import PurePath


@dataclass(frozen=True, slots=True)
class Location:
    """A source line. ``cell`` is a notebook cell's execution count and ``cell_id`` its id."""

    file: str
    line: int
    function: str = ""
    source: str = ""
    cell: int | None = None
    cell_id: str | None = None
    continued: str = ""
    """The lines that follow, joined into one, if ``source`` leaves a bracket open."""

    @property
    def statement(self) -> str:
        """The whole of it on one line."""
        is_tight = self.source.endswith(("(", "[", "{")) or self.continued.startswith((")", "]", "}"))
        return f"{self.source}{'' if is_tight else ' '}{self.continued}".strip()

    def __str__(self) -> str:
        if self.cell is not None:
            return f"In[{self.cell}]:{self.line}"
        path = PurePath(self.file)
        # Every package has an __init__.py, so that one goes with its folder.
        folder = f"{path.parent.name}/" if path.name.endswith("__.py") and path.parent.name else ""
        return f"{folder}{path.name}:{self.line}"
