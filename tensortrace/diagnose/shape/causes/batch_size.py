"""Sizes that have to follow the batch."""

from __future__ import annotations

from tensortrace.diagnose.engine import batches, naming, size_history
from tensortrace.diagnose.engine.borrowed_sizes import size_at_call, size_in_reach
from tensortrace.diagnose.engine.callers import is_in_constructor, is_optimizer_step
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued, Relisted, Resize
from tensortrace.diagnose.engine.operand_names import code_for, receiver
from tensortrace.diagnose.engine.origins import (
    at_failing_line,
    loader_line,
    own_origin,
)
from tensortrace.diagnose.engine.proposals import Assumption, meant, shown_by
from tensortrace.diagnose.engine.replay import size_parameter
from tensortrace.diagnose.engine.trials import would_fit
from tensortrace.diagnose.shape import edits, eval_mode, state_edits
from tensortrace.diagnose.shape.causes.repeats import sized_by_other
from tensortrace.diagnose.shape.edits import made_with
from tensortrace.diagnose.shape.origins import (
    earlier_values,
    has_changed,
    is_batch_size,
    is_batching,
    reshaped,
    size_fact,
)
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.catalogue.layout import asked_shape
from tensortrace.lineage.operators.description import Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.operators.traits import Trait
from tensortrace.lineage.records import (
    Meta,
    Op,
)
from tensortrace.lineage.written import written_arguments
from tensortrace.support.words import counted

_NO_STATE = Argued("A recurrent layer that is given no state starts from zeros, as this one did.")
_NO_SHORT_BATCH = Argued(
    "Only the one sample that batch normalisation cannot train on is left out of each epoch."
)
_EVALUATING = Argued(
    "A prediction is meant to use the running statistics, and no training follows in that mode."
)
_FILLED = ("zeros", "ones", "full")


def _batch_beside(context: Context, side: Side) -> Trait | None:
    """The batch dimension that this size should have had."""
    if side.other:
        return side.other if is_batch_size(context, side.other) else None
    axes = (
        Trait(tensor, n)
        for tensor in context.failure.names
        for n in (0, 1)
        if tensor.shape[n : n + 1] == (side.wanted,)
    )
    is_state = "hidden_size" in context.failure.layer and side.axis == 1
    return next((axis for axis in axes if is_state or is_batching(context.trail(*axis))), None)


@cause("shape/fixed-batch-size", Level.LIKELY, "size")
def fixed_batch_size(context: Context, side: Side) -> Candidate | None:
    """A batch size is written into the code, and this batch has another, as the last one often does.

        state = torch.zeros(1, BATCH, 8)
        gru(x, state)

    Take the size from the batch: `x.size(0)`.
    """
    if side.topic == "count" and is_batch_size(context, side.trail.start):
        if earlier_values(context, side.trail.start) & set(asked_shape(context.call)):
            text = (
                f"The batch size is written into this {context.call.name}, "
                f"and this batch has {side.value} samples"
            )
            name = receiver(code_for(context, context.call.input) or "x")
            size, asked = f"{name}.size({side.axis})", asked_shape(context.call)
            found = at_failing_line(context, side.trail, text, f"take that size from the batch, as {size}.")
            is_plain = name.isidentifier() and code_for(context, context.call.input)
            if is_plain and asked[side.axis] in earlier_values(context, side.trail.start):
                return found.proposing(
                    Relisted(context.op, size_parameter(context.call), read={side.axis: side.axis}),
                    edits.size_written(context.op, side.axis, size),
                )
            return found
        return None
    op, batch = own_origin(context, side.trail), _batch_beside(context, side)
    if (
        op is None
        or batch is None
        or context.is_weight(side.tensor)
        or size_history.made_by(side.trail).sources
    ):
        return None
    has_worked = earlier_values(context, side.trail.start) == {side.value}
    if context.slot_on(side.trail) and not has_worked:
        return None  # A module's own table is seldom made for a batch.
    is_constant = op.name in (
        "zeros",
        "ones",
        "full",
        "empty",
        "eye",
        "new_zeros",
        "new_ones",
        "new_full",
        "expand",
        "repeat",
    )
    is_known = has_worked or context.meaning(batch) is Meaning.BATCH or batch.property == 0
    if (
        is_batching(side.trail)
        or op.site.via
        or not is_known
        or not (has_worked or is_constant or not side.other)
    ):
        return None
    size = size_in_reach(context, op, batch)
    source = f"as {size}" if size else "and not from a constant"
    text = f"{naming.operation_name(op)} made it for a batch of {side.value}{naming.within(op)}"
    found = candidate_at(side.trail, op, text, f"take that size from the batch, {source}.")
    found = _sized_for_batch(context, side, found, batch, size)
    return found.noting(f"This batch has {counted(side.wanted, 'sample')}.")


def _sized_for_batch(context: Context, side: Side, found: Candidate, batch: Trait, size: str) -> Candidate:
    """The edit is where the tensor is made, where its helper is called, or else at the failing call."""
    op, made = side.trail.hops[-1]
    effect = made_with(context, op, int(made.property), side.wanted)
    at_origin = edits.for_one_reader(context, op, edits.size_written(op, int(made.property), size))
    if size and context.can_write(at_origin):
        return found.proposing(effect, at_origin)
    at_call = edits.size_passed(context, op, int(made.property), batch)
    if context.can_write(at_call) and not _is_kept(context, side):
        fix = f"pass the size of the batch, {size_at_call(context, op, batch)}."
        return found.fixed_by(fix, op.site.callers[0]).proposing(effect, at_call)
    steps_since = [hop.op for hop in side.trail.hops[:-1]]
    if op.name.removeprefix("new_") not in _FILLED or not all(map(_treats_rows_alike, steps_since)):
        return found
    is_target = context.call.role_of(side.tensor) in (Role.TARGET, Role.CLASSES)
    if (
        is_target
        and side.axis == 0
        and side.wanted < side.value
        and (here := size_in_reach(context, context.op, batch))
    ):
        # Its rows are all alike, and other lines may need all of them.
        return sized_by_other(context, found, f"[: {here}]", (side.wanted, *side.tensor.shape[1:]))
    is_zeros = op.name.endswith("zeros") and all(
        step.name in families.MOVES | families.CASTS for step in steps_since
    )
    leaving_out = state_edits.without_state(context, op)
    if is_zeros and not _is_kept(context, side) and context.can_write(leaving_out):
        fix = "pass no state. The layer then starts from zeros, for a batch of any size."
        return found.fixed_by(fix, context.location).proposing(_NO_STATE, leaving_out)
    return found


def _treats_rows_alike(op: Op) -> bool:
    is_elementwise = families.family(op.name) in families.ARITHMETIC | families.CASTS | families.MOVES
    return len(op.inputs) == 1 and (is_elementwise or op.name in ("fill_", "unsqueeze", "detach"))


def _is_kept(context: Context, side: Side) -> bool:
    """Whether the tensor was made once for several batches, and not for this one."""
    op = side.trail.hops[-1].op
    layers = context.recent(families.RECURRENT | frozenset({context.op.name}))
    return is_in_constructor(op) or any(
        not each.error and each.id > op.id and each.site.location == context.op.site.location
        for each in layers
    )


@cause("shape/batch-size-in-view", Level.CERTAIN, "size")
def batch_size_in_view(context: Context, side: Side) -> Candidate | None:
    """A view asks for the usual batch size, so a shorter batch is cut into that many rows.

        flat = images.view(BATCH_SIZE, -1)

    Take the size from the batch: `images.size(0)`.
    """
    op = own_origin(context, side.trail)
    if op is None or op.name not in ("view", "reshape") or op.site.via:
        return None
    source, asked = op.inputs[0], asked_shape(call_of(op))
    usual = {other.inputs[0].shape[0] for other in context.same_code(op) if other.id < op.id}
    if usual != {asked[0]} or source.shape[0] == asked[0] or -1 not in asked:
        return None
    name = written_arguments(op).get(source, "")
    text = f"{reshaped(op)}: it asks for {asked[0]} rows, and this batch has {source.shape[0]} samples"
    found = candidate_at(
        side.trail, op, text, f"take that size from the batch, as {receiver(name or 'x')}.size(0)."
    )
    return (
        found.proposing(
            Relisted(op, size_parameter(call_of(op)), read={0: 0}),
            edits.size_written(op, 0, f"{name}.size(0)"),
        )
        if name.isidentifier()
        else found
    )


@cause("shape/state-of-earlier-batch", Level.CERTAIN, "size")
def state_of_earlier_batch(context: Context, side: Side) -> Candidate | None:
    """A recurrent state is carried from batch to batch, and this batch is shorter.

        for x in loader:
            out, state = gru(x, state)

    Start the state anew for each batch, or drop the short one if the batches continue each other.
    """
    is_state = any(op.name in families.RECURRENT and trait.tensor.output for op, trait in side.trail.hops)
    if not (is_state and side.other is None and is_batching(side.trail) and _batch_beside(context, side)):
        return None
    text = f"The state was carried over from an earlier batch, which had {side.value} samples"
    fix = (
        "leave out the short batch with drop_last=True, "
        "if batches continue each other. If not, start the state anew for each."
    )
    op = side.trail.hops[-1].op
    found = candidate_at(side.trail, op, text, fix).placed_at(
        loader_line(context, side.trail) or op.site.location
    )
    return found.noting(f"This batch has {counted(side.wanted, 'sample')}.")


@cause("shape/batch-of-one", Level.LIKELY, "size")
def batch_of_one(context: Context, side: Side) -> Candidate | None:
    """Batch normalisation cannot train on a single sample.

        for x in DataLoader(thirty_three_rows, batch_size=16):
            model(x)

    Pass `drop_last=True` to the loader, or call `model.eval()` to predict.
    """
    if side.topic != "one sample":
        return None
    found = size_fact(context, side.trail)
    if not (is_batching(side.trail) and has_changed(context, side.trail.start)):
        return _evaluated(context, found)
    if line := loader_line(context, side.trail):
        # In a loop that only evaluates, the slip is a missing .eval(), and no sample should be dropped.
        since = filter(None, map(context.ops.get, range(context.earlier_calls[0].id, context.op.id)))
        is_training = any(op.name == "backward" or is_optimizer_step(op) for op in since)
        if not is_training and context.can_tell(lambda program: eval_mode.is_prediction(program, context.op)):
            return _evaluated(context, found)
        found = found.placed_at(line).fixed_by("pass drop_last=True to the DataLoader.")
        assumes = [shown_by(is_training, "this loader is for training")]
        return found.proposing(
            _NO_SHORT_BATCH, edits.loader_option(line, "drop_last", "True"), assumes=assumes
        )
    return found.fixed_by("leave out the last batch, which has one sample.")


def _evaluated(context: Context, found: Candidate) -> Candidate:
    words = "this is a prediction, and any later training calls .train()"
    predicts = Assumption(words, lambda _: eval_mode.is_prediction(context.program, context.op) or None)
    line = next((call.location for call in context.op.site.modules[:1]), None) or context.location
    stack = context.op.site.lines
    outer = stack[stack.index(line) :] if line in stack else ()
    line = next((each for each in outer if not each.function.endswith(".forward")), line)
    found = found.fixed_by("call .eval() on the model first.", line)
    return found.proposing(_EVALUATING, eval_mode.switched_on(context.op), assumes=[predicts])


@cause("shape/batched-twice", Level.LIKELY, "ndim")
def batched_twice(context: Context, side: Side) -> Candidate | None:
    """The dataset gives whole batches, and the DataLoader stacks them again.

        DataLoader(stream_of_batches, batch_size=4)

    Pass `batch_size=None`.
    """
    shape = side.tensor.shape
    first = context.trail(side.tensor, 0) if len(shape) > 1 else None
    collate = batches.collate_on(first) if first and is_batching(first) else None
    if not (first and collate and collate.batch) or side.wanted != len(shape) - 1 or shape[1] == 1:
        return None
    is_only_sample = shape[0] == 1 and collate.batch.number == 0
    if not (is_only_sample or collate.batch.iterable) or not would_fit(
        context, [Resize({side.tensor: shape[1:]}, context.op)]
    ):
        return None
    sample = Meta("", "", shape[1:]).shape_text
    text = f"The DataLoader put a dimension of size {shape[0]} in front of samples that are {sample} already"
    found = candidate_at(
        first, collate, text, "pass batch_size=None to the loader, if each sample is a whole batch."
    )
    line = loader_line(context, first)
    writer = edits.loader_option(line, "batch_size", "None", 1)
    return found.placed_at(line).proposing(
        Resize({side.tensor: shape[1:]}, context.op), writer, assumes=[meant("each sample is a whole batch")]
    )
