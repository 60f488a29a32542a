"""A ``view`` of a tensor whose elements are no longer in order in memory."""

from __future__ import annotations

from contextlib import suppress

from tensortrace.diagnose.edits.repairs import append, rename
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at, doubted
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued, NewArguments
from tensortrace.diagnose.engine.hearing import Hearing
from tensortrace.diagnose.engine.leads.mix_ups import doubt_about_operands
from tensortrace.diagnose.engine.operand_names import row
from tensortrace.diagnose.engine.origins import at_failing_line
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.diagnose.engine.replay import NotKnown, Replay
from tensortrace.diagnose.shape.search import code_to_come
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.catalogue.layout import asked_shape
from tensortrace.lineage.operators.results import Misfit
from tensortrace.lineage.operators.table import UNKNOWN_FORM

_SAME_VALUES = Argued("The tensor keeps its shape and its values, and only their places in memory change.")
_REORDER = (
    families.TRANSPOSES | families.SPLITS | families.names("getitem expand expand_as unbind select unfold")
)
_RETURN_TRANSPOSED = families.RECURRENT | families.names("einsum scaled_dot_product_attention")


def diagnose_strides(context: Context) -> Finding | None:
    if context.call.name not in ("view", "view_as"):
        return None
    tensor = context.call.input
    # Elementwise results keep the order of their input, and they keep its device, so that trail leads there.
    side = Side(context.trail(tensor, "device"))
    fact = Candidate(side.trail, "The operation that reordered it is not among those recorded.")
    place = f" in {naming.place_name(context.op)}" if context.op.site.via else ""
    rows = [row(context, tensor, True)]
    return build_finding(
        context,
        "shape",
        f"view needs contiguous memory{place}",
        rows,
        explain(context, side, "strides", fact),
    )


@cause("shape/not-contiguous", Level.LIKELY, "strides")
def not_contiguous(context: Context, side: Side) -> Candidate | None:
    """A transpose or a slice leaves the elements where they are, and `view` needs them in order.

        heads.transpose(1, 2).view(batch, steps, -1)

    Use `reshape`, or call `.contiguous()` first.
    """
    for op, trait in side.trail.hops:
        name = families.family(op.name)
        if name in _REORDER | _RETURN_TRANSPOSED and op.inputs:
            before, after = op.inputs[0].meta.shape_text, trait.tensor.meta.shape_text
            text = (
                f"{naming.operation_name(op)} took {before} to {after} without putting the elements in order"
            )
            found = candidate_at(
                side.trail, op, text + naming.within(op), "add .contiguous() to that result."
            )
            if context.op.site.via:
                return found if op.site.via else found.proposing(_SAME_VALUES, append(op, ".contiguous()"))
            if code_to_come.lacks_dimensions_used(context):
                text = "The result of this view would also lack a dimension that is asked of it next"
                return doubted(at_failing_line(context, side.trail, text), found)
            if _would_scramble(context):
                text = "A reshape in place of this view would run, and would mix its axes up"
                return doubted(at_failing_line(context, side.trail, text), found)
            found = found.fixed_by(
                "use reshape in place of view, or call .contiguous() first.", context.location
            )
            writer = rename(context.op, context.call.name.replace("view", "reshape"))
            in_order = shown_by(
                not context.layouts.mirrors(op), "the rows and columns are meant to change places"
            )
            is_meant = shown_by(not doubt_about_operands(context), "it is given the tensor that is meant")
            # Inside a model, a tensor seldom loses its batch.
            is_flat = context.op.site.module_type and tuple(asked_shape(context.call)) == (-1,)
            keeps_batch = shown_by(not is_flat, "all the samples are meant to become one row")
            return found.proposing(_SAME_VALUES, writer, assumes=[in_order, is_meant, keeps_batch])
        if name == "contiguous" or not (
            families.keeps_layout(name) or name in families.RESHAPES | {"collate"}
        ):
            break
    return None


def _would_scramble(context: Context) -> bool:
    with suppress(Misfit, NotKnown, *UNKNOWN_FORM):
        hearing = Hearing(context, Replay(context, [NewArguments(context.op, {}, "reshape")]))
        return hearing.after.scrambles(hearing.last.call.op)
    return False
