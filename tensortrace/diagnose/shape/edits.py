"""The changes to the source that give a tensor another shape where it is made."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from tensortrace.diagnose.edits.repairs import Writer, first_of
from tensortrace.diagnose.engine.advice import operand_code
from tensortrace.diagnose.engine.borrowed_sizes import size_at_call
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import receiver
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.operators.traits import Trait
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import argument_for

_SIZE_READ = re.compile(r"\w+\.(size\(-?\d\)|shape\[-?\d\])")


def _subject(code: Code, op: Op) -> Code:
    """The ``x`` of ``x.view(-1)`` and of ``torch.reshape(x, -1)``."""
    required(code.called and not op.site.via)
    return code.at(code.node.func.value) if op.site.method else required(code.argument(0, "input"))


def in_place_of(op: Op, suffix: str) -> Writer:
    """Another step, or none, in place of a call's."""

    def write(program: Program) -> list[Change]:
        code = program.expression(op)
        if isinstance(code.node, ast.Attribute):  # Such as x.T.
            return [code.replaced(code.at(code.node.value).receiver + suffix)]
        subject = _subject(code, op)
        if not op.site.method:
            return [code.replaced(subject.receiver + suffix)]
        start = code.file.text.rindex(".", 0, code.file.span(code.node.func)[1])
        return [code.replaced(suffix)._replace(start=start)]

    return write


def given(op: Op, parameter: str, value: object) -> Writer:
    """A new value for a parameter, which the call may have by position, by name or not at all."""

    def write(program: Program) -> list[Change]:
        position = list(call_of(op).arguments).index(parameter) - op.site.method
        changes = []
        for code in program.expressions(op):
            name = "axis" if parameter == "dim" and code.argument(None, "axis") else parameter
            changes.append(code.with_keyword(name, str(value), position))
        return changes

    return write


def for_one_reader(context: Context, op: Op, writer: Writer) -> Writer:
    def is_operand(program: Program, code: Code) -> bool:
        """What is written inside the failing call has no other reader."""
        is_beside = op.site.location == context.op.site.location and not context.same_code(op)
        return is_beside and program.expression(context.op) in code.parent.outward()

    def write(program: Program) -> Iterable[Change]:
        required(
            all(program.has_one_reader(code) or is_operand(program, code) for code in program.expressions(op))
        )
        return writer(program)

    return write


def one_more(op: Op, argument: str) -> Writer:
    return lambda program: [program.expression(op).with_argument(argument)]


def flatten_spelled(op: Op, name: str) -> str:
    """What ``flattened`` writes."""
    function, _, arguments = op.site.expression.partition("(")
    is_bare_function = op.name == "flatten" and not op.site.method and arguments == f"{name})"
    return f"{function}({name}, 1)" if is_bare_function else f"{receiver(name)}.flatten(1)"


def flattened(op: Op) -> Writer:
    def by_argument(program: Program) -> list[Change]:
        code = program.expression(op)
        required(
            code.called == "flatten" and len(code.node.args) + op.site.method == 1 and not code.node.keywords
        )
        return [code.with_argument("1")]

    return first_of(by_argument, in_place_of(op, ".flatten(1)"))


def flatten_before(layer: Op) -> Writer:
    """``nn.Flatten()`` ahead of a layer in a Sequential. It renumbers the keys of a checkpoint."""

    def write(program: Program) -> list[Change]:
        code = program.expression(layer)
        required(code.parent.called == "Sequential" and not program.mentions(code, "load_state_dict"))
        return code.wrapped(f"{program.spelled(code, 'torch.nn.Flatten')}(),{code.separator}", "")

    return write


def at_first_use(context: Context, trail: Trail, maker: Op, before: str, after: str) -> Writer:
    """Some code around a result of ``maker``, where the next step on a trail takes it. ``{}`` is its name."""

    def write(program: Program) -> list[Change]:
        later = [hop.op for hop in trail.hops if hop.op.id > maker.id and hop.op.site != maker.site]
        user = later[-1] if later else context.op
        tensor = next(hop.trait.tensor for hop in trail.hops if hop.op.id < user.id)
        required(not context.same_code(user))
        code, *others = operand_code(program, Context(context.history, user), tensor)
        required(not others and isinstance(code.node, ast.Name))
        return code.wrapped(program.spelled(code, before), after.replace("{}", code.text))

    return write


def _listed_sizes(program: Program, op: Op) -> list[list[Code]]:
    """The sizes that a call lists, and those of its twin: an LSTM's two states change together."""
    first = program.expressions(op)[0]
    twins = [code for code in first.scope.inside(ast.Call) if code.text == first.text]
    has_twin_state = len(twins) == 2 and abs(twins[0].node.lineno - twins[1].node.lineno) < 2
    found = []
    for code in twins if has_twin_state else [first]:
        sizes = code.node.args[bool(op.inputs) and not op.site.method :]
        sizes = sizes[0].elts if sizes and isinstance(sizes[0], ast.Tuple | ast.List) else sizes
        required(sizes and not any(isinstance(each, ast.Starred) for each in sizes))
        required(len(sizes) > 1 or not op.outputs or len(op.outputs[0].shape) == 1)
        found.append([code.at(size) for size in sizes])
    return found


def size_written(op: Op, axis: int, size: str) -> Writer:
    """One of the sizes that a call lists. ``{}`` is what stands there."""

    def write(program: Program) -> list[Change]:
        changes = []
        for sizes in _listed_sizes(program, op):
            written = required(sizes[axis : axis + 1])[0]
            text = size.replace("{}", written.receiver)
            is_doubled_number = written.text.isdecimal() and size == "2 * {}"
            changes.append(written.replaced(str(2 * int(written.text)) if is_doubled_number else text))
        return changes

    return write


def first_sizes_swapped(op: Op) -> Writer:
    return lambda program: [
        change
        for first, second, *_ in _listed_sizes(program, op)
        for change in (first.replaced(second.text), second.replaced(first.text))
    ]


def size_passed(context: Context, op: Op, axis: int, size: Trait) -> Writer:
    """For a helper that takes one of its sizes as a parameter: another tensor's size, where it is called."""

    def write(program: Program) -> list[Change]:
        written = required(_listed_sizes(program, op)[0][axis : axis + 1])[0]
        parameter, *others = required(program.bindings(written, written.text))
        required(not others and isinstance(parameter.node, ast.arg))
        given = argument_for(program, parameter, required(op.site.callers)[0])
        required(given.parent != parameter.parent)
        return [given.replaced(required(size_at_call(context, op, size)))]

    return write


def mask_length(op: Op, line: Location | None, size: str) -> Writer:
    """Another size in the call on a line that makes a square mask, or whose function does."""

    def write(program: Program) -> list[Change]:
        if line == op.site.location:
            call = program.expression(op)
        else:
            name = required(op.site.location).function.rpartition(".")[2]
            call, *others = required([code for code in program.on_line(line) if code.called == name])
            required(not others)
        given = call.node.args
        sizes = [
            call.at(node) for node in (given[0].elts if given and isinstance(given[0], ast.Tuple) else given)
        ]
        lengths = [each for each in sizes if _SIZE_READ.fullmatch(each.text)]
        required(len({each.text for each in lengths}) == 1 and program.has_one_reader(call))
        return [each.replaced(size) for each in lengths]

    return write


def index_moved(op: Op) -> Writer:
    """``states[:, -1]`` in place of ``states[-1]``."""

    def write(program: Program) -> list[Change]:
        code = program.expression(op)
        required(isinstance(code.node, ast.Subscript))
        index = code.at(code.node.slice)
        first, *rest = map(code.at, index.node.elts) if isinstance(index.node, ast.Tuple) else [index]
        required(all(each.text in (":", "...") for each in rest) and not isinstance(first.node, ast.Slice))
        return [index.replaced(", ".join([":", first.text, *(each.text for each in rest[1:])]))]

    return write


def sliced_table(context: Context, attribute: str, index: str) -> Writer:
    def write(program: Program) -> list[Change]:
        call = program.expression(context.op)
        table, *others = required(
            [code for code in call.inside(ast.Attribute) if code.text == f"self.{attribute}"]
        )
        required(not others and not isinstance(table.parent.node, ast.Subscript))
        return table.appended(f"[{index}]")

    return write


def loader_option(line: Location | None, name: str, value: str, position: int | None = None) -> Writer:
    def write(program: Program) -> list[Change]:
        calls = [code for code in program.on_line(line) if code.called == "DataLoader"]
        required(len(calls) == 1 and not calls[0].argument(None, "batch_sampler"))
        return [calls[0].with_keyword(name, value, position)]

    return write


def opened_as_rgb(ops: Iterable[Op]) -> Writer:
    """``.convert("RGB")`` on the one picture that the function behind a tensor opens."""

    def write(program: Program) -> list[Change]:
        for op in (op for op in ops if op.site.location):
            scope = program.statement(op.site.location).scope
            calls = (code for code in scope.inside(ast.Call) if code.scope == scope)
            opened = [code for code in calls if code.at(code.node.func).text.endswith("Image.open")]
            if opened:
                required(len(opened) == 1 and ".convert(" not in scope.source)
                required(not isinstance(opened[0].parent.node, ast.withitem))
                return opened[0].appended('.convert("RGB")')
        return []

    return write


def resized_to(context: Context, trail: Trail, tensor: Version, other: str, spatial: int) -> Writer:
    """Upsampling to the size of the tensor that the result is joined with."""
    size = f"{other}.shape[-{spatial}:]"

    def in_its_call(program: Program) -> list[Change]:
        op = required(trail.origin)
        code, call = program.expression(op), program.expression(context.op)
        scale = required(code.argument(None, "scale_factor")).parent
        is_beside = code.scope == call.scope and code.called == "interpolate"
        bindings = required(program.bindings(call, other))
        required(
            is_beside
            and not any(code.node.lineno <= each.node.lineno <= call.node.lineno for each in bindings)
        )
        return [scale.replaced(f"size={size}")]

    def at_use(program: Program) -> list[Change]:
        code = operand_code(program, context, tensor)[0]
        return code.wrapped(program.spelled(code, "torch.nn.functional.interpolate("), f", size={size})")

    return first_of(in_its_call, at_use)


def open_ended(op: Op, bound: str) -> Writer:
    """``x[:-n or None]``."""

    def write(program: Program) -> list[Change]:
        slices = program.expression(op).inside(ast.Slice)
        ends = [each.at(each.node.upper) for each in slices if each.node.upper]
        return required([end for end in ends if end.text == bound])[0].wrapped("", " or None")

    return write
