"""A loop that keeps the autograd graph of each step."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tensortrace.diagnose.autograd import graph
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.trail import trail_without_history
from tensortrace.diagnose.silent.observed import Observed, read_source
from tensortrace.lineage.byte_counts import in_units
from tensortrace.lineage.events import Alert
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Meta
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change
from tensortrace.syntax.program import Program

_DIFFERENTIATES = r"\.backward\(|\bgrad\(|manual_backward\("
_STORING = ("append", "appendleft", "extend", "add", "push", "put", "insert", "store")
_KEEP_THE_GRAPH = ("cpu", "to", "float", "clone", "squeeze", "flatten")
_DROP_THE_GRAPH = ("item", "detach", "tolist", "argmax")


def diagnose(context: Context, alert: Alert) -> Finding | None:
    side = Observed(trail_without_history(Meta("", "", None)), seen=alert.seen)
    best = explain(context, side, "kept graphs", side.at(None, ""))
    kept = side.first("list") or side.first("total")
    if not best.code or kept is None:
        return None
    steps, size, nodes = kept.numbers
    growth = f"by {in_units(size)}" if size else f"by a graph of {naming.counted(nodes, 'node')}"
    title = f"memory grows {growth} with each step, and {steps:,} steps are kept so far"
    return build_finding(context, "memory", title, (), best)


def _is_unused(context: Context, side: Observed, store: Code) -> bool:
    """Whether it is clear that no backward pass is going to need the graphs."""
    kept = side.first("list") or side.first("total")
    if side.first("spans passes") and kept and not kept.numbers[1]:
        return True  # Each has had its backward pass, and can have no second.
    if context.can_tell(lambda program: _is_followed_by_backward(program, context, store)):
        return False
    has_backward = context.can_tell(lambda program: program.mentions(store, _DIFFERENTIATES))
    is_left = side.first("eval mode") or side.first("passed over")
    return bool(is_left or (side.first("no optimizer") and not has_backward))


def _is_followed_by_backward(program: Program, context: Context, store: Code) -> bool:
    holder = _holder(store).rpartition(".")
    for function in program.everything(store, ast.FunctionDef) if holder[0] else ():
        if re.search(_DIFFERENTIATES, function.text) and re.search(
            rf"\.{re.escape(holder[2])}\b", function.text
        ):
            return True
    for code in (store, *map(program.statement, graph.lines_of(context.op))):
        loop = next((each for each in code.outward() if isinstance(each.node, ast.For | ast.While)), code)
        start = loop.node.lineno if code is store else code.node.lineno
        calls = [call for call in code.scope.inside(ast.Call) if call.node.lineno >= start]
        if any(re.search(_DIFFERENTIATES, call.text) and call.scope == code.scope for call in calls):
            return True
    return False


def _holder(store: Code) -> str:
    node = store.node
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return ast.unparse(node.func.value)
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    target = target.value if isinstance(target, ast.Subscript) else target
    return ast.unparse(target) if target else "the list"


def _account(context: Context, side: Observed, store: Code, values: list[Code]) -> Candidate | None:
    if not values or not _is_unused(context, side, store):
        return None
    name = naming.shortened(values[0].one_line)
    text = f"{_holder(store)} keeps {name} with its graph, which holds all that it was computed from"
    is_training = side.first("spans passes") is not None
    fix = (
        "keep its .detach(), or its .item()."
        if is_training
        else "run this under torch.no_grad(), or detach it."
    )
    kept = side.first("list") or side.first("total")
    is_sure = (kept and not kept.numbers[1]) or not context.program.mentions(store, _DIFFERENTIATES)

    def write(program: Program) -> list[Change]:
        return [change for value in values for change in value.appended(".detach()")]

    found = side.at(store.file.location_at(store.node.lineno), text, fix)
    is_tensor = all(_is_the_tensor(context, value) for value in values)
    is_tensor &= not isinstance(store.node, ast.Call) or store.called.startswith("append")
    is_tensor &= not context.program.mentions(store, rf"\b{re.escape(_holder(store))}\b.*\.backward\(")
    condition = "" if is_sure else "no gradient is to be taken through them"
    return found.edited_by(write, condition=condition, gives={}) if is_tensor else found


def _is_the_tensor(context: Context, value: Code) -> bool:
    """What a user's function returns may be a tuple or a dict around it."""
    op = context.op
    if value.one_line in (op.site.expression, op.site.target) or op.name in ("add", "add_", "cat"):
        return True
    lines = graph.lines_of(op)
    returns = [line.source for line in lines if line.source.startswith("return ")]
    return (
        bool(op.site.expression)
        and len(returns) == len(lines) - 1 > 0
        and returns[0].endswith(op.site.expression)
    )


@cause("memory/total-keeps-graphs", Level.CERTAIN, "kept graphs")
def total_keeps_graphs(context: Context, side: Observed) -> Candidate | None:
    """A running total of losses holds the graph of every step.

        total += loss

    Add `loss.detach()` or `loss.item()`.
    """
    store = side.first("total") and read_source(context, lambda program: program.statement(context.location))
    if not store or not isinstance(store.node, ast.Assign | ast.AugAssign) or context.op.site.via:
        return None
    value, holder = store.at(store.node.value), _holder(store)
    if isinstance(store.node, ast.AugAssign):
        return _account(context, side, store, [value])
    if isinstance(value.node, ast.BinOp):
        parts = [value.node.left, value.node.right]
    else:
        parts = getattr(value.node.args[0], "elts", []) if value.called and value.node.args else []
    added = [
        value.at(part) for part in parts if not re.search(rf"\b{re.escape(holder)}\b", ast.unparse(part))
    ]
    return _account(context, side, store, added if len(added) < len(parts) else [])


@cause("memory/list-keeps-graphs", Level.CERTAIN, "kept graphs")
def list_keeps_graphs(context: Context, side: Observed) -> Candidate | None:
    """Results are collected with their graphs, as in an evaluation without `no_grad`.

        for x in batches:
            outputs.append(model(x))

    Run it under `torch.no_grad()`, or collect `output.detach()`.
    """
    found = side.first("list") and read_source(context, lambda program: next(_stores(program, context), None))
    return _account(context, side, *found) if found and not _is_joined_and_returned(found[0]) else None


def _is_joined_and_returned(store: Code) -> bool:
    """A function's own list that becomes its result, as the outputs of a recurrent loop do."""
    if not isinstance(store.scope.node, ast.FunctionDef):
        return False
    holder = store.node.targets[0] if isinstance(store.node, ast.Assign) else None
    lists, joined = {_holder(store), ast.unparse(holder) if holder else ""}, set[str]()

    def is_from_join(value: Code) -> bool:
        joins = (call for call in value.inside(ast.Call) if call.called in families.JOINS and call.node.args)
        given = (call.at(call.node.args[0]) for call in joins)
        is_joined = any(each.text in lists or each.statement == store for each in given)
        is_kept = not any(call.called in _DROP_THE_GRAPH for call in value.inside(ast.Call))
        return is_kept and (is_joined or any(name.text in joined for name in value.inside(ast.Name)))

    for statement in sorted(store.scope.inside(ast.Assign, ast.Return), key=lambda each: each.node.lineno):
        if statement.node.value and is_from_join(statement.at(statement.node.value)):
            if isinstance(statement.node, ast.Return):
                return True
            joined |= {name.text for name in statement.at(statement.node.targets[0]).inside(ast.Name)}
    return False


def _stores(program: Program, context: Context) -> Iterator[tuple[Code, list[Code]]]:
    """Where the operation's result is put away, with the expressions for it there. Innermost first."""
    for line in graph.lines_of(context.op):
        made = program.statement(line)
        for comprehension in made.inside(ast.ListComp, ast.DictComp) if not _has_body(made) else ():
            node = comprehension.node
            yield made, [made.at(node.elt if isinstance(node, ast.ListComp) else node.value)]
        targets = made.node.targets if isinstance(made.node, ast.Assign) else []
        names = {each.text for target in targets for each in made.at(target).inside(ast.Name)}
        own = context.op.site.target
        names = {own} if own in names else names
        for store in made.scope.inside(ast.Call, ast.Assign, ast.AugAssign):
            if store.node.lineno < made.node.lineno or store.scope != made.scope:
                continue
            values = [part for given in _stored_by(store) for part in _parts(given)]
            if store.statement == made:
                values = [
                    value for value in values if value.called and value.called not in ("item", "detach")
                ]
            else:
                values = [value for value in values if _base(value) in names]
            if values:
                yield store, values


def _has_body(code: Code) -> bool:
    return hasattr(code.node, "body")


def _stored_by(code: Code) -> list[Code]:
    node = code.node
    if isinstance(node, ast.Call):
        is_method = isinstance(node.func, ast.Attribute) and code.called in _STORING
        return (
            [code.at(given) for given in node.args]
            if is_method and isinstance(code.parent.node, ast.Expr)
            else []
        )
    is_item = isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript)
    is_more = isinstance(node, ast.AugAssign) and isinstance(node.value, ast.List)
    return [code.at(node.value)] if is_item or is_more else []


def _parts(code: Code) -> list[Code]:
    items = getattr(code.node, "elts", None) or (
        code.node.values if isinstance(code.node, ast.Dict) else None
    )
    return [part for item in items for part in _parts(code.at(item))] if items else [code]


def _base(code: Code) -> str:
    """``out`` for ``out.cpu()``, which on the CPU is ``out`` itself."""
    while code.called in _KEEP_THE_GRAPH and isinstance(code.node.func, ast.Attribute):
        code = code.at(code.node.func.value)
    return ast.unparse(code.node.value if isinstance(code.node, ast.Attribute) else code.node)
