"""The changes to the source that the autograd causes offer."""

from __future__ import annotations

import ast

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.lineage.records import Location, Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.MatMult: "@"}
_BINDS_TIGHTLY = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant)


def _only(codes: list[Code]) -> Code:
    required(len(codes) == 1)
    return codes[0]


def augmented_sign(code: Code | None) -> str:
    """``+`` for ``y += 1``, and nothing for a write to a part of a tensor."""
    if (
        code is None
        or not isinstance(code.node, ast.AugAssign)
        or isinstance(code.node.target, ast.Subscript)
    ):
        return ""
    return _SIGNS.get(type(code.node.op), "")


def out_of_place(write: Op) -> Writer:
    """``y += 1`` as ``y = y + 1``, if no other name can be meant to see the change."""

    def rewrite(program: Program) -> list[Change]:
        code = program.expression(write)
        required(isinstance(code.node, ast.AugAssign) and isinstance(code.node.target, ast.Name))
        required("base" not in write.kwargs and len({tensor.meta.dtype for tensor in write.inputs}) == 1)
        name, value = code.node.target.id, code.at(code.node.value)
        earlier = [each for each in program.bindings(code, name) if each.node.lineno < code.node.lineno]
        source = max(required(earlier), key=lambda each: each.node.lineno)
        required(source.scope == code.scope and isinstance(source.parent.node, ast.Assign | ast.AugAssign))
        required(isinstance(source.parent.node.value, ast.Call | ast.BinOp))
        since = (
            use for use in program.uses(source) if source.node.lineno < use.node.lineno < code.node.lineno
        )
        required(
            not any(isinstance(use.parent.node, ast.Assign) or use.parent.called == "append" for use in since)
        )
        operand = value.text if isinstance(value.node, _BINDS_TIGHTLY) else f"({value.text})"
        return [code.replaced(f"{name} = {name} {required(augmented_sign(code))} {operand}")]

    return rewrite


def not_in_place(line: Location | None, called: str) -> Writer:
    def rewrite(program: Program) -> list[Change]:
        calls = (code for code in program.on_line(line) if code.called == called)
        switch = _only([given for call in calls if (given := call.argument(None, "inplace"))])
        required(getattr(switch.node, "value", None) is True)
        return [switch.replaced("False")]

    return rewrite


def detach_on_line(line: Location | None, name: str) -> Writer:
    """The one place on a line that reads this name."""

    def rewrite(program: Program) -> list[Change]:
        reads = (code for code in program.on_line(line) if isinstance(getattr(code.node, "ctx", 0), ast.Load))
        return _only([code for code in reads if code.text == name]).appended(".detach()")

    return rewrite


def detach_receiver(op: Op) -> Writer:
    """``x.detach().numpy()``."""

    def rewrite(program: Program) -> list[Change]:
        call = program.expression(op)
        required(call.called == "numpy")
        return call.at(call.node.func.value).appended(".detach()")

    return rewrite


def detach_assigned(line: Location | None) -> Writer:
    def rewrite(program: Program) -> list[Change]:
        statement = program.statement(line)
        required(isinstance(statement.node, ast.Assign) and isinstance(statement.node.targets[0], ast.Name))
        return statement.at(statement.node.value).appended(".detach()")

    return rewrite


def detach_after(backward: Op, kept_at: Location | None, assignment: str) -> Writer:
    """After ``backward``, since this step's loss may use the state too."""

    def rewrite(program: Program) -> list[Change]:
        call = program.statement(backward.site.location)
        required(call.parent == program.statement(kept_at).parent and isinstance(call.node, ast.Expr))
        return [call.followed_by(assignment)]

    return rewrite


def append_with(line: Location, step: str) -> Writer:
    def rewrite(program: Program) -> list[Change]:
        call = _only([code for code in program.on_line(line) if code.called == "append"])
        return required(call.argument(0)).appended(step)

    return rewrite


def stacked(op: Op) -> Writer:
    """Each of the tensors holds one number, in whatever shape, and ``torch.tensor`` made a row of them."""

    def rewrite(program: Program) -> list[Change]:
        call = program.expression(op)
        required(call.called == "tensor" and len(call.node.args) == 1 and not call.node.keywords)
        return [call.renamed("stack"), *call.appended(".flatten()")]

    return rewrite


def no_grad_in_place_of_inference(line: Location) -> Writer:
    def rewrite(program: Program) -> list[Change]:
        call = _only([code for code in program.on_line(line) if code.called == "inference_mode"])
        required(not call.node.args and not call.node.keywords)
        return [call.renamed("no_grad")]

    return rewrite
