"""Where a tensor got its dtype, whether that was a choice, and how to convert it."""

from __future__ import annotations

from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.callers import (
    builds_layer,
    is_loaded,
    is_module_conversion,
    passed_through,
)
from tensortrace.diagnose.engine.candidates import Candidate, candidate_at
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.dtypes import HALVES
from tensortrace.diagnose.engine.origins import (
    not_own,
)
from tensortrace.diagnose.engine.reading import code_of
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import (
    Op,
    OtherArgument,
    Version,
)

_FIRST_OPERATIONS = 8


def dtype_trail(context: Context, tensor: Version, wanted: str) -> Trail:
    trail = context.trail(tensor, "dtype")
    if given := _copied_by_library(context, trail):
        trail = trail.continued_by(context.trail(given, "dtype"))
    # An FFT and abs keep the precision that they were given.
    while ("complex" in tensor.meta.dtype) == ("complex" in wanted) and (op := trail.origin) and op.inputs:
        pair = {op.inputs[0].meta.dtype, str(trail.hops[-1].trait.value)}
        if op.name in families.CASTS or pair != {"float64", "complex128"}:
            break
        trail = trail.continued_by(context.trail(op.inputs[0], "dtype"))
    return trail


def _copied_by_library(context: Context, trail: Trail) -> Version | None:
    """A library that makes a tensor with ``dtype=`` passes on that of a tensor which its object holds."""
    op, names = trail.origin, context.failure.names
    if op is None or op.inputs or "dtype" not in op.kwargs or not context.is_inside_failing_call(op):
        return None
    older = (tensor for tensor in names if tensor.meta.dtype == trail.start.value and tensor.op < op.id)
    return next((tensor for tensor in older if "." in names[tensor] and not context.slot(tensor)), None)


def through_layers(context: Context, trail: Trail) -> Trail:
    """Data that a layer has accepted is no more suspect than that layer, so go on to its weights."""
    for op, _ in trail.hops:
        if op.name in families.LAYERS | families.MATRIX_PRODUCTS:
            weights = (
                t for t in op.inputs[1:] if context.is_weight(t, op) and t.meta.dtype == trail.start.value
            )
            if weight := next(weights, None):
                return trail.up_to(op).continued_by(context.trail(weight, "dtype"))
    return trail


def dtype_fact(context: Context, trail: Trail) -> Candidate:
    dtype = str(trail.start.value)
    if found := not_own(context, trail, f"the dtype {dtype}"):
        return found
    op = trail.hops[-1].op
    if is_module_conversion(op):
        text = f"{dtype} was set by a cast of the module"
    elif passed_through(op, "from_pretrained"):
        text = f"{dtype} was asked of from_pretrained"
    elif builds_layer(op):
        text = f"This {naming.maker_name(op)} was built as {dtype}"
    else:
        text = f"{dtype} is what {naming.maker_name(op)} gave"
    return candidate_at(trail, op, text + naming.within(op))


def asks_for_dtype(op: Op) -> bool:
    return any(
        isinstance(arg, OtherArgument) and arg.type == "dtype" for arg in (*op.args, *op.kwargs.values())
    )


def data_of(op: Op) -> OtherArgument | None:
    """The array or list that a tensor was made from."""
    given = (*op.args, *op.kwargs.values())
    return next((arg for arg in given if isinstance(arg, OtherArgument) and arg.shape is not None), None)


def default_setting(context: Context, trail: Trail) -> Op | None:
    """The ``set_default_dtype`` that gave a new tensor its dtype."""
    op, dtype = trail.origin, str(trail.start.value)
    if op is None or op.inputs or asks_for_dtype(op) or dtype == "float32" or is_loaded(op):
        return None
    if (data := data_of(op)) and (data.type != "list" or data.text.startswith("numpy")):
        return None
    setting = next(context.recent(frozenset({"set_default_dtype"}), op), None)
    return (
        setting
        if setting and setting.args[0] == OtherArgument("dtype", dtype) and len(setting.site.via) <= 1
        else None
    )


def is_chosen(context: Context, trail: Trail) -> bool:
    """Whether the program picked this dtype for a whole model, or for all of itself."""
    op = trail.origin
    if op is None:
        return False
    if setting := default_setting(context, trail):
        before = filter(None, map(context.ops.get, range(setting.id - _FIRST_OPERATIONS, setting.id)))
        is_at_top = not setting.site.location or setting.site.location.function in ("", "main")
        return is_at_top and not any(each.inputs for each in before)
    if passed_through(op, "from_pretrained"):
        call = code_of(context, op)
        return bool(call) and any(
            given.arg in ("dtype", "torch_dtype") for given in getattr(call and call.node, "keywords", ())
        )
    return is_module_conversion(op) or (builds_layer(op) and asks_for_dtype(op))


def is_lower_precision(op: Op, dtype: str) -> bool:
    """Whether autocast made a result: it is half precision, which no input was and nobody asked for."""
    is_factory = not op.inputs or op.name.startswith("new_") or op.name.endswith("_like")
    return dtype in HALVES and not (is_factory or op.name in families.CASTS or asks_for_dtype(op))
