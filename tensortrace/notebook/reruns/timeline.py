"""The notebook as the kernel has seen it: each cell's latest run, in an order in which they can run again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from tensortrace.capture.source.notebook_cells import cell_ids
from tensortrace.notebook.past_cells import PastCell
from tensortrace.notebook.reruns.imports import names_from
from tensortrace.notebook.reruns.steps import Change, Step, steps_in
from tensortrace.notebook.reruns.values import Values
from tensortrace.notebook.run_log import Outcome, RunLog


@dataclass(eq=False)
class Effect:
    """A step, with what the functions that it calls read and change."""

    step: Step
    reads: set[str]
    binds: set[str]
    changes: dict[str, Change]
    calls: set[str]
    is_random: bool
    has_run: bool = True

    @property
    def frees_graph(self) -> bool:
        return not self.step.is_definition and not self.calls.isdisjoint(("backward", "grad"))


@dataclass(eq=False)
class Run:
    cell: PastCell
    outcome: Outcome
    effects: list[Effect]
    trained: set[str] = field(default_factory=set)
    """The models that it trained, and their optimizers."""
    makers: set[object] = field(default_factory=set)
    """The identities of the cells that assigned what it read."""
    changers: set[object] = field(default_factory=set)
    """And of those that had changed it since."""

    @property
    def number(self) -> int:
        return self.cell.number

    def needs(self) -> set[str]:
        """What it reads before it has assigned it."""
        needed, own = set[str](), set[str]()
        for effect in self.effects:
            needed |= {name for name in effect.reads if name.partition(".")[0] not in own}
            own |= effect.binds
        return needed

    def binds(self) -> set[str]:
        return {name for effect in self.effects if effect.has_run for name in effect.binds}

    def has_freed_graph(self) -> bool:
        begun = (each for each in self.effects if self.outcome.has_reached(each.step.lines.start))
        return self.outcome.has_stepped or any(each.frees_graph for each in begun)

    def writes(self) -> set[str]:
        changed = {name for effect in self.effects if effect.has_run for name in effect.changes}
        return self.binds() | changed | self.trained


class Timeline:
    def __init__(self, cells: Iterable[PastCell], log: RunLog, values: Values, redefined: str = "") -> None:
        """``redefined`` is a class that is known to have been edited."""
        self.values, self._log, self._redefined = values, log, redefined
        self._definitions: dict[str, Step] = {}
        self._carried: dict[str, set[Step]] = {}
        """For an object, the definitions whose code it runs when it is used."""
        self._identities: dict[int, object] = {}
        self._latest: dict[object, Run] = {}
        self._known_as: dict[object, object] = {}
        writers: dict[str, list[object]] = defaultdict(list)
        for cell in cells:
            run = self._read(cell, log.outcomes.get(cell.number, Outcome()))
            identity = self._identities[cell.number] = self._identity(run)
            for name in run.needs():
                run.makers.update(writers[name][:1])
                run.changers.update(writers[name][1:])
            for name in run.writes():
                writers[name] = [*(() if name in run.binds() else writers[name]), identity]
            if run.effects:
                self._latest.pop(identity, None)
                self._latest[identity] = run
        self.runs = self._in_order()
        self.writers: dict[str, list[Run]] = {}
        """For each variable, in the order of ``runs``."""
        for run in self.runs:
            # trainer.fit() trains the model too, which it does not name.
            weights = {key for name in run.trained for key in values.weights(name)}
            earlier = self.writers if weights else ()
            run.trained |= {name for name in earlier if not weights.isdisjoint(values.weights(name))}
            for name in run.writes():
                self.writers.setdefault(name, []).append(run)

    def latest_run(self, number: int | None) -> Run | None:
        """Of the cell that once ran under this count."""
        return self._latest.get(self._identities.get(number or 0))

    def is_gone(self, run: Run) -> bool:
        return cell_ids.get(run.number) in self._log.deleted

    def trainings(self, name: str) -> list[Run]:
        """Those that the variable's present weights have had."""
        writers = self.writers.get(name, [])
        made = max((run.number for run in writers if name in run.binds() - run.needs()), default=0)
        return [run for run in writers if name in run.trained and run.number >= made]

    def outermost(self, names: Sequence[str]) -> list[str]:
        """A loop's ``p``, or a layer with a name of its own, is part of a larger model."""
        weights = {name: self.values.weights(name).keys() for name in names}
        return [name for name in names if not any(weights[name] < other for other in weights.values())]

    def spoiled_models(self, number: int | None) -> list[str]:
        """A cell's models whose weights are spoiled, or failing that whatever else holds those weights."""
        run, values = self.latest_run(number), self.values
        used = {name for effect in run.effects for name in (*effect.reads, *effect.binds)} if run else set()
        spoiled = {key for name in used for key in values.spoiled_weights(name)}
        known = sorted({name for each in self.runs for name in each.binds()}) if spoiled else []
        holders = [name for name in known if not spoiled.isdisjoint(values.weights(name))]
        return self.outermost([name for name in holders if values.is_model(name)] or holders)

    def effects_of(self, text: str) -> list[Effect]:
        steps = steps_in(text)
        effects = [self._effect(step) for step in steps]
        if any(step.is_seeded for step in steps):
            return [replace(effect, is_random=False) for effect in effects]
        return effects

    def _identity(self, run: Run) -> object:
        """With no id to go by, a cell is the one that had its text, or that defined the edited class."""
        cell = run.cell
        own_id, text = cell_ids.get(cell.number), cell.raw.strip()
        defines = any(each.step.is_definition and self._redefined in each.binds for each in run.effects)
        defined = (self._redefined,) if defines else None
        corrected = self._identities.get(self._log.corrections.get(text, 0))
        known = (self._known_as.get(key) for key in (own_id, text, defined))
        identity = next(filter(None, known), None) or corrected or own_id or text
        if own_id:
            # From now on it goes by its id, and a cell with the same text is another.
            self._known_as.pop(text, None)
        self._known_as.update(dict.fromkeys(filter(None, [own_id] if own_id else [text, defined]), identity))
        return identity

    def _in_order(self) -> list[Run]:
        """As they last ran, except that a cell comes before those that read from an earlier run of it."""
        above = self._above()
        placed: dict[Run, None] = {}
        entered = set[Run]()
        stack = [(run, False) for run in reversed(self._latest.values())]
        while stack:
            run, is_ready = stack.pop()
            if is_ready:
                placed[run] = None
            elif run not in entered:
                entered.add(run)
                newest_first = sorted(above[run], key=lambda each: -each.number)
                stack += [(run, True), *((source, False) for source in newest_first)]
        return list(placed)

    def _above(self) -> dict[Run, set[Run]]:
        """An optimizer's cell that ran again read a trained model, and still belongs above the training."""
        runs = self._latest
        above = {run: set(filter(None, map(runs.get, run.makers))) for run in runs.values()}
        changes = [(run, runs[each]) for run in runs.values() for each in run.changers if each in runs]
        # Only an edge to a later run can close a circle, since all others follow the clock.
        circles = any(each.number > run.number for run, each in changes) or any(
            each.number > run.number for run in above for each in above[run]
        )
        for run, changer in sorted(changes, key=lambda pair: (bool(pair[1].trained), pair[1].number)):
            if not (circles and _leads_to(above, changer, run)):
                above[run].add(changer)
        return above

    def _read(self, cell: PastCell, outcome: Outcome) -> Run:
        run = Run(cell, outcome, self.effects_of(cell.file.text))
        needs = run.needs() if outcome.last_line else set()
        for effect in run.effects:
            effect.has_run = _may_have_run(effect, outcome, needs)
        if outcome.has_stepped or (not outcome.has_failed and _reads_as_training(run.effects)):
            read = {name for effect in run.effects for name in effect.reads}
            run.trained = set(filter(self.values.weights, read))
        return run

    def _effect(self, step: Step) -> Effect:
        effect = Effect(step, {*step.reads}, {*step.binds}, {**step.changes}, {*step.calls}, step.is_random)
        effect.binds = (effect.binds | names_from(step)) - {"*"}
        if step.is_definition:
            bases = [self._definitions[name] for name in step.reads if name in self._definitions]
            body = [*step.body, *(inner for base in bases for inner in base.body)]
            methods = [*step.methods, *(inner for base in bases for inner in base.methods)]
            self._definitions.update(dict.fromkeys(step.binds, replace(step, body=body, methods=methods)))
            return effect
        objects = set(filter(self.values.is_object, effect.binds))
        # To build on a model, or to move it, does not run its forward.
        only_holds = bool(objects) or (step.changes and max(step.changes.values()) is Change.SETTLES)
        runs_one = any(self._carried.get(name) for name in step.calls & step.reads)
        met = set(self._reach(effect, step, uses_objects=runs_one or not only_holds))
        carried = met.union(*(self._carried.get(name, ()) for name in effect.reads))
        for name in effect.binds:
            self._definitions.pop(name, None)
            self._carried[name] = carried if name in objects else set()
        for name in filter(self.values.is_used_up_by_reading, effect.reads - effect.binds):
            effect.changes[name] = Change.GROWS
        effect.changes = {
            name: how for name, how in effect.changes.items() if not self.values.is_module(name)
        }
        return effect

    def _reach(self, effect: Effect, step: Step, *, uses_objects: bool) -> Iterator[Step]:
        """Adds the work of the definitions that a step reaches, and gives them."""
        queue, seen = list(step.reads), set(step.reads)
        for name in queue:
            called = [self._definitions[name]] if name in self._definitions else []
            held = self._carried.get(name, ()) if uses_objects else ()
            yield from called
            inside = [inner for definition in called for inner in definition.body]
            effect.is_random |= any(inner.is_random for inner in inside)
            inside += (inner for each in (*held, *called) if uses_objects for inner in each.methods)
            inside += (inner for each in held if not each.methods for inner in each.body)
            parameters = {parameter for each in called for parameter in each.parameters}
            given = set(filter(self.values.is_model, step.handed.get(name, ()))) - effect.binds
            for inner in inside:
                effect.reads |= inner.reads
                effect.binds |= inner.binds
                effect.calls |= inner.calls
                for changed, how in inner.changes.items():
                    for owner in given if changed in parameters else {changed} & inner.reads:
                        effect.changes.setdefault(owner, how)
                queue += inner.reads - seen
                seen |= inner.reads


def _may_have_run(effect: Effect, outcome: Outcome, needs: set[str]) -> bool:
    """A stopped cell may have changed what it ``needs`` on its last line, or in a loop's earlier turns."""
    step, hows = effect.step, set(effect.changes.values())
    if step.loop_line and (hows - {Change.SETTLES} or not needs.isdisjoint(effect.binds)):
        return outcome.has_reached(step.loop_line)
    return outcome.has_reached(step.lines.start if Change.GROWS in hows else step.lines.stop)


def _leads_to(above: dict[Run, set[Run]], start: Run, goal: Run) -> bool:
    queue, seen = [start], {start}
    for run in queue:
        queue += above[run] - seen
        seen |= above[run]
    return goal in seen


def _reads_as_training(effects: list[Effect]) -> bool:
    """For cells that were not recorded, and for weights that are updated by hand."""
    calls = {call for effect in effects if not effect.step.is_definition for call in effect.calls}
    others = (effect for effect in effects if "backward" not in effect.step.calls)
    updates = any(Change.COMPOUNDS in effect.changes.values() for effect in others)
    return "backward" in calls and ("step" in calls or updates)
