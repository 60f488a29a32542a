"""The operation at which a fault showed, and all that is known around it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine.stated_call import stated_call
from tensortrace.diagnose.engine.trail import Hop, Trail, follow
from tensortrace.lineage.axes.layouts import Layouts
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.axes.names import AxisNames
from tensortrace.lineage.axes.reader import names_among
from tensortrace.lineage.axes.size_reads import Names
from tensortrace.lineage.axes.window import Window
from tensortrace.lineage.events import Failure, ModuleSlot
from tensortrace.lineage.history import History
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Clash, Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.operators.traits import Axis, Property, Trait
from tensortrace.lineage.records import Location, Op, Version, versions_in
from tensortrace.lineage.store.store import operations_named
from tensortrace.support import internal_errors
from tensortrace.syntax.files import NoEdit
from tensortrace.syntax.program import Program

_MOST_SEARCHED = 3_000


class Context:
    def __init__(self, history: History, op: Op, failure: Failure | None = None) -> None:
        self.history, self.ops, self.op = history, history.ops, op
        self.has_failed = failure is not None
        self.failure = failure or Failure(op.id, "")
        self.call = call_of(op)
        self.inputs = list(dict.fromkeys(self.call.tensors))
        self.clash: Clash | None = None
        """For a shape fault, once it is found."""
        self.replayed = 0
        """How many operands the replays of edits have gone through, which is what they cost."""
        self._trails: dict[Trait, Trail] = {}
        self._other_runs: dict[int, list[Op]] = {}

    @property
    def location(self) -> Location | None:
        return self.op.site.location or self.op.site.library

    @cached_property
    def program(self) -> Program:
        return Program(self.history.sources)

    @cached_property
    def names(self) -> Names:
        return Names(self.ops, self.op, self.failure.names)

    @cached_property
    def window(self) -> Window:
        return Window(self.ops, stated_call(self.op, self.failure), self.names)

    @property
    def layouts(self) -> Layouts:
        return self.window.layouts

    @cached_property
    def axis_names(self) -> AxisNames:
        return names_among(self.ops, (*self.window.ops.values(), self.op))

    def meaning(self, axis: Trait | Axis) -> Meaning:
        return self.layouts.meaning(self.layouts.of(axis.tensor)[int(axis[1])])

    def can_write(self, writer: Writer) -> bool:
        """For advice that depends on which of two places the source allows an edit at."""
        return self.can_tell(lambda program: bool(list(writer(program))))

    def can_tell(self, question: Callable[[Program], bool]) -> bool:
        """The source's answer, or False if it cannot be read."""
        with internal_errors.contained(), suppress(NoEdit):
            return question(self.program)
        return False

    def trail(self, tensor: Version, name: Property) -> Trail:
        trait = Trait(tensor, name)
        if trait not in self._trails:
            self._trails[trait] = follow(self.ops, trait)
        return self._trails[trait]

    def slot(self, tensor: Version) -> ModuleSlot | None:
        return self.failure.slots.get(tensor)

    def slot_on(self, trail: Trail) -> ModuleSlot | None:
        """How a module holds the tensor, or the nearest one that it was made from."""
        return next((slot for _, slot in self.slots_on(trail)), None)

    def slots_on(self, trail: Trail) -> list[tuple[Hop, ModuleSlot]]:
        """Less a weight that a layer works out from its parameters as it runs, as ``weight_norm`` does."""
        held = [(hop, slot) for hop in trail.hops if (slot := self.slot(hop.trait.tensor))]
        has_parameters = any(slot.kind in ("parameter", "unregistered") for _, slot in held[1:])
        is_worked_out = has_parameters and held[0][1].kind == "attribute" and held[0][0].op.site.module_type
        return held[1:] if is_worked_out else held

    def is_weight(self, tensor: Version, op: Op | None = None) -> bool:
        if (slot := self.slot(tensor)) and slot.kind in ("parameter", "unregistered"):
            return True
        call = call_of(op) if op else self.call
        return call.role_of(tensor) is Role.WEIGHT

    def is_written_to(self, tensor: Version) -> bool:
        """Whether the failing call writes into it, so that a converted copy would take the result away."""
        if self.op.role == "collective":
            return tensor in versions_in(self.op.args[:1])
        is_first = families.is_in_place(self.op.name) and tensor == self.call.input
        return is_first or tensor == self.op.kwargs.get("out")

    def is_inside_failing_call(self, op: Op) -> bool:
        """Whether a library ran this under the very line that failed, where the user can change nothing."""
        site, failing = op.site, self.op.site
        is_same_line = (site.location, site.expression) == (failing.location, failing.expression)
        return bool(site.via) and (is_same_line or site.location is None)

    def recent(self, names: frozenset[str], before: Op | None = None) -> Iterator[Op]:
        """The latest operations with one of these names, newest first."""
        return islice(operations_named(self.ops, names, (before or self.op).id), _MOST_SEARCHED)

    def same_code(self, op: Op) -> list[Op]:
        """The other runs of an operation's expression, whoever called it. An edit changes them all."""
        if op.id not in self._other_runs:
            code = op.site.location, op.site.library, op.site.expression
            alike = (
                each for each in self.recent(frozenset({op.name})) if each.id != op.id and not each.error
            )
            self._other_runs[op.id] = [
                each
                for each in alike
                if (each.site.location, each.site.library, each.site.expression) == code
            ]
        return self._other_runs[op.id]

    @cached_property
    def earlier_calls(self) -> list[Op]:
        """What the same expression in the same layer did before, newest first."""

        def place(op: Op) -> object:
            site = op.site
            return site.location, site.library, site.module, site.expression, site.callers[:1], len(op.inputs)

        here = place(self.op)
        # The location first, since the expression has to be parsed.
        near = (
            op for op in self.recent(frozenset({self.op.name})) if op.site.location == self.op.site.location
        )
        return [op for op in near if not op.error and place(op) == here]

    def earlier(self, tensor: Version) -> list[Version]:
        """The tensors that stood in this one's place in those calls."""
        if tensor not in self.op.inputs:
            return []
        position = self.op.inputs.index(tensor)
        return [op.inputs[position] for op in self.earlier_calls]
