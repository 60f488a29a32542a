"""Why a change to a call's own arguments may fit the records, and still not be what is meant."""

from __future__ import annotations

import ast

from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Added, Instead, NewArguments, Relisted, Reshaping
from tensortrace.diagnose.engine.reading import code_of
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.operators.catalogue.layout import asked_shape
from tensortrace.lineage.operators.description import Family
from tensortrace.lineage.operators.table import call_of


def is_doubtful_correction(context: Context, effect: Reshaping) -> bool:
    match effect:
        case NewArguments():
            return (
                _moves_a_kept_reduction(context, effect)
                or _only_joins_what_differs(context, effect)
                or _joins_branches_by_position(context, effect)
                or _was_written_for_more_dimensions(context, effect)
                or ("keepdim" in effect.arguments and not keeps_for_arithmetic(context, effect))
            )
        case Instead():
            return _keeps_a_batch_of_one(context, effect) or _overrules_written_rows(effect)
        case Relisted():
            return _turns_a_loop(context, effect) or _repeats_as_its_partner(context, effect)
    return False


def _moves_a_kept_reduction(context: Context, effect: NewArguments) -> bool:
    """What ``keepdim`` leaves of the clashing dimension broadcasts to any size, so its fit shows nothing."""
    call, clash = call_of(effect.op), context.clash
    if not (clash and call.get("keepdim") is True and context.call.is_a(Family.BROADCASTING)):
        return False
    sides = (context.trail(*each) for each in clash[:2] if each)
    kept = {hop.trait.property for side in sides for hop in side.hops if hop.op.id == effect.op.id}
    return effect.arguments.get("dim") in kept


def _only_joins_what_differs(context: Context, effect: NewArguments) -> bool:
    """Parts that differ in one size always fit along it. A layer that takes their sum would show more."""
    call, along = context.call, effect.arguments.get("dim")
    if effect.op.id != context.op.id or call.name != "cat" or effect.name or not isinstance(along, int):
        return False
    if call.dim == 0 and "dim" not in call.op.kwargs and not call.op.args[1:]:
        return False  # No dimension was chosen.
    width = sum(tensor.shape[along] or 0 for tensor in call.tensors)
    return not any(width in op.outputs[0].shape[:2] for op in context.recent(frozenset({"empty"})))


def _joins_branches_by_position(context: Context, effect: NewArguments) -> bool:
    """Parts joined along their features meet a layer built for one part. That layer is as likely the slip."""
    op, along = effect.op, effect.arguments.get("dim")
    if op.name != "cat" or effect.name or not isinstance(along, int) or not context.call.is_a(Family.LAYER):
        return False
    meanings = list(map(context.layouts.meaning, context.layouts.of(op.inputs[0])))
    return meanings[call_of(op).dim] is Meaning.FEATURES and meanings[along] is not Meaning.FEATURES


def _keeps_a_batch_of_one(context: Context, effect: Instead) -> bool:
    """With one sample, the rows of a product may be meant to be its channels, as in a Gram matrix."""
    is_single = effect.added == Added("flatten", (1,)) and effect.op.inputs[0].shape[:1] == (1,)
    return is_single and not context.call.is_a(Family.LAYER, Family.CLASS_LOSS)


def _was_written_for_more_dimensions(context: Context, effect: NewArguments) -> bool:
    """People mix up ``dim=0`` and ``dim=1``. Whoever wrote ``dim=2`` expected a third dimension."""
    call, old = context.call, context.call.get("dim")
    if effect.op.id != context.op.id or "dim" not in effect.arguments or not isinstance(old, int):
        return False
    return old >= max(2, len(call.tensors[0].shape) + (call.name in ("stack", "unsqueeze")))


def keeps_for_arithmetic(context: Context, effect: NewArguments) -> bool:
    """``keepdim`` is for ``x / x.sum(1)`` and the like. Elsewhere, it is one of many ways to add an axis."""
    ranks = {len(tensor.shape) for tensor in context.inputs}
    return context.call.is_a(Family.ARITHMETIC) and len(effect.op.inputs[0].shape) == max(ranks) > min(ranks)


def _overrules_written_rows(effect: Instead) -> bool:
    """As in ``view(n * n, -1)``, which asks for other rows than the samples on purpose."""
    if effect.added != Added("flatten", (1,)) or effect.op.name not in ("view", "reshape"):
        return False
    asked = asked_shape(call_of(effect.op))
    return len(asked) == 2 and asked[1] == -1 and asked[0] not in (1, effect.op.inputs[0].shape[0])


def _turns_a_loop(context: Context, effect: Relisted) -> bool:
    """A loop over ``x[i]`` was written for the steps to come first, so a transpose may be missing."""
    code = code_of(context, effect.op) if effect.parameter == "index" else None
    if code is None or isinstance(getattr(code.node, "slice", None), ast.Tuple | None):
        return False
    loops = (each for each in code.outward_in_scope() if isinstance(each.node, ast.For))
    return any(loop.at(loop.node.target).words & code.at(code.node.slice).words for loop in loops)


def _repeats_as_its_partner(context: Context, effect: Relisted) -> bool:
    """Two copies of a tensor are repeated in different ways so that each row meets every other."""
    makers = filter(None, (context.ops.get(tensor.op) for tensor in context.inputs))
    twins = [op for op in makers if op.name == effect.op.name and op.inputs[:1] == effect.op.inputs[:1]]
    return bool(effect.op.inputs) and len(twins) > 1
