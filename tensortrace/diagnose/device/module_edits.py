"""The changes to the source that move a module, or make something a part of it."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable

from tensortrace.diagnose.device.names import device_at, move_at
from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine.arguments import assigned_value, handed_down, module_call
from tensortrace.diagnose.engine.candidates import Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.reading import code_of
from tensortrace.lineage.events import ModuleSlot
from tensortrace.lineage.records import Location, Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, NoEdit, required
from tensortrace.syntax.program import Program

_TAKING_A_DEVICE = ("tensor", "zeros", "ones", "full", "rand", "randn", "empty")
_CONTAINERS = {
    ast.List: "ModuleList",
    ast.ListComp: "ModuleList",
    ast.Dict: "ModuleDict",
    ast.DictComp: "ModuleDict",
}
_OF_CHECKPOINTS = ("state_dict", "load_state_dict", "from_pretrained", "load_from_checkpoint")


def moved_earlier(move: Op, ahead_of: Location | None) -> Writer:
    """The statement that moves a model, in front of another in the same block."""

    def write(program: Program) -> list[Change]:
        statement, first = program.expression(move).statement, program.statement(ahead_of)
        required(statement.parent == first.parent and "\n" not in statement.text)
        between = range(first.node.lineno, statement.node.lineno)
        for name in statement.inside(ast.Name):
            required(not any(each.node.lineno in between for each in program.bindings(name, name.text)))
        return [
            first.preceded_by(statement.file.lines[statement.node.lineno - 1].strip()),
            statement.removed(),
        ]

    return write


def registered_buffer(slot: ModuleSlot, location: Location | None) -> Writer:
    """In a program with checkpoints it stays out of the state dict, so that they still load."""

    def write(program: Program) -> list[Change]:
        statement, value = _sole_assignment(program, slot, location)
        required(not any(word.node.arg == "requires_grad" for word in value.inside(ast.keyword)))
        strings = (
            each.text[-1]
            for each in program.everything(statement, ast.Constant)
            if isinstance(each.node.value, str)
        )
        quote = "'" if (quotes := Counter(strings))["'"] > quotes['"'] else '"'
        is_restored = program.refers_to(*_OF_CHECKPOINTS) is not False
        start, end = statement.file.span(statement.node)
        equals = statement.file.text.index("=", statement.file.span(statement.node.targets[0])[1])
        after = equals + 1 + (statement.file.text[equals + 1] == " ")
        return [
            Change(statement.file, start, after, f"self.register_buffer({quote}{slot.attribute}{quote}, "),
            Change(statement.file, end, end, ", persistent=False)" if is_restored else ")"),
        ]

    return write


def made_parameter(slot: ModuleSlot, location: Location | None) -> Writer:
    def write(program: Program) -> list[Change]:
        value = _sole_assignment(program, slot, location)[1]
        return value.wrapped(program.spelled(value, "torch.nn.Parameter("), ")")

    return write


def moved_attribute(context: Context, side: Side, op: Op, location: Location | None) -> Writer:
    """For an attribute that other methods assign too, and that is therefore no weight."""

    def write(program: Program) -> list[Change]:
        statement = program.statement(location)
        required(
            isinstance(statement.node, ast.Assign) and getattr(statement.scope.node, "name", "") == "__init__"
        )
        others = assignments_to(program, required(context.slot_on(side.trail)), location)
        required(statement in others and any(each.scope != statement.scope for each in others))
        value = statement.at(statement.node.value)
        return value.appended(f".to({device_at(program, context, side.wanted, value, op)})")

    return write


def _sole_assignment(program: Program, slot: ModuleSlot, location: Location | None) -> tuple[Code, Code]:
    statement, value = _assignment_to(program, slot, location)
    required(statement.scope.node.name == "__init__")
    required(not any(call.called == "Parameter" for call in value.inside(ast.Call)))
    return statement, value


def registered_layers(slot: ModuleSlot, location: Location | None) -> Writer:
    def write(program: Program) -> list[Change]:
        assigned = _assignment_to(program, slot, location)[1]
        value = _value_of_local(program, assigned) if isinstance(assigned.node, ast.Name) else assigned
        container = program.spelled(value, f"torch.nn.{required(_CONTAINERS.get(type(value.node)))}")
        items = getattr(value.node, "elts", None) or getattr(value.node, "values", None)
        items = items or [getattr(value.node, name) for name in ("elt", "value") if hasattr(value.node, name)]
        required(all(isinstance(item, ast.Call) for item in items))
        if container.endswith("Dict"):
            required(
                _has_string_keys(program, value, slot.attribute, assigned.text if assigned != value else "")
            )
        if items or assigned != value:
            return assigned.wrapped(f"{container}(", ")")
        return [value.replaced(f"{container}()")]

    return write


def _value_of_local(program: Program, name: Code) -> Code:
    """A container that is filled under a name of its own. A copy of it would miss later additions."""
    binding, *others = required(program.bindings(name, name.text))
    required(not others and binding.scope == name.scope and isinstance(binding.parent.node, ast.Assign))
    required(all(use.node.lineno <= name.node.lineno for use in program.uses(binding)))
    return binding.at(binding.parent.node.value)


def _has_string_keys(program: Program, mapping: Code, *names: str) -> bool:
    """A ModuleDict takes no others."""
    node = mapping.node
    keys = [*getattr(node, "keys", ()), getattr(node, "key", None)]
    for each in program.everywhere(ast.Subscript):
        if (getattr(each.node.value, "attr", "") or getattr(each.node.value, "id", None)) in names:
            keys.append(each.node.slice)
            definitions = isinstance(each.node.slice, ast.Name) and program.definitions(
                each.at(each.node.slice)
            )
            if any(map(_counts, definitions or ())):
                return False
    if any(isinstance(key, ast.Constant) and not isinstance(key.value, str) for key in keys):
        return False
    is_name = isinstance(getattr(node, "key", None), ast.Name)
    return not (is_name and any(map(_counts, program.definitions(mapping.at(node.key)) or ())))


def _counts(definition: Code) -> bool:
    """Whether it is the counter of a loop."""
    is_first = getattr(definition.parent.node, "elts", [None])[0] is definition.node
    loop = definition.parent.parent if is_first else definition.parent
    source = getattr(loop.node, "iter", None)
    return source is not None and loop.at(source).called == ("enumerate" if is_first else "range")


def assignments_to(program: Program, slot: ModuleSlot, location: Location | None) -> list[Code]:
    """The plain assignments to an attribute in the class around a line."""
    around = (code for code in program.statement(location).outward() if isinstance(code.node, ast.ClassDef))
    assignments = required(next(around, None)).inside(ast.Assign)
    return [
        each for each in assignments if [*map(ast.unparse, each.node.targets)] == [f"self.{slot.attribute}"]
    ]


def _assignment_to(program: Program, slot: ModuleSlot, location: Location | None) -> tuple[Code, Code]:
    """The only one, and its value."""
    first, *others = required(assignments_to(program, slot, location))
    required(not others)
    return first, first.at(first.node.value)


def moved_module(context: Context, side: Side, op: Op, location: Location | None) -> Writer:
    """``.to(device)`` after the call that builds a module, on the line at ``location``."""

    def write(program: Program) -> list[Change]:
        statement = program.statement(location)
        inner = list(op.site.lines)
        below = inner[: inner.index(required(location))]
        built = below[-1].function.partition(".")[0] if below else program.expressions(op)[0].called
        calls = [code for code in program.on_line(location) if code.called in (built, "Sequential")]
        # The first is the outermost, and any other has to be a part of it.
        value = required(calls)[0].end_of_chain
        required(all(calls[0] in call.outward() for call in calls) and not hasattr(value.parent.node, "elts"))
        is_wrapped = value.parent.called and isinstance(statement.node, ast.Assign | ast.Return)
        required(
            not is_wrapped
            and not isinstance(value.parent.node, ast.Expr | ast.ListComp | ast.Dict | ast.DictComp)
        )
        if isinstance(statement.node, ast.Return) and not program.serves_one_purpose(value):
            # The function builds other models too, which may be meant to stay.
            caller = required(inner[len(below) + 1 :])[0]
            name = value.scope.node.name
            value, *others = required([call for call in program.on_line(caller) if call.called == name])
            required(not others)
        return value.appended(move_at(program, context, side.wanted, value, op))

    return write


def holder_of(program: Program, context: Context, *, outermost: bool) -> Code:
    """What is assigned to the variable through which a running module, such as a loss, was called."""
    site = context.op.site
    stack = list(site.lines)
    line = required(required(site.modules)[0].location if outermost else site.location)
    call = module_call(program, site, line) if outermost else program.expression(context.op)
    required(call.called and line in stack)
    name = handed_down(program, call.at(call.node.func), site, stack[stack.index(line) + 1 :])[-1]
    required(isinstance(name.node, ast.Name | ast.Attribute))
    definition, *others = required(program.definitions(name))
    required(not others)
    value, line = required(assigned_value(definition)), definition.file.location_at(definition.node.lineno)
    # What a module's constructor builds is only a part of that module.
    required(not line.function.endswith("__init__") or is_in_plain_class(program, line))
    return required(value if value.called else None)


def moved_holder(context: Context, side: Side, *, outermost: bool = False) -> Writer:
    def write(program: Program) -> list[Change]:
        value = holder_of(program, context, outermost=outermost)
        return value.appended(move_at(program, context, side.wanted, value, context.op))

    return write


def moved_with_others(context: Context, moves: Iterable[Op], location: Location | None) -> Writer:
    """``generator.cuda()`` after ``critic.cuda()``, and so under the same test for a GPU."""

    def write(program: Program) -> list[Change]:
        built = program.statement(location)
        required(isinstance(built.node, ast.Assign))
        target = built.at(built.node.targets[0])
        for call in filter(None, (code_of(context, move) for move in moves)):
            if isinstance(call.parent.node, ast.Expr) and _is_in_reach(target, call):
                required(call.called == "cuda" and not call.node.args and not call.node.keywords)
                return [call.statement.followed_by(f"{target.text}.cuda()")]
        raise NoEdit

    return write


def _is_in_reach(target: Code, call: Code) -> bool:
    """A variable is, further down in its function. What a constructor keeps is, in its class's methods."""
    if call.scope == target.scope:
        return isinstance(target.node, ast.Name | ast.Attribute) and call.node.lineno > target.node.lineno
    is_kept = re.fullmatch(r"self\.\w+", target.text) and target.parent.parent == target.scope
    return bool(is_kept) and call.text.startswith("self.") and call.scope.parent == target.scope.parent


def is_in_plain_class(program: Program, line: Location) -> bool:
    """Whether a line is in the constructor of something with no ``.to``, such as an agent or a trainer."""
    owner = next(
        (code for code in program.statement(line).outward() if isinstance(code.node, ast.ClassDef)), None
    )
    bases = [ast.unparse(base) for base in owner.node.bases] if owner else []
    return (
        owner is not None
        and set(bases) <= {"object", "ABC", "abc.ABC"}
        and line.function.endswith("__init__")
    )


def moved_copy(context: Context, side: Side, op: Op) -> Writer:
    """``.to(device)`` after the ``deepcopy`` of a module."""

    def write(program: Program) -> list[Change]:
        copy = program.expression(op)
        required(copy.called == "deepcopy" and not required(copy.argument(0)).inside(ast.Call))
        value = copy.end_of_chain
        required(isinstance(value.parent.node, ast.Assign))
        required(not any(call.called in ("cpu", "to") for call in value.inside(ast.Call)))
        return value.appended(move_at(program, context, side.wanted, value, op))

    return write


def parameter_made_on(context: Context, side: Side, op: Op) -> Writer:
    """A move of the parameter itself would give a tensor that no optimizer takes."""

    def write(program: Program) -> list[Change]:
        code = program.expression(op)
        required(code.parent.called == "Parameter" and op.name in _TAKING_A_DEVICE)
        return [code.with_keyword("device", device_at(program, context, side.wanted, code, op))]

    return write
