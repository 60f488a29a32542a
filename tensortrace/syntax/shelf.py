"""All of the program's files and cells, each parsed when it is first needed."""

from __future__ import annotations

import ast
import os
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from tensortrace.syntax.code import Code
from tensortrace.syntax.files import File
from tensortrace.syntax.location import Location
from tensortrace.syntax.sources import Sources

MOST_CHARACTERS = 1_500_000
"""About 40,000 lines. Files beyond that are not searched, and answers that need them are unknown."""
_RUN_CODE = ("time", "timeit", "capture", "prun")


class Shelf:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._files: dict[str, File | None] = {}

    def file(self, location: Location) -> File | None:
        key = os.path.normpath(location.file)
        if key not in self._files:
            start = Location(location.file, 1, cell=location.cell, cell_id=location.cell_id)
            file = File(start, self._sources.text(location.file))
            self._files[key] = file if file.is_python else None
        return self._files[key]

    @cached_property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(self._sources.files()))

    @cached_property
    def _cells(self) -> list[Location]:
        return list(self._sources.cells())

    @cached_property
    def _texts(self) -> dict[Location, str]:
        """Of the files that can be read within the limit, and of the cells."""
        texts, room = {}, MOST_CHARACTERS
        for path in self.paths:
            text = self._sources.text(path)
            if (room := room - len(text)) < 0:
                break
            # A file that cannot be read has no text either, but it is common for a package to have none.
            if text or path.endswith("__init__.py"):
                texts[Location(path, 1)] = text
        return texts | {cell: self._sources.text(cell.file) for cell in self._cells}

    def may_hide(self, word: str = "") -> bool:
        """Whether a file that may hold a word cannot be read. A cell that does not parse never ran."""
        wanted = (Location(path, 1) for path in self.paths)
        return any(word in text for text in self._hidden_by_magics) or any(
            location not in self._texts or (word in self._texts[location] and not self.file(location))
            for location in wanted
        )

    @cached_property
    def _hidden_by_magics(self) -> list[str]:
        """IPython makes a string of the code under ``%%time``. It has its own text only if we saw it."""
        texts = Counter(cell.cell for cell in self._cells)
        alone = (cell for cell in self._cells if texts[cell.cell] == 1 and "_magic(" in self._texts[cell])
        calls = (
            call for file in map(self.file, alone) if file for call in Code(file, file.tree).inside(ast.Call)
        )
        magics = (
            call for call in calls if call.called in ("run_line_magic", "run_cell_magic") and call.node.args
        )
        return [call.text for call in magics if getattr(call.node.args[0], "value", "") in _RUN_CODE]

    @property
    def is_empty(self) -> bool:
        return not any(self._texts.values())

    def holding(self, word: str = "", near: File | None = None) -> list[File]:
        """The files whose text holds a word. The others need not be parsed to search for it."""
        found = (self.file(location) for location, text in self._texts.items() if word in text)
        files = [file for file in found if file and not (near and _is_rerun(file, near))]
        return files if near is None or near in files else [*files, near]

    def written_as(self, word: str, near: File | None = None) -> Iterator[Code]:
        return (Code(file, node) for file in self.holding(word, near) for node in file.written_as(word))

    def sharing_globals(self, file: File) -> list[File]:
        """The file alone, or all of a notebook's cells in the order in which they ran."""
        if file.location.cell is None:
            return [file]
        cells = (cell for cell in map(self.file, self._cells) if cell and not _is_rerun(cell, file))
        return sorted(dict.fromkeys([*cells, file]), key=lambda cell: cell.location.cell or 0)


def _is_rerun(other: File, cell: File) -> bool:
    """Another run of the same cell."""
    cell_id = cell.location.cell_id
    return (
        other.location.cell != cell.location.cell
        and cell_id is not None
        and other.location.cell_id == cell_id
    )
