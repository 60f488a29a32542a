"""What a drawing shows and says, whichever of matplotlib, Graphviz and Mermaid lays it out."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

from tensortrace.lineage.file.redaction import redactor
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.history import History, op_id_of
from tensortrace.lineage.records import Op, Version
from tensortrace.lineage.story import Cell, Chart, Story
from tensortrace.lineage.written import tensor_name
from tensortrace.render.export.choose_ops import latest_ops, ops_around, ops_behind, ops_of_model
from tensortrace.render.op_words import axes_of, call_name, step_name
from tensortrace.render.printable import around, by_its_end, by_its_ends, one_line, printable
from tensortrace.render.selection import Focus, nodes_named_by
from tensortrace.render.story import story_of
from tensortrace.support.words import counted

# Safe for colour-blind readers, and never the only cue: the path is also thicker, and its ends are labelled.
PATH_COLOUR = "#c24e00"
PATH_FILL = "#fdeee3"
PLAIN_COLOUR = "#66707a"
PLAIN_FILL = "#f3f5f7"

_NAME_LENGTH = 48
_SOURCE_LENGTH = 100
_UNUSED_OUTPUTS = 2


@dataclass(frozen=True)
class Result:
    """A tensor that a step made."""

    node: str
    name: str
    dtype: str
    device: str
    shape: str
    on_path: bool

    @property
    def lines(self) -> list[str]:
        return [line for line in (self.name, f"{self.dtype} {self.device} {self.shape}") if line]


@dataclass(frozen=True)
class OpBox:
    """An operation. ``inputs`` names only the tensors that are in the diagram."""

    node: str
    name: str
    detail: str
    place: str
    source: str
    tag: str
    on_path: bool
    inputs: tuple[str, ...]
    results: tuple[Result, ...]
    remark: str = ""

    @property
    def lines(self) -> list[str]:
        return [
            line for line in (self.tag, self.name, self.detail, self.remark, self.place, self.source) if line
        ]


@dataclass(frozen=True)
class Diagram:
    title: str
    text: str
    """The finding in full, or else the title."""
    odd_property: str
    caption: str
    steps: tuple[OpBox, ...]
    bearings: tuple[tuple[str, str], ...] = ()
    """Pairs of operations of which the first bears on the second, with no tensor between them."""
    chart: Chart | None = None
    is_bare: bool = False
    """The steps add nothing to the text."""

    def links(self) -> list[tuple[str, str, bool]]:
        """Each edge's two nodes, and whether it lies on the finding's path."""
        path = {result.node for step in self.steps for result in step.results if result.on_path}
        links = []
        for step in self.steps:
            links += [(node, step.node, step.on_path and node in path) for node in step.inputs]
            links += [(step.node, result.node, result.on_path) for result in step.results]
        return links


def build_diagram(
    history: History, focus: Focus, limit: int = sys.maxsize, *, is_brief: bool = False
) -> Diagram:
    """At most ``limit`` steps. A trace that is longer, or ``is_brief``, gives its latest finding or model."""
    is_brief |= len(history.ops) > limit
    finding = focus if isinstance(focus, Finding) else None
    if focus is None and history.findings:
        finding = max(reversed(history.findings), key=lambda found: found.severity == "error")

    story = story_of(history, finding) if finding else Story()
    is_of_finding = finding is not None and (focus is not None or is_brief)
    if isinstance(focus, Version):
        ops, part = ops_behind(history, focus, limit), "those nearest to the tensor"
    elif finding and is_of_finding:
        ops, part = ops_around(history, finding, story, limit), "the finding's path and operands"
    elif is_brief and (ops := ops_of_model(history, limit)):
        part = ""
    else:
        ops, part = latest_ops(history, limit), "the latest"
    shown = sum(history.ops.get(op.id) == op for op in ops.values())
    total = len(history.ops)
    caption = (
        f"{shown:,} of {total:,} operations: {part}"
        if shown < total
        else f"All {counted(total, 'operation')}"
    )
    if not part:
        caption = f"The model's latest pass, with its modules folded, out of {counted(total, 'operation')}"
    elif story.carried:
        caption += f". The thick line carries {story.carried}"

    redact = redactor()
    subject = f"Lineage of {focus.node}" if isinstance(focus, Version) else "Trace"
    program = history.about.get("program")
    title = redact(finding.title if finding else f"{subject} in {program}" if program else subject)
    text = printable(redact(finding.text if finding else "") or title)
    tensor, axes = focus if isinstance(focus, Version) else None, axes_of(history, ops.values(), finding)
    steps = _steps(ops, story, finding, tensor, axes, redact)
    on_path = [ops[op_id] for op_id in dict.fromkeys(map(op_id_of, story.path)) if op_id in ops]
    breaks = [(a.id, b.id) for a, b in pairwise(on_path) if all(each.op != a.id for each in b.inputs)]
    bearings = tuple((f"op{a}", f"op{b}") for a, b in (*story.links, *breaks) if a in ops and b in ops)
    chart = story.chart and _shown(story.chart, redact)
    is_bare = finding is not None and not story.path and (is_of_finding or chart is not None)
    return Diagram(
        one_line(title, 200), text, story.property, redact(caption), steps, bearings, chart, is_bare
    )


def _shape(tensor: Version, axes: tuple[str, ...]) -> str:
    """The names give way before a size is cut."""
    named = printable(tensor.meta.named_shape(axes))
    return named if len(named) <= _NAME_LENGTH else one_line(tensor.meta.shape_text, _NAME_LENGTH)


def _shown(chart: Chart, redact: Callable[[str], str]) -> Chart:
    def shown(cell: Cell) -> Cell:
        return Cell(by_its_ends(redact(cell.text), _SOURCE_LENGTH), printable(cell.marked))

    return replace(chart, rows=tuple(replace(row, cells=tuple(map(shown, row.cells))) for row in chart.rows))


def _steps(
    ops: dict[int, Op],
    story: Story,
    finding: Finding | None,
    tensor: Version | None,
    axes: dict[str, tuple[str, ...]],
    redact: Callable[[str], str],
) -> tuple[OpBox, ...]:
    def label(text: str) -> str:
        return one_line(redact(text), _NAME_LENGTH)

    tags = {op_id: _in_capitals(text) for op_id, text in story.tags_by_op().items()}
    remarks = dict(story.remarks)
    path = set(story.path or finding.path if finding else [tensor.node, f"op{tensor.op}"] if tensor else ())
    names = {operand.node: operand.name for operand in finding.operands} if finding else {}
    wanted = {version.node for op in ops.values() for version in op.inputs}
    wanted.update(path, nodes_named_by(finding) if finding else ())
    mentioned = {op_id_of(clue.node) for clue in finding.others if clue.node} if finding else set()
    named = set(map(op_id_of, nodes_named_by(finding))) if finding else set()
    drawn: set[str] = set()
    steps = []
    for op_id in sorted(ops):
        op = ops[op_id]
        outputs = [version for version in op.outputs if version.node in wanted]
        outputs = outputs or list(op.outputs[:_UNUSED_OUTPUTS])
        results = tuple(
            Result(
                node=version.node,
                name=by_its_end(redact(names.get(version.node) or tensor_name(version, op)), _NAME_LENGTH),
                dtype=label(version.meta.dtype),
                device=label(version.meta.device),
                shape=_shape(version, tuple(map(redact, axes.get(version.node, ())))),
                on_path=version.node in path,
            )
            for version in outputs
        )
        location = op.site.location
        steps.append(
            OpBox(
                node=op.node,
                name=by_its_end(redact(_name(op, op_id in tags or op_id in named)), _NAME_LENGTH),
                detail=by_its_ends(redact(_detail(op, len(outputs))), _NAME_LENGTH),
                place=by_its_ends(redact(str(location or "")), _NAME_LENGTH),
                source=around(
                    redact(location.statement if location else ""),
                    redact(op.site.expression),
                    _SOURCE_LENGTH,
                ),
                tag=tags.get(op_id, "RAISED" if op.error else "SEE ALSO" if op_id in mentioned else ""),
                on_path=op.node in path or op_id in tags,
                inputs=tuple(dict.fromkeys(version.node for version in op.inputs if version.node in drawn)),
                results=results,
                remark=label(remarks.get(op_id, "")),
            )
        )
        drawn.update(result.node for result in results)
    return tuple(steps)


def _name(op: Op, is_spoken_of: bool) -> str:
    if op.role == "gap":
        return f"… {op.skipped:,}+ operations"
    return step_name(op) if is_spoken_of else op.name


def _in_capitals(tag: str) -> str:
    return tag.replace("origin", "entered").replace("fails", "failed").replace("shows", "showed").upper()


def _detail(op: Op, outputs_drawn: int) -> str:
    parts = [
        f"in {op.site.module_type} {call_name(op.site.model, op.site.module)}" if op.site.module else "",
        f"batch {op.batch.number} of {op.batch.dataset}" if op.batch else "",
        f"under {op.key}" if op.batch and op.key else "",
        f"{outputs_drawn} of {len(op.outputs)} results" if outputs_drawn < len(op.outputs) else "",
    ]
    return ", ".join(filter(None, parts))
