"""Notices a loop that keeps each step's autograd graph, in a list or in a running total."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from torch import Tensor

from tensortrace.capture.recorder import graphs
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.capture.watchers import places
from tensortrace.capture.watchers.optimizer_table import OptimizerTable
from tensortrace.lineage.events import Alert
from tensortrace.lineage.observations import Observation, What
from tensortrace.lineage.store.packing import NAME, SITE, Packed, inputs_of, unpack_version

FEWEST_STEPS = 30
_FEWEST_BYTES = 8 * 2**20
"""For graphs that no backward pass has freed, and that one may yet use."""
_FEWEST_OPERATIONS = 100
_OPERATIONS_PER_TENSOR = 30
"""A look visits every living tensor, so the more there are, the rarer it is."""
_TENSORS_PER_OPERATION = 20
_LONGEST_CHAIN = 100_000
_MOST_LINES = 1_000
_MOST_WALKS = 8
_GATHERING = {"add": "AddBackward0", "add_": "AddBackward0", "cat": "CatBackward0"}


class _Kept(NamedTuple):
    how: What
    place: CallPoint
    tensor: Packed
    nodes: list[Any]
    """The last node of each step, oldest first."""


class KeptGraphWatcher:
    def __init__(self, recorder: Recorder, optimizers: OptimizerTable) -> None:
        self._recorder, self._optimizers = recorder, optimizers
        self._looked_at = 0
        self._passes: deque[int] = deque(maxlen=4 * FEWEST_STEPS)
        """The sequence numbers of the latest losses."""
        self._uses: dict[object, int] = {}
        self._meant: set[object] = set()
        self._unused: dict[object, tuple[Alert, int]] = {}
        """Alerts that a backward pass may yet withdraw, each with the sequence number of a kept node."""
        self._walks = 0

    def after_backward(self, loss: Tensor) -> None:
        if (node := loss.grad_fn) is None:
            return
        self._passes.append(node._sequence_nr())
        if self._unused and self._walks < _MOST_WALKS:
            self._walks += 1
            reached = {each._sequence_nr() for each in graphs.nodes_behind([node])}
            for key, (alert, number) in list(self._unused.items()):
                if number in reached:
                    self._unused.pop(key, None)
                    alert.count = 0
                    self._recorder.alerts.pop(key, None)
                    self._meant.add(key)

    def after_use(self, place: CallPoint) -> None:
        """A total is read, or a long list is joined, often just before it is dropped."""
        if len(self._uses) > _MOST_LINES:
            self._uses.clear()
        key = places.line_key(place)
        uses = self._uses[key] = self._uses.get(key, 0) + 1
        if uses.bit_count() == 1:
            self.look(is_last_chance=True)

    def look(self, *, is_last_chance: bool = False) -> None:
        recorder = self._recorder
        passed, size = recorder.store.last_id() - self._looked_at, recorder.tensors.size()
        due = size // _TENSORS_PER_OPERATION if is_last_chance else size * _OPERATIONS_PER_TENSOR
        if (
            passed >= max(due, _FEWEST_OPERATIONS)
            and not self._recorder.tensors.training_threads.has_others()
        ):
            self._looked_at += passed
            for kept in self._kept():
                self._judge(kept)

    def _kept(self) -> Iterator[_Kept]:
        lists: dict[object, list[tuple[Packed, CallPoint, Any]]] = {}
        for tensor, version in self._recorder.tensors.living():
            # One that a graph has saved is held from C++ as well.
            if type(tensor) is not Tensor or not tensor.requires_grad or tensor._use_count() > 1:  # type: ignore[attr-defined]
                continue
            if (node := graphs.node_of(tensor)) is not None and (place := self._place(version)):
                lists.setdefault(places.line_key(place), []).append((version, place, node))
        for entries in lists.values():
            entries.sort(key=lambda entry: entry[0][0])
            version, place, node = entries[-1]
            if len({entry[0][0] for entry in entries}) >= FEWEST_STEPS:
                yield _Kept(What.LIST, place, version, [entry[2] for entry in entries])
            elif total := self._total(version, node):
                yield total

    def _total(self, version: Packed, node: Any) -> _Kept | None:
        """The sum itself, or the mean that was made of it."""
        for candidate in (version, *self._inputs(version)):
            record, place = self._recorder.store.records.get(candidate[0]), self._place(candidate)
            kind = _GATHERING.get(record[NAME]) if type(record) is tuple else None
            # A sum of larger tensors may be a model's residual stream.
            if not (kind and place) or (kind == "AddBackward0" and candidate[2][2] not in ((), (1,))):
                continue
            given = self._inputs(candidate)
            earlier = filter(None, map(self._place, (*given, *(v for g in given for v in self._inputs(g)))))
            if places.line_key(place) in map(places.line_key, earlier):
                chain = [node if candidate is version else _previous(node, kind)]
                while chain[-1] is not None and len(chain) < _LONGEST_CHAIN:
                    chain.append(_previous(chain[-1], kind))
                if len(chain) > FEWEST_STEPS:
                    return _Kept(What.TOTAL, place, candidate, chain[-2::-1])
        return None

    def _judge(self, kept: _Kept) -> None:
        recorder, key = self._recorder, ("kept-graphs", places.line_key(kept.place))
        if key in recorder.alerts or key in recorder.earlier_alerts or key in self._meant:
            return
        numbers = [node._sequence_nr() for node in kept.nodes]
        before, step = (
            graphs.nodes_behind([kept.nodes[n]], after=numbers[n - 1] if kept.how is What.TOTAL else -1)
            for n in (-2, -1)
        )
        shared = _saved(before)
        size = sum(size for storage, size in _saved(step).items() if storage not in shared)
        passes = sum(numbers[0] <= number <= numbers[-1] for number in self._passes.copy())
        is_training = passes >= FEWEST_STEPS - 2
        if not is_training and size * len(numbers) < _FEWEST_BYTES:
            return
        nodes = len(set(step) - set(before))
        seen = [
            Observation(kept.how, unpack_version(kept.tensor), count=len(numbers), size=size, nodes=nodes)
        ]
        facts = {
            What.SPANS_PASSES: is_training,
            What.PASSED_OVER: bool(self._passes) and self._passes[-1] > numbers[0],
            What.NO_OPTIMIZER: not self._optimizers.living() and not self._passes,
            What.EVAL_MODE: _is_in_eval_mode(kept.place),
        }
        seen += [Observation(fact) for fact, holds in facts.items() if holds]
        recorder.note_alert(key, Alert("kept-graphs", kept.tensor[0], seen=tuple(seen)))
        if size:
            self._unused[key], self._walks = (recorder.alerts[key], numbers[len(numbers) // 2]), 0

    def _inputs(self, version: Packed) -> list[Packed]:
        record = self._recorder.store.records.get(version[0])
        return list(inputs_of(record))[:2] if type(record) is tuple else []

    def _place(self, version: Packed) -> CallPoint | None:
        record = self._recorder.store.records.get(version[0])
        return self._recorder.places.by_number.get(record[SITE]) if type(record) is tuple else None


def _previous(node: Any, kind: str) -> Any:
    """The oldest node of a kind within two steps, which in a running total is the total before."""
    near = [older for older, _ in node.next_functions if older is not None]
    found = [each for each in near if type(each).__name__ == kind]
    others = (each for each in near if each not in found)
    found += [far for each in others for far, _ in each.next_functions if type(far).__name__ == kind]
    return min(found, key=lambda each: each._sequence_nr(), default=None)


def _saved(nodes: list[Any]) -> dict[int, int]:
    """Single numbers are left out: a total's own ``loss * count`` saves one, and backward never frees it."""
    saved = (tensor for node in nodes for tensor in graphs.saved_by(node))
    return dict(graphs.storage_of(tensor) for tensor in saved if tensor.dim())


def _is_in_eval_mode(place: CallPoint | None) -> bool:
    """Whether all the models that the nearest function around a place has called are."""
    while place is not None:
        called = (
            entry[0]()
            for each in list(place.context.places.values())
            for entry in list(each.modules.values())
        )
        modules = [module for module in called if module is not None and vars(module).get("_modules")]
        if modules and place.context.label is None:
            return all(vars(module).get("training") is False for module in modules)
        place = place.context.parent
    return False
