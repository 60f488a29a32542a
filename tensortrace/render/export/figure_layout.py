"""Places one operation on each row and runs its results down a lane, as a commit graph does.

Text sits beside the lanes, so no label can cover another, however the graph branches.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

from tensortrace.render.export.diagram import OpBox


def assign_lanes(steps: Sequence[OpBox]) -> list[int]:
    """Each step's lane, which stays its own until the last step that uses its results."""
    last_use = {node: row for row, step in enumerate(steps) for node in step.inputs}
    made_in: dict[str, int] = {}
    busy_until: dict[int, int] = {}
    lanes = []
    # The finding's path has the first lane, so it reads as one straight line.
    first_plain = int(any(step.on_path for step in steps))
    for row, step in enumerate(steps):
        inherited = sorted(made_in[node] for node in step.inputs if made_in[node] >= first_plain)
        choices = [0] if step.on_path else inherited
        free = (
            lane
            for group in (choices, count(first_plain))
            for lane in group
            if busy_until.get(lane, 0) <= row
        )
        lane = next(free)
        busy_until[lane] = max((last_use.get(result.node, row) for result in step.results), default=row)
        made_in.update((result.node, lane) for result in step.results)
        lanes.append(lane)
    return lanes
