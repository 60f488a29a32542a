"""``inheritance.source_of`` for several traits of a packed record, remembered for records that are alike."""

from __future__ import annotations

from collections.abc import Iterable
from operator import countOf, itemgetter
from typing import Any, TypeAlias

from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.inheritance import source_of
from tensortrace.lineage.operators.traits import Property, Trait
from tensortrace.lineage.records import Op, Site
from tensortrace.lineage.store.packing import (
    DETAILS,
    KEYWORDS,
    NAME,
    OUTPUTS,
    SEQUENCE,
    VALUES,
    Packed,
    Record,
    pack_version,
    unpack,
)

Properties: TypeAlias = tuple[Property, ...]
Branch: TypeAlias = tuple[Packed, Properties, tuple[int, ...]]
"""An input, the properties that it handed on, and where each stands among those that were asked for."""

MANY_TENSORS = 16
_MOST_REMEMBERED = 4096
_WORK_PER_TRAIT = 6
_NOWHERE = Site()


_remembered: dict[Packed, list[Branch]] = {}


class TraitSteps:
    def __init__(self) -> None:
        self.work = 0
        """What the steps have cost, where a remembered one costs 1."""
        self._ops: dict[int, Op] = {}
        self._routes: dict[int, dict[tuple[int, Any], tuple[int, Any]]] = {}

    def branches(self, op_id: int, record: Record, output: int, properties: Properties) -> list[Branch]:
        """Where an operation took these properties of one result from, unless they began there."""
        self.work += 1
        if isinstance(record, Op):
            return self._unpacked(record, output, properties)
        if (details := record[DETAILS]) and "routes" in details:
            return self._across_gap(record, output, properties)
        if op_id not in self._ops:
            inputs: list[Packed] = []
            values = _pattern(_shortened(record), inputs, indexes=record[NAME] == "getitem")
            if not inputs:
                return []
            if details is None and len(inputs) + len(record[OUTPUTS]) <= MANY_TENSORS:
                key = (
                    record[NAME],
                    0,
                    record[OUTPUTS],
                    record[KEYWORDS],
                    None,
                    None,
                    *values,
                    output,
                    properties,
                )
                found = _remembered.get(key)
                if found is None:
                    found = self._remember(key)
                return [(inputs[source[0]], names, positions) for source, names, positions in found]
            self._ops[op_id] = unpack(op_id, record, _NOWHERE)
        return self._unpacked(self._ops[op_id], output, properties)

    def _remember(self, key: Packed) -> list[Branch]:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        found = _remembered[key] = self._unpacked(unpack(MANY_TENSORS, key[:-2], _NOWHERE), *key[-2:])
        return found

    def _unpacked(self, op: Op, output: int, properties: Properties) -> list[Branch]:
        if output >= len(op.outputs):
            return []
        listed = sum(len(argument) for argument in op.args if type(argument) is tuple)
        self.work += len(properties) * (_WORK_PER_TRAIT + listed // 4)
        sources = (source_of(op, Trait(op.outputs[output], name)) for name in properties)
        return _grouped(source and (pack_version(source.tensor), source.property) for source in sources)

    def _across_gap(self, gap: Packed, output: int, properties: Properties) -> list[Branch]:
        routes = gap[DETAILS]["routes"]
        if id(routes) not in self._routes:
            self._routes[id(routes)] = {
                (route.output, route.property): (
                    route.source,
                    route.property if route.dimension is None else route.dimension,
                )
                for route in routes
            }
        found = (self._routes[id(routes)].get((output, name)) for name in properties)
        return _grouped(route and (gap[VALUES + route[0]], route[1]) for route in found)


def _shortened(record: Packed) -> Packed:
    """A record's values. In a join of tensors that are alike, the first two stand for all."""
    values = record[VALUES:]
    parts = values[0] if values and record[NAME] in families.JOINS else None
    if type(parts) is not tuple or parts[0] != SEQUENCE or len(parts) <= 3:
        return values
    given = parts[1:]
    are_tensors = set(map(type, given)) == {tuple} and set(map(type, map(itemgetter(0), given))) == {int}
    is_alike = are_tensors and countOf(map(itemgetter(2), given), given[0][2]) == len(given)
    return (parts[:3], *values[1:]) if is_alike else values


def _pattern(values: Packed, inputs: list[Packed], *, indexes: bool) -> list[Any]:
    """Arguments less what decides nothing: floats, subscripts, and tensors' ids, which become positions."""
    pattern: list[Any] = []
    for value in values:
        if (kind := type(value)) is not tuple:
            pattern.append(0.0 if kind is float else 0 if indexes and kind is int else value)
        elif type(value[0]) is int:
            pattern.append((len(inputs), 0, value[2]))
            inputs.append(value)
        elif value[0] == SEQUENCE:
            pattern.append((SEQUENCE, *_pattern(value[1:], inputs, indexes=indexes)))
        else:
            pattern.append(value)
    return pattern


def _grouped(sources: Iterable[tuple[Packed, Property] | None]) -> list[Branch]:
    groups: dict[Packed, dict[int, Property]] = {}
    for position, source in enumerate(sources):
        if source:
            groups.setdefault(source[0], {})[position] = source[1]
    return [(version, tuple(group.values()), tuple(group)) for version, group in groups.items()]
