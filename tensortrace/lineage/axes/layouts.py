"""Gives each dimension of each tensor an identity and a meaning, by going through operations in order.

Two dimensions are one because an operation or a size read tied them, and never because of their sizes.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, NamedTuple

from tensortrace.lineage.axes.facts import Facts
from tensortrace.lineage.axes.meanings import Expectation, Firmness, Meaning
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.axes import reshape_groups
from tensortrace.lineage.operators.description import Family
from tensortrace.lineage.operators.rules import element_count
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.operators.traits import Axis, Derivation
from tensortrace.lineage.records import Op, Version

_DEEPEST = 12
_MOST_PARTS = 8


class AxisId(NamedTuple):
    """Where a dimension began: which dimension of which result."""

    op: int
    output: int
    number: int


@dataclass(frozen=True, eq=False)
class Dimension:
    id: AxisId
    size: int | None
    made: Literal["new", "resized", "sum", "product", "piece", "scrambled"] = "new"
    """A ``piece`` was split off its one part. A ``scrambled`` one cuts across several."""
    parts: tuple[Dimension, ...] = ()
    """What it was made from. Those of a product are in order, the slowest first."""
    place: tuple[int, int] = (0, 1)
    """For a piece: which one it is, and of how many."""

    @property
    def factors(self) -> tuple[Dimension, ...]:
        return self.parts if self.made == "product" else () if self.size == 1 else (self,)


class Known(NamedTuple):
    meaning: Meaning
    firmness: Firmness


class Disagreement(NamedTuple):
    """An operation took an axis for something that it is known not to be."""

    op: Op
    axis: Axis
    found: Meaning
    expected: Meaning
    firmness: Firmness


_UNKNOWN = Known(Meaning.UNKNOWN, Firmness.GUESS)


class Layouts:
    def __init__(self, facts: Iterable[Facts] = ()) -> None:
        self._layouts: dict[tuple[int, int], tuple[Dimension, ...]] = {}
        self._tied_to: dict[Dimension, Dimension] = {}
        self._told: dict[Dimension, Known] = {}
        self._batches: dict[object, Dimension] = {}
        self.disagreements: list[Disagreement] = []
        for each in facts:
            self.add(each)

    def of(self, tensor: Version) -> tuple[Dimension, ...]:
        """A tensor whose making was not seen has dimensions that begin with it."""
        layout = self._layouts.get(tensor[:2])
        if layout is None or len(layout) != len(tensor.shape):
            layout = self._layouts[tensor[:2]] = tuple(_new(tensor, n) for n in range(len(tensor.shape)))
        return layout

    def at(self, axis: Axis) -> Dimension:
        return self.of(axis.tensor)[axis.number]

    def are_one(self, first: Dimension, second: Dimension) -> bool:
        if self._root(first) is self._root(second):
            return True
        are_merged_alike = first.made == second.made == "product" and len(first.parts) == len(second.parts)
        return are_merged_alike and all(map(self.are_one, first.parts, second.parts))

    def mirrors(self, op: Op) -> bool:
        """Whether it swaps a picture's rows and columns."""
        given, made = (
            [each for each in self.of(tensor) if self.meaning(each) is Meaning.SPACE]
            for tensor in (op.inputs[0], op.outputs[0])
        )
        return given != made and set(given) == set(made)

    def scrambles(self, op: Op) -> bool:
        """Whether a reshape cuts across the axes that it is given."""
        made = self.of(op.outputs[0]) if op.outputs else ()
        return any(each.made == "scrambled" and each.id.op == op.id for each in made)

    def meaning(self, dimension: Dimension) -> Meaning:
        return self.known(dimension).meaning

    def known(self, dimension: Dimension, depth: int = _DEEPEST) -> Known:
        """What an operation took it for, or else what follows from its parts."""
        told = self._told.get(self._root(dimension), _UNKNOWN)
        if told.firmness is Firmness.FIRM or not depth:
            return told
        derived = self._from_parts(dimension, depth - 1)
        return told if told is not _UNKNOWN and told.firmness >= derived.firmness else derived

    def _from_parts(self, dimension: Dimension, depth: int) -> Known:
        # A sum's parts may be many, and sums again, so only the first is followed far.
        parts = [
            self.known(part, depth if not n else min(depth, 2)) for n, part in enumerate(dimension.parts)
        ]
        parts = [part for part in parts if part is not _UNKNOWN]
        if not parts or dimension.made == "scrambled":
            return _UNKNOWN
        if dimension.made == "piece":
            # Features are split into heads of features, or else, in three, into the maps of a picture.
            place, count = dimension.place
            if parts[0].meaning is not Meaning.FEATURES or place < count - 2:
                return _UNKNOWN
            meaning = Meaning.FEATURES if place == count - 1 else Meaning.HEADS
            return Known(meaning, Firmness.USUAL if count == 2 else Firmness.GUESS)
        if dimension.made == "product":
            # Samples that are merged with anything are still rows, and features are still features.
            order = (Meaning.BATCH, Meaning.FEATURES, Meaning.HEADS)
            ruling = next((part for meaning in order for part in parts if part.meaning is meaning), None)
            has_steps = any(part.meaning is Meaning.STEPS for part in parts)
            if has_steps and ruling and ruling.meaning is not Meaning.BATCH and _lacks_a_piece(dimension):
                # One head's features at each step are no layer's width.
                return Known(Meaning.STEPS, Firmness.USUAL)
            if ruling or len(parts) < len(dimension.parts):
                return ruling or _UNKNOWN
        return max(parts, key=lambda part: part.firmness)

    def add(self, facts: Facts) -> None:
        """Take in an operation that succeeded. Its operands' makers must have been added, if at all."""
        op = facts.call.op
        for result, derivations in facts.made.items():
            self._layouts[result[:2]] = self._result(facts, result, derivations)
        read = [(axis, Axis(op.outputs[0], place)) for place, axis in facts.read.items() if op.outputs]
        for first, second in (*facts.meets, *read):
            self._meet(op, first, second)
        for expectation in facts.expects:
            self._expect(op, expectation)

    def _result(self, facts: Facts, result: Version, derivations: list[Derivation]) -> tuple[Dimension, ...]:
        layout = [self._derived(result, n, derivation) for n, derivation in enumerate(derivations)]
        call = facts.call
        # A view as another dtype has another number of elements.
        if (
            call.is_a(Family.RESHAPE)
            and call.tensors
            and element_count(call.input) == element_count(result) > 0
        ):
            for before, after in reshape_groups(call.input.shape, result.shape):
                if len(before) > 1 or len(after) > 1:
                    factors = [factor for n in before for factor in self.of(call.input)[n].factors]
                    layout[after[0] : after[-1] + 1] = _regrouped(factors, result, after)
        return tuple(layout)

    def _derived(self, result: Version, number: int, derivation: Derivation) -> Dimension:
        parts = tuple(map(self.at, derivation.sources[:_MOST_PARTS]))
        if derivation.how == "same":
            return parts[0]
        if derivation.how == "resized" and parts[0].size == 1:
            return _new(result, number)  # An axis of size 1 that is expanded held nothing.
        return Dimension(AxisId(*result[:2], number), result.shape[number], derivation.how, parts)

    def _root(self, dimension: Dimension) -> Dimension:
        root = dimension
        while root in self._tied_to:
            root = self._tied_to[root]
        if root is not dimension:
            self._tied_to[dimension] = root
        return root

    def _meet(self, op: Op, first: Axis, second: Axis) -> None:
        one, two = self.at(first), self.at(second)
        if self._root(one) is self._root(two):
            return
        ours, theirs = self.known(one), self.known(two)
        firmness = min(ours.firmness, theirs.firmness)
        if firmness > Firmness.GUESS and not ours.meaning.suits(theirs.meaning):
            self.disagreements.append(Disagreement(op, second, theirs.meaning, ours.meaning, firmness))
        elif self._is_reordered(one, two) or self._is_elsewhere(op, first, second):
            self.disagreements.append(Disagreement(op, second, theirs.meaning, ours.meaning, Firmness.FIRM))
        else:
            self._tie(one, two)

    def _is_elsewhere(self, op: Op, *axes: Axis) -> bool:
        """Whether an axis is broadcast against another, although its own stands in that tensor too."""
        # A matrix product broadcasts all but the last two axes.
        is_stacked = call_of(op).is_a(Family.MATRIX_PRODUCT) and all(
            axis.number < len(axis.tensor.shape) - 2 for axis in axes
        )
        for own, other in (axes, axes[::-1]) if is_stacked or op.name in families.BROADCASTING else ():
            root = self._root(self.at(own))
            ours, theirs = (
                [self._root(each) is root for each in self.of(t)[::-1]] for t in (own.tensor, other.tensor)
            )
            if any(there and not here for here, there in zip_longest(ours, theirs)):
                return True
        return False

    def _is_reordered(self, first: Dimension, second: Dimension) -> bool:
        """Whether two products have the same parts in other orders, as (batch, steps) and (steps, batch)."""
        ours, theirs = ([self._root(part) for part in each.factors] for each in (first, second))
        return ours != theirs and set(ours) == set(theirs)

    def _tie(self, first: Dimension, second: Dimension) -> None:
        older, newer = sorted((self._root(first), self._root(second)), key=lambda root: root.id)
        if older is newer:
            return
        best = max(
            self.known(older), self.known(newer), key=lambda each: (each.firmness, each is not _UNKNOWN)
        )
        self._tied_to[newer] = older
        if best is not _UNKNOWN:
            self._told[older] = best

    def _expect(self, op: Op, expectation: Expectation) -> None:
        axis, meaning, firmness = expectation
        dimension = self.at(axis)
        if op.batch:  # The entries of one batch have the same samples.
            key = op.batch.dataset, op.batch.number, op.batch.indices, op.site.location
            self._tie(self._batches.setdefault(key, dimension), dimension)
        known = self.known(dimension)
        lesser = min(known.firmness, firmness)
        if dimension.size == 1 and known is not _UNKNOWN:
            return  # One element is in order whichever way it is read.
        if lesser > Firmness.GUESS and not known.meaning.suits(meaning):
            if axis.tensor.op != op.id:
                self.disagreements.append(Disagreement(op, axis, known.meaning, meaning, lesser))
        elif known is _UNKNOWN or firmness > known.firmness:
            self._told[self._root(dimension)] = Known(meaning, firmness)
        elif (known.meaning, meaning) == (Meaning.FEATURES, Meaning.CLASSES):
            self._told[self._root(dimension)] = known._replace(meaning=meaning)


def _new(tensor: Version, number: int) -> Dimension:
    return Dimension(AxisId(*tensor[:2], number), tensor.shape[number])


def _lacks_a_piece(product: Dimension) -> bool:
    pieces = [part for part in product.parts if part.made == "piece"]
    return any(sum(other.parts == piece.parts for other in pieces) < piece.place[1] for piece in pieces)


def _regrouped(factors: list[Dimension], result: Version, after: list[int]) -> Iterator[Dimension]:
    """The dimensions that a reshape makes of a run of others, which may have been merged before."""
    sizes = tuple(result.shape[n] for n in after)
    made = {n: _new(result, n) for n in after}
    for old, new in reshape_groups(tuple(factor.size for factor in factors), sizes):
        parts, numbers = tuple(factors[n] for n in old), [after[n] for n in new if sizes[n] != 1]
        for place, number in enumerate(numbers):
            begins, size = AxisId(*result[:2], number), result.shape[number]
            if len(numbers) == 1:
                made[number] = _merged(begins, parts)
            else:
                how: Literal["piece", "scrambled"] = "piece" if len(parts) == 1 else "scrambled"
                made[number] = Dimension(begins, size, how, parts, (place, len(numbers)))
    return iter(made.values())


def _merged(begins: AxisId, parts: tuple[Dimension, ...]) -> Dimension:
    """All the pieces of one dimension, in their order, are that dimension again."""
    whole = parts[0].parts if parts[0].made == "piece" else None
    if whole and all((part.parts, part.place) == (whole, (n, len(parts))) for n, part in enumerate(parts)):
        return whole[0]
    size = math.prod(part.size or 0 for part in parts)
    return parts[0] if len(parts) == 1 else Dimension(begins, size, "product", parts)
