"""The only maker of a sure edit. Causes propose, and whatever cannot be checked here is a choice."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from tensortrace.diagnose.edits.repairs import written
from tensortrace.diagnose.engine import conversions
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Cast, Move
from tensortrace.diagnose.engine.proposals import Assumption, Choice, Objection, Proposal, Refused
from tensortrace.lineage.findings import Edit
from tensortrace.syntax.files import NoEdit


@dataclass(frozen=True)
class Sure:
    pass


Verdict: TypeAlias = Sure | Choice | Refused


class Ruling(NamedTuple):
    proposal: Proposal
    verdict: Verdict
    edits: tuple[Edit, ...]
    """None if it is refused, or if the source does not suit its writers."""


def judge(context: Context, proposals: Sequence[Proposal]) -> list[Ruling]:
    objections = [list(_objections(context, proposal)) for proposal in proposals]
    standing = sum(not any(isinstance(each, Refused) for each in found) for found in objections)
    rulings = []
    for proposal, found in zip(proposals, objections, strict=True):
        verdict = _verdict(proposal, [*found, Choice()] if standing > 1 else found)
        rulings.append(Ruling(proposal, verdict, _edits(context, proposal, verdict)))
    return rulings


def _objections(context: Context, proposal: Proposal) -> Iterator[Objection]:
    if not context.has_failed:
        yield Choice()  # The program ran, so what it does may be meant.
    elif isinstance(proposal.effect, Cast | Move):
        yield from filter(None, [conversions.objection_to(context, proposal.effect)])
    for assumption in proposal.assumes:
        if (holds := _holds(context, assumption)) is not True:
            yield (
                Choice(assumption.words)
                if holds is None
                else Refused(assumption.words)
            )


def _holds(context: Context, assumption: Assumption) -> bool | None:
    with suppress(NoEdit):
        return assumption.test(context)
    return None


def _verdict(proposal: Proposal, objections: Sequence[Objection]) -> Verdict:
    if not objections:
        return Sure()
    if refused := next((each for each in objections if isinstance(each, Refused)), None):
        return refused
    conditions = dict.fromkeys(each.condition for each in objections if isinstance(each, Choice))
    return Choice(", and ".join(filter(None, conditions)) or proposal.reading or "this is what is meant")


def _edits(context: Context, proposal: Proposal, verdict: Verdict) -> tuple[Edit, ...]:
    if isinstance(verdict, Refused):
        return ()
    condition = verdict.condition if isinstance(verdict, Choice) else ""
    return tuple(Edit(*lines, condition) for lines in written(context.program, proposal.writers))
