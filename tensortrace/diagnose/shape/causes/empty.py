"""How a dimension came to have length 0."""

from __future__ import annotations

import ast

from tensortrace.diagnose.edits.repairs import append
from tensortrace.diagnose.engine import batches, naming, size_history
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at, doubted
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.leads.unrecorded_lines import array_lines
from tensortrace.diagnose.engine.operand_names import name_of
from tensortrace.diagnose.engine.origins import own_origin
from tensortrace.diagnose.shape import edits
from tensortrace.diagnose.shape.origins import size_fact
from tensortrace.lineage.operators.axes import index_items, is_mask
from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.operators.table import call_of, find_clash
from tensortrace.lineage.records import (
    Op,
    OtherArgument,
    Slice,
)
from tensortrace.lineage.written import parsed_expression

_MOST_NAMED = 8
_OPEN_END = Argued("The slice is the same for any other bound, and takes everything for a bound of 0.")
_FULL_SHAPE = Argued("A list that has rows keeps its shape, and an empty one gets the same columns.")


def _emptied(context: Context, side: Side) -> Op | None:
    return None if batches.sample_line(side.trail, "shape") else own_origin(context, side.trail)


def _guarded(context: Context, side: Side, op: Op, how: str) -> Candidate:
    names = (name_of(context, hop.trait.tensor) for hop in side.trail.hops[:_MOST_NAMED])
    name = next((name for name in names if name.isidentifier()), "")
    guard = f", such as with `if {name}.numel():`" if name else ""
    found = candidate_at(side.trail, op, f"The length became 0{naming.within(op)}: {how}")
    return found.fixed_by(f"handle the empty case{guard}, if it can rightly occur.", context.location)


def _everything(side: Side) -> str:
    sources = size_history.made_by(side.trail).sources
    return f"all {sources[0].size}" if sources else "everything"


@cause("empty/nothing-selected", Level.CERTAIN)
def nothing_selected(context: Context, side: Side) -> Candidate | None:
    """A mask was all False.

        near = points[distances < radius]
        near.max(0)

    Handle the empty case, if it can rightly occur. Otherwise the mask is wrong.
    """
    op = _emptied(context, side)
    call = op and call_of(op)
    if not op or not call or not (call.is_a(Family.FILTER) or call.name in ("getitem", "where")):
        return None
    mask = next(
        filter(is_mask, call.in_role(Role.SUBSCRIPT, Role.MASK) or call.tensors[: call.name != "getitem"]),
        None,
    )
    if mask is None:
        return None
    found = _guarded(context, side, op, f"the mask was all False, and left out {_everything(side)}")
    made = context.trail(mask, "dtype").origin
    return (
        found.showing("The mask was made here", made)
        if made and made.site.location != op.site.location
        else found
    )


@cause("empty/slice-takes-nothing", Level.LIKELY)
def slice_takes_nothing(context: Context, side: Side) -> Candidate | None:
    """A slice starts at or after its end. `x[:-n]` does so when `n` is 0.

        trimmed = x[:, :-padding]

    The finding shows the slice's numbers. For a bound that may be 0, write `x[:-n or None]`.
    """
    op, sources = _emptied(context, side), size_history.made_by(side.trail).sources
    if op is None or op.name != "getitem" or not sources:
        return None
    call = call_of(op)
    items = (item for item, axis in index_items(call.input, call.index) if axis == sources[0].number)
    cut = next(
        (item for item in items if isinstance(item, Slice) and (item.start, item.stop) != (None, None)), None
    )
    if cut is None:
        return None
    bounds = ":".join("" if bound is None else str(bound) for bound in (cut.start, cut.stop))
    found = _guarded(context, side, op, f"the slice [{bounds}] left out {_everything(side)}")
    # A slice that never took anything is wrong, or else the width that it was written for.
    found = found if context.earlier_calls else found.fixed_by("")
    negated = _negated_end(op) if cut.stop == 0 else ""
    if not (negated or context.earlier_calls) and cut.start:
        return doubted(found, size_fact(context, side.trail.continued_by(context.trail(*sources[0]))))
    return (
        found.fixed_by(f"end the slice with `{negated} or None`, since -0 is the start.").proposing(
            _OPEN_END, edits.open_ended(op, negated)
        )
        if negated
        else found
    )


def _negated_end(op: Op) -> str:
    """Such as ``-padding``."""
    node = parsed_expression(op.site.expression)
    ends = (each.upper for each in ast.walk(node) if isinstance(each, ast.Slice)) if node else ()
    negated = (end for end in ends if isinstance(end, ast.UnaryOp) and isinstance(end.op, ast.USub))
    return next((ast.unparse(end) for end in negated if not isinstance(end.operand, ast.Constant)), "")


@cause("empty/empty-list", Level.CERTAIN)
def empty_list(context: Context, side: Side) -> Candidate | None:
    """It was made from an empty list or array, or indexed with one.

        boxes = torch.tensor([])
        boxes[:, 0]

    Handle the empty case. An empty list also loses its other dimensions, which `reshape(-1, 4)` restores.
    """
    op = _emptied(context, side)
    if op is None or not any(isinstance(arg, OtherArgument) and 0 in (arg.shape or ()) for arg in op.args):
        return None
    found = _guarded(
        context,
        side,
        op,
        "it was indexed with an empty list" if op.inputs else "it was made from an empty list or array",
    )
    if not op.inputs and any(isinstance(arg, OtherArgument) and arg.type == "ndarray" for arg in op.args):
        found = found.or_else(*array_lines(context, side.trail))
    clash = find_clash(context.call)
    if clash and clash.first.property == "ndim" and side.tensor.shape == (0,) and not op.inputs:
        rows = {
            tensor.shape[1:] for other in context.same_code(op) for tensor in other.outputs if tensor.shape[0]
        }
        rows = rows or {before.shape[1:] for before in context.earlier(side.tensor)}
        sizes = ", ".join(map(str, min(rows))) if len(rows) == 1 and min(rows) else "n"
        found = found.fixed_by(
            f"give the empty case its full shape, such as with .reshape(-1, {sizes}), or leave it out."
        )
        return found if sizes == "n" else found.proposing(_FULL_SHAPE, append(op, f".reshape(-1, {sizes})"))
    return found
