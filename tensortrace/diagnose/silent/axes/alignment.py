"""Two tensors that are lined up along the wrong axes."""

from __future__ import annotations

import ast

from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.candidates import Candidate, Level, doubted
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.operand_names import name_of
from tensortrace.diagnose.engine.origins import at_failing_line
from tensortrace.diagnose.engine.proposals import meant
from tensortrace.diagnose.silent.observed import maker_of
from tensortrace.diagnose.silent.slips import Slip
from tensortrace.lineage.observations import What
from tensortrace.lineage.records import Meta
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_SAME_COPIES = Argued("The same copies are made, in the order of the rows that they meet.")
_BY_STEP = Argued("Each step gets the row of the table that has its number.")
_OTHERS_ROWS = "Most values are paired with those of another sample or position."


@cause("shape/copies-in-another-order", Level.CERTAIN, "mixed axes: merged in another order")
def copies_in_another_order(context: Context, side: Slip) -> Candidate | None:
    """`repeat` lists all rows and then all again, where each row's copies are taken to be side by side.

        mask = mask.repeat(heads, 1, 1)  # meets batch * heads

    Use `repeat_interleave`, or `repeat` in the opposite case.
    """
    op, axis = side.origin, side.axis_number(0)
    if op.name not in ("repeat", "tile", "repeat_interleave"):
        return None
    given, made, is_tiled = op.inputs[0].shape, op.outputs[0].shape, op.name != "repeat_interleave"
    orders = "a, b, a, b", "a, a, b, b"
    text = f"{op.name} lists its copies as {orders[not is_tiled]}, and they are taken for {orders[is_tiled]}"

    def write(program: Program) -> list[Change]:
        call = program.expression(op)
        required(op.site.method and [*given[:axis], made[axis], *given[axis + 1 :]] == list(made))
        counts = getattr(call.node.args[0], "elts", call.node.args) if call.node.args else required(None)
        times = ast.unparse(counts[axis] if is_tiled else counts[0])
        each = ", ".join(times if n == axis else "1" for n in range(len(made)))
        new = f"repeat_interleave({times}, dim={axis})" if is_tiled else f"repeat({each})"
        return [call.replaced(f"{call.at(call.node.func.value).receiver}.{new}")]

    found = side.account(text, f"use {'repeat_interleave' if is_tiled else 'repeat'}.", _OTHERS_ROWS)
    return found.proposing(_SAME_COPIES, write, assumes=[meant("each copy is to meet its own sample")])


@cause("shape/merged-in-another-order", Level.LIKELY, "mixed axes: merged in another order")
def merged_in_another_order(context: Context, side: Slip) -> Candidate | None:
    """Two tensors are flattened, one steps first and the other batch first, and then paired row by row.

        F.cross_entropy(scores.view(-1, words), labels.view(-1))  # scores are (steps, batch, words)

    Transpose one of them before it is flattened.
    """
    name = naming.operation_name(side.origin)
    text = f"{name} merges the axes in one order, and the tensor that it meets has them in the other"
    found = side.account(text, "transpose it first, so that both have the same order.", _OTHERS_ROWS)
    rival = maker_of(context, side.first(What.RIVAL))
    if rival is None or rival.site.location == found.location:
        return found
    return doubted(found, Candidate(side.trail, "The other one is merged here", rival, rival.site.location))


@cause("shape/lands-on-another-axis", Level.CERTAIN, "mixed axes: lands elsewhere")
def lands_on_another_axis(context: Context, side: Slip) -> Candidate | None:
    """A value for each sample or step is broadcast along another axis, which happens to have the same size.

        noisy = scale[t] * poses  # 16 samples of 16 joints

    Give it dimensions of size 1, so that its axis stands where the other tensor has it.
    """
    own, other = (axis.tensor for axis in side.every(What.AXIS)[:2])
    assert own is not None and other is not None
    text = (
        f"Broadcasting goes by the last dimensions, so {side.axis_text(0)} of {name_of(context, own)} meets "
        f"{side.axis_text(1)} of {name_of(context, other)}, "
        f"and belongs to its dimension {side.axis_number(2)}"
    )
    size = own.shape[side.axis_number(0)]
    wanted = Meta("", "", tuple(size if n == side.axis_number(2) else 1 for n in range(len(other.shape))))
    is_one_axis = sum(each != 1 for each in own.shape) == 1
    shaped = (
        f"the shape {wanted.shape_text}"
        if is_one_axis
        else f"{len(other.shape)} dimensions, with that one in place {side.axis_number(2)}"
    )
    found = at_failing_line(context, side.trail, text, f"give it {shaped}, wherever it meets such a tensor.")
    return found.noting("Each value is applied to the wrong entries, and another size would raise an error.")


@cause("shape/positions-by-sample", Level.CERTAIN, "mixed axes: positions")
def positions_by_sample(context: Context, side: Slip) -> Candidate | None:
    """A table of positions for `(steps, batch, features)` is added to data with its batch first.

        x = x + self.table[: x.size(0)]

    Take as many rows as there are steps, and put them along dimension 1.
    """
    op = side.origin

    def write(program: Program) -> list[Change]:
        code = program.expression(op)
        required(op.name == "getitem" and len(op.outputs[0].shape) == 3)
        reads = [
            each
            for each in code.inside(ast.Call, ast.Subscript)
            if each.text.endswith(("size(0)", "shape[0]"))
        ]
        read = required(reads)[0]
        return [read.replaced(f"{read.text[:-2]}1{read.text[-1]}"), *code.appended(".transpose(0, 1)")]

    text = (
        f"It takes one position for each entry of {side.axis_text(0)}, and the steps are {side.axis_text(1)}"
    )
    effect = "All steps of a sample get the same position, which depends on its place in the batch."
    found = side.account(text, "take a position for each step, along dimension 1.", effect)
    return found.proposing(_BY_STEP, write, assumes=[meant("this always gets data with its batch first")])
