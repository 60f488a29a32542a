"""Whether the failing call would take its operands after a cast or a move."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine.candidates import Candidate, Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Cast, Move
from tensortrace.diagnose.engine.later_readers import MANY_USES, later_readers
from tensortrace.diagnose.engine.operands import fits, is_on_one_device, with_operands
from tensortrace.diagnose.engine.proposals import Choice, Objection, Refused
from tensortrace.diagnose.engine.reading import read_source
from tensortrace.diagnose.engine.rivals import doubt_about_cast, doubt_about_move
from tensortrace.lineage.operators.description import Call
from tensortrace.lineage.operators.dtypes import misfit_of
from tensortrace.lineage.operators.results import Misfit, results_of
from tensortrace.lineage.operators.table import call_of, find_clash
from tensortrace.lineage.records import Version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change
from tensortrace.syntax.program import Program

_MOST_OPERANDS = 16
_MOST_RUNS = 50


def as_wanted(context: Context, side: Side) -> Cast | Move:
    """The odd operand gets the dtype or device that it lacked. A layer's weights change together."""
    tensors: tuple[Version, ...] = (side.tensor,)
    if context.is_weight(side.tensor):
        tensors = tuple(tensor for tensor in context.inputs if context.is_weight(tensor))
    return (Move if side.trail.start.property == "device" else Cast)(tensors, side.wanted)


def objection_to(context: Context, effect: Cast | Move, writers: Sequence[Writer]) -> Objection | None:
    after = _converted(context.call, effect)
    wanted = effect.dtype if isinstance(effect, Cast) else effect.device
    if all(wanted in (tensor.meta.dtype, tensor.meta.device) for tensor in effect.tensors):
        return Refused("the operands are like that already")
    if isinstance(effect, Move) and not is_on_one_device(after):
        return Refused("the operands would still be on different devices")
    if isinstance(effect, Cast) and (misfit_of(after) or find_clash(after)):
        return Refused("the call would still refuse its operands")
    written = _changes_of(context, writers)
    if isinstance(effect, Move) and any(map(_is_there_already, written)):
        return Refused("that move is there already")
    changes = _changes_at_call(context, written)
    if isinstance(effect, Move) and _takes_device_from_wrong_tensor(context, effect, changes):
        return Refused("the device is that of a tensor which is on the wrong one")
    if changes and not _suits_earlier_runs(context, effect, changes):
        return Refused("earlier runs of the line would fail")
    # The edit is right as far as it goes, and would leave the line failing.
    if not is_on_one_device(after):
        return Choice("the operands are also put on one device")
    if misfit_of(after) or _refuses_shapes(after):
        return Choice(f"the operands' {'dtypes' if misfit_of(after) else 'shapes'} are mended too")
    if changes and (use := read_source(context, lambda _: _one_of_many_uses(context, effect))):
        return Choice(f"{use.text} is to stay as it is at {use.location}")
    return next(filter(None, _doubts_about_operands(context, effect)), None)


def _one_of_many_uses(context: Context, effect: Cast | Move) -> Code | None:
    """An edit at the failing call leaves a variable as it is for the lines that have yet to run."""
    statement = context.program.expression(context.op).statement
    for tensor in (each for each in effect.tensors if not context.is_weight(each)):
        uses = [use for use in later_readers(context, tensor) if use.statement != statement]
        if len(uses := uses or _other_entries(context, tensor)) >= MANY_USES:
            return uses[0]
    return None


def _other_entries(context: Context, tensor: Version) -> list[Code]:
    """For ``labels[0]``, the later reads of ``labels[1]`` and the rest, which came the same way."""
    program, name = context.program, context.failure.names.get(tensor, "")
    entries = (each for each in program.expression(context.op).inside(ast.Subscript) if each.text == name)
    for whole in (each.at(each.node.value) for each in entries if isinstance(each.node.value, ast.Name)):
        uses = (use for each in program.definitions(whole) or () for use in program.readers(each))
        return [use for use in uses if use.scope == whole.scope and use.node.lineno > whole.node.lineno]
    return []


def _refuses_shapes(call: Call) -> bool:
    try:
        results_of(call, call.op)
    except Misfit:
        return True
    return False


def _doubts_about_operands(context: Context, effect: Cast | Move) -> Iterator[Choice | None]:
    if cast := effect if isinstance(effect, Cast) else effect.cast:
        yield from (doubt_about_cast(context, tensor, cast.dtype) for tensor in cast.tensors)
    if isinstance(effect, Move):
        yield from (doubt_about_move(context, tensor, effect.device) for tensor in effect.tensors)


def leaves_clash(context: Context, cast: Cast) -> bool:
    """Whether the failing call would go on to refuse a shape."""
    return find_clash(_converted(context.call, cast)) is not None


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


def _changes_of(context: Context, writers: Sequence[Writer]) -> list[Change]:
    return read_source(context, lambda program: [each for write in writers for each in write(program)]) or []


def _is_there_already(change: Change) -> bool:
    """As after ``Net().to(device)``, if the class has a ``to`` of its own that moves too little."""
    return change.text.startswith(".") and change.file.text.endswith(change.text, 0, change.start)


def _changes_at_call(context: Context, changes: Sequence[Change]) -> list[Change]:
    """What the edit writes inside the failing expression, and so into each of its runs."""

    def search(program: Program) -> list[Change]:
        call = program.expression(context.op)
        start, end = call.file.span(call.node)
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
        if len(op.inputs) != len(context.op.inputs) or not fits(call := call_of(op)):
            continue
        if not fits(_converted(call, replace(effect, tensors=tuple(op.inputs[n] for n in places)))):
            return False
    return True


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
