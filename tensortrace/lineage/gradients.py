"""Which recorded tensors require a gradient, and which operations end one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.signatures import LEGACY_CONSTRUCTOR
from tensortrace.lineage.records import Gradient, Op, OtherArgument, Version

MOST_SEARCHED = 20_000
_CONSTRUCTORS = families.names("tensor as_tensor asarray from_numpy new_tensor new scalar_tensor")
_LOSSES = families.CLASS_LOSSES | families.SAME_SHAPE_LOSSES | families.POINTWISE_LOSSES
_WEIGHTED = families.LAYERS | families.MATRIX_PRODUCTS
_SECOND_IS_A_PATTERN = families.names("to type_as view_as reshape_as expand_as")


def gradient_of(ops: Mapping[int, Op], tensor: Version) -> Gradient:
    op = ops.get(tensor.op)
    return op.gradient if op and ("float" in tensor.meta.dtype or "complex" in tensor.meta.dtype) else ""


def value_inputs(op: Op) -> list[Version]:
    """The operands, less those that only lend their shape, dtype or device."""
    if op.name.endswith("_like") or op.name.startswith("new"):
        return op.inputs[1:]
    return op.inputs[:1] if op.name in _SECOND_IS_A_PATTERN else op.inputs


def data_of(op: Op) -> OtherArgument | None:
    """The number, list or array of which a constructor made its tensor."""
    if op.name not in _CONSTRUCTORS and not LEGACY_CONSTRUCTOR.fullmatch(op.name):
        return None
    given = (value for value in (*op.args, *op.kwargs.values()) if isinstance(value, OtherArgument))
    return next((value for value in given if value.type not in ("dtype", "device")), None)


def graph_behind(ops: Mapping[int, Op], roots: Iterable[Version], most: int = MOST_SEARCHED) -> dict[int, Op]:
    """The operations that a gradient from these tensors passes, with the leaves that it reaches."""
    found: dict[int, Op] = {}
    queue = list(roots)
    for tensor in queue:
        if tensor.op in found or len(found) >= most or (op := ops.get(tensor.op)) is None:
            continue
        found[op.id] = op
        if op.gradient != "leaf":
            inputs = value_inputs(op)
            # The result of a custom function gets its gradient only after it was recorded.
            queue += [given for given in inputs if gradient_of(ops, given)] or inputs
    return found


def without_gradient(
    ops: Mapping[int, Op], root: Version, leave_out: Iterable[Version] = (), most: int = MOST_SEARCHED
) -> dict[int, Op]:
    """The operations behind a tensor that has no gradient, back to those whose operands had one."""
    found: dict[int, Op] = {}
    queue, skipped = [root], set(leave_out)
    for tensor in queue:
        if tensor.op in found or len(found) >= most or (op := ops.get(tensor.op)) is None:
            continue
        found[op.id] = op
        queue += [given for given in value_inputs(op) if given not in skipped and not gradient_of(ops, given)]
    return found


def lost_at(ops: Mapping[int, Op], op: Op) -> list[Version]:
    """The operands with a gradient, of an operation that did not hand it on."""
    return [given for given in value_inputs(op) if gradient_of(ops, given)]


def are_the_last_layers(ops: Mapping[int, Op], weights: set[int], loss: Version) -> bool:
    """Whether these leaves are used once each, between all other weights and a loss that has targets."""
    graph = sorted(graph_behind(ops, [loss]).values(), key=lambda op: op.id)
    uses = Counter(given.op for op in graph for given in op.inputs)
    if not any(op.name in _LOSSES for op in graph) or any(uses[weight] != 1 for weight in weights):
        return False
    # For each operation: whether it comes of these weights, and whether of others.
    pasts: dict[int, tuple[bool, bool]] = {}
    trained = {op.id for op in graph if op.gradient == "leaf"} - weights
    for op in graph:
        given = [pasts.get(tensor.op, (False, False)) for tensor in op.inputs]
        theirs, others = any(past[0] for past in given), any(past[1] for past in given)
        has_other_weight = any(tensor.op in trained for tensor in op.inputs)
        if op.name in _WEIGHTED and theirs and (has_other_weight or not others):
            return False  # They come first, or other weights follow them.
        is_leaf = op.gradient == "leaf"
        pasts[op.id] = (op.id in weights, op.id not in weights) if is_leaf else (theirs, others)
    return True
