"""Chooses the cells: those that were edited, the one that showed the fault, and what must be rebuilt."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tensortrace.lineage.findings import Edit
from tensortrace.lineage.records import Location
from tensortrace.notebook.reruns.advice import advice_for
from tensortrace.notebook.reruns.imports import EditedFiles
from tensortrace.notebook.reruns.steps import Change
from tensortrace.notebook.reruns.timeline import Effect, Run, Timeline
from tensortrace.render.reruns import Reruns


class Plan:
    """A variable is *changed* if the rerun gives it another value, and *remade* if it gives it the same.

    Whatever was computed from a changed variable is out of date. A remade one only loses what later
    cells did to it.
    """

    def __init__(self, timeline: Timeline, shown_in: int | None) -> None:
        self._timeline, self._values, self._runs = timeline, timeline.values, timeline.runs
        self._target = timeline.latest_run(shown_in)
        self._chosen = {self._target} if self._target else set()
        self._edited: dict[Run, list[Effect]] = {}
        self._edited_steps: set[Effect] = set()
        self._files = EditedFiles(())
        self._redefined: set[Effect] = set()
        self._spoiled: set[str] = set()
        self._lost: set[str] = set()
        self._uncleared: set[str] = set()
        self._writers = timeline.writers
        self._place = {run: place for place, run in enumerate(self._runs)}

    def after_edits(self, edits: Sequence[Edit]) -> Reruns:
        by_run = defaultdict(list)
        for edit in edits:
            if run := self._timeline.latest_run(edit.location.cell):
                by_run[run].append(edit)
        for run, own in by_run.items():
            self._take_edits(run, own)
        return self.after_file_edits(edit.location for edit in edits if edit.location.cell is None)

    def after_file_edits(self, lines: Iterable[Location]) -> Reruns:
        self._files = EditedFiles(lines)
        importing = (run for run in self._runs if any(self._files.are_loaded_by(e.step) for e in run.effects))
        self._chosen.update(run for run in importing if run is self._target or not self._is_broken(run))
        return self._settled()

    def after_redefining(self, name: str) -> Reruns:
        """For a class whose cell has been edited and has run already."""
        for run in sorted(self._writers.get(name, ()), key=lambda run: run.number)[-1:]:
            self._redefined.update(effect for effect in run.effects if name in effect.binds)
        return self._settled()

    def with_cells(self, numbers: Iterable[int]) -> Reruns:
        """These too, except for any that would discard training."""
        runs = filter(None, map(self._timeline.latest_run, numbers))
        self._chosen.update(run for run in runs if not any(map(self._timeline.trainings, run.binds())))
        return self._settled()

    def with_new_weights(self) -> Reruns:
        self.rebuild_spoiled()
        return self._settled()

    def rebuild_spoiled(self) -> None:
        """Has the models built again whose weights are spoiled, and the parts that they were built from."""
        if target := self._target:
            spoiled = self._timeline.spoiled_models(target.number)
            weights = {key for name in spoiled for key in self._values.weights(name)}
            for name in self._writers if spoiled else ():
                if name in spoiled or (
                    self._values.is_layer(name) and not weights.isdisjoint(self._values.weights(name))
                ):
                    self._spoiled.add(name)
                    if name not in target.binds() - target.needs():
                        self._restore(name, target, is_spoiled=True)

    def _take_edits(self, run: Run, edits: list[Edit]) -> None:
        lines, touched = list(run.cell.file.lines), set[int]()
        for edit in sorted(edits, key=lambda edit: -edit.location.line):
            first, old, new = edit.location.line, edit.old.split("\n"), edit.new.split("\n")
            lines[first - 1 : edit.last_line] = new
            touched = {line + len(new) - len(old) for line in touched}
            touched |= {first + row for row, line in enumerate(new) if line not in old} or {first}
            gone = {first + row for row, line in enumerate(old) if line not in new}
            self._edited_steps.update(each for each in run.effects if not gone.isdisjoint(each.step.lines))
        self._edited[run] = self._timeline.effects_of("\n".join(lines)) or run.effects
        self._edited_steps.update(
            each for each in self._edited[run] if not touched.isdisjoint(each.step.lines)
        )
        self._chosen.add(run)

    def _settled(self) -> Reruns:
        size = -1
        while size != (size := len(self._chosen)):
            self._follow_changes()
            for run in list(self._chosen):
                for name in self._needs(run):
                    self._restore(name, run)
            self._renew_graphs()
        cells = [run for run in self._runs if run in self._chosen]
        return advice_for(self._timeline, cells, self._spoiled, self._lost, self._uncleared)

    def _effects(self, run: Run) -> list[Effect]:
        return self._edited.get(run, run.effects)

    def _needs(self, run: Run) -> set[str]:
        return replace(run, effects=self._effects(run)).needs()

    def _renew_graphs(self) -> None:
        """``backward`` frees the graph behind its loss, so a second one needs the forward pass again."""
        freed_in = max((run.number for run in self._runs if run.has_freed_graph()), default=0)
        wanted = set[str]()
        for run in reversed(self._runs):
            is_freed = run.number < freed_in and not wanted.isdisjoint(run.writes())
            if is_freed and not self._timeline.is_gone(run):
                self._chosen.add(run)
            for effect in reversed(self._effects(run)):
                is_needed = wanted & effect.binds or (effect.frees_graph and run in self._chosen)
                wanted -= effect.binds
                wanted.update(filter(self._values.has_graph, effect.reads) if is_needed else ())

    def _follow_changes(self) -> None:
        """Adds each cell that the chosen ones put out of date, if it matters."""
        changed: dict[str, float] = {}
        """By the count from which on each has its new value."""
        remade = set[str]()
        feeding = self._feeding()
        for run in self._runs:
            needs, writes = self._needs(run), run.writes()
            is_stale = any(changed.get(name, 0) > run.number for name in needs)
            is_undone = not remade.isdisjoint(writes & needs) and not run.trained
            is_open = (is_stale or is_undone) and not self._timeline.is_gone(run)
            if is_open and (run in feeding or self._is_worth_rebuilding(run)):
                self._chosen.add(run)
            is_chosen = run in self._chosen
            for effect in self._effects(run):
                if is_chosen or effect.has_run:
                    self._pass_on(effect, math.inf if is_chosen else run.number, changed, remade)
            if is_chosen:
                changed.update(dict.fromkeys(run.trained, math.inf))

    def _pass_on(self, effect: Effect, when: float, changed: dict[str, float], remade: set[str]) -> None:
        is_rerun = when == math.inf
        is_new = (
            any(0 < changed.get(name, 0) <= when for name in effect.reads)
            or (is_rerun and (effect in self._edited_steps or effect.is_random))
            or effect in self._redefined
        )
        step = effect.step
        is_built = is_rerun and not (step.is_definition or step.imports or step.is_literal)
        for name in effect.binds:
            changed.pop(name, None)
            (remade.add if is_rerun else remade.discard)(name)
            # New weights are other objects, which the old optimizer does not hold. So is a new graph.
            if is_new or (is_built and (self._values.weights(name) or self._values.has_graph(name))):
                changed[name] = when
        if is_new:
            changed.update({name: max(when, changed.get(name, 0)) for name in effect.changes})
        if is_rerun and self._files.are_loaded_by(step):
            changed.update(dict.fromkeys(self._files.changed_by(step), when))

    def _feeding(self) -> set[Run]:
        """The cells whose values reach a chosen one."""
        found = set(self._chosen)
        for run in reversed(self._runs):
            for name in self._needs(run) if run in found else ():
                makers = self._makers(name, run)
                found.update(each for each in makers if name in each.binds() or not self._is_broken(each))
        return found

    def _makers(self, name: str, reader: Run) -> list[Run]:
        """The cell that last assigned a variable above a reader, and those that changed it since."""
        above = [run for run in self._writers.get(name, ()) if self._place[run] < self._place[reader]]
        start = max((place for place, run in enumerate(above) if name in run.binds()), default=0)
        return above[start:]

    def _is_broken(self, run: Run) -> bool:
        """It would only fail again, and stop the cells after it."""
        return run.outcome.has_failed or self._timeline.is_gone(run)

    def _is_worth_rebuilding(self, run: Run) -> bool:
        """For a cell that no chosen one reads from."""
        if self._is_broken(run):
            return False
        if run.trained:
            is_later = self._target is not None and self._place[run] > self._place[self._target]
            return is_later or self._trains_anew(run)
        kept = {name for name in run.writes() if self._values.exists(name) and self._is_last(name, run)}
        if any(map(self._values.is_object, kept)):
            return True
        only_looks = any(effect.step.shows for effect in run.effects)
        later = self._runs[self._place[run] + 1 :]
        return bool(kept) and (not only_looks or any(not kept.isdisjoint(each.needs()) for each in later))

    def _trains_anew(self, run: Run) -> bool:
        """Whether a chosen cell builds one of its models or optimizers again."""
        makers = {maker for name in run.trained for maker in self._makers(name, run)[:1]}
        return not makers.isdisjoint(self._chosen)

    def _is_last(self, name: str, run: Run) -> bool:
        """Whether the variable still holds what this cell put there, or what was made of that."""
        later = (each for each in self._writers[name] if self._place[each] > self._place[run])
        return not any(name in each.binds() and name not in each.needs() for each in later)

    def _restore(self, name: str, reader: Run, *, is_spoiled: bool = False) -> None:
        """Adds the cells that give a variable the value that this reader first found in it."""
        makers = self._makers(name, reader)
        first = makers[0] if makers and name in makers[0].binds() else None
        above = [run for run in self._writers.get(name, ()) if self._place[run] < self._place[reader]]
        last = next((run for run in reversed(above) if run in self._chosen and name in run.binds()), None)
        is_overwritten = last is not None and (last is first or not _assign_alike(name, last, first))
        if not (is_spoiled or is_overwritten or self._has_moved_on(name, reader, first)):
            return
        if first is None or self._timeline.is_gone(first):
            self._lost.update([name] if self._values.exists(name) else ())
        else:
            self._chosen.update([first, *(run for run in makers[1:] if not self._is_broken(run))])

    def _has_moved_on(self, name: str, reader: Run, first: Run | None) -> bool:
        """Whether the reader or a later cell has changed the variable in a way that a rerun would notice."""
        made = {effect.step.text for effect in first.effects if name in effect.binds} if first else set()
        # With no id to tell them apart, a later definition is most likely the same cell, edited.
        may_be_edited = first is not None and first.cell.file.location.cell_id is None
        for run in self._writers.get(name, ()):
            for effect in run.effects if self._place[run] >= self._place[reader] else ():
                if not effect.has_run or (may_be_edited and effect.step.is_definition):
                    continue
                if name in effect.binds and not effect.step.imports:
                    if effect.step.text not in made or name in effect.reads:
                        return True
                elif name in effect.changes and self._must_be_undone(name, effect, run, first):
                    return True
        return False

    def _must_be_undone(self, name: str, effect: Effect, run: Run, first: Run | None) -> bool:
        """Of a change in place."""
        how, made_with = effect.changes[name], first.binds() if first else set()
        if how is Change.SETTLES and not (effect in self._edited_steps and run in self._edited):
            return False
        if run.trained:
            # Its counters start again if it failed, if they are faulty, or if its model does.
            is_faulty = self._target is not None and run is not self._target and name in self._target.needs()
            is_faulty |= effect in self._edited_steps
            is_cheap = not any(map(self._values.is_object, made_with))
            if is_faulty and not is_cheap and run in self._chosen and not self._values.is_object(name):
                self._uncleared.add(name)
            starts_again = (is_faulty or self._trains_anew(run)) and run in self._chosen
            return is_cheap and (run.outcome.has_failed or starts_again)
        if run.outcome.has_failed and effect.step.loop_line and self._values.weights(name):
            return False  # Weights that a loop updates by hand may have been trained for long.
        is_scaled_again = how is Change.COMPOUNDS and not self._values.weights(name)
        return is_scaled_again or not any(map(self._timeline.trainings, made_with))


def _assign_alike(name: str, one: Run, other: Run | None) -> bool:
    """As two cells do that both import a module, or both choose the device."""
    steps = [effect for run in (one, other) if run for effect in run.effects if name in effect.binds]
    is_repeated = len({each.step.text for each in steps}) == 1 and not any(
        name in each.reads for each in steps
    )
    return other is not None and (is_repeated or all(each.step.imports for each in steps))
