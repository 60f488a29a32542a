"""The running program's source, for diagnosis."""

from __future__ import annotations

import linecache

from tensortrace.capture.source.notebook_cells import cell_ids, cell_of, line_in_cell
from tensortrace.lineage.records import Location
from tensortrace.syntax.sources import Sources


def _text(file: str) -> str:
    return "\n" * line_in_cell(file, 0) + "".join(linecache.getlines(file))


def _cells() -> list[Location]:
    counts = {file: count for file in list(linecache.cache) if (count := cell_of(file)) is not None}
    latest = {cell_ids.get(counts[file], file): file for file in sorted(counts, key=counts.__getitem__)}
    cells = [
        Location(file, 1, cell=counts[file], cell_id=cell_ids.get(counts[file])) for file in latest.values()
    ]
    return sorted(cells, key=lambda location: location.cell or 0)


RUNNING = Sources(_text, _cells)
