"""Hands the events of a training loop to its watchers: backward passes, optimizer steps and reads."""

from __future__ import annotations

import threading
from typing import Any, cast

from torch import Tensor
from torch.nn import Parameter

from tensortrace.capture.mode.private_names import DisableTorchFunction
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.capture.watchers.clipping import ClippingWatcher
from tensortrace.capture.watchers.first_passes import FirstPasses
from tensortrace.capture.watchers.gradient_marks import GradientHistory
from tensortrace.capture.watchers.ignored_labels import IgnoredLabelWatcher
from tensortrace.capture.watchers.kept_graphs import FEWEST_STEPS, KeptGraphWatcher
from tensortrace.capture.watchers.learning import LearningWatcher
from tensortrace.capture.watchers.lost_updates import LostUpdateWatcher
from tensortrace.capture.watchers.modes import ModeWatcher
from tensortrace.capture.watchers.nonfinite import NonfiniteWatcher
from tensortrace.capture.watchers.optimizer_table import OptimizerTable
from tensortrace.capture.watchers.state_dicts import StateDictWatcher
from tensortrace.capture.watchers.step_order import StepOrderWatcher
from tensortrace.capture.watchers.updates_by_hand import HandUpdateWatcher


class TrainingWatchers:
    """They run with torch functions off, so that no mode and no subclass notices them."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._of_thread = recorder, threading.local()
        self.optimizers = OptimizerTable(recorder)
        self.learning = LearningWatcher(recorder, self.optimizers)
        self.kept_graphs = KeptGraphWatcher(recorder, self.optimizers)
        self.state_dicts = StateDictWatcher(recorder)
        self._gradients = GradientHistory(recorder)
        self._step_order = StepOrderWatcher(recorder, self.optimizers, self._gradients)
        self._by_hand = HandUpdateWatcher(recorder, self._gradients)
        self._clipping = ClippingWatcher(recorder)
        self._lost_updates = LostUpdateWatcher(recorder, self.optimizers)
        self._labels = IgnoredLabelWatcher(recorder)
        self._modes = ModeWatcher(recorder)
        self._first_passes = FirstPasses(recorder, self._modes.slips_in)
        self.steps_taken = 0

    @property
    def nonfinite(self) -> NonfiniteWatcher:
        """Each thread has its own, which reads only the gradients of that thread's loss."""
        if not hasattr(self._of_thread, "nonfinite"):
            self._of_thread.nonfinite = NonfiniteWatcher(self._recorder, self.optimizers)
        return cast("NonfiniteWatcher", self._of_thread.nonfinite)

    def before_backward(self, place: CallPoint, args: Any) -> None:
        self._recorder.tensors.training_threads.add_current()
        for loss in _tensors(args)[:1]:
            with DisableTorchFunction():
                self.nonfinite.before_backward(place, loss)
                self._step_order.before_backward(place)
                self._by_hand.before_backward(place)
                self._clipping.before_backward()
                self._labels.before_backward(place)
                self._first_passes.review()

    def after(self, name: str, place: CallPoint, args: Any, result: Any) -> None:
        """After a backward pass, or a call that hands a tensor's values to the program."""
        if name != "backward" and type(result) not in (float, str):
            return
        if tensors := _tensors(args):
            with DisableTorchFunction():
                if name == "backward":
                    self.nonfinite.after_backward(place)
                    self.learning.after_backward(place, tensors)
                    self._gradients.last_backward = self._recorder.store.last_id()
                    self._step_order.after_backward(place)
                    self._by_hand.after_backward(place, tensors[0])
                    self.kept_graphs.after_backward(tensors[0])
                else:
                    self.nonfinite.after_read(place, tensors[0], result)
                    if tensors[0].requires_grad:
                        self.kept_graphs.after_use(place)

    def optimizer_built(self, optimizer: Any, place: CallPoint) -> None:
        if self.optimizers.built(optimizer) is None:  # Loading its state comes here too.
            self.optimizers.note_built(optimizer, place)
            self.learning.optimizer_built(optimizer)
            self._step_order.optimizer_built(optimizer)
            self._clipping.optimizer_built()

    def after_step(self, optimizer: Any, place: CallPoint) -> None:
        self.steps_taken += 1
        with DisableTorchFunction():
            self.nonfinite.after_step(optimizer)
            self.learning.after_step(optimizer, place)
            self._step_order.after_step(optimizer, place)
            self._by_hand.optimizer_stepped()
            self._clipping.after_step(place)
            self._lost_updates.after_step(optimizer, place)
            self._modes.after_step(optimizer, place)

    def long_list_used(self, place: CallPoint, tensors: Any) -> None:
        if len(tensors) >= FEWEST_STEPS and type(tensors[0]) is Tensor:
            with DisableTorchFunction():
                if tensors[0].requires_grad:
                    self.kept_graphs.after_use(place)

    def before_findings(self, *, is_folding: bool) -> None:
        with DisableTorchFunction():
            self.kept_graphs.look(is_last_chance=not is_folding)
            if is_folding:
                self._first_passes.review_if_settled()
            else:
                self._first_passes.review(whole=True)
                self._step_order.before_findings()


def _tensors(args: Any) -> list[Tensor]:
    given = args[0] if args else ()
    items = given if type(given) in (tuple, list) else (given,)
    return [item for item in items if type(item) is Tensor or type(item) is Parameter]
