"""Picks out the expression on a failing line whose value was of the wrong type.

Python and PyTorch's argument parser raise these errors, so they read the same on every device.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from torch import Tensor, nn

from tensortrace.capture.postmortem.frame_values import MISSING
from tensortrace.capture.postmortem.objects.values import Names, entries_of, is_torchs, peek, sort_of
from tensortrace.lineage.objects import Use, Wanted
from tensortrace.syntax.code import Code

_NOT_INDEXED = re.compile(
    r"'([\w.]+)' (?:object )?(?:is not subscriptable|does not support item assignment)"
    r"|(tuple|list|string) indices must be integers(?! or slices, not (?!tuple|str))|unhashable type: 'slice'"
)
_OPERANDS = re.compile(r"(?:unsupported operand.*:|between instances of) '([\w.]+)' and '([\w.]+)'")
_REFUSALS: tuple[tuple[str, Wanted], ...] = (
    (r"must be (?:a |tuple of )?Tensors?, not ([\w.]+)", "tensor"),
    (r"(?:[Ee]xpected|has to be|should be) (?:a )?[Tt]ensor\b.*?[Gg]ot:? (?:<class ')?([\w.]*\w)", "tensor"),
    (r"must be (?:tuple of )?ints?,\s?(?:not|but found element of type|but got) ([\w.]*\w)", "size"),
    (r"should be of type int, got: (\w+)", "size"),
    (r"expected np.ndarray \(got (\w+)", "array"),
    (r"^([\w.]+) is not a Module subclass", "layer"),
    (r"'([\w.]+)' object (?:cannot be interpreted as an integer|is not iterable)", "other"),
    (r"object of type '([\w.]+)' has no len", "other"),
)
_NO_DATA = re.compile(r"expected sequence of length|not a sequence|must be real number|infer dtype of")
_COMBINATION = re.compile(r"invalid combination of arguments - got \((.*?)\), but expected")
_NEVER_AN_ARGUMENT = ("array", "dict", "function", "layer", "picture")
_COMPUTES = ("tensor", "number")


class Culprit(NamedTuple):
    code: Code
    value: Any
    """MISSING for a temporary, which the traceback does not hold."""
    type: str
    """What the error calls its class."""
    wanted: Wanted
    use: Use
    detail: str = ""
    item: str = ""
    """Such as ``[0]``, if it is only an entry of the expression's value."""
    is_beside_tensor: bool = False
    """Whether PyTorch refused it, or the other operand was a tensor."""
    parameter: str = ""
    """That of a library's function, for which it was passed."""
    layer: Any = None
    """The layer that gave it, inside a Sequential."""


def culprit_in(error: BaseException, code: Code, names: Names) -> Culprit | None:
    node, message, found = code.node, str(error), None
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
        node = node.targets[0]
    if "unpack" in message and "failed to unpack" not in message:
        found = _unpacked(message, code, names)
    elif isinstance(error, AttributeError):
        found = _lacking(error, code) if isinstance(node, ast.Attribute) else None
    elif isinstance(node, ast.Call) and _NO_DATA.search(message):
        found = _mixed_data(code, names)
    elif not isinstance(error, TypeError):
        return None
    elif isinstance(node, ast.Subscript):
        found = _indexed(message, code.at(node), names)
    elif sides := _sides(code):
        found = _operand(message, sides, names)
    elif isinstance(node, ast.Call):
        found = _called(message, code, names) or _argument(message, code, names)
    elif isinstance(node, ast.For) and (refusal := refusal_in(message)):
        found = Culprit(code.at(node.iter), peek(node.iter, names), *refusal, "argument", "for")
    return found and narrowed(found, names)


def refusal_in(message: str) -> tuple[str, Wanted] | None:
    """The class that a function would not take, and what it takes."""
    matches = ((re.search(pattern, message), wanted) for pattern, wanted in _REFUSALS)
    return next(((match[1], wanted) for match, wanted in matches if match), None)


def is_a(value: Any, type_name: str) -> bool:
    named = value if issubclass(type(value), type) and type_name != "type" else type(value)
    return value is not MISSING and named.__name__ == type_name.rpartition(".")[2]


def narrowed(found: Culprit, names: Names) -> Culprit:
    """``pair * 100`` is a longer tuple, and ``pair == labels`` is False. The pair is what went wrong."""
    sort = sort_of(found.value, found.type)
    is_comparison = isinstance(found.code.node, ast.Compare) and sort == "number"
    if is_comparison or sort in ("tuple", "list") or (sort, found.wanted) == ("array", "size"):
        values = [(side, peek(side.node, names)) for side in _terms(found.code) if side != found.code]
        odd = [pair for pair in values if pair[1] is not MISSING and sort_of(pair[1]) not in _COMPUTES]
        if len(odd) == 1:
            code, value = odd[0]
            is_beside = found.is_beside_tensor or any(is_torchs(each) for _, each in values)
            found = found._replace(
                code=code, value=value, type=type(value).__name__, is_beside_tensor=is_beside
            )
            return found._replace(use="operand", detail="") if is_comparison else found
    return found


def _terms(code: Code) -> list[Code]:
    return [term for side in _sides(code) for term in _terms(side)] or [code]


def _sides(code: Code) -> list[Code]:
    match code.node:
        case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right) | ast.Compare(left, [_], [right]):
            return [code.at(left), code.at(right)]
        case ast.UnaryOp(_, operand):
            return [code.at(operand)]
    return []


def _lacking(error: AttributeError, code: Code) -> Culprit | None:
    name, owner = code.node.attr, code.at(code.node.value)
    if error.name != name or owner.text == "self":
        return None
    wanted: Wanted = "tensor" if hasattr(Tensor, name) else "layer" if hasattr(nn.Module, name) else "other"
    return Culprit(owner, error.obj, type(error.obj).__name__, wanted, "attribute", name)


def _indexed(message: str, code: Code, names: Names) -> Culprit | None:
    if not (match := _NOT_INDEXED.search(message)):
        return None
    owner, index = code.at(code.node.value), code.node.slice
    value, type_name = peek(owner.node, names), (match[1] or match[2] or "dict").replace("string", "str")
    is_as_tensor = isinstance(index, ast.Tuple | ast.Slice) or sort_of(value, type_name) in (
        "function",
        "none",
    )
    return Culprit(owner, value, type_name, "tensor" if is_as_tensor else "other", "index")


def _operand(message: str, sides: list[Code], names: Names) -> Culprit | None:
    said = match.groups() if (match := _OPERANDS.search(message)) and len(sides) == 2 else ("", "")
    operands = [(side, peek(side.node, names), name) for side, name in zip(sides, said, strict=False)]
    known = [(each, sort_of(*each[1:])) for each in operands if each[1] is not MISSING or each[2]]
    odd = [each for each, sort in known if sort not in _COMPUTES]
    # An array is only out of place beside a tensor.
    odd = [each for each in odd if sort_of(*each[1:]) != "array"] or odd
    if not odd:
        return None
    is_beside = any(sort == "tensor" for _, sort in known)
    return Culprit(*odd[0], "tensor", "operand", is_beside_tensor=is_beside)


def _called(message: str, call: Code, names: Names) -> Culprit | None:
    function = call.at(call.node.func)
    owner = function.at(function.node.value) if isinstance(function.node, ast.Attribute) else None
    held = peek(owner.node, names) if owner else MISSING
    if owner and "required positional argument: 'self'" in message and sort_of(held) == "class":
        return Culprit(owner, held, "type", "layer", "attribute", call.called)
    if not (match := re.match(r"'([\w.]+)' object is not callable", message)):
        return None
    if owner and call.called == "size" and sort_of(held) == "array":
        return Culprit(owner, held, "ndarray", "tensor", "attribute", "size()")
    value = peek(function.node, names)
    return Culprit(function, value, match[1], "layer", "call", is_beside_tensor=sort_of(held) == "tensor")


def _argument(message: str, call: Code, names: Names) -> Culprit | None:
    given = [call.at(each) for each in (*call.node.args, *(keyword.value for keyword in call.node.keywords))]
    if combination := _COMBINATION.search(message):
        return _odd_in_combination(message, combination[1].split(", "), call, names)
    if not (refusal := refusal_in(message)):
        return None
    type_name, wanted = refusal
    if wanted == "tensor" and sort_of(MISSING, type_name) == "tensor":
        return None
    # Sizes may be spread over all the arguments, and count as the first.
    if wanted == "tensor" and (place := re.search(r"argument '(\w+)'(?: \(position (\d+)\))?", message)):
        by_name = [call.at(keyword.value) for keyword in call.node.keywords if keyword.arg == place[1]]
        given = by_name or (given[int(place[2]) - 1 : int(place[2])] if place[2] else given)
    parts = [(part, peek(part.node, names)) for each in given for part in parts_of(each)]
    if "element of type" in message or "failed to unpack" in message:
        parts.sort(key=lambda pair: isinstance(pair[0].node, ast.Tuple | ast.List))
    found = [(part, value, "") for part, value in parts if is_a(value, type_name)]
    found += [
        (part, item, key) for part, value in parts for key, item in entries_of(value) if is_a(item, type_name)
    ]
    unknown = [part for part, value in parts if value is MISSING and len(list(parts_of(part))) == 1]
    if len(unknown) > 1 and sort_of(MISSING, type_name) == "number":
        unknown = [part for part in unknown if part.inside(ast.Div)]
    if not found and len(unknown) != 1:
        return None
    code, value, key = found[0] if found else (unknown[0], MISSING, "")
    return Culprit(code, value, type_name, wanted, "argument", call.called, key, wanted != "other")


def _mixed_data(call: Code, names: Names) -> Culprit | None:
    """An array with a dict beside it, as an environment's ``reset`` gives, was to become a tensor."""
    value = peek(call.node.args[0], names) if call.node.args else MISSING
    sorts = {sort_of(item) for _, item in entries_of(value)}
    if sort_of(value) != "tuple" or not {"array", "dict"} <= sorts or "tensor" not in call.called.lower():
        return None
    return Culprit(call.at(call.node.args[0]), value, "tuple", "array", "argument", call.called, "", True)


def parts_of(argument: Code) -> Iterator[Code]:
    """An argument, and the items of one that is written out as a tuple or a list."""
    yield argument
    for part in argument.node.elts if isinstance(argument.node, ast.Tuple | ast.List) else ():
        yield from parts_of(argument.at(part))


def _odd_in_combination(message: str, types: list[str], call: Code, names: Names) -> Culprit | None:
    """PyTorch lists the classes that it got, and marks too many of them."""
    takes_input = "(Tensor input" in message
    wanted: Wanted = "size" if "ints size" in message and not takes_input else "tensor"
    for number, (node, type_name) in enumerate(zip(call.node.args, types, strict=False)):
        if isinstance(node, ast.Starred):
            break
        value = peek(node, names)
        sort = sort_of(value, type_name)
        is_odd = sort in _NEVER_AN_ARGUMENT or (number == 0 and takes_input and sort != "tensor")
        is_odd |= sort in ("tuple", "list") and is_torchs(value) and "of Tensors" not in message
        is_odd |= wanted == "size" and type_name in ("float", "NoneType", "str")
        if is_odd:
            return Culprit(call.at(node), value, type_name, wanted, "argument", call.called, "", True)
        # Older releases say no more than "tuple" of a tuple of sizes.
        for part in list(parts_of(call.at(node)))[1:] if wanted == "size" else ():
            if type(item := peek(part.node, names)) in (float, type(None), str):
                return Culprit(part, item, type(item).__name__, wanted, "argument", call.called, "", True)
    return None


def _unpacked(message: str, code: Code, names: Names) -> Culprit | None:
    """A tensor or a shape with the wrong number of values is a fault of shape, and no wrong object."""
    statement = code.statement.node
    if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Tuple | ast.List):
        whole, target = statement.value, statement.targets[0]
    elif isinstance(statement, ast.For) and isinstance(statement.target, ast.Tuple | ast.List):
        whole, target = statement.iter, statement.target
    else:
        return None
    target = code.node if isinstance(code.node, ast.Tuple | ast.List) else target
    value = (
        peek(whole, names) if isinstance(statement, ast.Assign) and target in statement.targets else MISSING
    )
    if sort_of(value) in ("tensor", "shape") or (
        not code.at(whole).words.isdisjoint({"shape", "size"}) and ("non-iterable" not in message)
    ):
        return None
    type_name = match[1] if (match := re.search(r"non-iterable ([\w.]+) object", message)) else ""
    return Culprit(code.at(target), value, type_name, "other", "unpacking", str(len(target.elts)))
