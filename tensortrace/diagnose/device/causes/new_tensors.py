"""Tensors that began on the CPU, and were never moved."""

from __future__ import annotations

from dataclasses import replace

from tensortrace.diagnose.device import edits
from tensortrace.diagnose.device.causes.modules import built_on_cpu
from tensortrace.diagnose.device.origins import is_move, moved_at_origin, moved_for_use, spoken
from tensortrace.diagnose.device.places import is_moved_further_on
from tensortrace.diagnose.edits.repairs import first_of
from tensortrace.diagnose.engine import batches, naming
from tensortrace.diagnose.engine.callers import (
    is_loaded,
    is_optimizer_step,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import as_wanted
from tensortrace.diagnose.engine.effects import Move
from tensortrace.diagnose.engine.origins import (
    own_origin,
)
from tensortrace.lineage.operators.signatures import overloads
from tensortrace.lineage.records import (
    Op,
)


def _made_on_cpu(context: Context, side: Side) -> Op | None:
    op = side.trail.origin
    is_new = op and op.role in ("operator", "collate") and not is_move(op) and not built_on_cpu(context, side)
    return op if is_new and side.value == "cpu" and side.wanted != "meta" else None


@cause("device/batch-not-moved", Level.LIKELY)
def batch_not_moved(context: Context, side: Side) -> Candidate | None:
    """A DataLoader gives CPU tensors, and this entry of the batch was not moved.

        for x, y in loader:
            loss = criterion(model(x.to(device)), y)

    Move it with the rest of the batch.
    """
    op, collate = _made_on_cpu(context, side), batches.collate_on(side.trail)
    if op is None or collate is None:
        return None
    text = "It came from a DataLoader, on the cpu, and was never moved"
    found = candidate_at(side.trail, collate, text)
    if not op.site.via and collate.batch and not collate.batch.column(collate.key):
        found = candidate_at(side.trail, op, f"{text}. The collate function made it{naming.within(op)}")
        found = found.showing("The batch arrived here", collate)
    advised, writer = moved_for_use(context, side, found), edits.moved_batch(context, side, collate)
    fix = f"move batch{collate.key} with the rest of the batch."
    if not context.can_write(writer) or is_moved_further_on(context, collate):
        return advised if advised.fix_at else replace(advised, fix=fix, fix_at=collate.site.location)
    # That line moves the batch's other entries too.
    alike = (tensor for tensor in context.inputs if tensor.meta.device == side.value)
    entries = tuple(tensor for tensor in alike if batches.collate_on(context.trail(tensor, "device")))
    return found.fixed_by(fix, collate.site.location).proposing(Move(entries, side.wanted), writer)


@cause("device/made-by-library", Level.LIKELY)
def made_by_library(context: Context, side: Side) -> Candidate | None:
    """A library made a CPU tensor of its own inside the failing call.

        smoothed = library.taper(audio.cuda())

    The caller has nothing to move. Call it with CPU tensors, or report the library's line.
    """
    op = _made_on_cpu(context, side)
    if op is None or not context.is_inside_failing_call(op) or op.inputs or is_optimizer_step(op):
        return None
    if any(hop.trait.tensor in context.failure.names for hop in side.trail.hops):
        return None
    text = f"{naming.library_place(op)} made this tensor itself, on the cpu. The caller has nothing to move"
    return candidate_at(side.trail, op, text).noting(
        f"That line is: {op.site.library.source}" if op.site.library else ""
    )


@cause("device/loaded-elsewhere", Level.LIKELY)
def loaded_elsewhere(context: Context, side: Side) -> Candidate | None:
    """A tensor was loaded from a file onto another device than the one that it is used on.

        prototypes = torch.load(path, map_location="cpu")
        codes @ prototypes.T

    Pass that device as `map_location`, or move what is loaded.
    """
    op = own_origin(context, side.trail)
    if op is None or not is_loaded(op) or side.wanted == "cpu" or built_on_cpu(context, side):
        return None
    found = candidate_at(side.trail, op, f"It was loaded onto {spoken(side.value)}{naming.within(op)}")
    return moved_at_origin(context, side, found, "map_location")


@cause("device/given-cpu", Level.LIKELY)
def given_cpu(context: Context, side: Side) -> Candidate | None:
    """The line that made it has a `device=`, whose value was `None` or the CPU.

        def ramp(x, device=None):
            return x + torch.arange(len(x), device=device)

    Take the device from the tensor that it is used with.
    """
    op = _made_on_cpu(context, side)
    if op is None or op.site.via or "device" not in op.kwargs:
        return None
    given = "None" if op.kwargs["device"] is None else "the cpu"
    text = f"The device= of this {op.name}() was {given}{naming.within(op)}, so it made a cpu tensor"
    return moved_at_origin(context, side, candidate_at(side.trail, op, text))


@cause("device/no-device-given", Level.LIKELY)
def no_device_given(context: Context, side: Side) -> Candidate | None:
    """A new tensor is on the CPU unless it is given a device.

        state = torch.zeros(1, x.size(0), 8)
        self.gru(x, state)

    Pass `device=x.device`.
    """
    op = _made_on_cpu(context, side)
    if op is None or op.site.via or op.inputs:
        return None
    takes_device = any(parameter.name == "device" for found in overloads(op.name) for parameter in found)
    if not (takes_device or op.name in ("tensor", "as_tensor")):
        return None
    text = f"{op.name}() had no device={naming.within(op)}, so it made a cpu tensor"
    return moved_at_origin(context, side, candidate_at(side.trail, op, text))


@cause("device/never-moved", Level.LIKELY)
def never_moved(context: Context, side: Side) -> Candidate | None:
    """NumPy, a legacy constructor or a library gave a CPU tensor, and it was not moved.

        x = torch.from_numpy(array)
        model(x)

    Add `.to(device)`.
    """
    op = _made_on_cpu(context, side)
    if op is None or context.is_inside_failing_call(op):
        return None
    maker = f" by {naming.library_place(op)}" if op.site.via else ""
    found = candidate_at(side.trail, op, f"It was made on the cpu{maker}{naming.within(op)}, and never moved")
    advised = moved_for_use(context, side, found)
    if advised.fix_at:
        return advised
    writer = first_of(edits.moved_at_use(context, side), edits.moved_where_made(context, side, op))
    return advised.fixed_by(advised.fix).proposing(as_wanted(context, side), writer)
