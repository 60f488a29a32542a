"""What the other lines that read a tensor need of its device, as far as the source shows."""

from __future__ import annotations

import ast
from enum import IntEnum, auto

from tensortrace.diagnose.engine.array_readers import packages_of
from tensortrace.lineage.operators import families
from tensortrace.syntax.code import Code
from tensortrace.syntax.program import Program

_ON_ANY_DEVICE = families.names("shape size dim ndim numel dtype item tolist cpu to cuda type_as")
_BUILT_IN = families.names("len print isinstance int float bool str type")
_KEEPING = families.names("append extend TensorDataset DataLoader save")
_DEEPEST = 3


class Need(IntEnum):
    NOTHING = auto()
    DEVICE = auto()
    """It computes with the tensor, most likely beside tensors that are on the device already."""
    HOST = auto()
    """It may count on the tensor being on the CPU."""


def need_of(program: Program, read: Code, depth: int = _DEEPEST) -> Need:
    value = read
    while _continues(value):
        value = value.parent
        if (name := getattr(value.node, "attr", "")) == "numpy":
            return Need.HOST
        if name in _ON_ANY_DEVICE:
            return Need.NOTHING
    outer = (
        value.parent.parent
        if isinstance(value.parent.node, ast.keyword | ast.Tuple | ast.List)
        else value.parent
    )
    if outer.called in _BUILT_IN or isinstance(outer.node, ast.FormattedValue) or _is_test_for_none(outer):
        return Need.NOTHING
    if outer.called in _KEEPING or (outer.called and _is_outside_torch(program, outer)):
        return Need.HOST
    if _meets_copy_on_host(value):
        return Need.HOST
    if isinstance(outer.node, ast.Assign) and isinstance(outer.node.targets[0], ast.Name) and depth:
        later = program.readers(outer.at(outer.node.targets[0]))
        return max((need_of(program, each, depth - 1) for each in later), default=Need.NOTHING)
    return Need.DEVICE


def _continues(code: Code) -> bool:
    """Whether a method, an attribute or a subscript follows."""
    node = code.parent.node
    is_subject = isinstance(node, ast.Attribute | ast.Subscript) and node.value is code.node
    return is_subject or getattr(node, "func", None) is code.node


def _is_test_for_none(code: Code) -> bool:
    return isinstance(code.node, ast.Compare) and isinstance(code.node.ops[0], ast.Is | ast.IsNot)


def _meets_copy_on_host(value: Code) -> bool:
    """As ``labels`` does in ``guesses.cpu() == labels``."""
    return isinstance(value.parent.node, ast.expr) and any(
        call.called == "cpu" for call in value.parent.inside(ast.Call)
    )


def _is_outside_torch(program: Program, call: Code) -> bool:
    """Such as a function of NumPy, matplotlib or scikit-learn."""
    return any(not each.startswith(("torch", "einops")) for each in packages_of(program, call))
