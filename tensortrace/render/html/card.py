"""Cards as script-free HTML, for a notebook viewer that lacks the JupyterLab extension."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape

from tensortrace.lineage.file.credentials import masked_within
from tensortrace.lineage.findings import Edit, Finding, Operand
from tensortrace.lineage.history import History
from tensortrace.lineage.records import Location, Version
from tensortrace.render.diffs import (
    above_diff,
    choices,
    choices_by_suspect,
    diff_lines,
    origin_above_diff,
    suspects_heading,
)
from tensortrace.render.html.card_boxes import chain_boxes, path_boxes
from tensortrace.render.html.card_chart import chart_table
from tensortrace.render.html.card_svg import Box, picture
from tensortrace.render.html.markup import MONOSPACE, block, card, image, row, table
from tensortrace.render.printable import by_its_end
from tensortrace.render.reruns import Reruns, fix_commands
from tensortrace.render.story import story_of

_VS_CODE_CELL = "vscode-notebook-cell:"
_LONGEST_NAME = 56
_ACCENTS = {"error": "#d55e00", "warning": "#e69f00"}
_CODE = f"{MONOSPACE};color:inherit;background-color:transparent;white-space:inherit"
_TINTS = {"-": "rgba(213,94,0,0.18)", "+": "rgba(0,158,115,0.2)", " ": "rgba(128,128,128,0.14)"}
_CLASH = "padding:0 2px;border:2px solid #d55e00"
_SUSPECT = "margin:12px 0;padding:0 0 0 10px;border-left:2px solid #e69f00"


def finding_card(history: History, finding: Finding, reruns: Mapping[str, Reruns] = {}) -> str:
    finding = masked_within(finding)
    commands = fix_commands(finding)
    next_steps = {
        condition: _statement(
            f"{_code(commands[condition])} applies this. {escape(each.sentence('Then rerun'))}"
        )
        for condition, each in reruns.items()
    }
    remarks = [
        finding.severity == "warning" and "warning",
        finding.count > 1 and f"{finding.count:,} times",
        finding.rehearsal and "CUDA rehearsal",
        finding.rank is not None and f"rank {finding.rank}",
    ]
    said = ", ".join(remark for remark in remarks if remark)
    title = f"<b>tensortrace: {escape(finding.title)}</b>" + (f" ({said})" if said else "")
    story = story_of(history, finding)
    boxes = path_boxes(history, finding, story)
    parts = [
        _statement(title, finding.location),
        table(map(_operand_row, finding.operands)) if finding.operands else "",
        (_suspects if finding.suspects else _origin)(finding, next_steps),
        *(_statement(escape(note)) for note in finding.notes),
        *(_statement(escape(clue.text), clue.location) for clue in finding.others),
        _image(boxes, "Path: " + " > ".join(finding.steps or [box.title for box in boxes])),
        _statement(chart_table(story.chart)) if story.chart else "",
        _statement(_code(f"[{finding.code}]")) if finding.code else "",
    ]
    return card(parts, _ACCENTS[finding.severity])


def graph_card(history: History, summary: str, tensor: Version | None = None) -> str:
    boxes = chain_boxes(history, tensor)
    described = " > ".join(box.title for box in boxes)
    return card([_statement(f"<b>{escape(summary)}</b>"), _image(boxes, described)], "#0072b2")


def _place(location: Location) -> str:
    """VS Code, which gives its cells such ids, follows the links that its own tracebacks have."""
    if location.cell is None or not (location.cell_id or "").startswith(_VS_CODE_CELL):
        return _code(str(location))
    address = f"{_VS_CODE_CELL}?execution_count={location.cell}&line={location.line}"
    return f'<a href="{escape(address)}">{_code(str(location))}</a>'


def _statement(markup: str, location: Location | None = None) -> str:
    if location:
        markup += f" &middot; {_place(location)}"
    if location and location.source:
        markup += (
            '<div style="margin-top:2px;padding:2px 8px;background-color:rgba(128,128,128,0.14)">'
            f"{_code(location.statement)}</div>"
        )
    return block(markup)


def _origin(finding: Finding, next_steps: Mapping[str, str]) -> str:
    place, offered = origin_above_diff(finding), choices(finding)
    if place and str(place) == str(finding.location):  # The heading has just quoted it.
        place = replace(place, source="")
    cause = _statement(f"<b>{escape(finding.cause)}</b>", place) if finding.cause else ""
    fix = _fix(finding.fix) if finding.fix or finding.edits else ""
    return cause + fix + _choices(offered, next_steps, said=finding.fix if len(offered) == 1 else "")


def _suspects(finding: Finding, next_steps: Mapping[str, str]) -> str:
    parts = [_statement(escape(suspects_heading(finding)))]
    for number, (suspect, own) in enumerate(choices_by_suspect(finding), 1):
        place = above_diff(suspect, next(iter(own.values()), []))
        reason = _statement(f"<b>{number}. {escape(suspect.reason)}</b>", place)
        fix = _fix(finding.fix) if number == 1 and finding.fix and not own else ""
        parts.append(f'<div style="{_SUSPECT}">{reason}{fix}{_choices(own, next_steps, suspect)}</div>')
    return "".join(parts)


def _fix(sentence: str) -> str:
    return _statement(f"<b>Fix:</b> {escape(sentence)}")


def _choices(
    by_condition: Mapping[str, Sequence[Edit]],
    next_steps: Mapping[str, str],
    named: Location | None = None,
    said: str = "",
) -> str:
    """``named`` is a place that stands above them already, and ``said`` a sentence."""
    parts = []
    for condition, edits in by_condition.items():
        is_news = condition and not said.endswith(f", if {condition}.")
        parts += [_statement(f"If {escape(condition)}:")] if is_news else []
        parts += [*(_diff(edit, named) for edit in edits), next_steps.get(condition, "")]
    return "".join(parts)


def _diff(edit: Edit, named: Location | None) -> str:
    rows = (
        f'<div style="padding:0 8px;background-color:{_TINTS[sign]}">{_code(f"{sign} {text}")}</div>'
        for sign, text in diff_lines(edit)
    )
    place = "" if str(edit.location) == str(named) else _place(edit.location)
    return _statement(place + "".join(rows))


def _operand_row(operand: Operand) -> str:
    meta = operand.meta
    name = _code(by_its_end(operand.name, _LONGEST_NAME))
    cells = [_code(meta.dtype), _code(meta.device), _shape(operand)]
    cells.append("<b>&larr; the odd one</b>" if operand.odd else "")
    return row(
        [name, *cells], "white-space:pre", tint="rgba(230,159,0,0.2)" if operand.odd else "transparent"
    )


def _shape(operand: Operand) -> str:
    text, rank = operand.shape_text, len(operand.meta.shape or ())
    if operand.dimension is None or not -rank <= operand.dimension < rank:
        return _code(text)
    size = list(re.finditer(r"(\d+|\?)(?=[,)])", text))[operand.dimension]
    marked = f'<b title="dimension {operand.dimension}" style="{_CLASH}">{_code(size[0])}</b>'
    return _code(text[: size.start()]) + marked + _code(text[size.end() :])


def _image(boxes: Sequence[Box], description: str) -> str:
    return image(picture(boxes), description) if boxes else ""


def _code(text: str) -> str:
    return f'<code style="{_CODE};padding:0">{escape(text)}</code>'
