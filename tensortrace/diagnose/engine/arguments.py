"""Follows a value in the source, from where it is read back to the line that handed it over."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Location, Site
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit, required
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import argument_for

_RUN_BY_A_CALL = ("forward", "__call__")
_CONVERTING = families.CASTS | families.MOVES | families.RESHAPES | families.TRANSPOSES


def is_forward(function: Code) -> bool:
    return getattr(function.node, "name", "") in _RUN_BY_A_CALL


def is_within(line: Location, function: Code) -> bool:
    first, last = getattr(function.node, "lineno", 0), getattr(function.node, "end_lineno", 0)
    return line.file == function.file.location.file and first <= line.line <= last


def argument_given(program: Program, parameter: Code, site: Site, caller: Location) -> Code:
    """What the line ``caller``, which is on the stack of ``site``, passes for a parameter."""
    function = parameter.scope
    is_called_by_name = any(
        code.called == getattr(function.node, "name", None) for code in program.on_line(caller)
    )
    if is_called_by_name or not is_forward(function):
        given = argument_for(program, parameter, caller)
        required(given.parent.node is not parameter.parent.node)  # That is its default.
        return given
    parameters = function.node.args.args[1:]
    position = parameters.index(parameter.node) if parameter.node in parameters else None
    return required(module_call(program, site, caller).argument(position, parameter.node.arg))


def module_call(program: Program, site: Site, line: Location) -> Code:
    """The call on a line of one of the modules that were running."""
    calls = [code for code in program.on_line(line) if isinstance(code.node, ast.Call)]
    # A model that has no variable goes by its class, and a call of that builds it.
    classes = {each.type for each in site.modules}
    calls = [call for call in calls if call.called not in classes or call.text.startswith("self.")]
    name = next((each.path.rpartition(".")[2] for each in site.modules if each.location == line), "")
    named = [
        call for call in calls if (call.called == name if name else ast.unparse(call.node.func) == site.model)
    ]
    # A conversion among the arguments is no rival, as in ``self(ids.long())``.
    first, *others = required(named or [call for call in calls if call.called not in _CONVERTING])
    required(not others)
    return first


def assigned_value(definition: Code) -> Code | None:
    """``a`` for the ``x`` of ``x = a`` or of ``x, y = a, b``."""
    parent, node = definition.parent.node, definition.node
    if isinstance(parent, ast.Assign | ast.AnnAssign) and parent.value:
        return definition.at(parent.value) if getattr(parent, "targets", [node]) == [node] else None
    if not isinstance(parent, ast.Tuple) or not (value := assigned_value(definition.parent)):
        return None
    items = getattr(value.node, "elts", [])
    is_plain = len(items) == len(parent.elts) and not any(isinstance(each, ast.Starred) for each in items)
    return definition.at(items[parent.elts.index(node)]) if is_plain else None


def _is_computed_from_itself(definition: Code) -> bool:
    value = assigned_value(definition)
    return bool(value and value.called and definition.text in value.names_read)


def handed_down(
    program: Program, code: Code, site: Site, callers: Sequence[Location], made_at: Site | None = None
) -> list[Code]:
    """A read, and then the argument for it in each caller, as long as it is a parameter.

    With ``made_at``, a tensor from outside a call is known not to be what ``x = layer(x)`` gave inside it.
    """
    found = [code]
    for caller in callers:
        definitions = program.definitions(code) if isinstance(code.node, ast.Name) else None
        if definitions and made_at and caller not in made_at.lines:
            definitions = [each for each in definitions if not _is_computed_from_itself(each)]
        if not definitions or definitions[1:] or not isinstance(definitions[0].node, ast.arg):
            break
        if definitions[0].scope != code.scope:
            break
        try:
            code = argument_given(program, definitions[0], site, caller)
        except NoEdit:
            if is_within(caller, code.scope):
                continue  # Before Python 3.12, a comprehension has a frame of its own.
            break
        found.append(code)
    return found
