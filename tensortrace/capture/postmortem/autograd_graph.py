"""Reads autograd's graph after it has refused, and ties its nodes to the recorded operations."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import torch
from torch.autograd.function import BackwardCFunction
from torch.optim import Optimizer

from tensortrace.capture.mode.private_names import DisableTorchFunction
from tensortrace.capture.postmortem import source_search
from tensortrace.capture.postmortem.scene import Scene
from tensortrace.capture.recorder import graphs
from tensortrace.lineage import gradients
from tensortrace.lineage.errors import Complaint, complaint_in
from tensortrace.lineage.evidence import GraphEvidence, SavedTensor
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Location, Op, Version, versions_in
from tensortrace.lineage.store.packing import GRAPH, LEAF, unpack_argument, unpack_version
from tensortrace.syntax.assignments import added_to_list, targets_of
from tensortrace.syntax.code import Code

_MOST_LISTED = 2_000
_MOST_LOOKED_UP = 300
_SWITCHES = {"no_grad", "inference_mode", "set_grad_enabled"}
_TO_NUMBERS = ("item", "numpy", "tolist")


def gather(scene: Scene) -> GraphEvidence | None:
    complaint, op = scene.complaint, scene.op
    if op.name in ("numpy", "array"):
        found = GraphEvidence(collected=_collected(scene))
        return found if found.collected or complaint is Complaint.NUMPY_WITH_GRADIENT else None
    if complaint is Complaint.INFERENCE_TENSOR:
        return GraphEvidence(switched_off=_switches(scene, [tensor.op for tensor in op.inputs]))
    if op.name not in families.BACKWARD or not op.args:
        return None
    roots = list(versions_in(op.args[0]))
    if complaint in (Complaint.NO_GRADIENT, Complaint.PLAIN_INPUT):
        return _without_gradient(scene, roots)
    if complaint in (Complaint.GRAPH_FREED, Complaint.SAVED_TENSOR_CHANGED):
        return _unusable_nodes(scene, roots, str(scene.error))
    return GraphEvidence()


def _unusable_nodes(scene: Scene, roots: list[Version], message: str) -> GraphEvidence:
    graph = gradients.graph_behind(scene.ops, roots)
    records = scene.recorder.store.records
    numbered = sorted(
        (record[GRAPH], op_id)
        for op_id in graph
        if type(record := records.get(op_id)) is tuple and record[GRAPH] not in (None, LEAF)
    )
    # Reading a checkpointed tensor would run the program's forward again.
    may_recompute = any("checkpoint" in name.lower() for op in graph.values() for name in op.site.via)
    freed, overwritten = set[int](), list[tuple[int, SavedTensor]]()
    for node in _nodes(scene, roots):
        position = bisect_right(numbered, number := node._sequence_nr(), key=lambda pair: pair[0])
        for slot, refusal in _refusals(node, may_recompute) if position < len(numbered) else ():
            if complaint_in(refusal) is Complaint.GRAPH_FREED:
                freed.add(numbered[position][1])
            elif refusal.partition(" Hint:")[0] == message.partition(" Hint:")[0]:
                overwritten.append((number, SavedTensor(_saver(scene, node, numbered[position][1]), slot)))
    return GraphEvidence(
        _earlier_calls(scene),
        tuple(sorted(freed)[:_MOST_LISTED]) if scene.complaint is Complaint.GRAPH_FREED else (),
        # The engine runs the newest node first.
        max(overwritten, key=lambda pair: pair[0])[1] if overwritten else None,
        _optimized(scene),
    )


def _saver(scene: Scene, node: Any, op_id: int) -> int:
    """A custom function's node is older than its ``forward``, whose operations have no nodes of their own."""
    if not isinstance(node, BackwardCFunction):
        return op_id
    forward = f".{type(node).__name__.removesuffix('Backward')}.forward"
    for op in filter(None, map(scene.ops.get, range(op_id, op_id - _MOST_LOOKED_UP, -1))):
        if op.site.location and f".{op.site.location.function}".endswith(forward):
            return op.id
    return op_id


def _nodes(scene: Scene, roots: list[Version]) -> list[Any]:
    with DisableTorchFunction():
        return graphs.nodes_behind(
            tensor.grad_fn for tensor in map(scene.tensor, roots) if tensor is not None
        )


def _refusals(node: Any, may_recompute: bool) -> Iterator[tuple[str, str]]:
    """Reading a saved tensor raises what ``backward`` did. One that has hooks is not read."""
    kind: type = type(node)
    for slot in graphs.slots_of(kind):
        try:
            if not any(getattr(part, "unpack_hook", may_recompute) for part in graphs.packed_in(node, slot)):
                getattr(node, "saved_tensors" if isinstance(node, BackwardCFunction) else f"_saved_{slot}")
        except RuntimeError as error:
            yield slot, str(error)


def _earlier_calls(scene: Scene) -> tuple[int, ...]:
    recorder = scene.recorder
    calls = [call for call in recorder.backward_calls if call.id < scene.op.id][:-1]
    for call in calls:
        roots, kept = tuple(map(unpack_argument, call.roots)), {"retain_graph": call.keeps_graph}
        recorder.store.records[call.id] = Op(call.id, call.name, recorder.site(call.place), roots, kept)
    return tuple(call.id for call in reversed(calls))


def _without_gradient(scene: Scene, roots: list[Version]) -> GraphEvidence:
    ops = scene.ops
    plain = [root for root in roots if not gradients.gradient_of(ops, root)]
    behind = [op for root in plain[:1] for op in gradients.without_gradient(ops, root).values()]
    made = [op for op in behind if gradients.data_of(op)][:_MOST_LOOKED_UP]
    return GraphEvidence(
        optimized=_optimized(scene),
        switched_off=_switches(scene, [op.id for op in behind if gradients.lost_at(ops, op)]),
        left_graph={op.id: line for op in made if (line := _left_graph(scene, op))},
    )


def _optimized(scene: Scene) -> tuple[Version, ...]:
    optimizers = [value for value in scene.in_reach() if issubclass(type(value), Optimizer)]
    groups = [group for optimizer in optimizers for group in vars(optimizer).get("param_groups", ())]
    versions = (scene.recorder.tensors.version(tensor) for group in groups for tensor in group["params"])
    return tuple(map(unpack_version, filter(None, versions)))[:_MOST_LISTED]


def _switches(scene: Scene, op_ids: list[int]) -> dict[int, Location]:
    setting = None if torch.is_grad_enabled() else source_search.only_call(scene, _is_setting)
    found = {op_id: _switch_around(scene, op_id) for op_id in op_ids[:_MOST_LISTED]}
    found = {op_id: line or (setting.location if setting else None) for op_id, line in found.items()}
    return {op_id: line for op_id, line in found.items() if line}


def _is_setting(call: Code) -> bool:
    """A statement that turns gradients off from there on."""
    is_statement = isinstance(call.parent.node, ast.Expr)
    return is_statement and ast.unparse(call.node).endswith(
        ("set_grad_enabled(False)", "no_grad().__enter__()")
    )


def _switch_around(scene: Scene, op_id: int) -> Location | None:
    """The ``with`` line or decorator. For one in a library, the user's line that called it."""
    is_in_library = False
    for code, is_users in scene.stack_of(op_id):
        if is_in_library and is_users:
            return code.location
        for switch in code.managers():
            if switch.words & _SWITCHES and not ast.unparse(switch.node).endswith("enabled(True)"):
                if is_users:
                    return switch.location
                is_in_library = True
    return None


def _left_graph(scene: Scene, op: Op) -> Location | None:
    start, is_users = next(scene.stack_of(op.id), (None, False))
    if start is None or not is_users or not isinstance(start.node, ast.Call) or not start.node.args:
        return None
    fed = source_search.feeding(scene, start.at(start.node.args[0]))
    return next(
        (call.location for code in fed for call in code.inside(ast.Call) if _gives_numbers(call)), None
    )


def _gives_numbers(call: Code) -> bool:
    """``float(x)`` converts a tensor, and ``x.float()`` or ``float("inf")`` does not."""
    if call.called != "float":
        return call.called in _TO_NUMBERS
    return isinstance(call.node.func, ast.Name) and any(call.at(given).words for given in call.node.args)


def _collected(scene: Scene) -> Location | None:
    """Where the tensor's variable, or the expression that made it, joins a list that is then converted."""
    stack = [
        code for tensor in scene.op.inputs[:1] for code, is_users in scene.stack_of(tensor.op) if is_users
    ]
    failing = [code for code, is_users in scene.stack_of(scene.op.id) if is_users]
    # By words, so that ``self.losses`` is known again as ``trainer.losses``.
    converted = {
        word for start in failing for code in source_search.feeding(scene, start) for word in code.words
    }
    direct = {each.one_line for code in failing[:1] for each in code.inside(ast.Name, ast.Attribute)}
    # A line that is still running has yet to put its result anywhere.
    for made in (each for each in stack if each not in failing):
        names = {target.one_line for target in targets_of(made)} - direct
        for call in made.scope.inside(ast.Call):
            if (held := added_to_list(call)) and (held.words - {"self"}) & converted:
                whole = call.node.args[-1]
                for item in map(call.at, getattr(whole, "elts", [whole])):
                    if item == made or (item.one_line in names and call.node.lineno >= made.node.lineno):
                        return call.location
    return None
