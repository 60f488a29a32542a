"""Moves that were dropped, undone, or made to the wrong device."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from tensortrace.diagnose.device import edits, host_copy, module_edits
from tensortrace.diagnose.device.origins import (
    device_fact,
    is_move,
    is_only_gpu_use,
    moved_at_origin,
    moved_for_use,
    spoken,
)
from tensortrace.diagnose.engine import batches, naming
from tensortrace.diagnose.engine.callers import (
    is_module_conversion,
    line_beside,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import as_wanted
from tensortrace.diagnose.engine.dtypes import cast_to
from tensortrace.diagnose.engine.origins import (
    own_origin,
)
from tensortrace.diagnose.engine.reading import read_source
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import (
    Op,
    OtherArgument,
)
from tensortrace.lineage.written import written_arguments
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import required
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import argument_for, calls_of


def _moves_beside(context: Context, side: Side) -> Iterator[tuple[Op, int]]:
    """Moves of a tensor on the trail whose result this tensor did not come from, with that tensor's place."""
    places = {hop.trait.tensor: place for place, hop in enumerate(side.trail.hops)}
    for move in context.recent(families.MOVES):
        if (
            move.outputs
            and move.inputs
            and move.inputs[0] in places
            and move.outputs[0].meta.device == side.wanted
        ):
            yield move, places[move.inputs[0]]


@cause("device/move-dropped", Level.CERTAIN)
def move_dropped(context: Context, side: Side) -> Candidate | None:
    """A move stands on a line of its own. A tensor, unlike a module, is not moved in place.

        x.to(device)
        model(x)

    Assign the result: `x = x.to(device)`.
    """
    for move, place in _moves_beside(context, side):
        if move.site.discarded and not move.site.via:
            name = written_arguments(move).get(move.inputs[0], "")
            text = f"{name or 'It'} stayed on {spoken(side.value)}: the result of this move was dropped"
            assignment = f": {name} = {move.site.expression}" if name else ""
            fix = f"assign the result{assignment}. A tensor, unlike a module, is not moved in place."
            since = side.trail.up_to(side.trail.hops[place].op)
            found = Candidate(since, text + naming.within(move), move, move.site.location, fix)
            return found.proposing(as_wanted(context, side), edits.assigned_move(move))
    return None


@cause("device/device-not-passed", Level.CERTAIN)
def device_not_passed(context: Context, side: Side) -> Candidate | None:
    """A function takes the device as an argument, and the call leaves it at a default that means the CPU.

        model(load(path))  # and load(path, device="cpu") ends in .to(device)

    Pass the device.
    """

    def search(program: Program, op: Op) -> tuple[Code, str]:
        code = program.expression(op)
        given = required(code.argument(0 if code.called == "to" else None, "device"))
        parameter, *others = required(
            program.definitions(given) if isinstance(given.node, ast.Name) else None
        )
        required(not others and isinstance(parameter.node, ast.arg) and parameter.scope == code.scope)
        required(argument_for(program, parameter, op.site.callers[0]).parent == parameter.parent)
        on_line = program.on_line(op.site.callers[0])
        return required([call for call in calls_of(program, code.scope) if call in on_line])[0], given.text

    for op, _ in side.trail.hops if side.value == "cpu" and not context.slot_on(side.trail) else ():
        if not (op.site.callers and (is_move(op) or "device" in op.kwargs)) or op.site.via:
            continue
        if found := read_source(context, partial(search, op=op)):
            call, name = found
            text = f"This call passes no {name}, so its default left the tensor on the cpu"
            account = Candidate(
                side.trail.up_to(op), text, op, op.site.callers[0], f"pass the device as {name}."
            )
            writer = edits.device_passed(context, side, op, call, name)
            account = account.showing("The default was used here", op)
            return account.proposing(as_wanted(context, side), writer) if context.can_write(writer) else None
    return None


@cause("device/made-before-move", Level.LIKELY)
def made_before_move(context: Context, side: Side) -> Candidate | None:
    """It was computed from a tensor or a model that was moved only afterwards.

        teacher = copy.deepcopy(model)
        model.to(device)
        teacher(x.to(device))

    Make it after the move, or move it too.
    """
    for move, place in _moves_beside(context, side):
        later = (hop.op for hop in reversed(side.trail.hops[:place]))
        branch = next((op for op in later if not families.is_in_place(op.name) and not is_move(op)), None)
        if (
            branch is None
            or batches.is_made_by_collate(branch)
            or batches.collate_on(side.trail.up_to(branch))
        ):
            continue
        written = written_arguments(move).get(move.inputs[0], "its source")
        source = "the model" if is_module_conversion(move) else written
        text = (
            f"This was made from {source} on {spoken(side.value)}{naming.within(branch)}, "
            "and did not move with it"
        )
        fix = f"make it only after the move at {move.site.location}, from what was moved, or move it too."
        found = candidate_at(side.trail, branch, text, fix).showing(f"Only {source} was moved", move)
        copy = module_edits.moved_copy(context, side, branch)
        if is_module_conversion(move) and context.can_write(copy):
            return found.proposing(as_wanted(context, side), copy)
        if context.is_weight(side.tensor):
            return found.proposing(as_wanted(context, side), module_edits.moved_holder(context, side))
        return found.proposing(as_wanted(context, side), edits.moved_at_use(context, side))
    return None


@cause("device/moved-to-cpu", Level.LIKELY)
def moved_to_cpu(context: Context, side: Side) -> Candidate | None:
    """A tensor or a module was brought to the CPU, and then used on the GPU again.

        targets = labels.type(torch.FloatTensor)
        loss = criterion(model(x), targets)

    Drop the move, or keep the CPU copy under another name. `.float()` converts without moving.
    """
    op = own_origin(context, side.trail)
    if op is None or not is_move(op) or side.value != "cpu":
        return None
    found = device_fact(side.trail)
    if is_module_conversion(op):
        return found.fixed_by(
            "a module moves in place, so move copy.deepcopy(...) of it, or move it back afterwards."
        )
    if op.name == "type":
        cast = cast_to(op.outputs[0].meta.dtype)
        found = found.fixed_by(f"write {cast}, which keeps the device. That type is a cpu type.")
        return found.proposing(as_wanted(context, side), edits.kept_device(op, cast))
    found = found.fixed_by("move it back where it is used on the GPU, or else do not bring it to the cpu.")
    return found.proposing(as_wanted(context, side), edits.moved_at_use(context, side))


@cause("device/gpu-in-cpu-program", Level.LIKELY)
def gpu_in_cpu_program(context: Context, side: Side) -> Candidate | None:
    """The program computes on the CPU, and one line of a function asks for a GPU.

        def forward(self, x):
            return x + torch.randn(x.shape).cuda()

    Take the device from the other operand.
    """
    if side.wanted != "cpu" or not side.other or not is_only_gpu_use(context, side.trail, side.other.tensor):
        return None
    fact = device_fact(side.trail).noting("No other line of the program uses a GPU.")
    return moved_at_origin(context, side, fact)


@cause("device/current-gpu", Level.LIKELY)
def current_gpu(context: Context, side: Side) -> Candidate | None:
    """A bare `.cuda()` or `"cuda"` means the current GPU, and the other operand is on another.

        model.to("cuda:1")
        model(x.cuda())

    Take the device from the other operand.
    """
    op = own_origin(context, side.trail)
    if op is None or "cpu" in (side.value, side.wanted) or is_module_conversion(op):
        return None
    given = (*op.args, *op.kwargs.values())
    is_bare = op.name == "cuda" and len(given) == 1
    if not (is_bare or "cuda" in given or OtherArgument("device", "cuda") in given):
        return None
    fact = device_fact(side.trail).noting(f"With no number, cuda means the current GPU, {side.value}.")
    return moved_at_origin(context, side, fact)


@cause("device/left-on-other-gpu", Level.LIKELY)
def left_on_other_gpu(context: Context, side: Side) -> Candidate | None:
    """The computation went on to another GPU, and a tensor from before that move is used again.

        deep = middle(skip).to("cuda:1")
        torch.cat([deep, skip], 1)

    Move that tensor too.
    """
    move = (
        context.trail(*side.other).origin if side.other and "cpu" not in (side.value, side.wanted) else None
    )
    if move is None or not is_move(move) or not own_origin(context, side.trail):
        return None
    before = {hop.op.id for hop in context.trail(move.inputs[0], "device").hops}
    shared = next((hop.op for hop in side.trail.hops if hop.op.id in before), None)
    if shared is None:
        return None
    found = candidate_at(
        side.trail, shared, f"It was computed on {side.value}{naming.within(shared)}, and stayed"
    )
    return moved_for_use(
        context, side, found.showing(f"Only what followed from it moved to {side.wanted}", move)
    )


@cause("device/layer-on-other-gpu", Level.LIKELY)
def layer_on_other_gpu(context: Context, side: Side) -> Candidate | None:
    """A model is split over GPUs, and one part's result is passed on without a move.

        front, back = front.to("cuda:0"), back.to("cuda:1")
        back(front(x))

    Move the result to the next part's GPU.
    """
    if "cpu" in (side.value, side.wanted) or side.other is None or context.is_weight(side.tensor):
        return None
    layer = next((op for op, _ in side.trail.hops if op.name in families.LAYERS), None)
    move = context.trail(*side.other).origin if context.is_weight(side.other.tensor) else None
    if not (layer and move and is_module_conversion(move)) or current_gpu(context, side):
        return None
    text = f"{naming.place_name(layer)} computed it on {side.value}{naming.within(layer)}, and it stayed"
    found = candidate_at(side.trail, layer, text).showing(
        f"The next layer was put on {side.wanted} here", move
    )
    return None if left_on_other_gpu(context, side) else moved_for_use(context, side, found)


@cause("device/host-copy-needed", Level.CERTAIN, "host")
def host_copy_needed(context: Context, side: Side) -> Candidate | None:
    """NumPy reads only the CPU's memory, and the lengths for packing must be there too.

        scores = model(x.cuda()).detach()
        scores.numpy()

    Call `.cpu()` first. Move batches to the GPU after the DataLoader has pinned them.
    """
    fact, here = device_fact(side.trail), context.location
    if context.call.name == "pin_memory":
        return fact.fixed_by("leave it on the cpu, and move the batch after the DataLoader has given it.")
    last = next((hop.op for hop in side.trail.hops if hop.op.site.location != here), None)
    if last and (graph := context.failure.graph) and graph.collected:
        text = f"This put a tensor into the list while it was on {side.value}"
        return host_copy.advised(
            context, side, candidate_at(side.trail, last, text).placed_at(graph.collected)
        )
    if last and last is not fact.op and last.role == "operator" and context.call.name in ("numpy", "array"):
        line = line_beside(last, here)
        computed = candidate_at(side.trail, last, f"It was computed on {side.value} here").placed_at(line)
        fact = computed.showing(fact.text, fact.op) if fact.location else computed
    return host_copy.advised(context, side, fact)
