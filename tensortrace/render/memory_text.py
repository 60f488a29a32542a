"""The table of living bytes by line."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tensortrace.lineage.byte_counts import in_units
from tensortrace.lineage.observations import Observation, What
from tensortrace.render.printable import one_line
from tensortrace.support.words import counted

_MOST_ROWS = 12
_LONGEST_SOURCE = 60
_HOLDERS = {What.TENSORS: "tensor", What.GRADIENTS: "gradient", What.GRAPH: "saved tensor"}


@dataclass(frozen=True, repr=False)
class MemoryTable:
    rows: tuple[Observation, ...]
    """Largest first. ``text`` is the device, ``size`` the bytes, and ``count`` the storages."""

    @property
    def text(self) -> str:
        return _text(self.rows)

    def __repr__(self) -> str:
        return self.text


def _text(rows: Sequence[Observation]) -> str:
    lines = []
    for device in dict.fromkeys(row.text for row in rows):
        own = [row for row in rows if row.text == device]
        lines.append(f"{device}: {in_units(sum(row.size for row in own))} in living tensors")
        cells = [_cells(row) for row in own[:_MOST_ROWS]]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for size, count, place, source in cells:
            lines.append(
                f"  {size:>{widths[0]}}  {count:<{widths[1]}}  {place:<{widths[2]}}  {source}".rstrip()
            )
        if rest := own[_MOST_ROWS:]:
            lines.append(f"  {in_units(sum(row.size for row in rest)):>{widths[0]}}  at other lines")
    return "\n".join(lines) or "No recorded tensor is alive."


def _cells(row: Observation) -> tuple[str, str, str, str]:
    source = (
        one_line(row.location.source, _LONGEST_SOURCE) if row.location else "(made unseen, or by a library)"
    )
    return (
        in_units(row.size),
        counted(row.count, _HOLDERS[row.what]),
        str(row.location or ""),
        source,
    )
