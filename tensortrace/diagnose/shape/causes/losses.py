"""Outputs and targets that do not pair up in a loss."""

from __future__ import annotations

from dataclasses import replace

from tensortrace.diagnose.engine import naming, size_history, steps
from tensortrace.diagnose.engine.advice import at_use, with_step
from tensortrace.diagnose.engine.callers import (
    builds_layer,
    is_built_by_library,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at, doubted, lead_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import name_of
from tensortrace.diagnose.engine.origins import (
    at_failing_line,
    own_origin,
)
from tensortrace.diagnose.engine.proposals import meant, shown_by
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.diagnose.shape import layer_edits, layer_sizes
from tensortrace.diagnose.shape.origins import (
    ndim_fact,
)
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.records import (
    Version,
)
from tensortrace.support.words import counted


def _target(context: Context) -> Version | None:
    return next(iter(context.call.in_role(Role.TARGET, Role.CLASSES)), None)


@cause("shape/outputs-per-sample", Level.PLAUSIBLE, "size")
def outputs_per_sample(context: Context, side: Side) -> Candidate | None:
    """The last layer gives another number of values for each sample than the targets have.

        self.out = nn.Linear(16, 2)
        bce(self.out(x), y.unsqueeze(1))

    If the targets are as meant, build the layer for them.
    """
    op, target = own_origin(context, side.trail), _target(context)
    if (
        op is None
        or not side.other
        or side.other.tensor != target
        or not builds_layer(op)
        or is_built_by_library(op)
    ):
        return None
    if (
        context.call.is_a(Family.CLASS_LOSS)
        or side.axis != 1
        or len(side.tensor.shape) != len(side.other.tensor.shape)
    ):
        return None
    if context.meaning(side.other) is Meaning.FEATURES:
        return None  # The targets are another model's output.
    text = f"This {naming.maker_name(op)} gives {side.value} values for each sample{naming.within(op)}"
    return candidate_at(
        side.trail,
        op,
        text,
        f"build it with {counted(side.wanted, 'output')}, if the targets are as meant.",
    ).proposing(
        layer_sizes.giving(side.trail, side.wanted),
        layer_edits.built_with_outputs(context, op, side.value, side.wanted),
        assumes=[meant("the targets are as meant")],
    )


@cause("shape/class-numbers-into-bce", Level.PLAUSIBLE, "ndim", "size")
def class_numbers_into_bce(context: Context, side: Side) -> Candidate | None:
    """A binary loss or a squared error got several scores a sample, and one target.

        model(input_ids=ids, labels=torch.tensor([0.0, 2.0, 1.0]))

    Class numbers are int64 and go with cross entropy. Several labels a sample need a row of 0 and 1 each.
    transformers picks a binary loss for float labels.
    """
    call = context.call
    is_pointwise = call.is_a(Family.POINTWISE_LOSS) and "int" in side.tensor.meta.dtype
    is_picked = call.is_a(Family.SAME_SHAPE_LOSS) and any(
        "Loss" not in name for name in context.op.site.via[:-1]
    )
    if not (is_pointwise or is_picked) or side.tensor != call.target:
        return None
    if len(call.input.shape) != 2:
        return None
    rows, classes = call.input.shape
    if side.tensor.shape != (rows,) or classes == 1:
        return None
    fix = (
        "use int64 labels with cross entropy, if they are class numbers. "
        f"Several labels a sample need the shape {(rows, classes)}."
    )
    return (
        ndim_fact(context, context.trail(side.tensor, "ndim"))
        .fixed_by(fix)
        .noting(f"The loss takes one target for each score, and has {classes} scores for each sample.")
    )


@cause("shape/label-rows-into-cross-entropy", Level.CERTAIN, "size", "ndim")
def label_rows_into_cross_entropy(context: Context, side: Side) -> Candidate | None:
    """Cross entropy got integer labels with an entry for each class. transformers picks it for integers.

        model(input_ids=ids, labels=torch.tensor([[1, 0, 1], [0, 1, 0]]))

    One-hot rows need `argmax(1)`. Several labels a sample need floats and a binary loss.
    """
    call = context.call
    if not call.is_a(Family.CLASS_LOSS) or side.tensor != call.target or "int" not in side.tensor.meta.dtype:
        return None
    how, factors = size_history.made_by(side.trail)
    rows = factors[0].tensor if how == "product" else side.tensor
    if rows.shape != call.input.shape or len(rows.shape) != 2:
        return None
    found = ndim_fact(context, context.trail(rows, "ndim"))
    fix = (
        "take .argmax(1) of the labels, if they are one-hot. "
        "If a sample can have several, make them float for a binary loss."
    )
    note = (
        f"The labels are {rows.meta.shape_text} of {rows.meta.dtype}, "
        "and cross entropy takes one class number a sample."
    )
    found = replace(found, trail=Trail(side.trail.start, found.trail.hops, True)).fixed_by(fix).noting(note)
    is_one_hot = any(op.name == "one_hot" for op, _ in found.trail.hops)
    step, assumes = steps.calling("argmax", 1), [shown_by(is_one_hot, "the labels are one-hot")]
    return found.proposing(step.effect(rows, context.op), at_use(context, rows, step), assumes=assumes)


@cause("shape/formatted-as-a-number", Level.CERTAIN, "ndim")
def formatted_as_a_number(context: Context, side: Side) -> Candidate | None:
    """A tensor with one element takes a number's format only if it has no dimensions.

        print(f"{torch.zeros(1):.3f}")

    Format its `.item()`.
    """
    if context.call.name != "format" or set(side.tensor.shape) != {1}:
        return None
    found = lead_at(side.trail, context.op, context.location, "It has one element, and is still a tensor")
    return found.fixed_by("format its .item().")


@cause("shape/not-one-number", Level.LIKELY, "ndim")
def not_one_number(context: Context, side: Side) -> Candidate | None:
    """`backward()`, `.item()` and `if` need a single number.

        loss = F.mse_loss(guess, truth, reduction="none")
        loss.backward()

    Reduce it first.
    """
    if side.topic != "one number":
        return None
    found = ndim_fact(context, side.trail)
    if loss := next((op for op, _ in side.trail.hops if "loss" in op.name or "entropy" in op.name), None):
        found = candidate_at(
            side.trail, loss, f"{loss.name} was not reduced to one number{naming.within(loss)}"
        )
    if context.call.name == "bool":
        return found.fixed_by("say which you mean, with .any() or .all().", context.location)
    if not loss and found.op and found.op.name == "squeeze":
        found = doubted(found)  # It only dropped sizes of 1, and the one that is left came from elsewhere.
    if loss or context.call.name == "backward":
        return with_step(
            context,
            found,
            steps.calling("mean"),
            ", or .sum().",
            assumes=[shown_by(loss, "each value counts alike")],
        )
    # A line that reads one number was written for one, and any line behind it may have made more.
    fix = "use .tolist() for all the values, or reduce them to one first."
    return doubted(found.fixed_by(fix, context.location))


@cause("shape/rows-compared-with-classes", Level.CERTAIN, "size")
def rows_compared_with_classes(context: Context, side: Side) -> Candidate | None:
    """Class numbers are compared with a row of scores, or a one-hot row, for each sample.

        correct = (model(x) == labels).sum()

    Take `argmax(1)` of the rows.
    """
    rows = side.other.tensor if side.other else None
    if context.call.name not in ("eq", "ne") or side.tensor.meta.dtype != "int64" or rows is None:
        return None
    if len(rows.shape) != 2 or side.tensor.shape != rows.shape[:1]:
        return None
    columns = context.trail(rows, 1)
    steps_since = (op for op, _ in columns.hops if op.name not in families.CASTS | families.MOVES)
    last = next(steps_since, None)
    if last is None or last.name not in ("one_hot", "linear", "softmax", "log_softmax"):
        return None
    what = "a one-hot row" if last.name == "one_hot" else f"{rows.shape[1]} scores"
    text = f"{name_of(context, rows)} has {what} for each sample, and is compared with one class number"
    found = at_failing_line(context, columns, text).showing("It was computed here", last)
    return with_step(context, found, steps.calling("argmax", 1))
