"""Compares the axes of a replayed run with those of the recorded one."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import (
    Instead,
    NewArguments,
    Relayout,
    Relisted,
    Reshaping,
    Resize,
    Substitute,
    is_twofold,
)
from tensortrace.diagnose.engine.oddities import oddities
from tensortrace.diagnose.engine.replay import Replay
from tensortrace.lineage.axes.facts import Facts, facts_of
from tensortrace.lineage.axes.fingerprints import fingerprint, leaves_of, step_of
from tensortrace.lineage.axes.layouts import Disagreement, Layouts
from tensortrace.lineage.axes.meanings import Firmness, Meaning
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.catalogue.products import factors_of
from tensortrace.lineage.operators.description import Call, Family, Role
from tensortrace.lineage.operators.domains import is_softmax
from tensortrace.lineage.operators.rules import element_count
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.operators.traits import Axis
from tensortrace.lineage.records import Op, Version
from tensortrace.syntax.code import code_in

_MOST_CHANNELS = 4
_NEARBY = 8
_RANDOM = ("rand", "randn")
_REARRANGING = {"dim", "start_dim", "batch_first"}


class Hearing:
    def __init__(self, context: Context, replay: Replay) -> None:
        self._replay, self._window = replay, context.window
        self.before, self.after = context.layouts, Layouts()
        self.changed: list[Facts] = []
        for op_id in sorted({*self._window.ops, *replay.ops}):
            if op_id not in replay.ops:
                self.after.add(self._window.facts(self._window.ops[op_id]))
            for op in replay.ops.get(op_id, ()):
                self.changed.append(facts_of(op, replay.reads.get(op.id, {})))
                self.after.add(self.changed[-1])
        self.last = facts_of(replay.last, replay.reads.get(replay.last.id, {}))
        self._old_last = self._window.facts(self._window.last)
        self._all = [*self.changed, self.last]
        self._adds_a_step = any(facts.call.op.id < 0 for facts in self.changed)
        # The failing call must not be the witness for what its own operands are.
        self._is_agreed = all(self._agrees(*axes) for axes in self._new_meetings())
        edited = [facts for facts in self._all if self._is_edited(facts.call.op)]
        self._oddities = sum(oddities(self.after, edited, self._all, self._old_last.call))
        self.after.add(self.last)

    def refusals(self) -> Iterator[str]:
        for each in self._new_disagreements(Firmness.FIRM) + (
            self._new_disagreements(Firmness.USUAL) if self._adds_a_step else []
        ):
            found = each.found.value or "wrong axis"
            yield f"{each.op.name} would take the {found} for the {each.expected.value}"
        for facts in self._all:
            op, recorded = facts.call.op, self._window.ops.get(facts.call.op.id)
            if self.after.scrambles(op) and not (recorded and self.before.scrambles(recorded)):
                yield f"{op.name} would scramble its axes"
            if any(0 in result.shape for result in op.outputs) and not (
                recorded and any(0 in each.shape for each in recorded.outputs)
            ):
                yield f"{op.name} would give an empty tensor"
            if self._is_edited(op) and recorded and _takes_all(op) and not _takes_all(recorded):
                yield "the slice would reach past its dimension, and take all of it"
            if (
                is_softmax(op)
                and recorded
                and _is_over_one(facts)
                and not _is_over_one(self._window.facts(recorded))
            ):
                yield "the softmax would be over a single value"
            was_mispaired = recorded and _mispairs(call_of(recorded))
            if _mispairs(facts.call) and not was_mispaired and not self._has_positions(facts.call):
                yield f"{op.name} would not pair each element with its own partner"
            if (
                self._is_edited(op)
                and facts.call.is_a(Family.TRANSPOSE)
                and op.outputs
                and self.after.mirrors(op)
            ):
                yield "it would swap a picture's rows and columns"
        if self.last.call.is_a(Family.CONVOLUTION) and any(map(_rearranges, self._replay.effects)):
            sides = [
                each.id
                for each in self.after.of(self.last.call.input)[2 - len(self.last.call.weight.shape) :]
            ]
            if len({each[:2] for each in sides}) == 1 and sides != sorted(sides):
                yield "the picture's rows and columns would be swapped"
        if self.last.call.is_a(Family.CLASS_LOSS) and self._normalises_other_axis():
            yield "the softmax would not be over the classes"

    def faults(self) -> tuple[int, int]:
        """How many axes are taken for what they are not, and how many for what they seldom are."""
        firm = sum(each.firmness is Firmness.FIRM for each in self.after.disagreements)
        recorded = filter(None, map(self._window.ops.get, self._replay.ops))
        scrambled = sum(self.after.scrambles(each.call.op) for each in self._all) - sum(
            map(self.before.scrambles, recorded)
        )
        return firm + scrambled, len(self.after.disagreements) - firm + self._oddities

    def is_confirmed(self) -> bool:
        """Whether more than sizes speaks for the edit."""
        operands = (each for tensor in self.last.call.tensors for each in self.after.of(tensor))
        return not (
            any(each.made == "scrambled" for each in operands)
            or any(self._new_disagreements(Firmness.USUAL))
            or self._oddities
            or self._changes_the_call()
            or (not self._is_for_a_layer_to_come() and (self._only_gives_way() or self._merges_in_vain()))
            or self._upsets_a_cut()
            or self._undoes_a_step()
            or self._idles_a_squeeze()
            or self._turns_bare_numbers()
        ) and (self._is_agreed or self._keeps_order() or self._draws_for_a_layer() or self._mends_an_axis())

    def is_easy(self) -> bool:
        """Whether the edit is of a sort that fits nearly anything, so that its fitting says little."""
        new = [facts for facts in self.changed if self._is_new(facts.call.op)]
        selects = any(facts.along and facts.call.is_a(Family.INDEXING, Family.REDUCTION) for facts in new)
        later = (facts.call for facts in self.changed if facts.call.op.id >= 0 and not facts.call.op.site.via)
        is_reshaped_again = self._adds_a_step and any(
            call.is_a(Family.TRANSPOSE, Family.RESHAPE) for call in later
        )
        is_drawn = any(op.name in _RANDOM for op in self._replay.edited.values())
        # Maps may be pooled ahead of a Linear as well as turned, and only the code after it could tell.
        is_turning_maps = self.last.call.name == "linear" and any(
            facts.call.is_a(Family.TRANSPOSE) and self._are_maps(facts.call.input) for facts in new
        )
        is_shared = (
            self._adds_a_step
            and self.last.call.op.id not in self._replay.edited
            and len(self._replay.edited) > 1
        )
        return (
            any(map(is_twofold, self._replay.effects))
            or is_shared
            or self._is_rebuilt
            or is_drawn
            or is_reshaped_again
            or selects
            or is_turning_maps
        )

    def _are_maps(self, tensor: Version) -> bool:
        """Sequences that were turned for a convolution are none, since they are to be turned back."""
        if len(tensor.shape) != 3:
            return len(tensor.shape) == 4
        names = {op.name for op in self._window.ancestors.values()}
        return not names.isdisjoint(families.CONVOLUTIONS) and names.isdisjoint(families.TRANSPOSES)

    def disturbed(self) -> list[Call]:
        """The calls between the edit and the failure that would work along other axes."""
        others = (
            facts for facts, _ in self._changed_steps if facts.along and not self._is_new(facts.call.op)
        )
        return [facts.call for facts in others if facts.call.op.id not in self._replay.rewritten]

    def computation(self) -> object:
        """Equal for two edits after which the program computes the same, wherever a new step stands."""
        done = (
            (-1 if self._is_new(facts.call.op) else facts.call.op.id, step)
            for facts, step in self._changed_steps
        )
        result = [
            each.size != 1 and fingerprint(each)
            for t in self.last.call.op.outputs[:1]
            for each in self.after.of(t)
        ]
        return frozenset(each for each in done if each[1]), step_of(self.after, self.last), tuple(result)

    @cached_property
    def _changed_steps(self) -> list[tuple[Facts, object]]:
        steps = []
        for facts in self.changed:
            recorded, now = self._window.ops.get(facts.call.op.id), step_of(self.after, facts)
            if now != (recorded and step_of(self.before, self._window.facts(recorded))):
                steps.append((facts, now))
        return steps

    def _is_edited(self, op: Op) -> bool:
        return op.id < 0 or op.id in self._replay.rewritten

    def _is_new(self, op: Op) -> bool:
        """Whether the edit adds this call, or puts it in another's place."""
        return op.id < 0 or (
            self._is_edited(op)
            and op.name != self._replay.edited[op.id].name
            and op.name not in families.JOINS
        )

    @cached_property
    def _is_rebuilt(self) -> bool:
        """Whether a layer gets other sizes."""
        resized = {tensor[:2] for tensor in self._replay.resized}
        calls = (facts.call for facts in self._all if facts.call.is_a(Family.LAYER)) if resized else ()
        return any(weight[:2] in resized for call in calls for weight in call.in_role(Role.WEIGHT))

    def _new_disagreements(self, firmness: Firmness) -> list[Disagreement]:
        known = {(each.op.id, each.found, each.expected) for each in self.before.disagreements}
        alike = (each for each in self.after.disagreements if each.firmness is firmness)
        return [each for each in alike if (each.op.id, each.found, each.expected) not in known]

    def _has_positions(self, call: Call) -> bool:
        """A range of numbers is made to meet every length, or every frequency."""
        axes = (each for tensor in call.tensors for each in self.after.of(tensor) if len(tensor.shape) < 3)
        makers = (self._window.ops.get(each.id.op) for each in axes)
        return call.is_a(Family.BROADCASTING) and any(op and op.name == "arange" for op in makers)

    def _normalises_other_axis(self) -> bool:
        scores = self.last.call.input
        classes = self.after.of(scores)[1:2]
        made = {facts.call.op.id: facts for facts in self.changed}
        for _ in range(_NEARBY):
            recorded = self._window.ops.get(scores.op)
            facts = made.get(scores.op) or (self._window.facts(recorded) if recorded else None)
            if (
                facts is None
                or not facts.call.tensors
                or facts.call.is_a(Family.LAYER, Family.MATRIX_PRODUCT)
            ):
                break
            if "softmax" in facts.call.name:
                return bool(facts.along and classes) and self.after.at(facts.along[0]) is not classes[0]
            scores = facts.call.tensors[0]
        return False

    def _new_meetings(self) -> Iterator[tuple[Axis, ...]]:
        """What the failing call would line up, or take for a layer's width, and did not before."""
        old = self._old_last
        known = [{fingerprint(self.before.at(axis)) for axis in pair} for pair in old.meets]
        yield from (
            pair
            for pair in self.last.meets
            if {fingerprint(self.after.at(axis)) for axis in pair} not in known
        )
        widths = [
            fingerprint(self.before.at(each.axis)) for each in old.expects if each.meaning is Meaning.FEATURES
        ]
        for axis, meaning, _ in self.last.expects:
            is_width = meaning is Meaning.FEATURES and axis.tensor == self.last.call.input
            if is_width and (self._is_rebuilt or fingerprint(self.after.at(axis)) not in widths):
                yield (axis,)

    def _agrees(self, *axes: Axis) -> bool:
        dimensions = [self.after.at(axis) for axis in axes]
        if dimensions[1:] and self.after.are_one(*dimensions):
            return True
        if not dimensions[1:] and len(axes[0].tensor.shape) > 3 and (axes[0].size or 0) <= _MOST_CHANNELS:
            return True  # A picture's colours.
        if self._is_rebuilt and len(axes[0].tensor.shape) == 2 and [d.made for d in dimensions] == ["sum"]:
            return True  # Columns that were joined.
        expected = [each.meaning for each in self.last.expects if each.axis in axes][:1]
        # That two axes are both sides of pictures does not tell the rows from the columns.
        meanings = (*map(self.after.meaning, dimensions), *expected)
        known = [each for each in meanings if each not in (Meaning.UNKNOWN, Meaning.SPACE)]
        return any(one.suits(two) for one, two in combinations(known, 2))

    def _keeps_order(self) -> bool:
        """Whether the elements keep their order: axes of size 1 come or go, or merge, or a size grows."""
        if self._is_rebuilt or any(map(_rearranges, self._replay.effects)):
            return False
        # Whoever wrote an unsqueeze for broadcasting knew which axes were to meet.
        is_undone = any(
            op.name == "unsqueeze" for op in self._replay.edited.values() if op.id in self._replay.rewritten
        )
        if is_undone and self.last.call.is_a(Family.BROADCASTING) and any(self._new_meetings()):
            return False
        if not any(
            facts.call.is_a(Family.RESHAPE) or facts.call.name == "getitem"
            for facts in self.changed
            if self._is_edited(facts.call.op)
        ):
            return True
        pairs = zip(self._window.last.inputs, self._replay.last.inputs, strict=False)
        return all(leaves_of(self.before, old) == leaves_of(self.after, new) for old, new in pairs)

    def _mends_an_axis(self) -> bool:
        """Whether a call on the way took an axis for what it is not, or scrambled it, and no longer does."""
        return self.faults()[0] < sum(each.firmness is Firmness.FIRM for each in self.before.disagreements)

    def _draws_for_a_layer(self) -> bool:
        """Noise has no order to lose."""
        return self.last.call.is_a(Family.LAYER) and any(
            op.name in _RANDOM for op in self._replay.edited.values()
        )

    def _is_for_a_layer_to_come(self) -> bool:
        """Whether the edit also rebuilds a layer that has yet to run, which shows what is wanted."""
        return any(isinstance(each, Resize) and not each.shapes for each in self._replay.effects)

    def _only_gives_way(self) -> bool:
        """A failing call that just arranges a tensor can always be made to fit, by asking less of it."""
        call = self._old_last.call
        is_arranging = call.is_a(Family.RESHAPE, Family.TRANSPOSE) or call.name in ("getitem", "size")
        if call.is_a(Family.JOIN) and self._is_edited(call.op) and any(map(is_twofold, self._replay.effects)):
            return True  # Parts that differ in one dimension can always be put end to end along it.
        flattener = self._window.flattener(call.op)
        if flattener and self._is_edited(call.op) and not self._is_edited(flattener):
            return True  # The two calls disagree on the number of dimensions, and either may be right.
        return is_arranging and self._is_edited(call.op) and not self._replay.reads.get(call.op.id)

    def _changes_the_call(self) -> bool:
        """Whether a product would pair each matrix with all the others, or a layer lose its batch."""
        call = self.last.call
        if call.is_a(Family.CONVOLUTION):
            return len(call.input.shape) < len(call.weight.shape)
        if call.name == "linear" and len(call.input.shape) == 1 < len(self._old_last.call.input.shape):
            return True
        if not call.is_a(Family.MATRIX_PRODUCT):
            return False
        left, right = (tensor.shape[:-2] for tensor in factors_of(call))
        if max(len(each.shape) for each in factors_of(call)) < 2:
            return True
        return bool(right) and left != right != factors_of(self._old_last.call)[1].shape[:-2]

    def _merges_in_vain(self) -> bool:
        """Axes that the edit merges have to meet something, or nothing shows that they are wanted so."""
        last, after = self.last, self.after
        met = {after.at(axis) for pair in last.meets for axis in pair}
        met |= {after.at(each.axis) for each in last.expects if each.meaning is Meaning.FEATURES}
        old = {fingerprint(each) for tensor in self._window.last.inputs for each in self.before.of(tensor)}
        merged = (each for tensor in last.call.tensors for each in after.of(tensor) if each.is_merged)
        new = (each for each in merged if each.id.op < 0 or each.id.op in self._replay.rewritten)
        return any(each not in met and fingerprint(each) not in old for each in new)

    def _turns_bare_numbers(self) -> bool:
        """In ``ones(4, 3)``, nothing tells which is the batch, so the Linear may as well be at fault."""
        made = (each.op for each in self._replay.effects if isinstance(each, Relisted) and each.order)
        return self.last.call.name == "linear" and any(
            not op.inputs and _is_of_bare_numbers(op.site.expression) for op in made
        )

    def _undoes_a_step(self) -> bool:
        """Whether an added step merges what the program has just split, which it did on purpose."""
        added = (
            facts.call for facts in self.changed if facts.call.op.id < 0 and facts.call.name == "flatten"
        )
        return any(
            (split := self._window.ops.get(call.input.op))
            and split.name in families.RESHAPES
            and split.inputs[0].shape == call.op.outputs[0].shape
            for call in added
        )

    def _idles_a_squeeze(self) -> bool:
        edited = (facts.call for facts in self.changed if facts.call.op.id in self._replay.rewritten)
        return any(call.name == "squeeze" and call.op.outputs[0].shape == call.input.shape for call in edited)

    def _upsets_a_cut(self) -> bool:
        """A call that cuts, sums or lines up was written for the layout that an added step changes."""
        is_lined_up = self.last.call.is_a(Family.BROADCASTING) and any(
            facts.call.name == "unsqueeze" and not self._is_edited(facts.call.op) for facts in self.changed
        )
        return self._adds_a_step and (
            is_lined_up
            or any("softmax" not in call.name and not call.is_a(Family.JOIN) for call in self.disturbed())
        )


def _rearranges(effect: Reshaping) -> bool:
    match effect:
        case Relayout(added=added) | Instead(added=added):
            is_dropped = isinstance(effect, Instead) and effect.op.name in families.TRANSPOSES
            return is_dropped or added.name in families.TRANSPOSES
        case NewArguments(op, arguments, _):
            return not _REARRANGING.isdisjoint(arguments) and op.name not in families.RESHAPES
        case Relisted(op, _, order):
            return bool(order) and (op.name not in families.RESHAPES or not op.error)
    return isinstance(effect, Substitute)


def _mispairs(call: Call) -> bool:
    """Whether a call pairs every element with every other, or leaves some out."""
    if call.is_a(Family.POINTWISE_LOSS):
        return bool(call.input.shape != call.target.shape)
    if call.name.startswith("scatter") and isinstance(call.get("src"), Version):
        return bool(call.index.shape != call.src.shape)
    if call.name == "gather":
        along = call.dim % len(call.input.shape)
        return any(size != call.input.shape[n] for n, size in enumerate(call.index.shape) if n != along)
    if not call.is_a(Family.BROADCASTING) or not call.op.outputs:
        return False
    return element_count(call.op.outputs[0]) > max(map(element_count, call.tensors))


def _is_of_bare_numbers(expression: str) -> bool:
    return any(
        all(isinstance(each, ast.Constant) for each in call.node.args)
        for call in code_in(expression).inside(ast.Call)
    )


def _takes_all(op: Op) -> bool:
    return op.name == "getitem" and [each.shape for each in op.outputs] == [op.inputs[0].shape]


def _is_over_one(facts: Facts) -> bool:
    return [axis.size for axis in facts.along] == [1]
