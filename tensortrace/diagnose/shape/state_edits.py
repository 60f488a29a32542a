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


def with_layer_axis(context: Context) -> Writer:
    def write(program: Program) -> list[Change]:
        state = _state(program, context)[1]
        is_pair = context.op.site.module_type == "LSTM"
        required(is_pair == isinstance(state.node, ast.Tuple))
        # A state that the layer gave back has that dimension already.
        required(not _is_carried(program, state))
        parts = map(state.at, state.node.elts) if is_pair else [state]
        return [change for part in parts for change in part.appended(".unsqueeze(0)")]

    return write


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


def _is_carried(program: Program, state: Code) -> bool:
    """Whether a loop around the call, or an attribute, may hand the layer's own state back to it."""
    is_in_loop = any(isinstance(code.node, ast.For | ast.While) for code in state.outward())
    bindings = (binding for name in state.inside(ast.Name) for binding in program.bindings(name, name.text))
    return bool(state.inside(ast.Attribute) and not state.called) or any(
        isinstance(binding.node, ast.arg) or (is_in_loop and binding.statement == state.statement)
        for binding in bindings
    )
