"""Whether the failing call would take its operands after a cast or a move."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from tensortrace.diagnose.engine.candidates import Candidate, Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Cast, Move
from tensortrace.diagnose.engine.proposals import Objection, Refused
from tensortrace.lineage.records import Version

_MOST_OPERANDS = 16


def as_wanted(context: Context, side: Side) -> Cast | Move:
    """The odd operand gets the dtype or device that it lacked. A layer's weights change together."""
    tensors: tuple[Version, ...] = (side.tensor,)
    if context.is_weight(side.tensor):
        tensors = tuple(tensor for tensor in context.inputs if context.is_weight(tensor))
    return (Move if side.trail.start.property == "device" else Cast)(tensors, side.wanted)


def objection_to(context: Context, effect: Cast | Move) -> Objection | None:
    if isinstance(effect, Cast):
        return None
    call = context.call
    placed = (t for t in call.tensors if t.shape and call.parameter_of(t) not in call.operator.on_host)
    devices = {effect.device if tensor in effect.tensors else tensor.meta.device for tensor in placed}
    return Refused("the operands would still be on different devices") if len(devices) > 1 else None


def covering(best: Candidate, alike: Iterable[Version], explain: Callable[[Version], Candidate]) -> Candidate:
    """Extend a proposal to the other operands with the same fault, or drop it if one of them has none."""
    if len(best.proposals) != 1 or not isinstance(effect := best.proposals[0].effect, Cast | Move):
        return best
    proposal = best.proposals[0]
    for tensor in list(alike)[:_MOST_OPERANDS]:
        if tensor not in effect.tensors:
            theirs = explain(tensor).proposals
            if len(theirs) != 1 or not isinstance(more := theirs[0].effect, Cast | Move):
                return replace(best, proposals=())
            effect = replace(effect, tensors=effect.tensors + more.tensors)
            proposal = replace(
                proposal,
                effect=effect,
                writers=proposal.writers + theirs[0].writers,
                assumes=proposal.assumes + theirs[0].assumes,
            )
    return replace(best, proposals=(proposal,))
