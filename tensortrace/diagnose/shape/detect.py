"""Operands whose shapes do not fit. It follows the one dimension that clashes."""

from __future__ import annotations

from dataclasses import replace

from tensortrace.diagnose.engine import size_history
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.callers import builds_layer
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import row
from tensortrace.diagnose.engine.origins import at_failing_line
from tensortrace.diagnose.engine.signs import Sign
from tensortrace.diagnose.shape.explain import explain_shape
from tensortrace.diagnose.shape.from_message import clash_in_message
from tensortrace.diagnose.shape.origins import has_changed
from tensortrace.diagnose.shape.search.weighing import weighed
from tensortrace.diagnose.shape.titles import title_of
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.operators.description import Clash
from tensortrace.lineage.operators.table import find_clash
from tensortrace.lineage.operators.traits import Trait


def diagnose_demand(context: Context) -> Finding | None:
    """By what the operator's description demands."""
    clash = find_clash(context.call)
    return clash and _explain_clash(context, clash)


def diagnose_message(context: Context) -> Finding | None:
    clash = clash_in_message(context)
    return clash and _explain_clash(context, clash, is_guess=True)


def _explain_clash(context: Context, clash: Clash, *, is_guess: bool = False) -> Finding:
    clash = _with_source_of_size(context, _with_changed_axis(context, clash))
    context.clash = clash
    first, second = clash.first, clash.second
    if second is None:
        candidates = [explain_shape(context, Side(context.trail(*first), clash.wanted, None, clash))]
        if candidates[0].level is Level.FACT and not _is_by_design(context, clash, is_guess):
            text = "The call's other arguments set what it needs"
            candidates.append(
                at_failing_line(context, candidates[0].trail, text).with_signs(Sign.SETS_THE_DEMAND)
            )
    else:
        wanted = second.value if clash.wanted is None else clash.wanted
        sides = (
            Side(context.trail(*first), wanted, second, clash),
            Side(context.trail(*second), first.value, first, clash),
        )
        candidates = _differing_factor(context, *sides)
        candidates = candidates or [explain_shape(context, side) for side in sides]
    odd, other, rulings, leads = weighed(context, clash, candidates)
    odd = odd.noting(*other.notes) if other else odd
    rows = [
        row(context, side.tensor, side.tensor == odd.tensor, side.property)
        for side in (first, second)
        if side
    ]
    return build_finding(
        context,
        "checkpoint" if context.call.name == "load_state_dict" else "shape",
        title_of(context, clash),
        rows,
        odd,
        other,
        rulings,
        leads,
    )


def _is_by_design(context: Context, clash: Clash, is_guess: bool) -> bool:
    """Whether a demand on one operand is beyond doubt. The call's arguments may be what is wrong."""
    data = [tensor for tensor in context.inputs if not context.is_weight(tensor)]
    if context.op.name == "check":
        return len(data) == 1 and (clash.first.property == "ndim" or bool(context.op.site.module_type))
    origin = context.trail(*clash.first).origin
    if origin and builds_layer(origin) and len(context.inputs) == 1:
        return True  # A layer's width is chosen for what follows it.
    return clash.first.property == "ndim" and not (is_guess and context.inputs[1:])


def _with_changed_axis(context: Context, clash: Clash) -> Clash:
    """When only the number of elements is known to be wrong, follow the dimension that has changed."""
    axes = (Trait(clash.first.tensor, n) for n in reversed(range(len(clash.first.tensor.shape))))
    changed = (
        next((axis for axis in axes if has_changed(context, axis)), None) if clash.topic == "count" else None
    )
    return clash._replace(first=changed) if changed else clash


def _with_source_of_size(context: Context, clash: Clash) -> Clash:
    """A size that the failing line read from another tensor's shape makes that tensor the other side."""
    tensor, axis = clash.first
    if clash.second or clash.wanted is None or not isinstance(axis, int):
        return clash
    read = context.window.borrowed(context.op).values()
    borrowed = next((each for each in read if each.axis.size == clash.wanted), None)
    return clash._replace(second=borrowed.trait) if borrowed and borrowed.trait.tensor != tensor else clash


def _differing_factor(context: Context, first: Side, second: Side) -> list[Candidate]:
    """When both sizes are products, such as batch x steps, follow the one factor that differs."""
    made = [size_history.made_by(side.trail) for side in (first, second)]
    if any(how != "product" for how, _ in made) or len(made[0].sources) != len(made[1].sources):
        return []
    pairs = [
        pair for pair in zip(made[0].sources, made[1].sources, strict=True) if pair[0].size != pair[1].size
    ]
    if len(pairs) != 1:
        return []
    note = f"{size_history.arithmetic(first.trail)}, against {size_history.arithmetic(second.trail)}."
    found = []
    for side, (own, other) in ((first, pairs[0]), (second, pairs[0][::-1])):
        factor = explain_shape(context, Side(context.trail(*own), other.size, Trait(*other)))
        found.append(replace(factor, trail=side.trail.continued_by(factor.trail)).noting(note))
    return found
