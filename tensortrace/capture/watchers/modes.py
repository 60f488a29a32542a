"""Notices dropout and batch normalisation that are in the wrong mode for what the model is doing."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from torch import nn

from tensortrace.capture.postmortem.module_slots import held_by
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.capture.watchers import places
from tensortrace.capture.watchers.optimizer_table import parameters_of
from tensortrace.lineage.axes.facts import Facts
from tensortrace.lineage.events import Alert
from tensortrace.lineage.observations import Observation, What
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Call, Family
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.slips.stretch import Stretch, is_loss, keeps_values
from tensortrace.lineage.store.packing import GRAPH, KEYWORDS, NAME, SITE, VALUES

_DROPOUTS = families.names("dropout dropout1d dropout2d dropout3d alpha_dropout")
_ATTENTION = "scaled_dot_product_attention"
_BY_MODE = _DROPOUTS | {"batch_norm", _ATTENTION}
_IN_A_MODEL = _BY_MODE | families.LAYERS | families.MATRIX_PRODUCTS
_READS_SCORES = families.names("argmax max topk t")
_MOST_MODELS = 8
_LONGEST_SCAN = 100_000


@dataclass(eq=False)
class _Trained:
    """A model with dropout or batch normalisation that has had a pass in training mode."""

    model: weakref.ref[nn.Module]
    last_steps: dict[int, int] = field(default_factory=dict)
    """By the optimizer's id: the latest operation before its last step in training mode."""


class ModeWatcher:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._trained: dict[int, _Trained] = {}

    def slips_in(self, stretch: Stretch, firsts: set[int]) -> Iterator[Alert]:
        """A module's mode is known for the first call from each place."""
        active = {op_id for op_id, facts in stretch.facts.items() if self._is_active(facts.call)} & firsts
        for op_id in sorted(active):
            op, modules = stretch.ops[op_id], self._modules_around(op_id)
            if modules and op.gradient and modules[-1].was_training:
                self._note_trained(modules[-1])
            elif modules and not (op.site.via or op.name == "batch_norm" or modules[0].was_training):
                yield Alert("wrong-mode", op_id, op.outputs[0], "always on")
        for facts in stretch.facts.values() if active else ():
            if noisy := self._behind_a_score(stretch, facts, active):
                yield Alert("wrong-mode", facts.call.op.id, noisy.op.outputs[0], "scored")
                return

    def after_step(self, optimizer: Any, place: CallPoint) -> None:
        for trained in list(self._trained.values()):
            if (model := trained.model()) is None:
                continue
            if vars(model).get("training"):
                trained.last_steps[id(optimizer)] = self._recorder.store.last_id()
            elif (since := trained.last_steps.pop(id(optimizer), None)) is not None:
                self._judge_step_in_eval_mode(model, optimizer, since, place)

    def _judge_step_in_eval_mode(
        self, model: nn.Module, optimizer: Any, since: int, place: CallPoint
    ) -> None:
        """Since its last step in training mode, it has to have been scored, and then trained as it was."""
        recorder, last = self._recorder, self._recorder.store.last_id()
        own = {id(held.tensor) for held in held_by(model)}
        if ("wrong-mode", id(model)) in recorder.alerts or own.isdisjoint(map(id, parameters_of(optimizer))):
            return
        scored, trained, ops = None, None, recorder.operations()
        for op_id in range(max(since, last - _LONGEST_SCAN) + 1, last + 1):
            record: Any = recorder.store.records.get(op_id)
            if type(record) is tuple and record[NAME] in _IN_A_MODEL:
                if (
                    record[GRAPH] is not None
                    and record[NAME] in _BY_MODE
                    and self._is_active(call_of(ops[op_id]))
                ):
                    return
                if (modules := self._modules_around(op_id)) and places.module_at(modules[-1]) is model:
                    scored = scored if modules[-1].was_training else scored or op_id
                    trained = op_id if record[GRAPH] is not None else trained
        if scored and trained and scored < trained:
            op_id = recorder.add("step", place, (), (), ())
            seen = (Observation(What.SCORED, ops[scored].outputs[0]),)
            alert = Alert("wrong-mode", op_id, ops[trained].outputs[0], "trained", seen=seen)
            recorder.note_alert(("wrong-mode", id(model)), alert)

    def _is_active(self, call: Call) -> bool:
        """Whether it does what it does in training. Only the packed record has a dropout's rate."""
        record = self._recorder.store.records.get(call.op.id)
        if call.name not in _BY_MODE or type(record) is not tuple:
            return False
        if call.name == "batch_norm":
            return call.get("training") is True and call.get("running_mean") is not None
        rate = next((value for value in record[VALUES:] if type(value) is float), 0)
        if call.name == _ATTENTION:
            named = dict(zip(reversed(record[KEYWORDS]), reversed(record), strict=False))
            return bool(named.get("dropout_p"))
        return rate > 0 and call.get("training", call.get("train")) is True

    def _modules_around(self, op_id: int) -> list[CallPoint]:
        record = self._recorder.store.records.get(op_id)
        place = self._recorder.places.by_number.get(record[SITE]) if type(record) is tuple else None
        return places.module_calls(place)

    def _note_trained(self, call: CallPoint) -> None:
        self._trained = {key: each for key, each in self._trained.items() if each.model() is not None}
        if (model := places.module_at(call)) is not None and len(self._trained) < _MOST_MODELS:
            self._trained.setdefault(id(model), _Trained(weakref.ref(model)))

    def _behind_a_score(self, stretch: Stretch, facts: Facts, active: set[int]) -> Call | None:
        """Dropout or batch statistics in a pass with no gradient, whose own result is held against labels.

        Passes that are averaged, as in Monte Carlo dropout, and those that give targets are meant.
        """
        call = facts.call
        if call.op.gradient or not call.tensors or not stretch.is_users(call.op):
            return None
        rows = stretch.layouts.of(call.tensors[0])[:1]
        is_guess = call.name in ("argmax", "max") and call.get("dim") and any(map(stretch.is_samples, rows))
        if not (is_loss(call) or ((call.name == "eq" or is_guess) and not call.op.site.module_type)):
            return None
        for scores in call.tensors[: 2 if call.name == "eq" else 1]:
            way = [each.call for each in stretch.behind(scores, _is_read_off)]
            noisy = next((each for each in way if each.op.id in active and not each.op.gradient), None)
            output = next((each.op for each in way if each.op.site.module_type), None)
            if noisy and output and not any(each.call.op.gradient for _, each in stretch.onward(output)):
                modules = self._modules_around(noisy.op.id)
                return noisy if modules and modules[-1].was_training else None
        return None


def _is_read_off(facts: Facts) -> bool:
    """Whether it is part of a model, or turns one pass's scores into guesses."""
    call = facts.call
    is_alone = len(call.tensors) == 1 and call.is_a(Family.UNARY, Family.BROADCASTING)
    return bool(call.op.site.module_type) or keeps_values(call) or is_alone or call.name in _READS_SCORES
