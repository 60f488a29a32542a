"""The side of a fault that a watcher describes by what it saw, and not by a property of one operand."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tensortrace.diagnose.engine.candidates import Candidate, Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.lineage import observations
from tensortrace.lineage.observations import Observation, What
from tensortrace.lineage.records import Location, Op

_MOST_NAMED = 3


@dataclass(frozen=True, kw_only=True)
class Observed(Side):
    seen: tuple[Observation, ...]

    def first(self, what: What) -> Observation | None:
        return observations.first(self.seen, what)

    def every(self, what: What) -> list[Observation]:
        return observations.every(self.seen, what)

    def text(self, what: What) -> str:
        return found.text if (found := self.first(what)) else ""

    def location(self, what: What) -> Location | None:
        return found.location if (found := self.first(what)) else None

    def at(self, location: Location | None, text: str, fix: str = "") -> Candidate:
        return Candidate(self.trail, text, None, location, fix)


def maker_of(context: Context, observation: Observation | None) -> Op | None:
    return context.ops.get(observation.tensor.op) if observation and observation.tensor else None


def listed(names: Sequence[str], total: int = 0) -> str:
    """``a and b``, or ``a, b, c and 5 more``."""
    shown = list(names[:_MOST_NAMED])
    if (left_out := max(total, len(names)) - len(shown)) > 0:
        shown.append(f"{left_out:,} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))
