"""Works out the axes of any run of operations, with the sizes that the user's variables hold."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from functools import cached_property

from tensortrace.lineage.axes.facts import Facts, facts_of
from tensortrace.lineage.axes.layouts import Layouts
from tensortrace.lineage.axes.names import AxisNames, measured, sizes_written
from tensortrace.lineage.axes.size_reads import Names, frame_of
from tensortrace.lineage.axes.window import is_upkeep
from tensortrace.lineage.operators.traits import Axis
from tensortrace.lineage.records import Op, Version

MOST_NAMED = 2_000
_MOST_PAIRS = 24
"""Of axes that meet in one call. Only a long join has more, and its first parts speak for the rest."""


class AxisReader:
    def __init__(self, ops: Mapping[int, Op], last: Op) -> None:
        self.ops, self.layouts = ops, Layouts()
        self.facts: dict[int, Facts] = {}
        self._names = Names(ops, last, {})
        self._variables: dict[tuple[object, str], Axis] = {}
        self._unread: dict[object, list[Op]] = {}
        """By frame. Their source is parsed only if that function goes on to write a size."""

    def add(self, op: Op) -> Facts:
        """In the order in which they ran."""
        facts = facts_of(op, self._sizes_read(op) if op.site.location else {})
        facts = self.facts[op.id] = facts._replace(meets=facts.meets[:_MOST_PAIRS])
        self.layouts.add(facts)
        return facts

    @cached_property
    def axis_names(self) -> AxisNames:
        """Once all the operations have been added."""
        return AxisNames(self.layouts, (facts.call.op for facts in self.facts.values()))

    def _sizes_read(self, op: Op) -> dict[int, Axis]:
        """A variable counts only where it is known which axis it was read from."""
        frame, shape = frame_of(op.site), op.outputs[0].shape if op.outputs else ()
        self._unread.setdefault(frame, []).append(op)
        if not (written := sizes_written(op)):
            return {}
        for earlier in self._unread.pop(frame):
            self._variables.update({(frame, name): axis for name, axis in measured(earlier)})
        borrowed = self._names.borrowed(op, shape) if op.site.sizes else {}
        found = {
            place: each.axis
            for place, each in borrowed.items()
            if not isinstance(written.get(place), ast.Name)
        }
        for place, node in written.items():
            if isinstance(node, ast.Name) and (axis := self._variables.get((frame, node.id))):
                found[place] = axis
        return {place: axis for place, axis in found.items() if axis.size == shape[place]}


def names_among(ops: Mapping[int, Op], chosen: Iterable[Op]) -> AxisNames:
    own = {op.id: op for op in chosen}
    # An operand may come from an earlier run of its expression, as the first item of a list does.
    makers = {given.op for op in own.values() for given in op.inputs[:2]} - own.keys()
    own |= {op.id: op for op in map(ops.get, makers) if op and op.gradient != "leaf"}
    ran = [op for _, op in sorted(own.items()) if op.outputs and not is_upkeep(op)]
    if not ran:
        return AxisNames(Layouts(), ())
    reader = AxisReader(ops, ran[-1])
    for op in ran:
        reader.add(op)
    return reader.axis_names


def axes_by_node(ops: Iterable[Op]) -> dict[str, tuple[str, ...]]:
    """For the tensors that have a named axis. ``ops`` are in order."""
    names = NamesBySite(ran := list(ops))
    return {made.node: axes for op in ran for made in op.outputs if (axes := names.of(op, made))}


class NamesBySite:
    """For a whole trace. The latest run of each expression stands for all of its runs."""

    def __init__(self, ops: Iterable[Op]) -> None:
        """``ops`` are in order."""
        self._known: dict[Version, tuple[str, ...]] = {}
        self._numbers: dict[object, int] = {}
        self._by_identity: dict[int, int] = {}
        by_id = {op.id: op for op in ops}
        by_place = {self._place(op): op for op in by_id.values()}
        latest = sorted(by_place.values(), key=lambda op: op.id)[-MOST_NAMED:]
        self._latest = {self._place(op): op for op in latest}
        self._names = names_among(by_id, latest)

    def of(self, op: Op, tensor: Version) -> tuple[str, ...]:
        stand_in = self._latest.get(self._place(op))
        alike = stand_in.outputs[tensor.output : tensor.output + 1] if stand_in else ()
        if not alike or len(alike[0].shape) != len(tensor.shape):
            return ()
        if alike[0] not in self._known:
            self._known[alike[0]] = self._names.of(alike[0])
        return self._known[alike[0]]

    def _place(self, op: Op) -> object:
        """Equal sites are one object in a loaded trace, and may be several in a live one."""
        if (number := self._by_identity.get(id(site := op.site))) is None:
            key = site.lines, site.expression, site.module, site.via, site.library
            number = self._by_identity[id(site)] = self._numbers.setdefault(key, len(self._numbers))
        return number, op.name, op.key
