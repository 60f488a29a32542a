"""What was assigned to a variable, within one function or module. It reads no other part of the file."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit

_ADDS_TO = ("append", "extend", "insert")


def writes_reaching(use: Code) -> list[Code]:
    """The targets and parameters of a name's own function that can have given it its value, in order."""
    try:
        flow = use.file.flow(use.file.scopes.runs_in(use.node))
    except NoEdit:
        return []
    return list(map(use.at, flow.writes_before(use.node).nodes))


def targets_in(scope: Code, target: str) -> list[Code]:
    """Where a function or a module itself assigns to ``x``, ``self.x`` or ``x['key']``, in order."""
    if target.isidentifier():
        found = list(map(scope.at, scope.file.scopes.variable_in(scope.node, target).writes))
    else:
        stored = (
            each for each in scope.inside(ast.Attribute, ast.Subscript) if type(each.node.ctx) is ast.Store
        )
        found = sorted((each for each in stored if ast.unparse(each.node) == target), key=_line)
    return [each for each in found if each.scope == scope]


def value_for(target: Code) -> Code | None:
    """What ``=`` gives a target: its own item of a tuple that is written out, or else the whole value."""
    match parent := target.parent.node:
        case ast.Assign(_, value) | ast.AnnAssign(_, _, ast.expr() as value):
            return target.at(value)
        case ast.Tuple(targets) | ast.List(targets) if whole := value_for(target.parent):
            is_paired = isinstance(whole.node, ast.Tuple) and len(whole.node.elts) == len(targets)
            return whole.at(whole.node.elts[parent.elts.index(target.node)]) if is_paired else whole
    return None


def last_value(scope: Code, target: str, before_line: int) -> Code | None:
    """What a function or a module last assigned to a target, above a line."""
    above = (each for each in targets_in(scope, target) if each.statement.node.lineno < before_line)
    return next(filter(None, map(value_for, reversed(list(above)))), None)


def targets_of(value: Code) -> list[Code]:
    """What this very expression is assigned to: one target, or each part of a tuple."""
    statement = value.parent.node
    if isinstance(value.node, ast.AugAssign):
        target: ast.expr = value.node.target
    elif isinstance(statement, ast.Assign | ast.AnnAssign | ast.NamedExpr) and statement.value is value.node:
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
    else:
        return []
    return list(map(value.at, target.elts if isinstance(target, ast.Tuple) else [target]))


def added_to_list(call: Code) -> Code | None:
    """The list in ``losses.append(loss)``."""
    is_adding = call.called in _ADDS_TO and isinstance(call.node.func, ast.Attribute) and call.node.args
    return call.at(call.node.func.value) if is_adding else None


def contributions(code: Code) -> Iterator[Code]:
    """What was put into the variables that some code reads: assigned, added or appended to them.

    For a variable, that is above the code in its function. For ``self.name`` it is anywhere in the class.
    """
    for part in code.inside(ast.Name, ast.Attribute):
        if isinstance(part.node, ast.Attribute):
            is_own = getattr(part.node.value, "id", "") == "self"
            same = map(code.at, code.file.written_as(part.node.attr) if is_own else ())
            places = [each for each in same if each.text == part.text and _class(each) == _class(code)]
        elif part.node.id != "self" and (variable := code.file.scopes.variable_of.get(part.node)):
            same = map(code.at, [*variable.writes, *variable.reads])
            places = [each for each in same if _line(each) <= _line(code) and each.scope == code.scope]
        else:
            continue
        yield from filter(None, map(_put_into, sorted(places, key=_line)))


def _put_into(place: Code) -> Code | None:
    for outer in place.outward():
        match parent := outer.parent.node:
            case ast.Assign([target, *_], value) | ast.AugAssign(target, _, value) if target is outer.node:
                return place.at(value)
            case ast.Call(function, [*_, item]) if function is outer.node and added_to_list(outer.parent):
                return place.at(item)
        is_part = (
            isinstance(parent, ast.Subscript | ast.Attribute | ast.Starred) and parent.value is outer.node
        )
        if not (is_part or isinstance(parent, ast.Tuple)):
            break
    return None


def _class(code: Code) -> Code | None:
    return next((outer for outer in code.outward() if isinstance(outer.node, ast.ClassDef)), None)


def _line(code: Code) -> int:
    return int(code.node.lineno)
