"""Chooses and words the few boxes of a static card's picture."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from tensortrace.lineage.file.credentials import masked
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.history import History, op_id_of
from tensortrace.lineage.records import Op, Version
from tensortrace.lineage.story import Story
from tensortrace.lineage.written import tensor_name
from tensortrace.render.html.card_svg import COLUMNS, FAILURE, MOST_COLUMNS, ORIGIN, PER_ROW, SUSPECT, Box
from tensortrace.render.model_rows import model_rows
from tensortrace.render.op_words import axes_of, call_name, step_name, without_repeats
from tensortrace.render.printable import by_its_end

_MOST_BOXES = 8


def path_boxes(history: History, finding: Finding, story: Story) -> list[Box]:
    """One box for each operation from the origin to the failure, less the middle of a long path.

    What is tagged and lies off that way stands apart: an origin before it, and suspects after.
    """
    tags, remarks, path = story.tags_by_op(), dict(story.remarks), set(story.path)
    on_path = [op_id_of(node) for node in story.path if node.startswith("op")]
    # A write in place lies on no tensor's way to the failure, and is all that matters.
    ids = [story.links[0].start, *(link.end for link in story.links)] if story.links[1:] else on_path
    chain = without_repeats(list(filter(None, map(history.ops.get, ids))), {*tags, *remarks})
    if not chain:
        return []
    beside = list(filter(None, (history.ops.get(op_id) for op_id in tags if op_id not in ids)))
    axes = axes_of(history, [*chain[:_MOST_BOXES], *chain[-_MOST_BOXES:], *beside], finding)
    names = {operand.node: operand.name for operand in finding.operands}

    def box_of(op: Op) -> Box:
        result, tag = next((each for each in op.outputs if each.node in path), None), tags.get(op.id, "")
        box = _box(op, result, axes, names, tag)
        if tag:
            colours = FAILURE if op.node == finding.node else ORIGIN if tag == "origin" else SUSPECT
            box = replace(box, colours=colours)
        remark = textwrap.wrap(remarks.get(op.id, ""), MOST_COLUMNS, max_lines=2, placeholder="\u2026")
        return replace(box, lines=(*remark, box.lines[-1])) if remark else box

    boxes = _ends(chain, box_of, {*tags, *remarks})
    apart = [replace(box_of(op), is_linked=False) for op in beside]
    if finding.origin and not any(text == "origin" for _, text in story.tags):
        apart = [Box("origin", (finding.origin.source, str(finding.origin)), ORIGIN)]
    if finding.origin and apart:
        return [*apart, replace(boxes[0], is_linked=False), *boxes[1:]]
    return boxes + apart


def chain_boxes(history: History, tensor: Version | None) -> list[Box]:
    """The longest way to a tensor, or else through the model's latest pass, or else to the newest result."""
    rows = [] if tensor else model_rows(history, _MOST_BOXES)
    ops = rows or [op for op in history.in_order() if tensor is None or op.id <= tensor.op]
    makers = {version: op for op in ops for version in op.outputs}
    lengths: dict[int, int] = {}
    before: dict[int, Op | None] = {}
    for op in ops:
        feeders = [makers[each] for each in op.inputs if each in makers and makers[each].id in lengths]
        feeder = before[op.id] = max(feeders, key=lambda each: lengths[each.id], default=None)
        lengths[op.id] = lengths[feeder.id] + 1 if feeder else int(op.role != "preexisting")
    chain = ops[-1:]
    while chain and (feeder := before[chain[-1].id]):
        chain.append(feeder)
    if rows and len(chain) > _MOST_BOXES:  # A library's steps between its layers give way to the layers.
        chain[1:] = [op for op in chain[1:] if not (op.site.via and op.site.module_type)]
    chain = without_repeats(chain[::-1], ())
    axes = axes_of(history, [*chain[:_MOST_BOXES], *chain[-_MOST_BOXES:]], None)
    return _ends(chain, lambda op: _box(op, None, axes, {}))


def _ends(chain: Sequence[Op], box_of: Callable[[Op], Box], marked: Collection[int] = ()) -> list[Box]:
    """The boxes of these operations, less the unmarked middle ones if there are too many."""
    ends = chain if len(chain) <= _MOST_BOXES else [*chain[: PER_ROW - 1], *chain[PER_ROW - _MOST_BOXES :]]
    kept = {*(op.id for op in ends), *marked}
    boxes: list[Box] = []
    for is_kept, run in groupby(chain, lambda op: op.id in kept):
        boxes += map(box_of, run) if is_kept else [Box("...", ("path shortened",))]
    return boxes


def _box(
    op: Op,
    result: Version | None,
    axes: Mapping[str, tuple[str, ...]],
    names: Mapping[str | None, str],
    tag: str = "",
) -> Box:
    result, site = result or next(iter(op.outputs), None), op.site
    name = {"gap": f"{op.skipped:,} older steps", "preexisting": "made earlier"}.get(op.role) or step_name(op)
    title, place = f"{tag}: {name}" if tag else name, str(site.location or "")
    if site.module not in ("", name) and (room := COLUMNS - len(place) - 4) > 6:
        place += f" in {by_its_end(call_name(site.model, site.module), room)}"
    if result is None:
        error = (op.error or "").partition(":")[0]
        return Box(tag, (name, error, place)) if tag and len(title) > COLUMNS else Box(title, (error, place))
    meta, shape = result.meta, result.meta.named_shape(axes.get(result.node, ()))
    kind = f"{meta.dtype} {meta.device}"
    if variable := names.get(result.node) or masked(tensor_name(result, op)):
        kind = f"{by_its_end(variable, max(COLUMNS - len(kind) - 2, 8))}: {kind}"
    return Box(title, (kind, shape if len(shape) <= MOST_COLUMNS else meta.shape_text, place))
