"""Puts a model into evaluation mode ahead of a prediction, where no training would be left in that mode."""

from __future__ import annotations

import ast
import re

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine.callers import within_program
from tensortrace.lineage.records import Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_NO_GRADIENTS = re.compile(r"no_grad|inference_mode")
_TRAINING = frozenset({"backward", "step", "fit"})


def _model_call(program: Program, op: Op) -> Code:
    on_line = program.on_line(required(op.site.modules)[0].location)
    return required(
        [code for code in on_line if code.called and code.at(code.node.func).text == op.site.model]
    )[0]


def _turns_gradients_off(code: Code) -> bool:
    heads = [*getattr(code.node, "items", ()), *getattr(code.node, "decorator_list", ())]
    return any(_NO_GRADIENTS.search(ast.unparse(head)) for head in heads)


def switched_on(op: Op) -> Writer:
    def write(program: Program) -> list[Change]:
        call = _model_call(program, op)
        required(re.fullmatch(r"[\w.]+", op.site.model))
        blocks = (
            code for code in call.outward() if isinstance(code.node, ast.With) and code.scope == call.scope
        )
        first = next(filter(_turns_gradients_off, blocks), call.statement)
        bindings = program.bindings(call, op.site.model.partition(".")[0])
        is_made_inside = any(first in binding.outward() for binding in bindings)
        return [(call.statement if is_made_inside else first).preceded_by(f"{op.site.model}.eval()")]

    return write


def is_prediction(program: Program, op: Op) -> bool:
    """Whether gradients are off at the model's call, and what trains after it switches the mode back."""
    call = _model_call(program, op)
    stack = [line for line in (op.site.location, *op.site.callers) if line]
    stack = stack[stack.index(required(op.site.modules[0].location)) :]
    places = [program.statement(line) for line in within_program(stack)]
    if not any(_turns_gradients_off(code) for place in places for code in place.outward()):
        return False
    later = _with_callees(program, [each for place in places for each in _calls_from(place)])
    methods = {
        each.node.name
        for each in program.everything(call, ast.FunctionDef)
        if isinstance(each.parent.node, ast.ClassDef)
    }
    is_switched_back = "train" not in methods and any(each.text.endswith(".train()") for each in later)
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
    unseen = program.everything(calls[0], ast.FunctionDef)
    for call in calls:
        for function in [each for each in unseen if each.node.name == call.called]:
            unseen.remove(function)
            calls += function.inside(ast.Call)
    return calls
