"""Where a tensor got its device, and how the user's code can name the device that it needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile

from tensortrace.diagnose.device import edits
from tensortrace.diagnose.device.names import device_of_tensor
from tensortrace.diagnose.device.places import earlier_place
from tensortrace.diagnose.engine import batches, naming
from tensortrace.diagnose.engine.callers import (
    is_module_conversion,
)
from tensortrace.diagnose.engine.candidates import Candidate, Side, candidate_at
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import as_wanted
from tensortrace.diagnose.engine.operand_names import code_for
from tensortrace.diagnose.engine.origins import (
    own_origin,
    unknown,
)
from tensortrace.diagnose.engine.proposals import Assumption, meant
from tensortrace.diagnose.engine.reading import read_source
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import (
    Op,
    Version,
)
from tensortrace.lineage.written import written_arguments

_MOST_SEARCHED = 3_000
_LATELY = 30


def spoken(device: str) -> str:
    return "the cpu" if device == "cpu" else device


def is_move(op: Op) -> bool:
    return op.name in families.MOVES and bool(op.inputs)


def moved_thing(op: Op) -> str:
    name = written_arguments(op).get(op.inputs[0], "")
    return "The model" if is_module_conversion(op) else name if name and "(" not in name else "It"


def device_fact(trail: Trail) -> Candidate:
    device = str(trail.start.value)
    if found := unknown(trail, f"the device {device}"):
        return found
    op = trail.hops[-1].op
    if is_move(op):
        return candidate_at(trail, op, f"{moved_thing(op)} was moved to {spoken(device)}{naming.within(op)}")
    return candidate_at(trail, op, f"{naming.maker_name(op)} made it on {spoken(device)}{naming.within(op)}")


def model_moves(context: Context, device: str) -> Iterator[Op]:
    """The recorded moves of a module's parameters and buffers to a device, newest first."""
    moves = (op for op in context.recent(families.MOVES) if op.outputs and is_module_conversion(op))
    return (op for op in moves if op.outputs[0].meta.device == device != op.inputs[0].meta.device)


def is_only_gpu_use(context: Context, trail: Trail, other: Version) -> bool:
    """Whether one line of a function puts a new tensor on a GPU, in a program that computes on the CPU."""
    op = own_origin(context, trail)
    if op is None or op.site.via or not naming.within(op) or context.is_weight(other):
        return False
    made = context.trail(op.inputs[0], "device").origin if is_move(op) else op
    if made is None or made.site.location is None or made.site.callers != op.site.callers or made.batch:
        return False
    earlier = [*filter(None, map(context.ops.get, range(context.op.id - _MOST_SEARCHED, context.op.id)))]
    arrivals = (each for each in earlier if _is_on_gpu(each.outputs) and not _is_on_gpu(each.inputs))
    has_computed = bool(op.site.module_type) or any(each.name in families.LAYERS for each in earlier)
    return has_computed and all(
        (each.site.location, each.site.expression) == (op.site.location, op.site.expression)
        for each in arrivals
    )


def _is_on_gpu(tensors: Sequence[Version]) -> bool:
    return any(tensor.meta.device != "cpu" for tensor in tensors)


def moved_for_use(context: Context, side: Side, candidate: Candidate) -> Candidate:
    """Advise a move on the failing line, or further back if other lines need it too."""
    own = "" if context.is_written_to(side.tensor) else code_for(context, side.tensor)
    is_for_model = side.other and context.is_weight(side.other.tensor)
    whose = "the model" if is_for_model else "the tensor that it is used with"
    effect, assumes = as_wanted(context, side), _others_left_behind(context, side)
    if not context.is_written_to(side.tensor) and (
        place := read_source(context, lambda program: earlier_place(program, context, side))
    ):
        fix = f"put {naming.shortened(place.code.one_line)} on the device of {whose}, with .to(...)."
        found = candidate.fixed_by(fix, place.code.file.location_at(place.code.node.lineno))
        return found.proposing(effect, lambda program: place.changes, assumes=assumes)
    if side.other and not is_for_model:
        whose = code_for(context, side.other.tensor) or whose
    fix = f"put {own or 'it'} on the device of {whose}, with .to(...)."
    found = candidate.fixed_by(fix, context.location if own else None)
    return found.proposing(effect, edits.moved_at_use(context, side), assumes=assumes)


def _others_left_behind(context: Context, side: Side) -> list[Assumption]:
    """A move at one use mends one tensor, and what left this one behind may have left others."""
    if follower := next((op for op, _ in side.trail.hops if is_move(op) and op.inputs[1:]), None):
        return [meant(f"{follower.site.location} is meant to leave it on {spoken(side.value)}")]
    op = own_origin(context, side.trail)
    if op is None or op.site.via or op.batch or batches.collate_on(side.trail) or not op.site.callers:
        return []
    # What the same helper made for other uses.
    others = {each.id for each in context.same_code(op) if each.id > op.id - _LATELY}
    others -= context.window.ancestors.keys()
    moves = takewhile(lambda move: move.id > op.id - _LATELY, context.recent(families.MOVES))
    sources = (
        context.trail(move.inputs[0], "device").origin
        for move in moves
        if move.inputs and _is_on_gpu(move.outputs)
    )
    is_left = others and others.isdisjoint(each.id for each in sources if each)
    return [meant(f"the other tensors from {op.site.location} are moved too")] if is_left else []


def moved_at_origin(
    context: Context, side: Side, candidate: Candidate, parameter: str = "device"
) -> Candidate:
    """Advise the right device at the origin. If it has no name there, move on the failing line."""
    op, later = candidate.op, moved_for_use(context, side, candidate)
    if op is None:
        return later
    writer = (
        edits.redirected(context, side, op)
        if is_move(op)
        else edits.given_device(context, side, op, parameter)
    )
    if not context.can_write(writer):
        return later
    device = device_of_tensor(context, side, op)
    if is_move(op):
        fix = f"move it with .to({device})." if device else "move it to the device that it is used on."
    else:
        fix = (
            f"pass {parameter}={device}."
            if device
            else f"pass the device that it is used on, as {parameter}=."
        )
    return candidate.fixed_by(fix).proposing(as_wanted(context, side), writer)
