"""An edit as a cause proposes it, and what can be said against it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Effect


class Assumption(NamedTuple):
    """Something that must be so for an edit to be right."""

    words: str
    """Completes "if ..."."""
    test: Callable[[Context], bool | None]
    """Asks the records and the source. None, for "not known", makes a choice, and False refuses."""


def meant(words: str) -> Assumption:
    """What only the user can know."""
    return Assumption(words, lambda context: None)


def shown_by(is_shown: object, words: str) -> Assumption:
    """What holds if the cause has found the evidence for it, and is not known otherwise."""
    return Assumption(words, lambda context: True if is_shown else None)


@dataclass(frozen=True)
class Proposal:
    effect: Effect
    writers: tuple[Writer, ...]
    """With none, it is a reading that has no edit, and only keeps the others from being sure."""
    assumes: tuple[Assumption, ...] = ()
    reading: str = ""
    """Its condition if other proposals stand beside it, or if its effect cannot be checked."""


@dataclass(frozen=True)
class Choice:
    condition: str = ""
    """Completes "if ...". By default it is the proposal's reading."""
    leaves_old: bool = False
    """Whether code that has yet to run would still get the shape that failed."""


@dataclass(frozen=True)
class Refused:
    reason: str


Objection: TypeAlias = Choice | Refused
