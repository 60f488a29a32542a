"""Grades a finding against the place of the slip. It needs no torch. The grades are listed in plant.py."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]
CRASH_GRADES = ("right", "mended", "suspect", "near", "facts", "none", "wrong")
SILENT_GRADES = ("caught", "missed")
REPAIR_GRADES = ("restored", "different", "broken")
SUSPECTS_COUNTED = 3


class Origin(NamedTuple):
    file: str
    lines: frozenset[int]

    def is_at(self, place: Json | None) -> bool:
        if not place or place["file"] != self.file:
            return False
        return any(place["line"] <= line <= (place.get("last_line") or place["line"]) for line in self.lines)

    def is_shown_in(self, text: str) -> bool:
        shown = re.findall(rf"\b{re.escape(Path(self.file).name)}:(\d+)", text)
        return not self.lines.isdisjoint(map(int, shown))


def grade_error(origin: Origin, findings: list[Json], repair: str) -> str:
    """`findings` are as in the report of `tensortrace run`, and `repair` is the grade of their edits."""
    finding = next((finding for finding in findings if finding["severity"] == "error"), None)
    if finding is None:
        return "none"
    sure = [edit for edit in finding["edits"] if not edit["condition"]]
    if any(map(origin.is_at, [finding["origin"], *sure])):
        return "right"
    if repair == "restored":
        return "mended"
    blames = bool(finding["origin"]) and not finding["code"].endswith("/unproved")
    if not blames and any(map(origin.is_at, finding.get("suspects", [])[:SUSPECTS_COUNTED])):
        return "suspect"
    if origin.is_shown_in(finding["text"].partition("\n")[2] if blames else finding["text"]):
        return "near"
    return "wrong" if blames else "facts"
