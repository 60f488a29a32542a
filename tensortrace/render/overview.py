"""The operations of a model's latest pass, without the making and updating of its weights.

extensions/src/graph/overview.ts chooses in the same way from what the browser holds.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from heapq import heappop, heappush
from itertools import islice, takewhile

from tensortrace.lineage.history import History
from tensortrace.lineage.records import Op

# A tokenizer's batch is made in a constructor too, and is the model's input.
_UPKEEP = re.compile(
    r"(?<!BatchEncoding)(?<!BatchFeature)\.__init__$|Module\._?apply$|clip_grad"
    r"|\.(reset_parameters|step|zero_grad|from_pretrained|(load_)?state_dict)$"
)
_MOST_AFTER = 40
_SEARCHED_PER_KEPT = 5


def is_upkeep(op: Op) -> bool:
    """Whether it builds, loads, moves or updates weights."""
    site = op.site
    if op.name == "Parameter":
        return True
    if site.module_type or op.error:
        return False
    in_constructor = any(line.function.endswith(".__init__") for line in site.lines)
    return in_constructor or any(map(_UPKEEP.search, site.via))


def latest_pass(history: History, limit: int, until: int | None = None) -> list[int]:
    """At most ``limit`` ids, the most needed first. Empty if no module ran shortly before ``until``."""
    ops, ids = history.ops, sorted(history.ops)
    end = len(ids) if until is None else bisect_right(ids, until)
    searched = islice(range(end - 1, -1, -1), limit * _SEARCHED_PER_KEPT)
    last = next((at for at in searched if ops[ids[at]].site.module_type), None)
    if last is None:
        return []
    while last + 1 < min(len(ids), end + limit // 2) and ops[ids[last + 1]].site.module_type:
        last += 1
    after = list(takewhile(lambda op_id: not is_upkeep(ops[op_id]), ids[last + 1 : last + 1 + _MOST_AFTER]))
    feeding = _feeding(history, [ids[last], *after], limit)
    first = min(op_id for op_id in (*feeding, ids[last]) if ops[op_id].site.module_type)
    between = (op_id for op_id in reversed(ids[: last + 1]) if op_id >= first and ops[op_id].site.module_type)
    return list(dict.fromkeys([*feeding, *islice(between, limit)]))[:limit]


def _feeding(history: History, roots: list[int], limit: int) -> list[int]:
    """Newest first, so that a limit cuts off what is oldest."""
    queue, seen, found = sorted(-op_id for op_id in roots), set(roots), list[int]()
    while queue and len(found) < limit:
        op = history.ops.get(-heappop(queue))
        if op is None or is_upkeep(op):
            continue
        found.append(op.id)
        for feeder in {version.op for version in op.inputs} - seen:
            seen.add(feeder)
            heappush(queue, -feeder)
    return found
