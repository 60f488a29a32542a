"""A model's latest pass in a few rows, with as many of its modules opened as fit."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from tensortrace.lineage.history import History
from tensortrace.lineage.records import Op
from tensortrace.render.op_words import call_name
from tensortrace.render.overview import latest_pass

_MOST_OF_PASS = 4_000


class _Row(NamedTuple):
    ops: list[Op]
    depth: int
    """How many of the modules around its operations are open."""


def model_rows(history: History, limit: int) -> list[Op]:
    """Each folded module is one operation, with its own inputs and results. Nothing if no module ran."""
    ops = [history.ops[op_id] for op_id in sorted(latest_pass(history, _MOST_OF_PASS))]
    rows = _split([op for op in ops if not (op.role == "preexisting" and op.site.via)], 0)
    while opened := _with_more_open(rows, limit):
        rows = opened
    last_use = {version: op.id for op in ops for version in op.inputs}
    folded = []
    for own, depth in rows:
        inputs = dict.fromkeys(each for op in own for each in op.inputs if each.op < own[0].id)
        results = tuple(each for op in own for each in op.outputs if last_use.get(each, 0) > own[-1].id)
        folded.append(
            _as_one(
                own,
                depth,
                replace(own[-1], args=tuple(inputs), kwargs={}, outputs=results or own[-1].outputs),
            )
        )
    return folded


def _as_one(ops: list[Op], depth: int, joined: Op) -> Op:
    site = joined.site
    if depth >= len(site.modules):
        return replace(joined, name=f"{ops[0].name} … {joined.name}") if ops[1:] else ops[0]
    call = site.modules[depth]
    site = replace(
        site, location=call.location or site.location, target=call.target, via=(), expression="", module=""
    )
    return replace(joined, name=f"{call_name(site.model, call.path)} ({call.type})", site=site)


def _split(ops: list[Op], depth: int) -> list[_Row]:
    """One row for each call of a module, and one for a stretch of a library's own steps between them."""

    def key(op: Op) -> object:
        if depth < len(op.site.modules):
            return op.site.model, op.site.modules[depth].path
        return (op.site.location, "library") if op.site.via and op.role == "operator" else op.id

    return [_Row(list(run), depth) for _, run in groupby(ops, key)]


def _kind(row: _Row) -> object:
    """None if it is no module, or a library's layer with no others inside."""
    modules = row.ops[0].site.modules
    has_parts = any(row.depth + 1 < len(op.site.modules) or not op.site.via for op in row.ops)
    return (row.depth, modules[row.depth].type) if row.depth < len(modules) and has_parts else None


def _opened(row: _Row) -> list[_Row]:
    """A module that only wraps another opens with it."""
    parts = _split(row.ops, row.depth + 1)
    return _opened(parts[0]) if len(parts) == 1 and _kind(parts[0]) else parts


def _with_more_open(rows: list[_Row], limit: int) -> list[_Row]:
    """It opens the largest modules that fit. Those of one class open together, so that they look alike."""
    total = sum(len(row.ops) for row in rows)
    largest_first = sorted(filter(_kind, rows), key=lambda row: -len(row.ops))
    for kind in dict.fromkeys(map(_kind, largest_first)):
        opened = [part for row in rows for part in (_opened(row) if _kind(row) == kind else [row])]
        # A model that is nearly all one row says nothing, so that opens even if it must then be cut.
        is_most = kind == _kind(largest_first[0]) and 2 * len(largest_first[0].ops) > total
        if len(opened) <= limit or (len(rows) <= limit and is_most):
            return opened
    return []
