"""Whether the failing call would take its operands after a cast or a move."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine.candidates import Candidate, Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Cast, Move
from tensortrace.diagnose.engine.operand_names import name_of
from tensortrace.diagnose.engine.proposals import Choice, Objection, Refused
from tensortrace.diagnose.engine.reading import read_source
from tensortrace.lineage import gradients
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Call, Family, Role
from tensortrace.lineage.operators.dtypes import is_whole, misfit_of
from tensortrace.lineage.operators.table import call_of, find_clash
from tensortrace.lineage.records import Argument, Op, Version
from tensortrace.syntax.files import Change
from tensortrace.syntax.program import Program

_MOST_OPERANDS = 16
_MOST_RUNS = 50
_MOST_BEHIND = 40
_ACROSS_DEVICES = ("copy", "setitem")
_CHANGING_KIND = families.CASTS | families.names("setitem div true_divide")


def as_wanted(context: Context, side: Side) -> Cast | Move:
    """The odd operand gets the dtype or device that it lacked. A layer's weights change together."""
    tensors: tuple[Version, ...] = (side.tensor,)
    if context.is_weight(side.tensor):
        tensors = tuple(tensor for tensor in context.inputs if context.is_weight(tensor))
    return (Move if side.trail.start.property == "device" else Cast)(tensors, side.wanted)


def objection_to(context: Context, effect: Cast | Move, writers: Sequence[Writer]) -> Objection | None:
    after = _converted(context.call, effect)
    if after.arguments == context.call.arguments and context.inputs:
        return Refused("the operands are like that already")
    if isinstance(effect, Move) and not _is_on_one_device(after):
        return Refused("the operands would still be on different devices")
    if isinstance(effect, Cast) and (misfit_of(after) or find_clash(after)):
        return Refused("the call would still refuse its operands")
    changes = _changes_at_call(context, writers)
    if isinstance(effect, Move) and _takes_device_from_wrong_tensor(context, effect, changes):
        return Refused("the device is that of a tensor which is on the wrong one")
    if changes and not _suits_earlier_runs(context, effect, changes):
        return Refused("earlier runs of the line would fail")
    # The edit is right as far as it goes, and would leave the line failing.
    if not _is_on_one_device(after):
        return Choice("the operands are also put on one device")
    if misfit_of(after) or find_clash(after):
        return Choice(f"the operands' {'dtypes' if misfit_of(after) else 'shapes'} are mended too")
    cast = effect if isinstance(effect, Cast) else effect.cast
    return (
        next(filter(None, (_rival_to(context, tensor, cast.dtype) for tensor in cast.tensors)), None)
        if cast
        else None
    )


def leaves_clash(context: Context, cast: Cast) -> bool:
    """Whether the failing call would go on to refuse a shape."""
    return find_clash(_converted(context.call, cast)) is not None


def with_operands(call: Call, new: Mapping[Version, Version]) -> Call:
    def put_in(argument: Argument) -> Argument:
        if isinstance(argument, Version):
            return new.get(argument, argument)
        return tuple(map(put_in, argument)) if isinstance(argument, tuple) else argument

    return replace(call, arguments={name: put_in(value) for name, value in call.arguments.items()})


def _converted(call: Call, effect: Cast | Move) -> Call:
    if isinstance(effect, Move) and effect.cast:
        metas = {tensor: tensor.meta._replace(dtype=effect.cast.dtype) for tensor in effect.cast.tensors}
    else:
        metas = {}
    for tensor in effect.tensors:
        meta = metas.get(tensor, tensor.meta)
        metas[tensor] = (
            meta._replace(dtype=effect.dtype)
            if isinstance(effect, Cast)
            else meta._replace(device=effect.device)
        )
    return with_operands(call, {tensor: tensor._replace(meta=meta) for tensor, meta in metas.items()})


def _is_on_one_device(call: Call) -> bool:
    """A tensor with no dimensions, and a subscript, may stay on the CPU beside any device."""
    devices = set()
    for tensor in call.tensors:
        is_on_cpu = tensor.meta.device == "cpu"
        if call.parameter_of(tensor) in call.operator.on_host:
            if not is_on_cpu:
                return False
        elif not is_on_cpu or (tensor.shape and call.role_of(tensor) is not Role.SUBSCRIPT):
            devices.add(tensor.meta.device)
    return len(devices) < 2 or call.name in _ACROSS_DEVICES


def _fits(call: Call) -> bool:
    return _is_on_one_device(call) and not misfit_of(call) and not find_clash(call)


def _changes_at_call(context: Context, writers: Sequence[Writer]) -> list[Change]:
    """What the edit writes inside the failing expression, and so into each of its runs."""

    def search(program: Program) -> list[Change]:
        call = program.expression(context.op)
        start, end = call.file.span(call.node)
        changes = (change for write in writers for change in write(program))
        return [change for change in changes if change.file is call.file and start <= change.start <= end]

    return read_source(context, search) or []


def _takes_device_from_wrong_tensor(context: Context, move: Move, changes: Sequence[Change]) -> bool:
    """As in ``x.to(x.device)``."""
    wrong = (name for tensor, name in context.failure.names.items() if tensor.meta.device != move.device)
    return any(change.text == f".to({name}.device)" for name in wrong for change in changes)


def _suits_earlier_runs(context: Context, effect: Cast | Move, changes: Sequence[Change]) -> bool:
    if any(change.text.endswith((".device)", ".dtype)")) for change in changes):
        return True  # It follows another operand, in each run.
    places = [place for place, tensor in enumerate(context.op.inputs) if tensor in effect.tensors]
    for op in context.same_code(context.op)[:_MOST_RUNS]:
        if len(op.inputs) != len(context.op.inputs) or not _fits(call := call_of(op)):
            continue
        if not _fits(_converted(call, replace(effect, tensors=tuple(op.inputs[n] for n in places)))):
            return False
    return True


def _rival_to(context: Context, tensor: Version, dtype: str) -> Choice | None:
    """A cast between integers and floats also makes the wrong tensor fit, where the right one is at hand."""
    call = context.call
    if is_whole(tensor.meta.dtype) == is_whole(dtype) or _began_as(context, tensor, dtype):
        return None
    if (
        not misfit_of(call)
        or context.is_written_to(tensor)
        or (call.is_a(Family.INDEXING) and tensor == call.input)
    ):
        return None  # Of what it has against this one, nothing is known, or no other could take its place.
    if swap_partner(context, tensor):
        return Choice("the arguments are in the right order")
    rival = rival_of(context, tensor)
    return rival and Choice(
        f"{name_of(context, tensor)} is meant here, and not {context.failure.names[rival]}"
    )


def swap_partner(context: Context, tensor: Version) -> Version | None:
    """Another operand, if the failing call would take the two in each other's places."""
    others = [] if context.call.is_a(Family.INDEXING) else [each for each in context.inputs if each != tensor]
    fitting = (each for each in others if _fits(with_operands(context.call, {tensor: each, each: tensor})))
    return next((each for each in fitting if not context.is_weight(each)), None)


def rival_of(context: Context, tensor: Version) -> Version | None:
    """Another tensor in reach, for the same samples, which the call would take in this one's place."""
    call, own = context.call, _made_of(context, tensor)
    is_given = call.role_of(tensor) in (Role.TARGET, Role.CLASSES)
    if not any(hop.trait.tensor in context.failure.names for hop in context.trail(tensor, "dtype").hops):
        return None  # The line computes it, so no name can have been mistaken.
    rows = set(tensor.shape[:2]) - {1} or {1}
    for other in context.failure.names:
        if other in context.inputs or context.slot(other) or rows.isdisjoint(other.shape[:2]):
            continue
        if not _fits(with_operands(call, {tensor: other})):
            continue
        sources = _made_of(context, other)
        is_prediction = any(op.name in families.LAYERS for op in sources.values())
        if other.op not in own and tensor.op not in sources and not (is_given and is_prediction):
            return other
    return None


def _made_of(context: Context, tensor: Version) -> dict[int, Op]:
    """The nearest operations behind a tensor, back to the last layers."""
    found, queue = dict[int, Op](), [tensor.op]
    for op_id in queue:
        if op_id not in found and len(found) < _MOST_BEHIND and (op := context.ops.get(op_id)):
            found[op_id] = op
            queue += [] if op.name in families.LAYERS else [given.op for given in op.inputs]
    return found


def _began_as(context: Context, tensor: Version, dtype: str) -> bool:
    """Whether its values were of the wanted kind until a cast, a constructor or the like changed them."""
    for op, _ in context.trail(tensor, "dtype").hops:
        data = gradients.data_of(op)
        given = [each.meta.dtype for each in op.inputs[-1:] if op.name in _CHANGING_KIND]
        if op.name == "bernoulli":
            given.append("bool")
        if any(_kind(each) == _kind(dtype) for each in (*given, data.text if data else "")):
            return True
    return False


def _kind(dtype: str) -> str:
    return next((kind for kind in ("int", "float", "bool") if kind in dtype), "")


def covering(best: Candidate, alike: Iterable[Version], explain: Callable[[Version], Candidate]) -> Candidate:
    """Extend a proposal to the other operands with the same fault, or drop it if one of them has none."""
    if len(best.proposals) != 1 or not isinstance(effect := best.proposals[0].effect, Cast | Move):
        return best
    proposal = best.proposals[0]
    for tensor in list(alike)[:_MOST_OPERANDS]:
        if tensor not in effect.tensors:
            theirs = explain(tensor).proposals
            if len(theirs) != 1 or not isinstance(more := theirs[0].effect, Cast | Move):
                return replace(best, proposals=())
            effect = replace(effect, tensors=effect.tensors + more.tensors)
            proposal = replace(
                proposal,
                effect=effect,
                writers=proposal.writers + theirs[0].writers,
                assumes=proposal.assumes + theirs[0].assumes,
            )
    return replace(best, proposals=(proposal,))
