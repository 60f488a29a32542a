"""The changes to the source that move a module, or make something a part of it."""

from __future__ import annotations

import ast
import re

from tensortrace.diagnose.device.names import device_at, move_at
from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine.candidates import Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.lineage.events import ModuleSlot
from tensortrace.lineage.records import Location, Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_TAKING_A_DEVICE = ("tensor", "zeros", "ones", "full", "rand", "randn", "empty")
_CONTAINERS = {
    ast.List: "ModuleList",
    ast.ListComp: "ModuleList",
    ast.Dict: "ModuleDict",
    ast.DictComp: "ModuleDict",
}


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
        statement, value = _assignment_to(program, slot, location)
        required(statement.scope.node.name == "__init__")
        required(not any(call.called == "Parameter" for call in value.inside(ast.Call)))
        if re.search(r"requires_grad(=True|_\(\))", value.text):  # It is meant to be learned.
            required(not program.mentions(statement, "load_state_dict"))
            return value.wrapped(program.spelled(value, "torch.nn.Parameter("), ")")
        required("requires_grad" not in value.text)
        quote = "'" if statement.file.text.count("'") > statement.file.text.count('"') else '"'
        is_restored = program.mentions(statement, r"state_dict|from_pretrained|load_from_checkpoint")
        start, end = statement.file.span(statement.node)
        equals = statement.file.text.index("=", statement.file.span(statement.node.targets[0])[1])
        after = equals + 1 + (statement.file.text[equals + 1] == " ")
        return [
            Change(statement.file, start, after, f"self.register_buffer({quote}{slot.attribute}{quote}, "),
            Change(statement.file, end, end, ", persistent=False" * is_restored + ")"),
        ]

    return write


def registered_layers(slot: ModuleSlot, location: Location | None) -> Writer:
    def write(program: Program) -> list[Change]:
        assigned = _assignment_to(program, slot, location)[1]
        value = _value_of_local(program, assigned) if isinstance(assigned.node, ast.Name) else assigned
        container = program.spelled(value, f"torch.nn.{required(_CONTAINERS.get(type(value.node)))}")
        items = getattr(value.node, "elts", None) or getattr(value.node, "values", None)
        items = items or [getattr(value.node, name) for name in ("elt", "value") if hasattr(value.node, name)]
        required(all(isinstance(item, ast.Call) for item in items))
        if container.endswith("Dict"):
            required(_has_string_keys(value, slot.attribute, assigned.text if assigned != value else ""))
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


def _has_string_keys(mapping: Code, *names: str) -> bool:
    """A ModuleDict takes no others."""
    node, spelled = mapping.node, "|".join(filter(None, names))
    if any(
        isinstance(key, ast.Constant) and not isinstance(key.value, str) for key in getattr(node, "keys", ())
    ):
        return False
    loops = (mapping.at(loop.iter).called for loop in getattr(node, "generators", ()))
    if "range" in loops and isinstance(node.key, ast.Name):
        return False
    return not re.search(rf"\b({spelled})\[(\d|[ijn]\])", mapping.file.text)


def _assignment_to(program: Program, slot: ModuleSlot, location: Location | None) -> tuple[Code, Code]:
    """The one plain assignment to an attribute in the class around a line, and its value."""
    around = (code for code in program.statement(location).outward() if isinstance(code.node, ast.ClassDef))
    assignments = required(next(around, None)).inside(ast.Assign)
    found = [
        each for each in assignments if [*map(ast.unparse, each.node.targets)] == [f"self.{slot.attribute}"]
    ]
    required(len(found) == 1)
    return found[0], found[0].at(found[0].node.value)


def moved_module(context: Context, side: Side, op: Op, location: Location | None) -> Writer:
    """``.to(device)`` after the call that builds a module, on the line at ``location``."""

    def write(program: Program) -> list[Change]:
        statement = program.statement(location)
        required(isinstance(statement.node, ast.Assign | ast.AnnAssign | ast.Return) and statement.node.value)
        value = statement.at(statement.node.value)
        inner = [line for line in (op.site.location, *op.site.callers) if line]
        below = inner[: inner.index(required(location))]
        built = below[-1].function.partition(".")[0] if below else program.expressions(op)[0].called
        calls = (call for call in value.inside(ast.Call) if call.called in (built, "Sequential"))
        required(any(call.end_of_chain == value for call in calls))
        if isinstance(statement.node, ast.Return) and not program.serves_one_purpose(value):
            # The function builds other models too, which may be meant to stay.
            caller = required(inner[len(below) + 1 :])[0]
            calls = (call for call in program.on_line(caller) if call.called == value.scope.node.name)
            value, *others = required(list(calls))
            required(not others)
        return value.appended(move_at(program, context, side.wanted, value, op))

    return write


def moved_holder(context: Context, side: Side) -> Writer:
    """``.to(device)`` where the module that the failing line calls, such as a loss, is assigned."""

    def write(program: Program) -> list[Change]:
        call = program.expression(context.op)
        required(call.called and isinstance(call.node.func, ast.Name))
        binding, *others = required(program.bindings(call, call.called))
        required(not others and isinstance(binding.parent.node, ast.Assign))
        value = binding.at(binding.parent.node.value)
        required(value.called)
        return value.appended(move_at(program, context, side.wanted, value, context.op))

    return write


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
        required(isinstance(value.parent.node, ast.Assign) and not re.search(r"\.(cpu|to)\(", value.text))
        return value.appended(move_at(program, context, side.wanted, value, op))

    return write


def parameter_made_on(context: Context, side: Side, op: Op) -> Writer:
    """A move of the parameter itself would give a tensor that no optimizer takes."""

    def write(program: Program) -> list[Change]:
        code = program.expression(op)
        required(code.parent.called == "Parameter" and op.name in _TAKING_A_DEVICE)
        return [code.with_keyword("device", device_at(program, context, side.wanted, code, op))]

    return write
