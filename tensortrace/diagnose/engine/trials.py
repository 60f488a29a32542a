"""Tries an edit of shapes on the records, and says whether its axes make sense afterwards."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.doubts import doubts_about
from tensortrace.diagnose.engine.effects import (
    Reshaping,
    Substitute,
    corrects,
)
from tensortrace.diagnose.engine.hearing import Hearing
from tensortrace.diagnose.engine.later_readers import is_never_read
from tensortrace.diagnose.engine.proposals import Choice, Objection, Refused
from tensortrace.diagnose.engine.replay import NotKnown, Replay
from tensortrace.lineage.operators.description import Clash, Family
from tensortrace.lineage.operators.results import Misfit, results_of
from tensortrace.lineage.operators.table import UNKNOWN_FORM, call_of, find_clash
from tensortrace.lineage.operators.traits import Trait
from tensortrace.lineage.records import Op

_NORM = re.compile(r"BatchNorm([123])d")
_NORM_DIMENSIONS = {"1": (2, 3), "2": (4,), "3": (5,)}


@dataclass(frozen=True)
class Trial:
    objections: tuple[Objection, ...]
    replay: Replay | None = None
    computation: object = None
    """Equal for two edits after which the program computes the same."""
    faults: tuple[int, int] = (0, 0)
    """How many axes are still taken for what they are not, and how many for what they seldom are."""
    is_confirmed: bool = False
    """Whether more than sizes speaks for it."""
    is_easy: bool = False
    """Whether it is of a sort that fits nearly anything, so that its fitting says little."""
    disturbs: int = 0
    """How many calls between the edit and the failure would work along other axes."""
    uses_up: bool = False
    """Whether it finds the use for a tensor that the program computes and never reads."""

    @property
    def refusal(self) -> Refused | None:
        return next((each for each in self.objections if isinstance(each, Refused)), None)

    @property
    def weakness(self) -> tuple[int, ...]:
        return not self.is_confirmed, not self.uses_up, *self.faults, self.is_easy and self.is_confirmed

    @property
    def is_substitute(self) -> bool:
        return self.replay is not None and any(isinstance(each, Substitute) for each in self.replay.effects)

    @property
    def is_resizing(self) -> bool:
        return self.replay is not None and bool(self.replay.resized)

    @property
    def is_correction(self) -> bool:
        return self.replay is not None and corrects(self.replay.effects)

    def objecting(self, *objections: Objection) -> Trial:
        return replace(self, objections=(*self.objections, *objections))


def tried(context: Context, effects: Sequence[Reshaping]) -> Trial:
    try:
        replay, is_checked = _replayed(context, effects)
        hearing = Hearing(context, replay)
    except Misfit:
        return Trial((Refused("a recorded call would not take its operands"),))
    except (NotKnown, *UNKNOWN_FORM):
        return Trial((Choice(),))
    if reason := next(hearing.refusals(), ""):
        return Trial((Refused(reason),))
    is_confirmed = is_checked and hearing.is_confirmed()
    trial = Trial(
        () if is_confirmed else (Choice(),),
        replay,
        hearing.computation(),
        hearing.faults(),
        is_confirmed,
        hearing.is_easy(),
        len(hearing.disturbed()),
    )
    trial = trial.objecting(*doubts_about(context, replay))
    substitute = next((effect for effect in effects if isinstance(effect, Substitute)), None)
    return _with_other_tensors(context, trial, substitute) if substitute else trial


def would_fit(context: Context, effects: Sequence[Reshaping], *, by_message: bool = True) -> bool:
    """By sizes alone, which is quick. ``by_message`` lets a call with no description count too."""
    with suppress(Misfit, NotKnown, *UNKNOWN_FORM):
        return _replayed(context, effects)[1] or by_message
    return False


def _replayed(context: Context, effects: Sequence[Reshaping]) -> tuple[Replay, bool]:
    """With whether the failing call's own description was satisfied, and not only its message."""
    replay, last = Replay(context, effects), context.window.last
    # A layer's own check may ask for more than its operator does, as BatchNorm2d does for four dimensions.
    is_stricter = context.op.name == "check" and last.name == "batch_norm"
    # Where the size of a subscript's place is not known, only some of a written value's sizes can be checked.
    is_described = replay.is_last_known or (last.name != "setitem" and find_clash(call_of(last)) is not None)
    is_checked = is_described and (is_stricter or _was_misfit(last))
    if (
        (norm := _NORM.search(last.site.module_type))
        and last.name == "batch_norm"
        and len(replay.last.inputs[0].shape) not in _NORM_DIMENSIONS[norm[1]]
    ):
        raise Misfit
    if context.clash and context.clash.pieces and replay.is_last_known:
        if len(replay.last.outputs) != context.clash.pieces:
            raise Misfit
        return replay, True
    is_met = _meets(context, replay, context.clash) if context.clash else None
    if is_met is False and (is_stricter or not is_checked):
        raise Misfit
    if not is_checked and not is_met:
        raise NotKnown
    return replay, is_checked


def _with_other_tensors(context: Context, trial: Trial, effect: Substitute) -> Trial:
    """Shapes say little about which tensor is meant, unless two were swapped or one would go to waste."""
    assert trial.replay is not None
    new = set(effect.tensors.values()) - set(effect.tensors)
    uses_up = bool(new) and all(is_never_read(context, tensor) for tensor in new)
    has_run_before = any(
        op.id < run.id
        for run in trial.replay.edited.values()
        for op in context.same_code(run)
        if op.site.callers == run.site.callers and op.site.module == run.site.module
    )
    trial = replace(
        trial, computation=(tuple(trial.replay.edited), tuple(effect.tensors.items())), uses_up=uses_up
    )
    last = context.window.facts(context.window.last)
    if not (
        last.call.is_a(
            Family.LAYER, Family.CLASS_LOSS, Family.MATRIX_PRODUCT, Family.BROADCASTING, Family.JOIN
        )
        or last.expects
        or (effect.caller and not new)
    ):
        trial = replace(trial, is_confirmed=False).objecting(Choice())
    return trial.objecting(Choice()) if has_run_before or (new and not uses_up) else trial


def _was_misfit(op: Op) -> bool:
    try:
        results_of(call_of(op), op)
    except Misfit:
        return True
    return False


def _meets(context: Context, replay: Replay, clash: Clash) -> bool | None:
    """For a call with no description, the clash that its message showed is all that is known."""
    operands = dict(zip(context.window.last.inputs, replay.last.inputs, strict=False))

    def value(trait: Trait) -> object:
        now = operands.get(trait.tensor, replay.now(trait.tensor))
        is_comparable = trait.property == "ndim" or len(now.shape) == len(trait.tensor.shape)
        return Trait(now, trait.property).value if is_comparable else None

    wanted = clash.wanted if clash.second is None else value(clash.second)
    return None if wanted is None else value(clash.first) == wanted
