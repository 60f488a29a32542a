"""Changes to the state that a recurrent layer is called with."""

from __future__ import annotations

import ast

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine.context import Context
from tensortrace.lineage.records import Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import name_called

_LAYERS = ("LSTM.forward", "GRU.forward", "RNN.forward")


def _state(program: Program, context: Context) -> tuple[Code, Code]:
    """The layer's call, and the state in it."""
    call = program.expression(context.op)
    required(call.called and context.op.site.via and context.op.site.via[0] in _LAYERS)
    return call, required(call.argument(1, "hx"))


def without_state(context: Context, zeros: Op) -> Writer:
    """A layer that is given no state starts from zeros, for a batch of any size."""

    def write(program: Program) -> list[Change]:
        call, state = _state(program, context)
        required(state.called and len(call.node.args) == 2 and not call.node.keywords)
        made = program.expressions(zeros)[0]
        if state not in made.outward():
            # A helper with a branch may give an earlier state next time.
            required(
                name_called(made.scope) == state.called
                and not made.scope.inside(ast.If, ast.IfExp, ast.BoolOp)
            )
        return [Change(call.file, call.file.span(call.node.args[0])[1], call.file.span(state.node)[1], "")]

    return write


def both_directions(index: Op) -> Writer:
    def write(program: Program) -> list[Change]:
        code = program.expression(index)
        required(isinstance(code.node, ast.Subscript) and isinstance(code.node.value, ast.Name))
        name = code.node.value.id
        return [code.replaced(f"{program.spelled(code, 'torch.cat')}([{name}[-2], {name}[-1]], 1)")]

    return write
