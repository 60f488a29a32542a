"""A tensor that could not be made from its data."""

from __future__ import annotations

from tensortrace.diagnose.dtype import edits
from tensortrace.diagnose.dtype.origins import data_of
from tensortrace.diagnose.edits.repairs import keyword
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.origins import at_failing_line
from tensortrace.diagnose.engine.proposals import meant, shown_by
from tensortrace.diagnose.engine.trail import trail_without_history
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.records import Meta, OtherArgument

_SAME_NUMBERS = Argued("The call gets the same numbers, as floats.")


def diagnose_creation(context: Context) -> Finding | None:
    data = data_of(context.op)
    if data is None or context.inputs or context.op.site.via:
        return None
    side = Side(trail_without_history(Meta("", data.text, data.shape)))
    best = explain(context, side, "creation", Candidate(side.trail, ""))
    what = "an array of dtype object" if _holds_objects(side) else "integers that require a gradient"
    title = f"{naming.operation_name(context.op)} cannot make a tensor of {what}"
    return build_finding(context, "dtype", title, [], best) if best.code else None


def _holds_objects(side: Side) -> bool:
    return side.tensor.meta.dtype.removeprefix("numpy.") in ("object", "object_")


def _asked_dtype(context: Context) -> str:
    asked = context.op.kwargs.get("dtype")
    return asked.text if isinstance(asked, OtherArgument) else ""


@cause("dtype/array-of-objects", Level.CERTAIN, "creation")
def array_of_objects(context: Context, side: Side) -> Candidate | None:
    """An array holds Python objects, as that of a table does whose columns mix numbers with bools or text.

        torch.tensor(pd.get_dummies(table).values, dtype=torch.float32)

    Convert the array with `.astype("float32")`. Text has to be encoded first.
    """
    if not _holds_objects(side):
        return None
    dtype = "float32" if context.op.name in ("Tensor", "FloatTensor") else _asked_dtype(context)
    # get_dummies replaces a table's text with bools, and those beside numbers give objects.
    is_encoded = context.can_tell(lambda program: bool(program.calls("get_dummies")))
    are_numbers = is_encoded and len(side.tensor.shape) == 2 and dtype in ("float32", "float64")
    dtype = dtype or "float32"
    text = f"The array of shape {side.tensor.meta.shape_text} holds Python objects{naming.within(context.op)}"
    return at_failing_line(
        context, side.trail, text, f'convert the array with .astype("{dtype}").'
    ).proposing(
        _SAME_NUMBERS,
        edits.array_as(context.op, dtype),
        assumes=[shown_by(are_numbers, "each of its items is a number")],
    )


@cause("dtype/gradient-of-integers", Level.CERTAIN, "creation")
def gradient_of_integers(context: Context, side: Side) -> Candidate | None:
    """Only floats have gradients, and a list of whole numbers gives integers.

        weights = torch.tensor([1, 2, 3], requires_grad=True)

    Pass `dtype=torch.float32`. Labels and indices need no `requires_grad`.
    """
    data = _asked_dtype(context) or side.tensor.meta.dtype
    if context.op.kwargs.get("requires_grad") is not True or "float" in data:
        return None
    text = f"This asks for the gradient of a tensor of {data}{naming.within(context.op)}"
    return at_failing_line(context, side.trail, text, "pass dtype=torch.float32.").proposing(
        _SAME_NUMBERS,
        keyword(context.op, "dtype", "torch.float32"),
        assumes=[meant("these are values to differentiate, and no labels or indices")],
    )
