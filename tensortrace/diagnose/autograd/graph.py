"""What the autograd causes share: the user's line for an operation, names, and paths through the graph."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import replace

from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.candidates import Candidate
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import row
from tensortrace.diagnose.engine.reading import statement_at
from tensortrace.diagnose.engine.trail import Hop, Trail
from tensortrace.lineage import gradients
from tensortrace.lineage.evidence import GraphEvidence
from tensortrace.lineage.findings import Operand
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.operators.traits import Trait
from tensortrace.lineage.records import Location, Op, Version, versions_in
from tensortrace.lineage.written import tensor_name, written_arguments
from tensortrace.syntax.code import Code

_MOST_HOPS = 50


def evidence(context: Context) -> GraphEvidence:
    return context.failure.graph or GraphEvidence()


def roots_of(call: Op) -> list[Version]:
    """The tensors that a ``backward`` or ``autograd.grad`` differentiates."""
    return list(versions_in(call.args[:1]))


def outside_models(context: Context, op: Op) -> Location | None:
    """The line that got an operation's result: from the model or the function that returned it."""
    lines = op.site.lines
    inside = [n for n, line in enumerate(lines) if line.function.endswith((".forward", ".__call__"))]
    outside = lines[inside[-1] + 1 :] if inside else lines
    statements = ((line, statement_at(context, line)) for line in outside)
    kept = (line for line, code in statements if not (code and isinstance(code.node, ast.Return)))
    return next(kept, outside[0] if outside else op.site.location)


def switched_on(context: Context, op: Op) -> Location | None:
    """The ``with`` line that turned gradients on for an operation."""
    statements = filter(None, (statement_at(context, line) for line in op.site.lines))
    switches = (context.program.enclosing(code, "enable_grad", "set_grad_enabled") for code in statements)
    return next((switch.location for switch in switches if switch), None)


def result_name(context: Context, op: Op) -> str:
    """What the line outside the model calls an operation's result."""
    targets = targets_on(context, outside_models(context, op))
    return context.failure.names.get(op.outputs[0]) or (
        targets[0].one_line if len(targets) == 1 else name_for(context, op.outputs[0])
    )


def targets_on(context: Context, line: Location | None) -> list[Code]:
    """What a line assigns to. A tuple gives its items."""
    code = statement_at(context, line)
    if code is None or not isinstance(code.node, ast.Assign):
        return []
    target = code.node.targets[0]
    return [code.at(each) for each in (target.elts if isinstance(target, ast.Tuple) else [target])]


def name_for(context: Context, tensor: Version) -> str:
    """A name for a tensor from anywhere in the graph, not only from the failing line."""
    op = context.ops.get(tensor.op)
    if name := context.failure.names.get(tensor) or tensor_name(tensor, op):
        return name
    if op is None or op.role != "operator":
        return "the tensor"
    targets = op.site.target.split(" , ")
    if len(targets) == 1 and targets[0] and len(op.outputs) == 1:
        return targets[0]
    if op.site.expression and not op.site.via:
        return naming.shortened(op.site.expression)
    return f"the result of {naming.place_name(op)}"


def root_row(context: Context, root: Version) -> Operand:
    found = row(context, root)
    return replace(found, name="the loss") if found.name.startswith("(from") else found


def operand_name(context: Context, op: Op, tensor: Version) -> str:
    """The same, preferring what the line of an operation that used it calls it."""
    call = call_of(op)
    if context.is_weight(tensor, op) and op.site.module_type:
        parameter = call.parameter_of(tensor)
        layer = naming.module_name(op.site)
        return f"{layer}.{parameter}" if parameter in ("weight", "bias") else f"a weight of {layer}"
    return written_arguments(op).get(tensor) or name_for(context, tensor)


def leaves_behind(context: Context, tensors: Iterable[Version]) -> list[Op]:
    return [op for op in gradients.graph_behind(context.ops, tensors).values() if op.gradient == "leaf"]


def path_from(context: Context, op: Op, end: Version) -> Trail:
    """The shortest way from an operation's result to a tensor, or just that tensor if there is none."""
    reached: dict[int, tuple[Version, int | None]] = {end.op: (end, None)}
    queue = [end.op]
    for op_id in queue:
        if op.id in reached or len(queue) > gradients.MOST_SEARCHED:
            break
        for tensor in gradients.value_inputs(later) if (later := context.ops.get(op_id)) else ():
            if tensor.op >= op.id and tensor.op not in reached:
                reached[tensor.op] = (tensor, op_id)
                queue.append(tensor.op)
    hops: list[Hop] = []
    at = op.id if op.id in reached else None
    while at is not None:
        tensor, following = reached[at]
        hops.append(Hop(context.ops[at], Trait(tensor, "dtype")))
        at = following
    return Trail(Trait(end, "dtype"), tuple(reversed(hops)), True)


def account(trail: Trail, op: Op, text: str, fix: str = "", at: Location | None = None) -> Candidate:
    return Candidate(trail, text, op, at or op.site.location, fix)


def is_used(context: Context, tensor: Version, used: dict[int, Op]) -> bool:
    """A leaf is the same tensor after a call that hands it back, such as ``requires_grad_``."""
    for _ in range(_MOST_HOPS):
        op = context.ops.get(tensor.op)
        if tensor.op in used or op is None or op.gradient != "leaf" or not op.inputs:
            break
        if gradients.gradient_of(context.ops, tensor := op.inputs[0]) != "leaf":
            return False
    return tensor.op in used
