"""Follows gradients through an optimizer's first steps: each should be made, used once, and cleared."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.capture.watchers import places
from tensortrace.capture.watchers.gradient_marks import GradientHistory, mark_of, probes_among
from tensortrace.capture.watchers.loop_source import LoopSource
from tensortrace.capture.watchers.optimizer_table import OptimizerTable, is_pytorchs, parameters_of
from tensortrace.lineage.events import Alert
from tensortrace.lineage.observations import Observation, What
from tensortrace.lineage.store.packing import unpack_version

_STEPS = 4
_PASSES = 80
"""A look ends after that many steps or backward passes. A new line that calls backward begins another."""
_MOST_LINES = 200
_MOST_LISTED = 200


@dataclass(eq=False)
class _Cycle:
    """What has become of one optimizer's gradients since they were last cleared."""

    optimizer: weakref.ref[Any]
    built: CallPoint | None
    description: Observation
    has_stepped: bool = False
    key: object = field(default_factory=object)
    """For its alerts. To hash the optimizer could run the program's code."""
    steps_left: int = _STEPS
    passes_left: int = _PASSES
    marks: list[object] = field(default_factory=list)
    writes: list[int] = field(default_factory=list)
    """Of the weights themselves, as the look began."""
    since: int = 0
    """The latest operation before the first backward pass that reached them."""
    passes: list[CallPoint] = field(default_factory=list)
    """The backward passes that no step has used yet."""
    dropped: list[CallPoint] = field(default_factory=list)
    """Those whose gradients were cleared before any step."""
    is_judged: bool = False
    """Whether it has been asked why they were."""
    has_run: bool = False
    """A backward pass has reached them since findings were last asked for."""
    holds_used: bool = False
    """The gradients still hold what a step has used."""


class StepOrderWatcher:
    def __init__(self, recorder: Recorder, optimizers: OptimizerTable, history: GradientHistory) -> None:
        self._recorder, self._optimizers, self._history = recorder, optimizers, history
        self._source = LoopSource(recorder)
        self._cycles: dict[int, _Cycle] = {}
        self._looking: dict[int, _Cycle] = {}
        self._lines: set[object] = set()

    def optimizer_built(self, optimizer: Any) -> _Cycle:
        self._cycles = {key: old for key, old in list(self._cycles.items()) if old.optimizer() is not None}
        built = self._optimizers.built(optimizer)
        cycle = _Cycle(weakref.ref(optimizer), built and built.place, self._optimizers.describe(optimizer)[0])
        self._cycles[id(optimizer)] = self._looking[id(optimizer)] = cycle
        return cycle

    def before_backward(self, place: CallPoint) -> None:
        if (line := places.line_key(place)) not in self._lines and len(self._lines) < _MOST_LINES:
            self._lines.add(line)
            for key, old in list(self._cycles.items()):
                if key not in self._looking:
                    cycle = _Cycle(old.optimizer, old.built, old.description, old.has_stepped, old.key)
                    self._looking[key] = self._cycles[key] = cycle
        for cycle, probes in self._looked_at():
            if self._history.are_cleared(probes):
                cycle.dropped, cycle.passes, cycle.holds_used = cycle.dropped or cycle.passes, [], False
            elif not all(map(self._history.is_kept, probes, cycle.marks)):
                cycle.holds_used = False
            cycle.marks = list(map(mark_of, probes))
            cycle.writes = cycle.writes or [weight._version for weight in probes]

    def after_backward(self, place: CallPoint) -> None:
        for cycle, probes in self._looked_at():
            cycle.passes_left -= 1
            if (marks := list(map(mark_of, probes))) != cycle.marks:
                cycle.marks, cycle.since = marks, cycle.since or self._history.last_backward
                cycle.passes.append(place)
                cycle.has_run = True
                if _among(place, cycle.dropped) and not cycle.is_judged:
                    cycle.is_judged = True
                    self._judge_no_step(cycle, cycle.dropped[0])

    def after_step(self, optimizer: Any, place: CallPoint) -> None:
        cycle, recorder = self._cycles.get(id(optimizer)), self._recorder
        if cycle is None or cycle.optimizer() is not optimizer:
            cycle = self.optimizer_built(optimizer)
        cycle.has_stepped = True
        if recorder.alerts or recorder.earlier_alerts:
            recorder.withdraw_alert((cycle.key, "no step"))
            if (key := (cycle.key, "no backward")) in recorder.alerts and not self._is_idle(optimizer):
                recorder.withdraw_alert(key)
        if self._looking:
            self._source.note_step(place)
            if id(optimizer) in self._looking and not recorder.tensors.training_threads.has_others():
                self._judge_step(cycle, optimizer, place)

    def before_findings(self) -> None:
        """A loop may have run only once, and its optimizer may be gone."""
        for cycle in list(self._looking.values()):
            has_run, cycle.has_run = bool(cycle.has_run and cycle.passes), False
            if has_run and not cycle.has_stepped and self._source.clears_in_a_loop(cycle.passes[0]):
                self._judge_no_step(cycle, cycle.passes[0])

    def _looked_at(self) -> Iterator[tuple[_Cycle, list[Tensor]]]:
        if not self._looking or self._recorder.tensors.training_threads.has_others():
            return
        for key, cycle in list(self._looking.items()):
            if (optimizer := cycle.optimizer()) is None or min(cycle.steps_left, cycle.passes_left) <= 0:
                self._looking.pop(key, None)
            else:
                yield cycle, probes_among(parameters_of(optimizer))

    def _is_idle(self, optimizer: Any) -> bool:
        return self._history.are_cleared([weight for weight in parameters_of(optimizer) if weight.is_leaf])

    def _judge_step(self, cycle: _Cycle, optimizer: Any, place: CallPoint) -> None:
        recorder, probes = self._recorder, probes_among(parameters_of(optimizer))
        if self._is_idle(optimizer):
            if is_pytorchs(optimizer):
                versions = filter(
                    None, map(recorder.tensors.version, parameters_of(optimizer)[:_MOST_LISTED])
                )
                weights = (Observation(What.WEIGHT, unpack_version(version)) for version in versions)
                self._report(cycle, "no backward", "step", place, *weights)
        elif cycle.passes:
            backward = Observation(What.BACKWARD, location=recorder.site(cycle.passes[-1]).location)
            aliased = (self._history.is_written_through_alias(weight.grad, cycle.since) for weight in probes)
            if cycle.holds_used and not any(aliased):
                self._report(cycle, "never cleared", "step", place, backward)
            elif cycle.steps_left < _STEPS - 1:
                # One old gradient, as from a trial pass ahead of the loop, does no lasting harm.
                recorder.withdraw_alert((cycle.key, "never cleared"))
            if _among(cycle.passes[-1], cycle.dropped) and self._source.is_every_nth(place):
                self._report(cycle, "wiped", "step", place, backward)
            cycle.holds_used = True
        cycle.steps_left -= 1
        cycle.marks, cycle.passes, cycle.dropped = list(map(mark_of, probes)), [], []

    def _judge_no_step(self, cycle: _Cycle, backward: CallPoint) -> None:
        """Saliency maps, attacks and updates that are written by hand need no step."""
        recorder, optimizer = self._recorder, cycle.optimizer()
        if (cycle.key, "no step") in recorder.alerts or not _is_called_by_the_user(recorder, backward):
            return
        if optimizer and cycle.writes != [
            weight._version for weight in probes_among(parameters_of(optimizer))
        ]:
            return
        if cycle.has_stepped and not self._source.clears_in_a_loop(backward, by_an_optimizer=True):
            return
        steps = self._source.steps_near(backward, cycle.built)
        is_late = len(steps) == 1 and cycle.dropped and self._source.follows_the_loop(steps[0], backward)
        if (steps and not is_late) or self._history.are_read_by_the_program(cycle.since):
            return
        if is_late:
            self._report(
                cycle,
                "step outside",
                "backward",
                backward,
                Observation(What.STEP, location=steps[0].location),
            )
        else:
            self._report(cycle, "no step", "backward", backward)

    def _report(self, cycle: _Cycle, detail: str, name: str, place: CallPoint, *seen: Observation) -> None:
        recorder, key = self._recorder, (cycle.key, detail)
        if key not in recorder.alerts:
            op_id = recorder.add(name, place, (), (), ())
            recorder.note_alert(
                key, Alert("step-order", op_id, detail=detail, seen=(*seen, cycle.description))
            )


def _is_called_by_the_user(recorder: Recorder, backward: CallPoint) -> bool:
    """A framework that calls backward takes the steps too."""
    via = recorder.site(backward).via
    return recorder.site(backward).location is not None and all(name.endswith(".backward") for name in via)


def _among(place: CallPoint, others: list[CallPoint]) -> bool:
    return places.line_key(place) in map(places.line_key, others)
