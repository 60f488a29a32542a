"""Whether a module's tensor is a fixed table or a weight. A buffer in a weight's place never trains."""

from __future__ import annotations

import ast
import re

from tensortrace.diagnose.engine.context import Context
from tensortrace.lineage import gradients
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.dtypes import is_whole
from tensortrace.lineage.operators.signatures import LEGACY_CONSTRUCTOR
from tensortrace.lineage.records import Op
from tensortrace.syntax.code import Code

_MOST_BEHIND = 80
_DRAWN = families.names(
    "rand randn rand_like randn_like normal uniform kaiming_uniform kaiming_normal "
    "xavier_uniform xavier_normal trunc_normal orthogonal standard_normal"
)
_BLANK = families.names("zeros ones full eye empty zeros_like ones_like full_like empty_like")
_PATTERNS = families.names("triu tril sin cos setitem masked_fill")


def is_learned(context: Context, made: Op, assignment: Code | None) -> bool | None:
    """``made`` gave the tensor as the module holds it, and ``assignment`` put it there. None is unknown."""
    ops = context.history.ancestors([made.id], _MOST_BEHIND).values()
    if all(is_whole(tensor.meta.dtype) for tensor in made.outputs):
        return False
    is_asked = made.kwargs.get("requires_grad") is True
    if is_asked or (made.gradient == "leaf" and made.role == "operator"):
        return True
    calls = [call.called for call in assignment.inside(ast.Call)] if assignment else []
    is_drawn = any(name.removesuffix("_") in _DRAWN for name in (*calls, *(op.name for op in ops)))
    # What NumPy drew leaves no record.
    is_from_numpy = any(op.name in ("from_numpy", "tensor", "as_tensor") for op in ops)
    is_drawn |= is_from_numpy and assignment is not None and "random" in assignment.scope.words
    lines = (line for op in ops for line in op.site.lines)
    if is_drawn and any(line.function.endswith(".reset_parameters") for line in lines):
        return True
    if context.can_tell(lambda program: program.refers_to("backward", "optim", "fit", "Trainer") is False):
        return False
    if assignment and _has_unused_switch(assignment.scope):
        return None
    # A weight begins as random numbers, as one number throughout, or as a single number.
    sources = [op for op in ops if not gradients.value_inputs(op)]
    is_blank = all(map(_is_blank, sources)) and not any(families.family(op.name) in _PATTERNS for op in ops)
    return None if is_drawn or is_blank or any(op.role != "operator" for op in sources) else False


def _has_unused_switch(constructor: Code) -> bool:
    """A parameter such as ``trainable`` that nothing reads was meant for some tensor."""
    parameters = {each.text for each in constructor.inside(ast.arg)}
    return any(re.search("train|learn|grad", name) for name in parameters - set(constructor.names_read))


def _is_blank(op: Op) -> bool:
    is_by_size = LEGACY_CONSTRUCTOR.fullmatch(op.name) and all(type(size) is int for size in op.args)
    is_one_number = all(set(tensor.shape) <= {1} for tensor in op.outputs)
    return op.name in _BLANK or bool(is_by_size) or is_one_number
