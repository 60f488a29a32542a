"""The lines that handed an operand to the failing call. Any of them may have named the wrong tensor."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import pairwise

from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.assumptions import passed_twice
from tensortrace.diagnose.engine.candidates import Candidate, doubted, lead_at
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.handovers import Handover, passings
from tensortrace.diagnose.engine.later_readers import keeps_layout
from tensortrace.diagnose.engine.leads.lines_run import datasets_behind
from tensortrace.diagnose.engine.operand_names import name_of
from tensortrace.diagnose.engine.signs import Sign, holding
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.axes.size_reads import within_program
from tensortrace.lineage.axes.window import is_one_call
from tensortrace.lineage.findings import Clue
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.operators.dtypes import is_whole, misfit_of
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.syntax.code import Code

_MOST_HOPS = 60
_TRUSTING = families.LAYERS | families.POINTWISE_LOSSES | families.CLASS_LOSSES | families.MATRIX_PRODUCTS


def failing_line(context: Context, trail: Trail) -> Candidate:
    op, name = context.op, naming.place_name(context.op)
    is_loss = bool(context.call.in_role(Role.TARGET, Role.CLASSES))
    is_call = op.name != "check"
    has_settings = is_call and not (op.site.via or is_loss) and len(op.args) + len(op.kwargs) > len(op.inputs)
    text = (
        f"The arguments of this {name} may be wrong"
        if has_settings
        else f"{name} may be given the wrong tensor"
    )
    signs = {Sign.FAILED_IN_LOSS: is_loss}
    return lead_at(Trail(trail.start, (), True), op, op.site.location, text, *holding(signs))


def doubled_arguments(context: Context, trail: Trail) -> Iterator[Candidate]:
    for name in passed_twice(context):
        text = f"This passes {name.text} for both arguments"
        found = lead_at(trail, context.op, name.location, text, Sign.PASSED_TWICE)
        # A model that rebuilds its input is rightly called so, and then nothing else comes with that input.
        yield found if _came_with_another(context, name) else doubted(found)


def _came_with_another(context: Context, name: Code) -> bool:
    """As ``x`` did in ``for x, y in loader``, whatever was done to it since."""
    together = (each.parent for each in context.program.bindings(name, name.text) if each.scope == name.scope)
    groups = (each for each in together if isinstance(each.node, ast.Tuple | ast.arguments))
    return any(
        {member.text for member in group.inside(ast.Name, ast.arg)} - {name.text, "_", "self"}
        for group in groups
    )


def datasets(context: Context, trail: Trail) -> Iterator[Candidate]:
    for call, op in datasets_behind(context):
        if any(hop.trait.tensor == op.inputs[0] for hop in trail.hops):
            text = f"This puts a tensor of the shape {op.inputs[0].meta.shape_text} in the dataset"
            yield lead_at(trail, op, call.statement.location, text, Sign.FILLS_DATASET)


def _handovers(context: Context, trail: Trail) -> Iterator[tuple[Handover, Op, bool]]:
    """Newest first, each with the tensor's maker, and whether its layout reached the failing call."""
    steps = [(context.op, trail.start.tensor), *((op, trait.tensor) for op, trait in trail.hops[:_MOST_HOPS])]
    is_unchanged = True
    for (reader, _), (maker, tensor) in pairwise(steps):
        if context.is_weight(tensor, reader):
            return
        if not is_one_call(maker, reader):
            yield Handover(tensor, reader), maker, is_unchanged
            is_unchanged &= keeps_layout(maker, tensor)


def call_that_passed(context: Context, trail: Trail) -> Clue | None:
    """The user's call that handed the tensor in, with the trait that the trail follows."""
    for handover, maker, _ in _handovers(context, trail):
        if passed := _passed_at(context, handover, maker):
            return Clue(f"This call passed in {passed[1] or 'the tensor'}", passed[0], maker.node)
    return None


def ways_in(context: Context, trail: Trail) -> Iterator[Candidate]:
    """Along the trail of one side: the calls that passed it to a function, and the lines that took it."""
    for (tensor, reader), maker, is_unchanged in _handovers(context, trail):
        yield from _calls(context, trail, Handover(tensor, reader), maker, is_unchanged)
        if taker := _taken_before(context, tensor, reader):
            name = name_of(Context(context.history, reader), tensor)
            text = (
                f"This takes {name}, which {naming.place_name(taker)} has already had. Another may be meant"
            )
            # A skip connection rightly takes it again, and a parameter was chosen by the function's caller.
            is_skip = call_of(reader).is_a(Family.JOIN, Family.ARITHMETIC)
            if not (is_skip or passings(context, Handover(tensor, reader))):
                yield lead_at(trail, reader, reader.site.location, text, Sign.TAKEN_BEFORE)
            yield lead_at(trail, maker, maker.site.location, "", Sign.SERVED_OTHERS)


def _passed_at(context: Context, handover: Handover, maker: Op) -> tuple[Location, str] | None:
    """The outermost line on the reader's stack that had not been reached when the tensor was made."""
    lines = [line for line in within_program(handover.reader.site.callers) if line not in maker.site.callers]
    written = {each.line: each.argument.one_line for each in passings(context, handover)} if lines else {}
    beside_maker = [line for line in lines if line.function == _function(maker)][:1]
    # An error that is thrown into a context manager has the ``with`` line on its stack.
    beside_maker = [line for line in beside_maker if not line.source.startswith("with ")]
    for line in [*written, *beside_maker][-1:]:
        return line, naming.shortened(written.get(line, ""))
    return None


def _calls(
    context: Context, trail: Trail, handover: Handover, maker: Op, is_unchanged: bool
) -> Iterator[Candidate]:
    if passed := _passed_at(context, handover, maker):
        (tensor, reader), line, name = handover, passed[0], passed[1] or "a tensor"
        text = f"This passes in {name}, which is {tensor.meta.dtype} with the shape {tensor.meta.shape_text}"
        taker = _taken_before(context, tensor, reader)
        signs = {
            Sign.PASSED_IN_UNCHANGED: is_unchanged,
            Sign.PASSED_OTHER_KIND: _is_of_other_kind(context, trail),
            # If both uses are inside this call, its caller did not choose the second.
            Sign.TAKEN_BEFORE: taker and line not in taker.site.callers,
        }
        yield lead_at(trail, reader, line, text, *holding(signs))


def _is_of_other_kind(context: Context, trail: Trail) -> bool:
    """Integers where floats belong, or the reverse, are more often another tensor than a missing cast."""
    misfit = misfit_of(context.call)
    return bool(
        misfit
        and misfit.tensor == trail.start.tensor
        and is_whole(misfit.tensor.meta.dtype) != is_whole(misfit[1])
    )


def _function(op: Op) -> str | None:
    return op.site.location.function if op.site.location else None


def _taken_before(context: Context, tensor: Version, reader: Op) -> Op | None:
    """A layer or a loss that took the tensor as it is, which shows that it was made right for that."""
    earlier = (
        op for op in context.window.readers(tensor) if op.id < reader.id and not is_one_call(op, reader)
    )
    return next((op for op in earlier if op.name in _TRUSTING and op.site != reader.site), None)
