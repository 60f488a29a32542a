"""The changes to the source that give a tensor another shape where it is made."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence

from tensortrace.diagnose.edits.repairs import Writer, first_of
from tensortrace.diagnose.engine.advice import operand_code
from tensortrace.diagnose.engine.borrowed_sizes import size_at_call
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued, Resize
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.axes.size_reads import frame_of
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.operators.traits import Trait
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import argument_for

AS_RGB = Argued("A picture keeps its colours, and gets the three channels that the others have.")
_BESIDE = 3
_TAKING_SIZES = (
    "view",
    "reshape",
    "zeros",
    "ones",
    "full",
    "empty",
    "rand",
    "randn",
    "expand",
    "repeat",
    "arange",
)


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
        parameters = list(call_of(op).arguments)
        position = parameters.index(parameter) - op.site.method if parameter in parameters else None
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
        required(code.parent.called == "Sequential")
        return code.wrapped(f"{program.spelled(code, 'torch.nn.Flatten')}(),{code.separator}", "")

    return write


def flatten_layer(program: Program) -> Code:
    layer, *others = required([call for call in program.calls("Flatten") if call.argument(0, "start_dim")])
    required(not others and len(layer.node.args) + len(layer.node.keywords) == 1)
    return layer


def flatten_layer_reset(program: Program) -> list[Change]:
    layer = flatten_layer(program)
    return [layer.replaced(f"{layer.at(layer.node.func).text}()")]


def twins_of(context: Context, op: Op) -> list[Op]:
    """A call, and the same call beside it: an LSTM's two first states change together."""
    near = (
        filter(None, map(context.ops.get, range(op.id - _BESIDE, op.id + _BESIDE + 1)))
        if not op.inputs or op.name.startswith("new_")
        else ()
    )
    alike = (each for each in near if each.site.expression == op.site.expression and each.name == op.name)
    twins = [each for each in alike if frame_of(each.site) == frame_of(op.site) and each.id != op.id]
    return [op, *twins] if len(twins) == 1 and op.site.expression else [op]


def _listed_sizes(program: Program, op: Op) -> list[list[Code]]:
    """The sizes that a call lists, and those of its twin."""
    first = program.expressions(op)[0]
    is_new = not op.inputs or op.name.startswith("new_")
    twins = [code for code in first.scope.inside(ast.Call) if is_new and code.text == first.text]
    has_twin_state = len(twins) == 2 and abs(twins[0].node.lineno - twins[1].node.lineno) < _BESIDE
    found = []
    for code in twins if has_twin_state else [first]:
        required(code.called)
        sizes = code.node.args[bool(op.inputs) and not op.site.method :]
        sizes = sizes[0].elts if sizes and isinstance(sizes[0], ast.Tuple | ast.List) else sizes
        required(sizes and not any(isinstance(each, ast.Starred) for each in sizes))
        required(not op.outputs or len(op.outputs[0].shape) == len(sizes))
        found.append([code.at(size) for size in sizes])
    return found


def made_with(context: Context, op: Op, axis: int, size: int) -> Resize:
    """The effect of another size in a call's list, and in its twin's."""
    made = (twin.outputs[0] for twin in twins_of(context, op))
    return Resize({tensor: (*tensor.shape[:axis], size, *tensor.shape[axis + 1 :]) for tensor in made})


def is_number(program: Program, op: Op, axis: int) -> bool:
    return all(isinstance(size.node, ast.Constant) for size in _listed_sizes(program, op)[0][axis : axis + 1])


def sizes_reordered(op: Op, order: Sequence[int]) -> Writer:
    def write(program: Program) -> list[Change]:
        lists = _listed_sizes(program, op)
        required(len(lists[0]) == len(order))
        return [
            sizes[n].replaced(sizes[source].text)
            for sizes in lists
            for n, source in enumerate(order)
            if n != source
        ]

    return write


def size_variable(program: Program, op: Op, place: int) -> Code | None:
    """The variable that holds one of a call's sizes, if that is not read in the call itself."""
    written = required(_listed_sizes(program, op)[0][place : place + 1])[0]
    if not isinstance(written.node, ast.Name):
        return None
    variable, *others = required(program.definitions(written))
    required(not others)
    return variable


def only_sizes_tensors(program: Program, variable: Code) -> bool:
    """Whether a number is used for nothing but the shapes of tensors."""
    calls = (
        next(code for code in use.outward() if code.called or code == use.statement)
        for use in program.readers(variable)
    )
    return all(call.called.removeprefix("new_") in _TAKING_SIZES for call in calls)


def size_reread(op: Op, place: int, number: int) -> Writer:
    """Another dimension in the ``x.size(1)`` or ``x.shape[1]`` that gave a call one of its sizes."""

    def write(program: Program) -> list[Change]:
        reads = [sizes[place] for sizes in _listed_sizes(program, op) if sizes[place:]]
        if variable := size_variable(program, op, place):
            assignment, targets = variable.statement.node, getattr(variable.parent.node, "elts", None)
            required(
                isinstance(assignment, ast.Assign)
                and (not targets or isinstance(assignment.value, ast.Tuple))
            )
            reads = [
                variable.at(
                    assignment.value.elts[targets.index(variable.node)] if targets else assignment.value
                )
            ]
        numbers = (
            read.node.slice
            if isinstance(read.node, ast.Subscript)
            else required(read.node.args if read.called == "size" else None)[0]
            for read in reads
        )
        return [reads[0].at(node).replaced(str(number)) for node in numbers]

    return write


def indices_swapped(op: Op) -> Writer:
    """``states[:, -1]`` in place of ``states[-1]``, or the reverse."""

    def write(program: Program) -> list[Change]:
        code = program.expression(op)
        required(isinstance(code.node, ast.Subscript))
        index = code.at(code.node.slice)
        if not isinstance(index.node, ast.Tuple):
            return [index.replaced(f":, {index.text}")]
        first, second, *_ = map(code.at, required(index.node.elts[1:] and index.node.elts))
        return [first.replaced(second.text), second.replaced(first.text)]

    return write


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
        lengths = [each for each in sizes if each.words & {"size", "shape"} and not each.inside(ast.BinOp)]
        required(len({each.text for each in lengths}) == 1 and program.has_one_reader(call))
        return [each.replaced(size) for each in lengths]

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
            opened = [
                code for code in calls if code.called == "open" and "Image" in code.at(code.node.func).words
            ]
            if opened:
                required(
                    len(opened) == 1 and not any(call.called == "convert" for call in scope.inside(ast.Call))
                )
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
        return required([end for end in ends if ast.unparse(end.node) == bound])[0].wrapped("", " or None")

    return write
