"""Narrows down where a NaN that a call refused was made, from the tensors that are still alive."""

from __future__ import annotations

import math

from tensortrace.capture.postmortem.scene import Scene
from tensortrace.capture.recorder import read_values
from tensortrace.lineage import gradients
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Op, Version
from tensortrace.lineage.shared_memory import is_given_nan

_MOST_SEARCHED = 3_000
_PARTIAL = families.names(
    "log log2 log10 log1p sqrt rsqrt acos asin atanh acosh logit reciprocal rdiv rtruediv exp xlogy"
)
_SOFTMAXES = families.names("softmax log_softmax")
_ATTENTION = families.names("scaled_dot_product_attention multi_head_attention_forward")


def search(scene: Scene, refused: Version) -> tuple[tuple[Version, ...], tuple[int, ...]]:
    """The tensor and its oldest living ancestor with a NaN, and the operations that can have made that."""
    kinds: dict[Version, str | None] = {refused: "nan"}
    readers = {refused: scene.op.id}
    behind = _back_to_numbers(scene, refused, kinds, readers)
    oldest = min((tensor for tensor, kind in kinds.items() if kind == "nan"), key=lambda tensor: tensor.op)
    if gradients.gradient_of(scene.ops, oldest) == "leaf" or len(behind) >= _MOST_SEARCHED:
        return (refused, oldest), ()
    behind = _back_to_numbers(scene, oldest, kinds, readers)
    is_masked = "inf" in kinds.values() or any(op.name.startswith(("masked_fill", "where")) for op in behind)
    writes = (
        write for tensor, reader in readers.items() for write in scene.memory.writes(tensor, before=reader)
    )
    unread = {write.op.id for write in writes if write.reach == "unread"}
    suspects = tuple(
        op.id for op in behind if _can_make_one(op, is_masked) or _writes_nan(scene, op) or op.id in unread
    )
    # A running mean keeps its old version, though it takes on the NaN of the weights before it.
    weights = (
        t for t, kind in kinds.items() if kind == "nan" and gradients.gradient_of(scene.ops, t) == "leaf"
    )
    return (refused, oldest if suspects else next(weights, oldest)), suspects


def _back_to_numbers(
    scene: Scene, start: Version, kinds: dict[Version, str | None], readers: dict[Version, int]
) -> list[Op]:
    """The operations behind a tensor, as far as weights and the tensors that are known to have no NaN."""
    found: dict[int, Op] = {}
    queue = [start]
    for tensor in queue:
        if tensor not in kinds:
            is_as_read = not scene.memory.writes(tensor, after=readers[tensor])
            values = read_values.after_failure(scene.tensor(tensor)) if is_as_read else None
            kinds[tensor] = None if values is None else read_values.nonfinite_kind(values)
        for op in _makers(scene, tensor, readers[tensor]) if kinds[tensor] in ("nan", None) else ():
            if op.id not in found and len(found) < _MOST_SEARCHED:
                found[op.id] = op
                given = [] if op.gradient == "leaf" or _writes_nan(scene, op) else gradients.value_inputs(op)
                given = [operand for operand in given if "float" in operand.meta.dtype or op.name == "div"]
                readers |= {operand: op.id for operand in given if operand not in readers}
                queue += given
    return list(found.values())


def _makers(scene: Scene, tensor: Version, reader: int) -> list[Op]:
    """The writes through other views, and the tensor's own operation unless those explain the NaN."""
    own = scene.ops.get(tensor.op)
    writes = [] if own and own.gradient == "leaf" else scene.memory.writes(tensor, before=reader)
    is_explained = any(
        write.reach == "all" or (write.reach == "some" and _writes_nan(scene, write.op)) for write in writes
    )
    return [*(write.op for write in writes), *([own] if own and not is_explained else [])]


def _writes_nan(scene: Scene, op: Op) -> bool:
    return is_given_nan(scene.ops.records[op.id])


def _can_make_one(op: Op, is_masked: bool) -> bool:
    name, inputs = families.family(op.name), op.inputs
    if gradients.data_of(op) or op.role in ("preexisting", "opaque", "gap") or op.name.startswith("empty"):
        return True
    if name in ("std", "var", "mean") and inputs:
        return _count(inputs[0]) <= (0 if name == "mean" else _count(op.outputs[0]))
    if name == "pow":
        return type(op.argument(1, "exponent")) is not int
    if name in _ATTENTION:
        return any("mask" in keyword and value is not None for keyword, value in op.kwargs.items())
    return name in _PARTIAL or (name == "div" and len(inputs) > 1) or (name in _SOFTMAXES and is_masked)


def _count(tensor: Version) -> int:
    return math.prod(size or 0 for size in tensor.shape)
