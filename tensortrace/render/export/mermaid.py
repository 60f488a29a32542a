"""A Mermaid flowchart, small enough for Mermaid's default limits."""

from __future__ import annotations

import re

from tensortrace.lineage.history import History
from tensortrace.render.export.diagram import PATH_COLOUR, PATH_FILL, Diagram, build_diagram
from tensortrace.render.selection import Focus

MAX_STEPS = 100
# Mermaid refuses a diagram beyond these.
_MAX_EDGES = 500
_MAX_CHARACTERS = 50_000

# Labels are read as HTML and Markdown, and searched for directives, icons and formulas.
_SPECIAL = re.compile(r"[^\w ,.()=/?\x80-\U0010ffff]|(?<![^\W_])_|_(?![^\W_])|(?<=^\d)[.)]")


def mermaid(history: History, focus: Focus) -> str:
    limit = MAX_STEPS
    while True:
        diagram = build_diagram(history, focus, limit)
        text = _flowchart(diagram)
        if limit == 1 or (len(text) <= _MAX_CHARACTERS and len(diagram.links()) <= _MAX_EDGES):
            return text
        limit //= 2


def _flowchart(diagram: Diagram) -> str:
    lines = [f"title[{_label([diagram.title, diagram.caption])}]:::heading"]
    for step in diagram.steps:
        lines.append(f"{step.node}[{_label(step.lines)}]{':::fault' if step.on_path else ''}")
        lines += [
            f"{_name(result.node)}({_label(result.lines)}){':::fault' if result.on_path else ''}"
            for result in step.results
        ]
    lines += [
        f"{_name(source)} {'==>' if on_path else '-->'} {_name(target)}"
        for source, target, on_path in diagram.links()
    ]
    lines.append(f"classDef fault fill:{PATH_FILL},stroke:{PATH_COLOUR},stroke-width:2px,color:#000")
    lines.append("classDef heading fill:none,stroke:none")
    return "flowchart TD\n" + "".join(f"  {line}\n" for line in lines)


def _name(node: str) -> str:
    return node.replace(".", "_")


def _label(lines: list[str]) -> str:
    return '"' + "<br>".join(map(_escaped, lines)) + '"'


def _escaped(line: str) -> str:
    # Even when escaped, "$$" starts a formula and ":fa-" an icon. An invisible word joiner splits them.
    line = re.sub(r"(?<=\$)(?=\$)|(?<=:)(?=fa-)", "\u2060", line)
    return _SPECIAL.sub(lambda match: f"#{ord(match[0])};", line)
