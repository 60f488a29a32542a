"""Other tensors that may be the ones meant, where a cast or a move would make the wrong one fit."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from tensortrace.diagnose.engine.arguments import assigned_value
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import name_of
from tensortrace.diagnose.engine.operands import fits, with_operands
from tensortrace.diagnose.engine.proposals import Choice
from tensortrace.diagnose.engine.reading import read_source
from tensortrace.lineage import gradients
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.operators.dtypes import is_whole, misfit_of
from tensortrace.lineage.records import Meta, Op, Version
from tensortrace.syntax.files import required
from tensortrace.syntax.program import Program

_IN_ORDER = "the arguments are in the right order"
_MOST_BEHIND = 40
_A_MOMENT = 150
_CONVERTING = families.CASTS | families.MOVES
_CHANGING_KIND = families.CASTS | families.names("setitem div true_divide")


def doubt_about_move(context: Context, tensor: Version, device: str) -> Choice | None:
    if context.is_weight(tensor):
        return None
    return _left_unread(context, tensor, device=device) or _there_already(context, tensor, device)


def _there_already(context: Context, tensor: Version, device: str) -> Choice | None:
    """A tensor with a use of its own may be rightly where it is, if a copy or a like one is on the device."""
    names, meant = context.failure.names, f"{name_of(context, tensor)} is meant here"
    own = {tensor, *(hop.trait.tensor for hop in context.trail(tensor, "device").hops)}
    is_used = tensor in names and _has_other_use(context, tensor)
    for other, name in names.items():
        if other.meta.device != device or other in own or other in context.inputs or context.slot(other):
            continue
        if not own.isdisjoint(_converted_from(context, other)):
            # A copy that nothing reads was made for this very use.
            if not read_source(context, partial(_unread_name, context.ops[other.op])):
                return Choice(f"{meant}, though {name} is a moved copy of it")
        elif is_used and other.meta == tensor.meta._replace(device=device):
            return Choice(f"{meant}, and not {name}")
    return None


def _has_other_use(context: Context, tensor: Version) -> bool:
    """Whether something was computed from it lately, on another line than the failing one."""
    return any(
        tensor in op.inputs and op.outputs and op.site.location != context.op.site.location
        for op in _lately(context)
    )


def _converted_from(context: Context, tensor: Version) -> Iterator[Version]:
    """What a tensor was before each of the moves and casts that made it."""
    while (op := context.ops.get(tensor.op)) and op.name in _CONVERTING and op.inputs:
        yield (tensor := op.inputs[0])


def _lately(context: Context) -> Iterator[Op]:
    return filter(None, map(context.ops.get, range(context.op.id - 1, context.op.id - _A_MOMENT, -1)))


def _left_unread(context: Context, tensor: Version, **wanted: str) -> Choice | None:
    """A tensor that was named a moment ago, would suit, and is never read is likely the one meant."""
    own = {hop.trait.tensor for hop in context.trail(tensor, "device").hops}
    kinds = {_without_rows(each.meta._replace(**wanted)) for each in own}  # type: ignore[arg-type]
    site = context.op.site
    running = {(line.file, line.function) for line in site.lines}
    for op in _lately(context):
        line = op.site.location
        # A converted copy of this very tensor has the same values.
        if (
            not (line and op.outputs)
            or (line.file, line.function) not in running
            or own & {*op.inputs, *op.outputs}
        ):
            continue
        other = op.outputs[0]
        would_suit = _without_rows(other.meta) in kinds or fits(with_operands(context.call, {tensor: other}))
        if would_suit and (name := read_source(context, partial(_unread_name, op))):
            return Choice(f"{name_of(context, tensor)} is meant here, and not {name}")
    return None


def _without_rows(meta: Meta) -> Meta:
    return meta._replace(shape=(meta.shape or ())[1:])


def _unread_name(op: Op, program: Program) -> str:
    code = program.expression(op)
    names = (name for name in code.statement.inside(ast.Name) if not name.is_read and name.text != "_")
    name = required([name for name in names if assigned_value(name) == code])[0]
    uses = (getattr(read.parent.node, "attr", "") or read.parent.called for read in program.readers(name))
    return name.text if set(uses) <= {"size", "shape", "len"} else ""


def doubt_about_cast(context: Context, tensor: Version, dtype: str) -> Choice | None:
    """A cast between integers and floats also makes the wrong tensor fit, where the right one is at hand."""
    call = context.call
    is_subscript = call.role_of(tensor) is Role.SUBSCRIPT and not is_whole(tensor.meta.dtype)
    if (
        is_subscript
        and len(tensor.shape) == 1
        and tensor.shape[0] in call.input.shape
        and not _began_as(context, tensor, dtype)
    ):
        return Choice("it is a mask" if dtype == "bool" else "it holds positions, and is no mask")
    if dtype == "bool" and misfit_of(call) and swap_partner(context, tensor):
        return Choice(_IN_ORDER)
    if is_whole(dtype) and call.name == "embedding" and is_whole(call.weight.meta.dtype):
        return Choice(_IN_ORDER)
    if is_whole(tensor.meta.dtype) == is_whole(dtype) or _began_as(context, tensor, dtype):
        return None
    if (
        not misfit_of(call)
        or context.is_written_to(tensor)
        or (call.is_a(Family.INDEXING) and tensor == call.input)
    ):
        return None  # Of what it has against this one, nothing is known, or no other could take its place.
    if swap_partner(context, tensor):
        return Choice(_IN_ORDER)
    if rival := rival_of(context, tensor):
        return Choice(f"{name_of(context, tensor)} is meant here, and not {context.failure.names[rival]}")
    return _left_unread(context, tensor, dtype=dtype)


def swap_partner(context: Context, tensor: Version) -> Version | None:
    """Another operand, if the failing call would take the two in each other's places."""
    others = [] if context.call.is_a(Family.INDEXING) else [each for each in context.inputs if each != tensor]
    fitting = (each for each in others if fits(with_operands(context.call, {tensor: each, each: tensor})))
    return next((each for each in fitting if not context.is_weight(each)), None)


def rival_of(context: Context, tensor: Version) -> Version | None:
    """Another tensor in reach, for the same samples, which the call would take in this one's place."""
    call, own = context.call, _made_of(context, tensor)
    is_given = call.role_of(tensor) in (Role.TARGET, Role.CLASSES)
    if not any(hop.trait.tensor in context.failure.names for hop in context.trail(tensor, "dtype").hops):
        return None  # The line computes it, so no name can have been mistaken.
    rows = set(tensor.shape[:2]) - {1} or {1}
    for other in context.failure.names:
        if other in context.inputs or context.slot(other) or rows.isdisjoint(other.shape[:2]):
            continue
        # One that this line has taken before has had its turn.
        if other in context.earlier(tensor) or not fits(with_operands(call, {tensor: other})):
            continue
        sources = _made_of(context, other)
        is_prediction = any(op.name in families.LAYERS for op in sources.values())
        if other.op not in own and tensor.op not in sources and not (is_given and is_prediction):
            return other
    return None


def _made_of(context: Context, tensor: Version) -> dict[int, Op]:
    """The nearest operations behind a tensor, back to the last layers."""
    found, queue = dict[int, Op](), [tensor.op]
    for op_id in queue:
        if op_id not in found and len(found) < _MOST_BEHIND and (op := context.ops.get(op_id)):
            found[op_id] = op
            queue += [] if op.name in families.LAYERS else [given.op for given in op.inputs]
    return found


def _began_as(context: Context, tensor: Version, dtype: str) -> bool:
    """Whether its values were of the wanted kind until a cast, a constructor or the like changed them."""
    for op, _ in context.trail(tensor, "dtype").hops:
        data = gradients.data_of(op)
        given = [each.meta.dtype for each in op.inputs[-1:] if op.name in _CHANGING_KIND]
        if op.name == "bernoulli":
            given.append("bool")
        if any(_kind(each) == _kind(dtype) for each in (*given, data.text if data else "")):
            return True
    return False


def _kind(dtype: str) -> str:
    return next((kind for kind in ("int", "float", "bool") if kind in dtype), "")
