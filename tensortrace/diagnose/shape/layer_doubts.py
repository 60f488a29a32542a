"""Says when a layer that is built for the size which reaches it may not be what was meant."""

from __future__ import annotations

import ast
import math
from collections.abc import Sequence

from tensortrace.diagnose.engine import size_history
from tensortrace.diagnose.engine.callers import is_in_constructor, passed_through
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.doubts import never_mentions, unused_layer
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.axes import integers
from tensortrace.lineage.operators.description import Call, Family
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Op
from tensortrace.syntax.program import Program

_NEARBY = 200
_LOADING = r"load_state_dict|torch\.load|load_from_checkpoint"
_RESIZING = r"(?i:resize|crop|interpolate|(img|image|input)_?size)"


def may_lack_a_step(size: int, factors: Sequence[int]) -> bool:
    """Whether a layer's size is what one pooling more or less, or a global one, would give."""
    channels, *sides = factors
    halved = [channels * math.prod(round_(side / 2) for side in sides) for round_ in (math.floor, math.ceil)]
    return size in (*halved, channels, math.prod(factors) * 2 ** len(sides))


def may_suit_other_input(context: Context, size: int, factors: Sequence[int], data: Trail) -> bool:
    """Whether a layer after a flatten may be right, and the pictures of the wrong size."""
    channels, *sides = factors
    if len(sides) != 2 or sides[0] != sides[1]:
        return True
    side = math.isqrt(size // channels)
    if channels * side**2 != size:
        return False
    # A size that only overlooks what the convolutions cut off was worked out for these pictures.
    chain = size_history.changes(context, data)
    calls = (call_of(link.hops[-1].op) for link in chain if link.origin)
    strides = [_stride(call) for call in calls if call.is_a(Family.CONVOLUTION, Family.POOL)]
    return size_history.size_at_origin(chain[-1]) != side * math.prod(strides)


def _stride(call: Call) -> int:
    return max(integers(call.get("stride") or call.get("kernel_size", 1)), default=1)


def size_condition(
    context: Context, built: Op, size: int, condition: str, *, may_be_resized: bool = False
) -> str:
    """Nothing, if the program shows no other reading than that a layer was built for the wrong size."""
    is_plain = (
        (never_mentions(context, _LOADING) or _is_built_after_loading(context, built))
        and (not may_be_resized or never_mentions(context, _RESIZING))
        and not _is_left_unused(context, size)
    )
    return unused_layer(context) if is_plain else condition


def _is_built_after_loading(context: Context, built: Op) -> bool:
    """A new head, put on a model once the program's only checkpoint is in it, has no saved size to keep."""
    load = next(
        (op for op in context.recent(frozenset({"copy_"}), built) if passed_through(op, "load_state_dict")),
        None,
    )
    if load is None or is_in_constructor(built):
        return False
    line = built.site.location

    def loads_once(program: Program) -> bool:
        calls = program.everything(program.statement(line), ast.Call)
        return sum(call.called in ("load_state_dict", "load_from_checkpoint") for call in calls) == 1

    return context.can_tell(loads_once)


def _is_left_unused(context: Context, size: int) -> bool:
    """Whether the model computed something of the layer's size, and passed on something else."""
    ops = [*filter(None, map(context.ops.get, range(context.op.id - _NEARBY, context.op.id + 1)))]
    used = {tensor for op in ops for tensor in op.inputs}
    computing = families.LAYERS | families.JOINS | families.POOLS | families.UNARY | families.RESHAPES
    own = (op for op in ops if op.outputs and op.site.module_type and not _is_part_of_attention(context, op))
    made = (op.outputs[0] for op in own if op.name in computing)
    return any(tensor not in used and size in tensor.shape[1:] for tensor in made)


def _is_part_of_attention(context: Context, op: Op) -> bool:
    """Attention that fails leaves what it has computed so far unused."""
    return context.is_inside_failing_call(op) and passed_through(op, "MultiheadAttention")
