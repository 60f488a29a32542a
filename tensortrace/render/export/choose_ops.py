"""Chooses the few operations that a drawing has room for."""

from __future__ import annotations

import heapq
from collections.abc import Collection
from dataclasses import replace
from itertools import groupby

from tensortrace.lineage.findings import Finding
from tensortrace.lineage.history import History, op_id_of
from tensortrace.lineage.records import Op, Site, Version
from tensortrace.lineage.story import Story
from tensortrace.render.model_rows import model_rows
from tensortrace.render.op_words import without_repeats
from tensortrace.render.overview import is_upkeep
from tensortrace.render.selection import nodes_named_by


def latest_ops(history: History, limit: int) -> dict[int, Op]:
    return {op_id: history.ops[op_id] for op_id in heapq.nlargest(limit, history.ops)}


def ops_of_model(history: History, limit: int) -> dict[int, Op]:
    return {op.id: op for op in _folded(model_rows(history, limit), limit, ())}


def ops_behind(history: History, tensor: Version, limit: int) -> dict[int, Op]:
    return history.ancestors([tensor.op], limit) or {tensor.op: _unrecorded(tensor)}


def ops_around(history: History, finding: Finding, story: Story, limit: int) -> dict[int, Op]:
    """The finding's path, folded if it is long, its suspects and the makers of its operands."""
    path = [
        op
        for op_id in dict.fromkeys(map(op_id_of, story.path or finding.path))
        if (op := history.ops.get(op_id))
    ]
    on_path = {op.id for op in path}
    failing = history.ops.get(op_id_of(finding.node)) if finding.node else None
    tagged = {label.op for label in (*story.tags, *story.remarks)}
    untagged = replace(finding, path=(), suspects=(), origin_node=None)
    beside = {
        op_id: op
        for op_id in (*tagged, *map(op_id_of, nodes_named_by(untagged)))
        if op_id not in on_path and (op := history.ops.get(op_id))
    }
    for version in failing.inputs if failing else ():
        maker = history.ops.get(version.op) or _unrecorded(version)
        # A bias, or a state that the layer made for itself, is drawn only if the finding names it.
        is_inner = is_upkeep(maker) or (maker.site.module_type and maker.site.via and not maker.inputs)
        if version.op not in on_path and len(beside) < limit // 4 and not is_inner:
            beside[version.op] = maker
    path = without_repeats(path, tagged)
    kept = list(beside.values())[: max(limit - len(path), limit // 3)]
    chosen = {op.id: op for op in (*kept, *_folded(path, limit - len(kept), tagged))}
    joined = dict(chosen)
    # A weight's way to the failure leads through every step of its optimizer.
    for is_update, steps in groupby(filter(None, map(history.ops.get, story.beside)), is_upkeep):
        run = [op for op in steps if op.id not in chosen]
        joined |= {op.id: op for op in ([_gap(run, chosen)] if is_update and run[1:] else run)}
    return joined if len(joined) <= limit else chosen


def _folded(path: list[Op], limit: int, tagged: Collection[int]) -> list[Op]:
    """Keep both ends, what is tagged and the steps that changed device or dtype. Gaps replace the rest."""
    if len(path) <= limit:
        return path
    each = max(limit // 4, 1)
    turns = [at for at in range(each, len(path) - each) if _converts(path[at], path[at - 1])]
    marked = [at for at in range(each, len(path) - each) if path[at].id in tagged]
    kept = {*range(each), *[*marked, *turns][: each - 1], *range(len(path) - each, len(path))}
    folded: list[Op] = []
    for is_kept, positions in groupby(range(len(path)), kept.__contains__):
        run = [path[at] for at in positions]
        if is_kept or len(run) == 1:
            folded += run
        else:
            folded.append(_gap(run, [folded[-1].id]))
    return folded


def _gap(run: list[Op], drawn: Collection[int]) -> Op:
    skipped = sum(op.skipped or 1 for op in run)
    before = tuple(version for version in run[0].inputs if version.op in drawn)
    return Op(run[-1].id, "gap", Site(), before, {}, run[-1].outputs, "gap", skipped=skipped)


def _converts(op: Op, before: Op) -> bool:
    given = {(version.meta.device, version.meta.dtype) for version in before.outputs}
    return any((version.meta.device, version.meta.dtype) not in given for version in op.outputs)


def _unrecorded(version: Version) -> Op:
    return Op(version.op, "not recorded", Site(), outputs=(version,), role="opaque")
