"""Looks up a recorded operation in the catalogue."""

from __future__ import annotations

from tensortrace.lineage.operators import catalogue
from tensortrace.lineage.operators.description import OPERATORS, Call, Clash, Operator
from tensortrace.lineage.operators.signatures import LEGACY_CONSTRUCTOR, bind, canonical
from tensortrace.lineage.records import Argument, Op, Version
from tensortrace.support.discovery import import_modules

import_modules(catalogue)

UNKNOWN_FORM = (AttributeError, IndexError, TypeError, ValueError, ZeroDivisionError)
"""What a rule raises on an overload that it does not know, such as a packed sequence or named dimensions."""
_NOT_OPERANDS = ("out", "base")
_UNDESCRIBED = Operator()


def operator_named(name: str) -> Operator:
    return OPERATORS.get(canonical(name), _UNDESCRIBED)


def call_of(op: Op) -> Call:
    named = {keyword: value for keyword, value in op.kwargs.items() if keyword not in _NOT_OPERANDS}
    are_tensors = tuple([type(value) is Version for value in (*op.args, *named.values())])
    name = "empty" if _is_sized_the_old_way(op) else op.name
    binding = bind(name, are_tensors, tuple(named), not op.site.via and op.site.method)
    arguments: dict[str, Argument]
    if binding is None:
        arguments = {f"argument {n + 1}" if n else "input": value for n, value in enumerate(op.args)} | named
    else:
        last = len(binding.positional) - 1
        given = (*op.args[:last], op.args[last:]) if binding.gathers else op.args
        arguments = {parameter.name: parameter.default for parameter in binding.parameters}
        arguments.update(
            zip((*binding.positional, *binding.keywords), (*given, *named.values()), strict=True)
        )
    return Call(op, canonical(name), operator_named(name), arguments)


def _is_sized_the_old_way(op: Op) -> bool:
    """As ``torch.Tensor(3, 4)`` is."""
    is_legacy = op.name.endswith("Tensor") and LEGACY_CONSTRUCTOR.fullmatch(op.name)
    return bool(is_legacy) and len(op.args) > 1 and all(type(each) is int for each in op.args)


def find_clash(call: Call) -> Clash | None:
    try:
        return call.operator.demands(call) if call.operator.demands and call.tensors else None
    except UNKNOWN_FORM:
        return None
