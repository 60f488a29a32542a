"""Where to convert a tensor, and whether that keeps what its values mean."""

from __future__ import annotations

import ast
from dataclasses import replace

from tensortrace.diagnose.dtype import edits
from tensortrace.diagnose.dtype.origins import asks_for_dtype, data_of
from tensortrace.diagnose.dtype.pixels import are_pixels, scaled
from tensortrace.diagnose.edits.repairs import Writer, first_of
from tensortrace.diagnose.engine import batches, steps
from tensortrace.diagnose.engine.advice import at_use, with_step
from tensortrace.diagnose.engine.assumptions import no_layer_unused
from tensortrace.diagnose.engine.callers import is_in_pipeline
from tensortrace.diagnose.engine.candidates import Candidate, Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import as_wanted
from tensortrace.diagnose.engine.dtypes import HALVES, cast_to, is_float
from tensortrace.diagnose.engine.effects import Cast
from tensortrace.diagnose.engine.operand_names import code_for, receiver
from tensortrace.diagnose.engine.proposals import Assumption, meant
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Op, OtherArgument, Version
from tensortrace.syntax.program import Program

_CANCELLING = families.names("sub rsub remainder fmod diff cumsum")
_ARRANGING = families.names(
    "collate pin_memory clone detach contiguous squeeze unsqueeze getitem triu tril expand"
)
_DRAWING = families.names("normal_ uniform_ bernoulli_ exponential_ trunc_normal_")
_RESAMPLING = families.names("interpolate grid_sample")
_OF_LEARNING = ("nn", "optim", "requires_grad", "requires_grad_", "backward", "parameters", "from_pretrained")
_WHOLE_MAKERS = families.names("zeros ones arange randint eye new_zeros new_ones zeros_like ones_like")


def converted(context: Context, side: Side, found: Candidate, fix: str, writer: Writer | None) -> Candidate:
    """Advise ``fix`` at the origin, unless a plain change of dtype there could change the meaning."""
    dtype, wanted = side.value, side.wanted
    if wanted == "bool" and _has_two_readings(context, side):
        return _either_mask(context, side, found)
    if are_pixels(context, side):
        return scaled(context, side, found)
    effect, origin = as_wanted(context, side), side.trail.origin
    if origin and is_float(wanted) and lost_fractions(origin, dtype):
        writer = writer or edits.recast(origin, wanted)
        found = found.fixed_by(f"ask for {wanted} in place of {dtype}, which cuts the fractions off.")
        return found.proposing(effect, writer, assumes=[_has_no_other_reader(origin, dtype)])
    is_shared = not is_float(dtype) and is_float(wanted) and bool(code_for(context, side.tensor))
    condition = _condition(context, side)
    assumes = [meant(condition)] if condition else []
    if is_shared and not condition and context.call.is_a(Family.LAYER, Family.MATRIX_PRODUCT):
        assumes = [no_layer_unused(context, "Embedding")]
    is_fit = writer is not None and context.can_write(edits.for_one_purpose(context, side, writer))
    here = found.fixed_by(fix).proposing(effect, *([writer] if writer and is_fit else []), assumes=assumes)
    if context.is_written_to(side.tensor):
        return here
    if _is_plain_arithmetic(context, side):
        return _widened_other(context, side, found)
    if is_shared or _is_needed_on_the_way(context, side) or (not is_fit and code_for(context, side.tensor)):
        there = with_step(context, found, steps.casting(wanted), assumes=assumes)
        fix = f"convert the tensor with {cast_to(wanted)} just before this call."
        if not there.fix:
            here = found.fixed_by(fix, context.location)
            return here.proposing(
                effect, at_use(context, side.tensor, steps.casting(wanted)), assumes=assumes
            )
        (proposal,) = there.proposals
        everywhere = first_of(edits.at_like_uses(context, side.tensor, wanted), *proposal.writers)
        return replace(there, proposals=(replace(proposal, writers=(everywhere,)),))
    return here


def _has_no_other_reader(origin: Op, dtype: str) -> Assumption:
    def test(context: Context) -> bool | None:
        return all(map(context.program.has_one_reader, context.program.expressions(origin))) or None

    return Assumption(f"nothing else needs it as {dtype}", test)


def lost_fractions(origin: Op, dtype: str) -> bool:
    """Whether floats were made into integers, which a cast back would hide and not undo."""
    data = data_of(origin)
    given = (
        origin.inputs[0].meta.dtype if origin.inputs and origin.name in families.CASTS else data and data.text
    )
    return "int" in dtype and is_float(given or "")


def _is_plain_arithmetic(context: Context, side: Side) -> bool:
    """With no model to set the precision, nothing shows that float32 is enough for float64 data."""
    if (
        (side.value, side.wanted) != ("float64", "float32")
        or not side.other
        or not code_for(context, side.other.tensor)
        or context.is_written_to(side.other.tensor)
    ):
        return False
    has_precedent = context.earlier_calls or batches.collate_on(side.trail)
    return not (context.op.site.via or has_precedent) and context.can_tell(
        lambda program: program.refers_to(*_OF_LEARNING) is False
    )


def _widened_other(context: Context, side: Side, found: Candidate) -> Candidate:
    assert side.other is not None
    other, step = side.other.tensor, steps.casting("float64")
    name = code_for(context, other)
    fix = f"write {receiver(name)}.double(), which loses no digits, unless float32 is enough."
    return found.fixed_by(fix, context.location).proposing(
        Cast((other,), "float64"), at_use(context, other, step)
    )


def _is_needed_on_the_way(context: Context, side: Side) -> bool:
    """What is computed from the tensor on the way, and its other columns, may need the dtype that it has."""
    ops = [op for op, _ in side.trail.hops[:-1]]
    entry = batches.entry_on(side.trail, "dtype")
    if context.is_weight(side.tensor) or not is_float(side.value) or (entry and entry.is_odd):
        return False
    if is_float(side.wanted) and side.wanted not in HALVES:
        # Times and coordinates are large numbers that differ by little.
        return side.value == "float64" and any(families.family(op.name) in _CANCELLING for op in ops)
    needing_floats = families.ARITHMETIC | families.POOLS | _RESAMPLING
    return any(op.name in needing_floats or (op.name == "getitem" and not is_in_pipeline(op)) for op in ops)


def _condition(context: Context, side: Side) -> str:
    dtype, wanted, call = side.value, side.wanted, context.call
    origin = side.trail.origin
    if (
        (dtype, wanted) == ("float64", "float32")
        and origin
        and origin.site.module_type
        and (asks_for_dtype(origin) or origin.name == "double")
    ):
        return "the model is not meant to be float64"
    if is_reduced_elsewhere(context, side):
        return "this part of the model is given the tensor that is meant"
    if origin and origin.name in ("argmax", "argmin", "argsort") and call.is_a(Family.REDUCTION):
        return "the positions themselves are meant to be averaged"
    if origin and origin.name == "tensor" and context.op.name in _DRAWING and origin.id == side.tensor.op:
        return "it is given values, and not the sizes of a new tensor"
    if call.name == "Parameter" and origin and _may_be_a_size(context, origin):
        return "one number is meant, and not a tensor of that size"
    if "complex" in dtype and "complex" not in wanted:
        return "the imaginary part does not matter"
    if is_float(dtype) and wanted == "bool":
        return "" if _holds_whole_numbers(side) else "0 stands for False"
    if is_float(dtype) and not is_float(wanted) and "complex" not in wanted:
        if call.role_of(side.tensor) is Role.CLASSES and call.input.shape[1:2] == (1,):
            return "one score for each sample is meant, and not a binary loss"
        if call.role_of(side.tensor) not in (Role.CLASSES, Role.INDEX, Role.COUNTS, Role.LENGTHS):
            return "the fractions do not matter"
        return "" if _holds_whole_numbers(side) else "the values are whole numbers"
    if call.is_a(Family.SAME_SHAPE_LOSS) and side.tensor == call.target and _may_exceed_one(side):
        return "the targets are 0 and 1"
    is_signal = dtype in ("int16", "uint16") or (call.is_a(Family.CONVOLUTION) and "int" in dtype)
    if is_signal and is_float(wanted) and call.role_of(side.tensor) is Role.DATA:
        return "" if origin and origin.name == "one_hot" else "the values need no scaling"
    return ""


def is_reduced_elsewhere(context: Context, side: Side) -> bool:
    """Whole numbers that one part of a model averages, and another made, may be the wrong argument."""
    origin = side.trail.origin
    is_passed_in = origin is not None and origin.site.module != context.op.site.module
    return is_passed_in and context.call.is_a(Family.REDUCTION) and not is_float(side.value)


def _may_be_a_size(context: Context, origin: Op) -> bool:
    """``torch.tensor(n)`` holds n, where ``torch.Tensor(n)`` has n elements."""

    def is_written_out(program: Program) -> bool:
        return isinstance(program.expression(origin).node.args[0], ast.Constant | ast.UnaryOp)

    return origin.name == "tensor" and not origin.outputs[0].shape and not context.can_tell(is_written_out)


def _may_exceed_one(side: Side) -> bool:
    """Masks in bytes often have 255 for true, and a binary loss with logits takes that without complaint."""
    for op, _ in side.trail.hops:
        if op.name in families.CASTS and op.inputs[0].meta.dtype == "bool":
            return False
        if op.name == "randint":
            bounds = [bound for bound in (*op.args[:2], op.kwargs.get("high")) if type(bound) is int]
            return max(bounds, default=0) != 2
        if families.family(op.name) == "mul" and side.value == "uint8":
            return True
    return bool(side.value == "uint8")


def _holds_whole_numbers(side: Side) -> bool:
    """Whether the floats were whole where they began, and nothing since can have given them fractions."""
    origin, entry = side.trail.origin, batches.entry_on(side.trail, "dtype")
    if origin is None or (entry and batches.begins_in_collate(side.trail)):
        return False
    for op, _ in side.trail.hops:
        call = call_of(op)
        if call.is_a(Family.ROUNDING) or call.name in ("floor_divide", "bernoulli"):
            return True
        if op is not origin and not _adds_no_fractions(op):
            return False
    if origin.inputs and origin.name in families.CASTS:
        return not is_float(origin.inputs[0].meta.dtype)
    if data := data_of(origin):
        return "int" in data.text or "bool" in data.text
    return origin.name in _WHOLE_MAKERS


def _adds_no_fractions(op: Op) -> bool:
    if op.name == "setitem":
        written = op.args[-1]
        return (
            not is_float(written.meta.dtype)
            if isinstance(written, Version)
            else type(written) is int or written == OtherArgument("int")
        )
    if op.name in _RESAMPLING:
        return str(call_of(op).get("mode")).startswith("nearest")
    arranging = (Family.TRANSPOSE, Family.RESHAPE, Family.JOIN, Family.SPLIT, Family.MOVE, Family.CAST)
    return call_of(op).is_a(*arranging) or families.family(op.name) in _ARRANGING


def _has_two_readings(context: Context, side: Side) -> bool:
    """A mask of numbers marks what to keep in one convention, and what to leave out in the other."""
    call = context.call
    is_attention = call.role_of(side.tensor) is Role.ATTENTION_MASK or call.name == "check"
    is_triangle = any(op.name == "triu" for op, _ in side.trail.hops)
    is_filling = call.name == "masked_fill" and side.value != "uint8" and not is_triangle
    return is_filling or (is_attention and not is_float(side.value))


def _either_mask(context: Context, side: Side, found: Candidate) -> Candidate:
    name = receiver(code_for(context, side.tensor) or "mask")
    meanings = {"scaled_dot_product_attention": "attend to", "masked_fill": "fill"}
    meaning = meanings.get(context.call.name, "ignore")
    found = found.fixed_by(
        f"pass {name}.bool() if 1 marks what to {meaning}, and {name}.eq(0) if 0 does.", context.location
    )
    as_is = steps.casting("bool")
    for step, mark in ((as_is, 1), (as_is._replace(text=".eq(0)"), 0)):
        writer, reading = at_use(context, side.tensor, step), f"{mark} marks what to {meaning}"
        found = found.proposing(Cast((side.tensor,), "bool"), writer, reading=reading)
    return found
