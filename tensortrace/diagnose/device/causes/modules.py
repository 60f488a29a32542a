"""Parts of a model or an optimizer that did not move with it."""

from __future__ import annotations

import ast
from contextlib import suppress

from tensortrace.diagnose.device import module_edits
from tensortrace.diagnose.device.learned import is_learned
from tensortrace.diagnose.device.origins import device_fact, is_move, model_moves, spoken
from tensortrace.diagnose.edits.repairs import first_of
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.callers import (
    builds_layer,
    is_in_constructor,
    is_optimizer_step,
    passed_through,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import as_wanted
from tensortrace.diagnose.engine.effects import Move
from tensortrace.diagnose.engine.proposals import Assumption, shown_by
from tensortrace.diagnose.engine.reading import is_never_called, read_source, statement_at
from tensortrace.diagnose.engine.trail import Hop
from tensortrace.lineage.events import ModuleSlot
from tensortrace.lineage.records import (
    Location,
    Op,
)
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit

_NO_OLD_CHECKPOINT = Assumption(
    "no checkpoint that lacks it is loaded",
    lambda context: is_never_called(context.program, "load_state_dict", "load_from_checkpoint") or None,
)

_FREEZING = ("eval", "load", "load_state_dict", "from_pretrained", "requires_grad", "requires_grad_")


@cause("device/optimizer-state-left", Level.CERTAIN)
def optimizer_state_left(context: Context, side: Side) -> Candidate | None:
    """The optimizer made or loaded its state before the model moved.

        optimizer.load_state_dict(saved["optimizer"])
        model.to(device)

    Move the model first.
    """
    if not is_optimizer_step(context.op) or context.is_weight(side.tensor):
        return None
    ops = [hop.op for hop in side.trail.hops]
    loading = next((op for op in ops if passed_through(op, "Optimizer.load_state_dict")), None)
    making = (op for op in ops if op.site.via and (op.name == "clone" or op.name.endswith("_like")))
    op, move = loading or next(making, None), next(model_moves(context, side.wanted), None)
    if op is None or move is None or move.id < op.id:
        return None
    how = "The optimizer's state was loaded" if loading else "The optimizer made its state"
    text = f"{how} on {spoken(side.value)}, before the model moved to {side.wanted}"
    step = "its state is loaded" if loading else "the optimizer is created"
    found = candidate_at(side.trail, op, text).showing("The model moved here", move)
    if is_optimizer_step(op):
        step, text = (
            "the first step",
            f"The model moved to {side.wanted} after the optimizer had made its state",
        )
        found = candidate_at(side.trail, op, text).placed_at(move.site.location)
    found = found.fixed_by(f"move the model before {step}, and not after.", move.site.location)
    if is_optimizer_step(op):
        return found
    state = tuple(tensor for tensor in context.inputs if tensor.meta.device == side.value)
    return found.proposing(Move(state, side.wanted), module_edits.moved_earlier(move, op.site.location))


def _held(context: Context, side: Side, *kinds: str) -> tuple[Hop, ModuleSlot] | None:
    return next(((hop, slot) for hop, slot in context.slots_on(side.trail) if slot.kind in kinds), None)


def _unregistered_tensor(context: Context, side: Side, kind: str) -> tuple[Candidate, ModuleSlot] | None:
    """A tensor that a module keeps outside its buffers, at the line that assigns it."""
    if not (held := _held(context, side, kind)):
        return None
    hop, slot = held
    older = [each.op for each in side.trail.hops if each.op.id <= hop.op.id]
    move = next(model_moves(context, side.wanted), None)
    # With no weights to compare with, only a tensor on the CPU can be told to have stayed behind.
    is_on_other = side.wanted in dict(slot.elsewhere) if slot.elsewhere else side.value == "cpu" or move
    is_made_later = bool(older[-1].site.module_type) and not (move and move.id > hop.op.id)
    # A state that a method makes after the move, as ``init_hidden`` does, was not left behind by it.
    is_made_later |= bool(
        move and move.id < older[-1].id and kind == "contained" and not is_in_constructor(older[-1])
    )
    # Beside weights that never left the CPU, a tensor on a GPU is where it is meant to be.
    is_ahead = side.wanted == "cpu" and not move
    if not is_on_other or is_made_later or is_ahead:
        return None
    lines = ((op, at) for op in older for at in op.site.lines)
    assigning = ((op, at) for op, at in lines if _stores_in(statement_at(context, at), slot.attribute))
    op, location = next(assigning, (older[-1], None))
    subject = (
        f"{slot.owner}.{slot.attribute} is {'a plain attribute' if kind == 'attribute' else 'no buffer'}"
    )
    text = f"{subject}, which no move of the model takes along. It is on {spoken(side.value)}"
    if move and move.id > hop.op.id and slot.elsewhere:
        text = f"{subject}, so moving the model left it on {spoken(side.value)}"
    location = None if op.role == "preexisting" else location or op.site.location
    return Candidate(side.trail.up_to(op), text, op, location), slot


def _stores_in(statement: Code | None, attribute: str) -> bool:
    if statement is None or hasattr(statement.node, "body"):
        return False
    for code in statement.inside(ast.Attribute):
        is_target = any(isinstance(getattr(each.node, "ctx", None), ast.Store) for each in code.outward())
        if code.node.attr == attribute and (is_target or getattr(code.parent.node, "attr", "") == "append"):
            return True
    return False


def _handed_to(context: Context, slot: ModuleSlot, op: Op) -> Location | None:
    """Where a module keeps what was made outside its class, and passed to it."""
    if any(line.function.startswith(f"{slot.owner}.") for line in op.site.lines):
        return None
    with suppress(NoEdit):
        for statement in context.program.everywhere(ast.Assign):
            if statement.location.function.startswith(f"{slot.owner}.") and _stores_in(
                statement, slot.attribute
            ):
                return statement.location
    return None


def _is_state_of_metric(side: Side) -> bool:
    """torchmetrics keeps its states in plain attributes, and moves them with the metric."""
    op = side.trail.origin
    return bool(op and op.site.library and builds_layer(op) and "torchmetrics" in op.site.library.file)


@cause("device/plain-attribute", Level.CERTAIN)
def plain_attribute(context: Context, side: Side) -> Candidate | None:
    """A module keeps a tensor in a plain attribute, and `.to()` moves only parameters and buffers.

        self.mean = torch.zeros(3)

    Use `self.register_buffer("mean", ...)`, or `nn.Parameter` if it is learned.
    """
    if not (kept := _unregistered_tensor(context, side, "attribute")):
        return None
    candidate, slot = kept
    if _is_state_of_metric(side):
        return None
    fix = f'write self.register_buffer("{slot.attribute}", ...) in place of the assignment'
    if (candidate.op and is_move(candidate.op)) or not any(
        is_in_constructor(hop.op) for hop in side.trail.hops
    ):
        fix = f'register "{slot.attribute}" with register_buffer in {slot.owner}.__init__, ahead of this'
    line, effect = candidate.location, as_wanted(context, side)
    if candidate.op and context.can_write(
        moved := module_edits.moved_attribute(context, side, candidate.op, line)
    ):
        return candidate.fixed_by("move it to the model's device with .to(...).").proposing(effect, moved)
    if candidate.op and (kept_at := _handed_to(context, slot, candidate.op)):
        return candidate.fixed_by(f"{fix}.", kept_at)
    held, statement = _held(context, side, "attribute"), statement_at(context, line)
    learned = is_learned(context, held[0].op, statement) if held else None
    buffer, parameter = module_edits.registered_buffer(slot, line), module_edits.made_parameter(slot, line)
    if learned:
        found = candidate.fixed_by("make it an nn.Parameter, since it is set up as a weight.")
        return found.proposing(effect, parameter, assumes=[_NO_OLD_CHECKPOINT])
    if learned is False:
        return candidate.fixed_by(f"{fix}.").proposing(effect, buffer)
    both = candidate.fixed_by(f"make it an nn.Parameter if it is to be learned, or else {fix}.")
    both = both.proposing(effect, parameter, reading="it is to be learned")
    return both.proposing(effect, buffer, reading="it is to stay as it is")


def _is_moved_by_hand(context: Context, side: Side) -> bool:
    """Whether another tensor of the same container is on the device, as one of an LSTM's two states."""
    if (own := context.slot_on(side.trail)) is None:
        return False
    slots = (context.slot(tensor) for tensor in context.inputs if tensor.meta.device == side.wanted)
    return any(slot and (slot.owner, slot.attribute) == (own.owner, own.attribute) for slot in slots)


@cause("device/tensors-in-container", Level.CERTAIN)
def tensors_in_container(context: Context, side: Side) -> Candidate | None:
    """A module keeps tensors inside a list, a dict or a distribution, where `.to()` does not look.

        self.prior = Normal(torch.zeros(4), torch.ones(4))

    Register each tensor as a buffer, and build the container where it is used.
    """
    if _is_state_of_metric(side) or _is_moved_by_hand(context, side):
        return None
    found = _unregistered_tensor(context, side, "contained")
    fix = "register each tensor in it as a buffer of its own, and put them together where they are used."
    return found and found[0].fixed_by(fix)


@cause("device/layers-in-list", Level.CERTAIN)
def layers_in_list(context: Context, side: Side) -> Candidate | None:
    """Layers in a plain list or dict are not part of their model.

        self.branches = [nn.Conv1d(8, 8, width) for width in (3, 5)]

    Use `nn.ModuleList` or `nn.ModuleDict`. Until then the optimizer cannot see those layers either.
    """
    held, op = _held(context, side, "unregistered"), side.trail.origin
    if held is None or op is None:
        return None
    slot = held[1]
    lines = list(op.site.lines)
    location = next((at for at in lines if at.function.startswith(f"{slot.owner}.")), None)
    storing = (at for at in lines if _stores_in(statement_at(context, at), slot.attribute))
    location = next(storing, location) or _handed_to(context, slot, op) or op.site.location
    # A list that is filled later was made plain where it was assigned.
    assigned = (
        read_source(context, lambda program: module_edits.assignments_to(program, slot, location)) or ()
    )
    if len(assigned) == 1 and ast.unparse(assigned[0].node.value) in ("[]", "{}"):
        location = assigned[0].location
    text = (
        f"{slot.owner}.{slot.attribute} is a plain list or dict, so no move of the model reaches its layers"
    )
    fix = (
        f"make {slot.attribute} an nn.ModuleList or nn.ModuleDict. "
        "The optimizer cannot see those layers either."
    )
    found = Candidate(side.trail, text, op, None if op.role == "preexisting" else location, fix)
    # Teachers may be kept in a plain list on purpose, so that the optimizer does not get them.
    statement = statement_at(context, found.location)
    naming_it = (
        [each for each in statement.scope.inside(ast.stmt) if _is_about(each, slot.attribute)]
        if statement
        else []
    )
    words = {word for each in (*naming_it, *filter(None, [statement])) for word in each.words}
    are_trained = shown_by(words.isdisjoint(_FREEZING), "they are to be trained")
    writer = module_edits.registered_layers(slot, found.location)
    return found.proposing(as_wanted(context, side), writer, assumes=[are_trained])


def _is_about(statement: Code, attribute: str) -> bool:
    return attribute in statement.words and not isinstance(statement.node, ast.FunctionDef)


def built_on_cpu(context: Context, side: Side) -> Op | None:
    """The origin of a parameter or a buffer that is still where it was built."""
    op, slot = side.trail.origin, context.slot_on(side.trail)
    if op is None or op.role != "operator" or side.value != "cpu" or is_move(op):
        return None
    if slot is None or _is_state_of_metric(side):
        is_parameter = any(hop.op.name == "Parameter" for hop in side.trail.hops)
        return op if is_parameter or builds_layer(op) or passed_through(op, "from_pretrained") else None
    is_replaced = slot.kind == "buffer" and op.site.module_type and side.wanted in dict(slot.elsewhere)
    return op if slot.kind in ("parameter", "buffer") and not is_replaced else None


def _whole_thing(context: Context, op: Op) -> Location | None:
    """The line that builds the whole module, not one inside a module's constructor."""

    def is_in_module(line: Location) -> bool:
        return line.function.endswith("__init__") and not context.can_tell(
            lambda program: module_edits.is_in_plain_class(program, line)
        )

    lines = list(op.site.lines)
    # A constructor may leave the work to a helper.
    outside = max((n + 1 for n, line in enumerate(lines) if is_in_module(line)), default=0)
    return next(iter(lines[outside:]), op.site.location)


@cause("device/layer-built-in-forward", Level.CERTAIN)
def layer_built_in_forward(context: Context, side: Side) -> Candidate | None:
    """A layer is built while the model runs, so it is new, untrained and on the CPU each time.

        def forward(self, x):
            return nn.Linear(x.size(1), 2)(x)

    Build it in `__init__`.
    """
    op = built_on_cpu(context, side)
    if op is None or not op.site.module_type or not builds_layer(op):
        return None
    text = f"This {naming.maker_name(op)} is built while the model runs, so it is on the cpu"
    fix = "take it out and build it in __init__, so that it moves and trains with the model."
    return candidate_at(side.trail, op, text, fix).placed_at(_whole_thing(context, op))


@cause("device/layer-missed-move", Level.CERTAIN)
def layer_missed_move(context: Context, side: Side) -> Candidate | None:
    """The rest of the model was moved. This layer was added afterwards, or only a part was moved.

        model.to(device)
        model.fc = nn.Linear(512, 3)

    Move the whole model once it is complete.
    """
    op, slot = built_on_cpu(context, side), context.slot_on(side.trail)
    move = next(model_moves(context, side.wanted), None)
    if not (op and slot and move and side.wanted in dict(slot.elsewhere)):
        return None
    # The part that was left out is the whole of what the moving function built there.
    frames = {(line.file, line.function) for line in move.site.lines[:1]}
    part = next(
        (line for line in op.site.lines if (line.file, line.function) in frames and line.function), None
    )
    left_out = f"This part of the model was not moved to {side.wanted} with the rest"
    if part and part.function.endswith("__init__") and builds_layer(op):
        found = candidate_at(side.trail, op, left_out, "move it too, or move the whole model.").placed_at(
            part
        )
    elif move.id < op.id:
        text = f"This {naming.maker_name(op)} was built after the model moved to {side.wanted}"
        found = candidate_at(side.trail, op, text, "move it too, or move the model again after this line.")
        found = found.placed_at(_whole_thing(context, op))
        found = found.proposing(
            as_wanted(context, side), module_edits.moved_module(context, side, op, found.location)
        )
    else:
        found = candidate_at(side.trail, op, left_out)
        found = found.placed_at(part or found.location)
        found = found.fixed_by("move the whole model.", move.site.location)
    return found.showing("The move was here", move)


@cause("device/module-not-moved", Level.LIKELY)
def module_not_moved(context: Context, side: Side) -> Candidate | None:
    """A model, or a loss that holds class weights, is still on the CPU, where it was built.

        model = Net()
        model(x.to(device))

    Call `.to(device)` on the module. `load_state_dict` leaves it where it is.
    """
    op, slot = built_on_cpu(context, side), context.slot_on(side.trail)
    if op is None:
        return None
    if slot and slot.kind == "buffer" and not builds_layer(op):
        # A constructor may compute a buffer from data that it is given.
        op = next((hop.op for hop in reversed(side.trail.hops) if is_in_constructor(hop.op)), op)
    if slot and not (builds_layer(op) or is_in_constructor(op) or passed_through(op, "from_pretrained")):
        # The data that it was computed from may rightly stay on the cpu.
        op = next(
            hop.op
            for hop in reversed(side.trail.hops)
            if hop.trait.tensor.shape == side.tensor.shape or hop is side.trail.hops[0]
        )
        text = (
            f"It was made on the cpu{naming.within(op)} and given to {slot.owner}, "
            f"which did not move to {side.wanted}"
        )
        return candidate_at(
            side.trail, op, text, f"move it, or the {slot.owner} that holds it, to the data's device."
        ).proposing(as_wanted(context, side), module_edits.moved_holder(context, side))
    if not (op.site.via or op.inputs or is_in_constructor(op)):
        text = f"This parameter was made on the cpu{naming.within(op)}, and belongs to no module that moved"
        found = candidate_at(side.trail, op, text, "give device= to the call inside nn.Parameter.")
        return found.proposing(as_wanted(context, side), module_edits.parameter_made_on(context, side, op))
    text = f"This module was built on the cpu and never moved to {side.wanted}"
    found = candidate_at(side.trail, op, text, "move the module to the data's device with .to(...).")
    is_restored = any(passed_through(hop.op, "load_state_dict") for hop in side.trail.hops)
    note = "load_state_dict copies values into the module and leaves it where it is." if is_restored else ""
    line = _whole_thing(context, op)
    writers = [module_edits.moved_module(context, side, op, line), module_edits.moved_holder(context, side)]
    if not _builds_running_model(context, line):
        writers = [module_edits.moved_holder(context, side, outermost=True)]
        holder = read_source(
            context, lambda program: module_edits.holder_of(program, context, outermost=True)
        )
        line = holder.file.location_at(holder.node.lineno) if holder else line
    writers.append(module_edits.moved_with_others(context, list(model_moves(context, side.wanted)), line))
    return (
        found.placed_at(_receiving(context, op, line))
        .noting(note)
        .proposing(as_wanted(context, side), first_of(*writers))
    )


def _receiving(context: Context, op: Op, line: Location | None) -> Location | None:
    """A function that returns one of several models leaves their move to its caller."""
    statement, lines = statement_at(context, line), op.site.lines
    if not (statement and isinstance(statement.node, ast.Return) and line in lines[:-1]):
        return line
    return lines[lines.index(line) + 1] if statement.scope.inside(ast.Return)[1:] else line


def _builds_running_model(context: Context, line: Location | None) -> bool:
    """False if the line builds only a part of it, so that a move there would leave the rest behind."""
    modules, statement = context.op.site.modules, statement_at(context, line)
    slot = next(filter(None, map(context.slot, context.inputs)), None)
    is_rest_moved = slot is not None and any(device != "cpu" for device, _ in slot.elsewhere)
    if len(modules) < 2 or statement is None or is_rest_moved:
        return True
    # A method such as ``agent.act`` runs the model's parts, and not the model itself.
    site = context.op.site
    stack = list(site.lines)
    outside = stack[stack.index(modules[0].location) :] if modules[0].location in stack else []
    running = {
        modules[0].type,
        *(each.function.partition(".")[0] for each in outside if "." in each.function),
    }
    return any(running & context.program.last_names(call) for call in statement.inside(ast.Call))


@cause("device/meta-tensor", Level.LIKELY)
def meta_tensor(context: Context, side: Side) -> Candidate | None:
    """A tensor on the `meta` device has a shape and no values.

        with torch.device("meta"):
            model = Net()
        model(x)

    Give the module storage with `to_empty`, and load its values.
    """
    fix = "create it on a real device, or give it storage with to_empty(device=...) and load its values."
    return device_fact(side.trail).fixed_by(fix) if side.value == "meta" else None
