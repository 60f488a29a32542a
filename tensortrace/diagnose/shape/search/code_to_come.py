"""What the rest of the failing function shows about the layout that it wants of the failing call's result."""

from __future__ import annotations

import ast

from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.proposals import Assumption
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Call, Family
from tensortrace.syntax.code import Code


def _to_come(context: Context) -> list[Code]:
    def end(code: Code) -> tuple[int, int]:
        return code.node.end_lineno, code.node.end_col_offset

    here = context.program.expression(context.op)
    return [code for code in here.scope.inside(ast.Call, ast.Subscript) if end(code) > end(here)]


def result_keeps_its_layout(call: Call) -> Assumption:
    """Sequences are turned for a BatchNorm alone. A LayerNorm's layout suits most layers after it too."""

    def test(context: Context) -> bool | None:
        is_turned_later = any(code.called in families.TRANSPOSES for code in _to_come(context))
        return None if call.name == "layer_norm" or is_turned_later else True

    return Assumption("what follows is written for the present layout", test)


def batch_first_of(context: Context, call: Call) -> bool | None:
    """None for a call that has no such setting."""
    if call.name == "multi_head_attention_forward" and len(call.query.shape) == 3:
        return bool(context.failure.layer["batch_first"]) if "batch_first" in context.failure.layer else None
    has_setting = call.is_a(Family.RECURRENT) or call.name == "pad_sequence"
    return bool(call.batch_first) if has_setting and call.get("batch_first") is not None else None


def result_is_read_with(*, batch_first: bool) -> Assumption:
    """To set ``batch_first`` and to transpose the input give a layer the same data, but another result."""

    def test(context: Context) -> bool | None:
        wants_steps_first = any(_works_along_first(context, code) for code in _to_come(context))
        return True if wants_steps_first != batch_first else None

    return Assumption(f"the result is to have the {'batch' if batch_first else 'steps'} first", test)


def _works_along_first(context: Context, code: Code) -> bool:
    """Models pool or pick along the steps, and seldom along the batch."""
    node = code.node
    if isinstance(node, ast.Subscript):
        # A state has its layers first, whatever the setting.
        assigned = getattr(context.program.statement(context.location).node, "targets", ())
        outputs = [ast.unparse(each.elts[0]) for each in assigned if isinstance(each, ast.Tuple)]
        first = ast.unparse(getattr(node.slice, "elts", [node.slice])[0])
        is_output = ast.unparse(node.value) in outputs or ast.unparse(node.value).endswith(")[0]")
        return is_output and first != ":"
    numbers = [ast.unparse(each) for each in (*node.args, *(each.value for each in node.keywords))]
    numbers = [each for each in numbers if each.lstrip("-").isdigit()]
    if code.called == "permute":
        return numbers[:1] == ["1"]
    return code.called in families.REDUCTIONS | families.TRANSPOSES and "0" in numbers[:2]
