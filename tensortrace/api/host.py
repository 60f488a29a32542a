"""What a notebook or a command adds to a trace. No torch."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tensortrace.lineage.findings import Finding
from tensortrace.lineage.records import Location


class Host(NamedTuple):
    show_warnings: Callable[[Mapping[object, Finding]], None] | None = None
    """Gets the warnings while the program runs, under keys that stay the same as their counts grow."""
    amend: Callable[[Finding, Sequence[Location]], Finding] | None = None
    """Gets each new finding, with the lines that called its own."""
