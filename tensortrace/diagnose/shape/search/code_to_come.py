"""What the code that has yet to run shows about the layout that it wants."""

from __future__ import annotations

import ast
from contextlib import suppress

from tensortrace.diagnose.engine.arguments import is_within
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.proposals import Assumption
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.catalogue.layout import asked_shape
from tensortrace.lineage.operators.description import Call, Family
from tensortrace.lineage.records import Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit

_BY_DIMENSION = families.REDUCTIONS | families.TRANSPOSES
OTHERS_HAVE_BATCH_FIRST = Assumption(
    "the layers after it take the batch first",
    lambda context: context.program.refers_to("batch_first") or None,
)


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
    has_setting = call.is_a(Family.RECURRENT) or call.name in ("pad_sequence", "_pack_padded_sequence")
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
    if code.called == "permute":
        return _numbers_in(code)[:1] == [1]
    return code.called in _BY_DIMENSION and 0 in _numbers_in(code)[:2]


def _numbers_in(call: Code) -> list[int]:
    texts = map(ast.unparse, (*call.node.args, *(each.value for each in call.node.keywords)))
    return [int(text) for text in texts if text.removeprefix("-").isdigit()]


def lacks_dimensions_used(context: Context) -> bool:
    """For a failing ``view``. If a call on its result would fail next, the sizes are the slip."""
    ndim = len(asked_shape(context.call))
    with suppress(NoEdit):
        uses = _uses_of(context, context.program.expression(context.op)) if ndim else []
        calls = (use.parent.parent for use in uses if isinstance(use.parent.node, ast.Attribute))
        asked = (n for call in calls if call.called in (*_BY_DIMENSION, "size") for n in _numbers_in(call))
        return not all(-ndim <= n < ndim for n in asked)
    return False


def _uses_of(context: Context, call: Code) -> list[Code]:
    """A call, and the reads of the variable that its result is put in."""
    targets = getattr(call.parent.node, "targets", ())
    return [call, *(use for target in targets for use in context.program.readers(call.at(target)))]


def other_calls_are_served(maker: Op, *, is_inside: bool) -> Assumption:
    """For a step on a model's result. Only one inside the model reaches its other calls."""
    name = maker.site.model.rpartition(".")[2]

    def test(context: Context) -> bool | None:
        lines = list(maker.site.lines)
        calls = context.program.calls(name)
        others = [call for call in calls if not any(is_within(line, call.statement) for line in lines)]
        # One that reshapes the result for itself shows that this call should too.
        return True if all(not is_inside and _is_reshaped(context, call) for call in others) else None

    return Assumption(f"the other calls of {name} are to get the {'new' if is_inside else 'old'} shape", test)


def _is_reshaped(context: Context, call: Code) -> bool:
    steps = (getattr(use.parent.node, "attr", "") for use in _uses_of(context, call))
    return not (families.RESHAPES | families.TRANSPOSES).isdisjoint(steps)
