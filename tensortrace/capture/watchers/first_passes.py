"""Reviews the first pass through each of the user's lines, from the records. Later passes cost nothing."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.capture.source.sites import is_plumbing
from tensortrace.capture.watchers import places
from tensortrace.capture.watchers.met_calls import MetCalls
from tensortrace.lineage.events import Alert
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Op
from tensortrace.lineage.slips.review import slips_in
from tensortrace.lineage.slips.stretch import Stretch
from tensortrace.lineage.store.packing import GRAPH, LEAF, NAME, SITE, Packed, Record, inputs_of

_MOST_REVIEWED = 4_000
_PER_PAUSE = 500
_LONGEST_SCAN = 100_000
_MOST_PARTS = 4
_MOST_JUDGED = 100_000
_TRANSPARENT = ("torch", "einops")
_UPKEEP = (
    "torch.optim",
    "torch.nn.init",
    "torch.nn.utils",
    "torch.amp",
    "torch.distributed",
    "torch.autograd",
)
_TELLING = (
    families.LAYERS
    | families.RESHAPES
    | families.BROADCASTING
    | families.MATRIX_PRODUCTS
    | families.CLASS_LOSSES
    | families.SAME_SHAPE_LOSSES
    | families.REDUCTIONS
    | families.JOINS
    | families.names("softmax log_softmax ctc_loss einsum scaled_dot_product_attention")
)
"""The operators that can show a slip. The others are reviewed if one of these uses their results."""


class FirstPasses:
    def __init__(
        self, recorder: Recorder, more_rules: Callable[[Stretch, set[int]], Iterable[Alert]]
    ) -> None:
        """``more_rules`` also get the ids of the operations that were the first at their places."""
        self._recorder, self._more_rules = recorder, more_rules
        self._lock = threading.Lock()
        self._newest_place = self._newest_at_fold = -1
        self._judged: set[object] = set()
        self._met = MetCalls(recorder)
        self._stretch: Stretch | None = None
        self._firsts: set[int] = set()
        self._waiting: deque[int] = deque()
        self._scanned_to = 0

    def review(self, *, whole: bool = False) -> None:
        """A long pass is reviewed over several calls, unless the ``whole`` is wanted now."""
        recorder = self._recorder
        if recorder.places.newest == self._newest_place and not self._waiting:
            self._scanned_to = recorder.store.last_id()
        elif self._lock.acquire(blocking=False):
            try:
                self._go_on(whole)
                if whole and recorder.places.newest != self._newest_place:
                    self._go_on(whole)
            finally:
                self._lock.release()
        if whole:  # A cell that runs again is warned again.
            self._met.clear()

    def review_if_settled(self) -> None:
        """In the middle of a program. Half of a pass could look like a slip that its other half explains."""
        earlier, self._newest_at_fold = self._newest_at_fold, self._recorder.places.newest
        if earlier == self._newest_at_fold:
            self.review()

    def _go_on(self, whole: bool) -> None:
        recorder = self._recorder
        if not self._waiting:
            self._begin()
        if (stretch := self._stretch) is None:
            return
        for _ in range(len(self._waiting) if whole else min(len(self._waiting), _PER_PAUSE)):
            if (op := stretch.ops.get(self._waiting.popleft())) and not op.error:
                stretch.add(op)
        if not self._waiting:
            self._stretch = None
            for alert in (*slips_in(stretch), *self._more_rules(stretch, self._firsts)):
                origin = stretch.ops.get(alert.tensor.op if alert.tensor else alert.op)
                key = (alert.check, alert.detail, origin and origin.site.location)
                if key not in recorder.alerts:
                    recorder.note_alert(key, alert)

    def _begin(self) -> None:
        recorder, known = self._recorder, self._newest_place
        self._newest_place, last = recorder.places.newest, recorder.store.last_id()
        since, self._scanned_to = max(self._scanned_to, last - _LONGEST_SCAN), last
        firsts = list(self._first_runs(range(since, last + 1), known))
        records, ops = recorder.store.records, recorder.operations()
        self._firsts = {op_id for op_id, _ in firsts}
        reviewed = _with_ancestors(records, [op_id for op_id, is_telling in firsts if is_telling])
        are_new = [self._met.add(records.get(op_id)) for op_id in reviewed & self._firsts]
        self._waiting = deque(sorted(reviewed) if any(are_new) else ())
        is_users = partial(_is_users, recorder, {})
        self._stretch = Stretch(ops, ops[self._waiting[-1]], is_users) if self._waiting else None

    def _first_runs(self, ids: range, known: int) -> Iterator[tuple[int, bool]]:
        recorder, met = self._recorder, set[object]()
        if len(self._judged) > _MOST_JUDGED:
            self._judged.clear()
        for op_id, record in zip(ids, map(recorder.store.records.get, ids), strict=True):
            if type(record) is not tuple or record[SITE] <= known or record[: SITE + 1] in met:
                continue
            met.add(record[: SITE + 1])
            place = recorder.places.by_number.get(record[SITE])
            # Python gives a call a second place when it specialises it.
            if place and (key := (record[NAME], places.span_key(place))) not in self._judged:
                self._judged.add(key)
                is_telling = families.family(record[NAME]) in _TELLING and record[GRAPH] != LEAF
                yield op_id, is_telling and _is_direct(recorder, place)


def _with_ancestors(records: dict[int, Record], roots: list[int]) -> set[int]:
    """Short of the weights. Of a very long pass, the beginning and the end say most."""
    half = _MOST_REVIEWED // 2
    queue, found = roots if len(roots) <= _MOST_REVIEWED else roots[:half] + roots[-half:], set[int]()
    for op_id in queue:
        record = records.get(op_id)
        if len(found) >= _MOST_REVIEWED:
            break
        if record is None or op_id in found or (type(record) is tuple and record[GRAPH] == LEAF):
            continue
        found.add(op_id)
        given: list[Packed] = list(inputs_of(record))
        name = record.name if isinstance(record, Op) else record[NAME]
        if name == "zero_":  # Nothing of its past is left, and a gradient has had one at every step.
            continue
        queue += [version[0] for version in (given[:_MOST_PARTS] if name in families.JOINS else given)]
    return found


def _is_users(recorder: Recorder, known: dict[int, bool], op: Op) -> bool:
    record = recorder.store.records.get(op.id)
    place = recorder.places.by_number.get(record[SITE]) if type(record) is tuple else None
    if place is None:  # It ran in a DataLoader's worker.
        return op.site.location is not None and not op.site.via
    if place.number not in known:
        known[place.number] = _is_direct(recorder, place)
    return known[place.number]


def _is_direct(recorder: Recorder, place: CallPoint | None) -> bool:
    """Whether nothing but PyTorch's layers and functions lie between the user's line and an operator."""
    while place is not None and not places.is_users(recorder, place):
        module = place.context.function.module_name
        is_transparent = module.partition(".")[0] in _TRANSPARENT and not module.startswith(_UPKEEP)
        if not (is_transparent or is_plumbing(place.context.code)):
            return False
        place = place.context.parent
    return place is not None
