"""Operands whose dtypes do not go together, do not suit their role, or have no kernel."""

from __future__ import annotations

import re
from dataclasses import replace

from tensortrace.diagnose.dtype.explain import dtype_side, explain_dtype
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding, ranked
from tensortrace.diagnose.engine.candidates import Candidate, Side
from tensortrace.diagnose.engine.causes import explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import covering
from tensortrace.diagnose.engine.dtypes import dtypes_named_in, is_float
from tensortrace.diagnose.engine.operand_names import row
from tensortrace.diagnose.engine.trail import Hop, Trail
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.operators.dtypes import BY_ROLE, holds_values, misfit_for_role
from tensortrace.lineage.operators.traits import Trait
from tensortrace.lineage.records import (
    Meta,
    OtherArgument,
    Version,
)

_MOST_ROWS = 3


def diagnose_dtype(context: Context) -> Finding | None:
    if context.op.name == "check" and not dtypes_named_in(context.failure.message)[1:]:
        return _refused_by_message(context) or diagnose_mixed(context)
    if isinstance(out := context.op.kwargs.get("out"), Version):
        return _misfit(context) or diagnose_mixed(context) or _unfit_out(context, out)
    return _misfit(context) or diagnose_mixed(context) or _refused_by_message(context)


def diagnose_unsupported(context: Context) -> Finding | None:
    if "MPS" in context.failure.message and "float64" in context.failure.message:
        return _float64_on_mps(context)
    return _misfit(context) or _no_kernel(context)


def diagnose_mixed(context: Context, after: str = "") -> Finding | None:
    call = context.call
    data = [tensor for tensor in context.inputs if holds_values(call, tensor)]
    shaped = [tensor for tensor in data if tensor.shape]
    by_dtype: dict[str, Version] = {}
    for tensor in shaped if len({tensor.meta.dtype for tensor in shaped}) > 1 else data:
        by_dtype.setdefault(tensor.meta.dtype, tensor)
    floats = [tensor for dtype, tensor in by_dtype.items() if is_float(dtype)]
    tensors = (floats if len(floats) > 1 else list(by_dtype.values()))[:_MOST_ROWS]
    if len(tensors) < 2:
        return None
    pairs = ((one, next(tensor for tensor in tensors if tensor != one)) for one in tensors)
    sides = (dtype_side(context, one, other.meta.dtype, other) for one, other in pairs)
    odd, other, *_ = ranked(explain_dtype(context, side) for side in sides)
    alike = [tensor for tensor in shaped if tensor.meta.dtype == odd.tensor.meta.dtype]
    odd = covering(
        odd,
        alike,
        lambda tensor: explain_dtype(
            context, dtype_side(context, tensor, other.tensor.meta.dtype, other.tensor)
        ),
    )
    title = f"{odd.tensor.meta.dtype} met {other.tensor.meta.dtype} in {naming.place_name(context.op)}{after}"
    rows = [row(context, tensor, tensor == odd.tensor) for tensor in tensors]
    return build_finding(context, "dtype", title, rows, odd, other)


def _needs(context: Context, tensor: Version, wanted: str, purpose: str = "") -> Finding:
    title = f"{naming.place_name(context.op)} needs {wanted}{purpose}, and got {tensor.meta.dtype}"
    shown = context.inputs[:_MOST_ROWS] if tensor in context.inputs[:_MOST_ROWS] else [tensor]
    best = explain_dtype(context, dtype_side(context, tensor, wanted))
    return build_finding(
        context, "dtype", title, [row(context, each, each == tensor) for each in shown], best
    )


def _misfit(context: Context) -> Finding | None:
    if misfit := misfit_for_role(context.call):
        role = context.call.role_of(misfit.tensor)
        if role is Role.SUBSCRIPT:
            role = Role.MASK if _looks_like_mask(context, misfit.tensor) else Role.INDEX
        return _needs(context, misfit.tensor, BY_ROLE[role][0], f" for its {role.value}")
    for tensor in context.call.in_role(Role.TARGET):
        if context.call.is_a(Family.CLASS_LOSS) and not is_float(tensor.meta.dtype):
            if context.call.input.shape[1:2] in ((), (1,)) or _holds_classes(context):
                return _lacks_scores(context)
            return _needs(
                context,
                tensor,
                context.call.input.meta.dtype,
                " for targets that have a value for each class",
            )
    return None


def _unfit_out(context: Context, out: Version) -> Finding | None:
    """The operands agree, so the dtypes that the message names are those of the result and of ``out``."""
    named = dtypes_named_in(context.failure.message)
    wanted = [dtype for dtype in named if dtype != out.meta.dtype]
    if out.meta.dtype not in named or not wanted or not re.search(r"\bout(put)?\b", context.failure.message):
        return None
    return _needs(context, out, wanted[0], " for out=")


def _holds_classes(context: Context) -> bool:
    origin = context.trail(context.call.input, "ndim").origin
    return origin is not None and origin.name in ("argmax", "max")


def _lacks_scores(context: Context) -> Finding:
    scores = context.call.input
    side = Side(context.trail(scores, "ndim"))
    best = explain(context, side, "scores", Candidate(side.trail, "It has the shape of the labels"))
    title = f"{naming.place_name(context.op)} needs a score for each class, and got {scores.meta.shape_text}"
    rows = [row(context, each, each == scores) for each in context.inputs[:_MOST_ROWS]]
    return build_finding(context, "dtype", title, rows, best)


def _looks_like_mask(context: Context, subscript: Version) -> bool:
    """Zeros and ones that were converted to indices would run, and pick the first two rows."""
    if subscript.shape != context.call.input.shape[: len(subscript.shape)]:
        return False
    ops = [op for op, _ in context.trail(subscript, "dtype").hops]
    was_bool = any(tensor.meta.dtype == "bool" for op in ops for tensor in op.inputs[:1])
    was_bool |= any(
        op.name == "setitem" and (op.args[-1] is True or op.args[-1] == OtherArgument("bool")) for op in ops
    )
    return len(subscript.shape) > 1 or was_bool or any(op.name == "bernoulli" for op in ops)


def _refused_by_message(context: Context) -> Finding | None:
    """No role or pair is at fault, so the message, or the test that failed, has to name what is wanted."""
    test, message = str(context.op.kwargs.get("test", "")), context.failure.message
    tensors = [tensor for tensor in context.inputs if not context.is_weight(tensor)]
    integers = [tensor for tensor in tensors if "int" in tensor.meta.dtype]
    if indices := [tensor for tensor in context.call.in_role(Role.INDEX) if tensor.meta.dtype != "int64"]:
        return _needs(context, indices[0], "int64", " for its indices")
    if integers and "mask" in message:
        return _needs(context, integers[0], "bool", " or floats for its mask")
    if integers and "is_floating_point" in test:
        return _needs(context, integers[0], "float32")
    if allowed := dtypes_named_in(" ".join(re.findall(r"torch\.\w+", test))):
        refused = [tensor for tensor in tensors if tensor.meta.dtype not in allowed]
    else:
        named = dtypes_named_in(message)
        refused = [tensor for tensor in tensors if tensor.meta.dtype in named]
        allowed = [dtype for dtype in named if all(tensor.meta.dtype != dtype for tensor in tensors)]
    if not allowed or not refused:
        return None
    purpose = " to work in place" if families.is_in_place(context.op.name) else ""
    return _needs(context, refused[0], "int64" if "int64" in allowed else allowed[0], purpose)


def _no_kernel(context: Context) -> Finding | None:
    call, message = context.call, context.failure.message
    takes_floats = not call.is_a(Family.WHOLE_NUMBERS)
    named = [tensor for tensor in context.inputs if tensor.meta.dtype in dtypes_named_in(message)]
    unfit = [tensor for tensor in context.inputs if is_float(tensor.meta.dtype) != takes_floats]
    data = [tensor for tensor in unfit if call.role_of(tensor) not in BY_ROLE or not takes_floats]
    tensor = next((t for t in (*(t for t in named if t in data), *named, *data)), None)
    if tensor is None:
        return None
    wanted = "float32" if takes_floats else "int64" if call.in_role(Role.INDEX) else "bool"
    side = dtype_side(context, tensor, wanted)
    best = explain(context, side, "unsupported", explain_dtype(context, side))
    device = "" if tensor.meta.device == "cpu" else f" on {tensor.meta.device}"
    title = f"{naming.place_name(context.op)} does not support {tensor.meta.dtype}{device}"
    is_alone = sum(other.meta.dtype == tensor.meta.dtype for other in context.inputs) == 1
    rows = [row(context, other, is_alone and other == tensor) for other in context.inputs[:_MOST_ROWS]]
    return build_finding(context, "unsupported", title, rows, best)


def _float64_on_mps(context: Context) -> Finding:
    tensor = next((tensor for tensor in context.inputs if tensor.meta.dtype == "float64"), None)
    if tensor:
        best = explain_dtype(context, dtype_side(context, tensor, "float32"))
    else:  # The failing call itself would have made one, from an array or by a cast.
        made = Trait(Version(context.op.id, 0, Meta("mps", "float64", None)), "dtype")
        best = explain_dtype(context, Side(Trail(made, (Hop(context.op, made),), True), "float32"))
        best = replace(best, trail=Trail(made, (), True))
    rows = [row(context, each, each == tensor) for each in context.inputs[:_MOST_ROWS]]
    return build_finding(context, "unsupported", "mps does not support float64", rows, best)
