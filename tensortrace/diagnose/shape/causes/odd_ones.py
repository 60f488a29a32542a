"""A sample, a call or an operand whose shape differs from that of all the others."""

from __future__ import annotations

from itertools import pairwise

from tensortrace.diagnose.engine import batches, size_history
from tensortrace.diagnose.engine.batches import SampleValue
from tensortrace.diagnose.engine.callers import builds_layer
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.shape import edits
from tensortrace.diagnose.shape.edits import AS_RGB
from tensortrace.diagnose.shape.origins import (
    has_changed,
    is_as_before,
    is_batch_size,
    is_batching,
    reshaped,
)
from tensortrace.lineage.operators.description import Family, Role

_MOST_COMPARED = 400


@cause("shape/odd-sample", Level.CERTAIN, "size", "ndim", refines=True)
def odd_sample(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """One sample of the dataset has another shape than the rest, as a grey picture among coloured ones.

        def __getitem__(self, i):
            return to_tensor(Image.open(self.files[i]))

    Bring each sample to the usual shape where it is read. For a picture, `.convert("RGB")` does it.
    """
    entry = batches.entry_on(side.trail, "shape")
    return as_the_others(best, entry) if entry and entry.is_rare and not is_batching(side.trail) else None


def as_the_others(found: Candidate, entry: SampleValue) -> Candidate:
    usual, shape = entry.usual[0], entry.sample.meta.shape or ()
    sizes = {
        size for pair in zip(shape, usual.shape or (), strict=False) if pair[0] != pair[1] for size in pair
    }
    is_picture = len(usual.shape or ()) == 3 and 3 in sizes and sizes <= {1, 3, 4}
    fix = f"bring that sample to the shape {usual.shape_text}, or leave it out."
    if found.fix:
        return found
    found = found.fixed_by(f'{fix} For a picture, .convert("RGB") does it.' if is_picture else fix)
    is_usually_rgb = is_picture and 3 in (usual.shape or ()) and 3 not in shape
    ops = [hop.op for hop in reversed(found.trail.hops)]
    return found.proposing(AS_RGB, edits.opened_as_rgb(ops)) if is_usually_rgb else found


@cause("shape/changed-since-last-call", Level.LIKELY, "size", "ndim", refines=True)
def changed_since_last_call(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """This line has worked before, and this operand is the one whose shape is different now.

        for images in (train_images, test_images):
            model(images)

    Compare how it was prepared with how the earlier ones were.
    """
    own = side.trail.start
    if (
        not has_changed(context, own)
        or is_batch_size(context, own)
        or (side.other and has_changed(context, side.other))
    ):
        return None
    if side.other and not is_as_before(context, side.other.tensor):
        return None
    theirs = context.trail(*side.other) if side.other else None
    if theirs and context.slot_on(theirs) and theirs.origin and not builds_layer(theirs.origin):
        return None  # A module's own table or mask has to be cut to whatever length comes.
    before = context.earlier(side.tensor)[0]
    usual = {op.site for op in context.history.ancestors([before.op], _MOST_COMPARED).values()}
    trail = size_history.changes(context, side.trail)[-1]
    for hop, older in pairwise(trail.hops):
        is_new = hop.op.site not in usual and older.op.site in usual and not hop.op.site.via
        if is_new and older.trait.tensor.shape != hop.trait.tensor.shape:
            return candidate_at(trail, hop.op, reshaped(hop.op)).noting(
                "That step was not taken when this line last worked."
            )
    return best


@cause("shape/odd-one-among-many", Level.LIKELY, "size", "ndim", refines=True)
def odd_one_among_many(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """Of several tensors that must agree, one differs from all the rest.

        torch.stack([a, b, c, d])

    Compare how that one was made with the others.
    """
    call, usual = context.call, side.other.tensor if side.other else None
    if (
        usual is None
        or not call.is_a(Family.JOIN, Family.CELL)
        or side.clash is None
        or side.clash.second != side.trail.start
    ):
        return None
    if call.is_a(Family.CELL):
        has_halves_apart = len({part.shape for part in call.in_role(Role.STATE)}) > 1
        return (
            best.noting("The input and the other half of the state agree with each other.")
            if has_halves_apart
            else None
        )
    alike = sum(tensor.shape == usual.shape for tensor in call.tensors)
    entry = f"Entry {call.tensors.index(side.tensor)} of {len(call.tensors)} is {side.tensor.meta.shape_text}"
    return best.noting(f"{entry}, and {alike} others are {usual.meta.shape_text}.") if alike > 1 else None
