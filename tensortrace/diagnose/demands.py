"""Answers a failed call from its operands alone, when the rules for its message found nothing.

Each device and each release words its errors in its own way, but what an operator demands is the same.
"""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from tensortrace.diagnose.device.detect import diagnose_device
from tensortrace.diagnose.dtype.detect import diagnose_dtype
from tensortrace.diagnose.dtype.explain import dtype_side, explain_dtype
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.arguments import handed_down
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import name_of, row
from tensortrace.diagnose.engine.origins import at_failing_line
from tensortrace.diagnose.engine.reading import read_source
from tensortrace.diagnose.objects.facts import facts_of
from tensortrace.diagnose.shape.detect import diagnose_demand
from tensortrace.lineage.errors import ErrorKind
from tensortrace.lineage.findings import Finding, Kind
from tensortrace.lineage.operators.description import Call, Family, Role
from tensortrace.lineage.operators.dtypes import holds_values, misfit_of
from tensortrace.lineage.operators.table import UNKNOWN_FORM
from tensortrace.lineage.records import versions_in
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import required
from tensortrace.syntax.program import Program

_KINDS: dict[ErrorKind | None, Kind] = {
    ErrorKind.DEVICE: "device",
    ErrorKind.DTYPE: "dtype",
    ErrorKind.UNSUPPORTED: "unsupported",
    ErrorKind.SHAPE: "shape",
    ErrorKind.INDEX: "value",
    ErrorKind.VALUE: "value",
    ErrorKind.UNWORDED: "unsupported",
}
"""The others are known to be about something else than the operands, as a failing GPU's are."""
_RUN_OTHER_CODE = ("backward", "autograd.grad")
_ONE_DEVICE = (
    Family.LAYER,
    Family.MATRIX_PRODUCT,
    Family.ARITHMETIC,
    Family.CLASS_LOSS,
    Family.SAME_SHAPE_LOSS,
    Family.JOIN,
)


def diagnose_by_records(context: Context, kind: ErrorKind | None) -> Finding | None:
    if kind not in _KINDS or context.op.name in _RUN_OTHER_CODE or not context.inputs:
        return None
    found = None
    with suppress(*UNKNOWN_FORM):  # Its arguments may be anything, since it refused them.
        found = diagnose_device(context) if _breaks_devices(context.call) else None
        found = found or _given_twice(context) or _by_dtypes(context) or diagnose_demand(context)
    place = naming.place_name(context.op)
    title = f"a check failed in {place}" if context.op.name == "check" else f"{place} refused its arguments"
    return found or facts_of(context, _KINDS[kind], title)


def _breaks_devices(call: Call) -> bool:
    """A number on the CPU goes with any device, and some calls exist to mix them."""
    on_host = [tensor for name in call.operator.on_host for tensor in versions_in(call.get(name))]
    if any(tensor.meta.device not in ("cpu", "meta") for tensor in on_host):
        return True
    placed = [t for t in call.tensors if t not in on_host and (t.shape or t.meta.device != "cpu")]
    placed = [t for t in placed if call.role_of(t) not in (Role.LENGTHS, Role.COUNTS)]
    return call.is_a(*_ONE_DEVICE) and len({tensor.meta.device for tensor in placed}) > 1


def _by_dtypes(context: Context) -> Finding | None:
    if (misfit := misfit_of(context.call)) is None:
        return None
    is_mixed = len({t.meta.dtype for t in context.inputs if holds_values(context.call, t)}) > 1
    if is_mixed and (found := diagnose_dtype(context)):
        return found
    tensor, wanted = misfit
    title = f"{naming.place_name(context.op)} needs {wanted}, and got {tensor.meta.dtype}"
    best = explain_dtype(context, dtype_side(context, tensor, wanted))
    return build_finding(context, "dtype", title, [row(context, tensor, True)], best)


def _given_twice(context: Context) -> Finding | None:
    side = Side(context.trail(context.inputs[0], "dtype"))
    best = explain(context, side, "twice", Candidate(side.trail, ""))
    title = f"{naming.place_name(context.op)} needs scores and labels, and got one tensor twice"
    return build_finding(context, "dtype", title, [row(context, side.tensor)], best) if best.code else None


@cause("dtype/same-tensor-twice", Level.CERTAIN, "twice")
def same_tensor_twice(context: Context, side: Side) -> Candidate | None:
    """A loss is given one tensor as its scores and as its labels.

        F.cross_entropy(labels, labels)

    Pass the model's output first, and then the labels.
    """
    if not context.call.is_a(Family.CLASS_LOSS) or context.call.tensors.count(side.tensor) < 2:
        return None
    given = read_source(context, partial(_last_passed_twice, context))
    name = given.one_line if given else name_of(context, side.tensor)
    text = f"{name} is passed as the scores and as the labels"
    found = at_failing_line(context, side.trail, text, "pass the model's output first, and then the labels.")
    return found.placed_at(given.file.location_at(given.node.lineno)) if given else found


def _last_passed_twice(context: Context, program: Program) -> Code:
    """The loss may stand in a function that was itself given the tensor twice."""
    call, site = program.expression(context.op), context.op.site
    scores, labels = (handed_down(program, required(call.argument(n)), site, site.callers) for n in (0, 1))
    return required([one for one, other in zip(scores, labels, strict=False) if one.text == other.text])[-1]
