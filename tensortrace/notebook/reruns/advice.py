"""Says what a list of cells does to the training that the kernel holds."""

from __future__ import annotations

from tensortrace.notebook.reruns.timeline import Run, Timeline
from tensortrace.notebook.reruns.values import Values
from tensortrace.render.reruns import Reruns, listed


def advice_for(
    timeline: Timeline, cells: list[Run], spoiled: set[str], lost: set[str], uncleared: set[str]
) -> Reruns:
    """``spoiled`` models have no training worth keeping. ``lost`` variables have no cell that makes them.

    ``uncleared`` ones hold faulty items, and share their cell with a model that is not to be lost for that.
    """
    is_model = timeline.values.is_model
    rebuilt = {name for run in cells for name in run.binds() if is_model(name)}
    warnings = []
    if names := sorted(filter(timeline.trainings, rebuilt - spoiled)):
        numbers = sorted({run.number for name in names for run in timeline.trainings(name)})
        places = listed([f"In[{number}]" for number in numbers])
        warnings.append(f"That discards the training of {listed(timeline.outermost(names))} in {places}.")
    if lost:
        warnings.append(f"No cell makes {listed(sorted(lost))} afresh, so do that first.")
    if names := sorted(uncleared.difference(*(run.binds() - run.needs() for run in cells))):
        warnings.append(f"The old code has added to {listed(names)}, so reset that first.")
    kept = timeline.outermost(sorted(filter(timeline.trainings, _stepped(timeline.values, cells) - rebuilt)))
    note = f"Training goes on from the present weights of {listed(kept)}." if kept else ""
    return Reruns(tuple(run.cell.file.location for run in cells), " ".join(warnings), note)


def _stepped(values: Values, cells: list[Run]) -> set[str]:
    """The models that these cells train. A teacher, which no optimizer holds, is only read."""
    used = {name for run in cells for name in run.trained}
    held = {key for name in used if not values.is_model(name) for key in values.weights(name)}
    return {name for name in filter(values.is_model, used) if not held or held & values.weights(name).keys()}
