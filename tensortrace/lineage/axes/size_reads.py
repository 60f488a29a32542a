"""Sizes that a call read from another tensor's shape. The source names them, and the records confirm it."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tensortrace.lineage.graph import tensor_name
from tensortrace.lineage.operators.traits import Axis, Trait
from tensortrace.lineage.records import Location, Op, Site, SizeRead, Version
from tensortrace.lineage.written import parsed_expression, written_arguments

_NEARBY = 150


class Borrowed(NamedTuple):
    read: SizeRead
    axis: Axis

    @property
    def trait(self) -> Trait:
        return Trait(*self.axis)

    @property
    def text(self) -> str:
        name, dimension = self.read
        return f"{name}.shape" if dimension is None else f"{name}.size({dimension})"


def within_program(lines: tuple[Location, ...]) -> tuple[Location, ...]:
    """A stack up to its first line at the top level of a file. What lies beyond only started that file."""
    return lines[: next((n + 1 for n, line in enumerate(lines) if not line.function), None)]


def frame_of(site: Site) -> object:
    """The same for the operations of one function, called from one place."""
    return site.location and (site.location.file, site.location.function, within_program(site.callers))


class Names:
    """What the user's names stood for while the operations up to ``last`` ran."""

    def __init__(self, ops: Mapping[int, Op], last: Op, at_last: Mapping[Version, str]) -> None:
        self._ops, self._last, self._at_last = ops, last, at_last
        self._shown: dict[int, tuple[object, list[tuple[Version, str]]]] = {}

    def around(self, op: Op) -> Iterator[tuple[Version, str]]:
        """From the operations of the same function, the most telling first."""
        yield from written_arguments(op).items()
        frame = frame_of(op.site)
        # A tensor that is older than the operation and has the name at a later time had it then too.
        if frame and frame == frame_of(self._last.site):
            yield from self._at_last.items()
        later = range(op.id + 1, min(op.id + _NEARBY, self._last.id))
        for op_id in (*range(op.id - 1, op.id - _NEARBY, -1), *later) if frame else ():
            theirs, names = self._shown_by(op_id)
            yield from names if theirs == frame else ()

    def _shown_by(self, op_id: int) -> tuple[object, list[tuple[Version, str]]]:
        if op_id not in self._shown:
            op = self._ops.get(op_id)
            made = [(output, tensor_name(output, op)) for output in op.outputs] if op else []
            self._shown[op_id] = (
                (frame_of(op.site), [*made, *written_arguments(op).items()]) if op else (0, [])
            )
        return self._shown[op_id]

    def tensor_named(self, op: Op, name: str) -> Version | None:
        return next((t for t, known in self.around(op) if known == name and t.op < op.id), None)

    def borrowed(self, op: Op, sizes: tuple[int | None, ...]) -> dict[int, Borrowed]:
        """For the sizes that a call asked for, by their places. Reads are recorded in the order of those."""
        reads = list(self._reads(op, len(sizes)))
        written, found = _written_sizes(op, len(sizes)), {}
        for place, size in enumerate(sizes):
            fitting = [each for each in reads if each.axis.size == size]
            whole = [each for each in fitting if each.read.dimension is None]
            fitting = [each for each in fitting if each not in whole or _from_end(each) == place - len(sizes)]
            if fitting and not isinstance(written[place], ast.Constant):
                # One read may serve twice, as in ``ones(steps, steps)``.
                found[place] = next((each for each in fitting if each not in found.values()), fitting[0])
        return found

    def _reads(self, op: Op, count: int) -> Iterator[Borrowed]:
        for read in op.site.sizes if not op.site.via else ():
            tensor = self.tensor_named(op, read.tensor)
            ndim = len(tensor.shape) if tensor else 0
            for number in range(-min(count, ndim), 0) if read.dimension is None else [read.dimension]:
                if tensor and -ndim <= number < ndim:
                    yield Borrowed(read, Axis(tensor, number % ndim))


def _from_end(borrowed: Borrowed) -> int:
    return borrowed.axis.number - len(borrowed.axis.tensor.shape)


def _written_sizes(op: Op, count: int) -> list[ast.expr | None]:
    """The expression for each size, if the call lists them."""
    node = parsed_expression(op.site.expression)
    given = node.args if isinstance(node, ast.Call) else []
    listed = next((each.elts for each in given if isinstance(each, ast.Tuple | ast.List)), given)
    return list(listed) if len(listed) == count else [None] * count
