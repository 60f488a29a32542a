"""Prints a log, as tables of grades or entry by entry."""

from __future__ import annotations

from collections import Counter, defaultdict
from textwrap import indent

from grading import CRASH_GRADES, REPAIR_GRADES, SILENT_GRADES, Json

TABLES = {"raises": CRASH_GRADES + REPAIR_GRADES, "silent": SILENT_GRADES + REPAIR_GRADES}


def print_tables(entries: list[Json], by: str) -> None:
    for outcome, grades in TABLES.items():
        rows: dict[str, Counter[str]] = defaultdict(Counter)
        for entry in sorted(entries, key=lambda entry: entry[by]):
            if entry["outcome"] == outcome:
                rows[entry[by]].update(["all", entry["grade"], entry["repair"]])
        rows["all"] = sum(rows.values(), Counter())
        columns, width = ("all", *grades), max(16, *map(len, rows))
        print(f"\n{outcome:{width}}" + "".join(f"{column:>10}" for column in columns))
        for row, counts in rows.items():
            print(f"{row:{width}}" + "".join(f"{counts[column] or '':>10}" for column in columns))
    outcomes = Counter(entry["outcome"] for entry in entries)
    print(f"\n{outcomes['same']} slips changed no result.", end=" ")
    print(f"{outcomes['left out']} ran out of time, or only left a name or an argument undefined.")


def print_entries(entries: list[Json], grade: str) -> None:
    chosen = [entry for entry in entries if grade in (entry["grade"], entry["repair"])]
    for entry in chosen:
        print(entry_text(entry), end="\n\n")
    print(f"{len(chosen)} of {len(entries)} slips are graded {grade}.")


def entry_text(entry: Json) -> str:
    grades = ", ".join(filter(None, (entry["outcome"], entry["grade"], entry["repair"])))
    place = f" (at {entry['crashed_at']})" if entry.get("crashed_at") else ""
    parts = [
        ("written", entry["old"]),
        ("planted", entry["new"] or "(deleted)"),
        ("error", entry["error"] + place),
        *(("finding", f"[{finding['code']}]\n{finding['text']}") for finding in entry["findings"]),
        ("edits", "\n".join(entry.get("edits", []))),
        ("then", entry.get("error_after", "")),
        ("kept", entry.get("kept", "")),
    ]
    heading = f"=== {entry['program']} {entry['file']}:{entry['line']} {entry['kind']}: {grades}"
    return "\n".join(
        [heading, *(f"{label:9}{indent(text, ' ' * 9).lstrip()}" for label, text in parts if text)]
    )
