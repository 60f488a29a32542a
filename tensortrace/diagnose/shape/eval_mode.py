"""Puts a model into evaluation mode ahead of a prediction, where no training would be left in that mode."""

from __future__ import annotations

import ast
import re

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine.arguments import is_forward
from tensortrace.lineage.axes.size_reads import within_program
from tensortrace.lineage.records import Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_NO_GRADIENTS = ("no_grad", "inference_mode")
_TRAINING = frozenset({"backward", "step", "fit"})


def _model_call(program: Program, op: Op) -> Code:
    on_line = program.on_line(required(op.site.modules)[0].location)
    return required(
        [code for code in on_line if code.called and code.at(code.node.func).text == op.site.model]
    )[0]


def switched_on(op: Op) -> Writer:
    def write(program: Program) -> list[Change]:
        call = _model_call(program, op)
        # If ``forward`` was called by name, the outermost module that was seen is only one of its layers.
        required(re.fullmatch(r"[\w.]+", op.site.model) and not is_forward(call.scope))
        switch = program.enclosing(call, *_NO_GRADIENTS)
        first = switch.statement if switch and isinstance(switch.statement.node, ast.With) else call.statement
        bindings = program.bindings(call, op.site.model.partition(".")[0])
        is_made_inside = any(first in binding.outward() for binding in bindings)
        return [(call.statement if is_made_inside else first).preceded_by(f"{op.site.model}.eval()")]

    return write


def is_prediction(program: Program, op: Op) -> bool:
    """Whether gradients are off at the model's call, and what trains after it switches the mode back."""
    stack = op.site.lines
    stack = stack[stack.index(required(required(op.site.modules)[0].location)) :]
    places = [program.statement(line) for line in within_program(stack)]
    if not any(program.enclosing(place, *_NO_GRADIENTS) for place in places):
        return False
    later = _with_callees(program, [each for place in places for each in _calls_from(place)])
    methods = {
        each.node.name
        for each in program.everywhere(ast.FunctionDef)
        if isinstance(each.parent.node, ast.ClassDef)
    }
    is_switched_back = "train" not in methods and any(
        each.called == "train" and not each.node.args for each in later
    )
    return is_switched_back or _TRAINING.isdisjoint(each.called for each in later)


def _calls_from(statement: Code) -> list[Code]:
    """The calls of a function that can run after one of its statements, as all in a loop around it can."""
    scope = statement.scope
    loops = (
        code
        for code in statement.outward()
        if isinstance(code.node, ast.For | ast.While) and code.scope == scope
    )
    first = min(code.node.lineno for code in (statement, *loops))
    return [call for call in scope.inside(ast.Call) if call.scope == scope and call.node.lineno >= first]


def _with_callees(program: Program, calls: list[Code]) -> list[Code]:
    unseen = program.everywhere(ast.FunctionDef)
    for call in calls:
        for function in [each for each in unseen if each.node.name == call.called]:
            unseen.remove(function)
            calls += function.inside(ast.Call)
    return calls
