"""Tells a call that is new from one that has only a new caller, as when ``train()`` is called again."""

from __future__ import annotations

from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.watchers import places
from tensortrace.lineage.store.packing import GRAPH, LEAF, NAME, OUTPUTS, SITE, VALUES, Record, inputs_of

_MOST_OPERANDS = 4
_MOST_KEPT = 100_000


class MetCalls:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._met: set[object] = set()
        self._sources: dict[int, object] = {}

    def add(self, record: Record | None) -> bool:
        """Whether its line, its model, its arguments or the lines that made them are new."""
        if type(record) is not tuple:
            return False
        if len(self._met) > _MOST_KEPT:
            self.clear()
        records = self._recorder.store.records
        given = () if record[NAME] == "getitem" else record[VALUES:]
        options = [value for value in given if type(value) in (int, bool, str)]
        operands = dict.fromkeys(
            (version[2], self._source(records.get(version[0])))
            for version in list(inputs_of(record))[:_MOST_OPERANDS]
        )
        key = self._source(record), record[OUTPUTS], record[GRAPH] is None, *options, *operands
        is_new = key not in self._met
        self._met.add(key)
        return is_new

    def clear(self) -> None:
        self._met.clear()
        self._sources.clear()

    def _source(self, record: Record | None) -> object:
        """What last changed a weight is of no account."""
        if type(record) is not tuple or record[GRAPH] == LEAF:
            return None
        if record[SITE] not in self._sources:
            self._sources[record[SITE]] = self._line_and_model(record[SITE])
        return record[NAME], self._sources[record[SITE]]

    def _line_and_model(self, site: int) -> object:
        place = self._recorder.places.by_number.get(site)
        line = next(places.users_places(self._recorder, place), None)
        calls = places.module_calls(place)
        model = (
            (calls[0].context.label, calls[0].was_training, id(places.module_at(calls[-1])))
            if calls
            else None
        )
        return line and (line.context.function, line.line), model
