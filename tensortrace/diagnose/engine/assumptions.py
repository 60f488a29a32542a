"""Assumptions that edits of several kinds make. Each is put to the whole of the user's source."""

from __future__ import annotations

import ast
import re
from contextlib import suppress

from tensortrace.diagnose.engine.arguments import is_forward
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.proposals import Assumption, shown_by
from tensortrace.lineage.axes.size_reads import within_program
from tensortrace.lineage.operators import families
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit

_MOST_FUNCTIONS = 200
_KEEPS_SHAPES = re.compile(
    r"Dropout|LU$|Tanh|Sigmoid|Softmax|Loss$|Norm|Identity|Parameter|Tensor$|Adam|SGD|RMS|LR$|Parallel$"
)
_SETTING_UP = re.compile("init|reset|weight|param|freeze")
_BUILDING = ("empty",)


def never_refers_to(words: str, *names: str) -> Assumption:
    """A program that has one of these names may do what the edit rules out, and may not."""
    return Assumption(words, lambda context: True if context.program.refers_to(*names) is False else None)


NO_WEIGHTS_LOADED = never_refers_to(
    "no saved weights have the present size", "load_state_dict", "load_from_checkpoint"
)


def passed_twice(context: Context) -> list[Code]:
    """One variable that is both arguments of a call on the way to the failure, as in ``model(ids, ids)``."""
    found = []
    with suppress(NoEdit):
        for line in within_program(context.op.site.callers):
            for call in (each for each in context.program.on_line(line) if isinstance(each.node, ast.Call)):
                match call.node.args:
                    case [ast.Name(first), ast.Name(second)] if first == second and _takes_two(context, call):
                        found.append(call.at(call.node.args[0]))
    return found


def _takes_two(context: Context, call: Code) -> bool:
    """Whether it runs the user's model or function. A size, or attention's input, is often given twice."""
    names = {line.function.rpartition(".")[2] for line in context.op.site.lines}
    names |= {each.path.rpartition(".")[2] for each in context.op.site.modules}
    is_entered = call.called in names or call.at(call.node.func).text == context.op.site.model
    return is_entered and not re.search("[Aa]tt", call.called)


def no_layer_unused(context: Context, kind: str = "") -> Assumption:
    """A layer that is built and never called may be the step that is missing. ``kind`` narrows its class."""
    with suppress(NoEdit):
        unused = next((layer.text for layer in unused_layers(context, kind, in_this_run=True)), "")
        return shown_by(not unused, f"{unused} is meant to go unused")
    return shown_by(False, "no layer is left out")


def unused_layers(context: Context, kind: str = "", *, in_this_run: bool = False) -> list[Code]:
    """Of the classes whose methods led to the failure: the attributes that the layers are put in.

    With ``in_this_run``, a layer counts too if only a branch that the run went past would call it.
    """
    program, ops = context.program, (context.op, *context.window.ancestors.values())
    lines = {(line.file, line.function): line for op in ops for line in op.site.lines}
    if len(lines) > _MOST_FUNCTIONS:
        raise NoEdit
    owners = {
        code
        for line in lines.values()
        if "." in line.function
        for code in program.statement(line).outward()
        if isinstance(code.node, ast.ClassDef)
    }
    built = {(line.file, line.line) for op in context.recent(frozenset(_BUILDING)) for line in op.site.lines}
    unused = []
    for assignment in (each for owner in owners for each in owner.inside(ast.Assign)):
        target, maker = assignment.at(assignment.node.targets[0]), assignment.at(assignment.node.value).called
        has_weights = (assignment.file.location.file, assignment.node.lineno) in built
        keeps_shapes = maker != kind and _KEEPS_SHAPES.search(maker)
        is_layer = (maker[:1].isupper() or (maker and has_weights)) and not keeps_shapes
        is_own = isinstance(target.node, ast.Attribute) and ast.unparse(target.node.value) == "self"
        if not (is_layer and is_own and kind in maker):
            continue
        uses = filter(_may_run_it, program.readers(target))
        if all(in_this_run and has_weights and _was_gone_past(context, use) for use in uses):
            unused.append(target)
    unused = [layer for layer in unused if not _may_call_any_layer(layer.scope.parent)]
    return sorted(unused, key=lambda layer: layer.text)


def _may_call_any_layer(owner: Code) -> bool:
    """Whether a class looks a layer up under a computed name, or runs through them all."""
    for method in (each for each in owner.inside(ast.FunctionDef) if not _SETTING_UP.search(each.node.name)):
        for code in method.inside(ast.Call, ast.Attribute):
            match code.node:
                case ast.Call(ast.Name("getattr"), [ast.Name("self"), name, *_]):
                    if not isinstance(name, ast.Constant):
                        return True
                case ast.Attribute(ast.Name("self"), "children" | "named_children" | "_modules"):
                    return True
    return False


def _was_gone_past(context: Context, use: Code) -> bool:
    """Whether it is under an ``if`` above a line that is running, and no layer ran there."""
    here, node = use.location, use.statement.node
    running = (
        line for line in context.op.site.lines if (line.file, line.function) == (here.file, here.function)
    )
    if not any(line.line > node.end_lineno for line in running):
        return False
    ran = (line for op in context.recent(families.LAYERS) for line in op.site.lines if line.file == here.file)
    is_conditional = any(isinstance(each.node, ast.If) for each in use.outward_in_scope())
    return is_conditional and not any(node.lineno <= line.line <= node.end_lineno for line in ran)


def _may_run_it(use: Code) -> bool:
    """Reading a layer's weights, as an initialisation does, or wrapping it anew, is no call of it."""
    is_wrapped = use.text in map(ast.unparse, getattr(use.statement.node, "targets", ()))
    is_weight = getattr(use.parent.node, "attr", "") in ("weight", "bias")
    # A codebook is used through its weight alone.
    return not is_wrapped and (not is_weight or is_forward(use.scope) or not use.text.startswith("self."))
