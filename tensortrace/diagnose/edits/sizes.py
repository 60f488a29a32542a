"""Changes a size where it is written, and only if nothing else depends on it."""

from __future__ import annotations

import ast
import math
from collections.abc import Collection, Sequence

from tensortrace.lineage.records import Location
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, NoEdit, required
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import argument_for, calls_of, value_of


def resized(
    program: Program,
    code: Code,
    old: int,
    factors: Sequence[int],
    callers: Sequence[Location],
    replaced: Code | None = None,
) -> list[Change]:
    """Make an expression that gave ``old`` give the product of ``factors``. ``callers`` led to it.

    ``replaced`` is code that the same repair takes out, so that what it reads no longer counts.
    """
    new, terms = math.prod(factors), _terms(code)
    numbers = [int(term.text) for term in terms if term.text.isdecimal()]
    if not code.inside(ast.Name):
        return [code.replaced(" * ".join(map(str, factors)) if len(terms) > 1 else str(new))]
    if isinstance(code.node, ast.Name) and (source := _only_source(program, code, callers, replaced)):
        return resized(program, source, old, factors, callers[source.scope != code.scope :])
    named = [
        term.text if len(terms) == 1 else term.receiver
        for term in terms
        if not isinstance(term.node, ast.Constant)
    ]
    rest, kept = list(factors), old // math.prod(numbers)
    if kept in rest and (len(named) == 1 or len(rest) == 1):
        rest.remove(kept)
        return [code.replaced(" * ".join([*named, *map(str, rest)]))]
    if new == 2 * old:
        return (
            code.wrapped("2 * ", "")
            if len(terms) > 1 or code.text == code.receiver
            else code.wrapped("2 * (", ")")
        )
    if numbers and len(factors) == 1 and new % kept == 0:
        return [code.replaced(" * ".join([*named, *([str(new // kept)] if new != kept else [])]))]
    raise NoEdit


def extended(program: Program, code: Code, extra: Sequence[int], callers: Sequence[Location]) -> list[Change]:
    """Add the widths that are joined to the one which an expression gives. Its names keep their meaning."""
    required(not isinstance(code.node, ast.IfExp | ast.BoolOp))
    if set(extra) == {value_of(program, code, callers)}:
        return [code.replaced(f"{len(extra) + 1} * {code.receiver}")]
    parameters = (each for each in code.scope.inside(ast.arg) if each.scope == code.scope)
    values = {each.node.arg: value_of(program, each, callers) for each in parameters}
    terms = []
    for size in extra:
        names = [name for name, value in values.items() if value == size]
        terms.append(names[0] if len(names) == 1 else str(size))
    return code.wrapped("", "".join(f" + {term}" for term in terms))


def written_out(
    program: Program, code: Code, factors: Sequence[int], seen: Collection[int], callers: Sequence[Location]
) -> list[Change]:
    """Numbers in place of a formula that is wrong although each name in it has one of the ``seen`` sizes."""
    if isinstance(code.node, ast.Name) and (source := _only_source(program, code, callers, None)):
        return written_out(program, source, factors, seen, callers[source.scope != code.scope :])
    required(isinstance(code.node, ast.BinOp))
    required(all(value_of(program, name, callers) in seen for name in code.inside(ast.Name)))
    # Another call may build it for another size.
    required(isinstance(code.scope.node, ast.Module) or len(calls_of(program, code.scope)) == 1)
    first = _terms(code)[0]
    head = (
        first.text
        if isinstance(first.node, ast.Name) and value_of(program, first, callers) == factors[0]
        else ""
    )
    return [code.replaced(" * ".join([head or str(factors[0]), *map(str, factors[1:])]))]


def _terms(code: Code) -> list[Code]:
    if isinstance(code.node, ast.BinOp) and isinstance(code.node.op, ast.Mult):
        return _terms(code.at(code.node.left)) + _terms(code.at(code.node.right))
    return [code]


def _only_source(
    program: Program, name: Code, callers: Sequence[Location], replaced: Code | None
) -> Code | None:
    """The value of a constant, or the argument for a parameter, that is read nowhere else."""
    bindings = program.bindings(name, name.text)
    if len(bindings) != 1 or [
        use for use in program.uses(bindings[0]) if replaced not in list(use.outward())
    ] != [name]:
        return None
    binding = bindings[0]
    if isinstance(binding.parent.node, ast.Assign):
        # Another file may import a module's constant.
        is_local = not isinstance(binding.scope.node, ast.Module) or all(
            line.file == binding.file.location.file or line.cell for line in callers[:1]
        )
        return binding.at(binding.parent.node.value) if is_local else None
    if not isinstance(binding.node, ast.arg) or not callers:
        return None
    try:
        given = argument_for(program, binding, callers[0])
    except NoEdit:
        return None
    is_default = given.parent == binding.parent
    return given if not is_default or len(calls_of(program, binding.scope)) == 1 else None
