"""The register of named causes. docs/contributing/rules.md shows how to write one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.support import internal_errors

Function = TypeVar("Function", bound=Callable[..., Candidate | None])


@dataclass(frozen=True)
class Cause:
    code: str
    level: Level
    about: tuple[str, ...]
    refines: bool
    function: Callable[..., Candidate | None]


CAUSES: dict[str, Cause] = {}


def cause(code: str, level: Level, *about: str, refines: bool = False) -> Callable[[Function], Function]:
    """Register a function of a context and a side. Its docstring has a summary, an example and the advice.

    ``about`` names the questions that it answers, by default the first part of its code. One that ``refines``
    is also given the best other account, and adds evidence to it.
    """

    def register(function: Function) -> Function:
        if code in CAUSES:
            raise ValueError(f"the cause {code} is registered twice")
        if level < Level.POSSIBLE:
            raise ValueError(f"{level.name} is no level for the cause {code}")
        CAUSES[code] = Cause(code, level, about or (code.partition("/")[0],), refines, function)
        return function

    return register


def explain(context: Context, side: Side, about: str, fact: Candidate) -> Candidate:
    """The best account of one side: a cause if the records show any, or else the plain fact."""
    best = max(accounts_of(context, side, about), key=lambda candidate: candidate.rank, default=fact)
    for refinement in _causes(about):
        if refinement.refines and refinement.level > best.level:
            best = _attempt(refinement, context, side, best) or best
    return best


def accounts_of(context: Context, side: Side, about: str) -> list[Candidate]:
    return list(filter(None, (_attempt(each, context, side) for each in _causes(about) if not each.refines)))


def _causes(about: str) -> list[Cause]:
    asked = (cause for cause in CAUSES.values() if about in cause.about)
    return sorted(asked, key=lambda cause: cause.function.__module__)


def _attempt(cause: Cause, *arguments: object) -> Candidate | None:
    """A cause that raises loses only itself."""
    with internal_errors.contained():
        found = cause.function(*arguments)
        return found and replace(
            found, level=Level.POSSIBLE if found.is_doubted else cause.level, code=cause.code
        )
    return None
