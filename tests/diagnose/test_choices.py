"""A choice may not be what was meant, but whoever takes it must get past the line that failed."""

from collections import defaultdict

import pytest
import replay
from scoring import case_files, read_case


def choices_in(path):
    """The edits under each condition, for the error or for a warning."""
    found = defaultdict(list)
    for number, finding in enumerate(replay.findings_in(replay.saved_trace(path))):
        for edit in finding.edits:
            if edit.condition:
                found[number, edit.condition].append(edit)
    return found


def applied(program, edits):
    lines = program.split("\n")
    for edit in sorted(edits, key=lambda edit: edit.location.line, reverse=True):
        assert lines[edit.location.line - 1 : edit.last_line] == edit.old.split("\n")
        lines[edit.location.line - 1 : edit.last_line] = edit.new.split("\n")
    return "\n".join(lines)


WITH_CHOICES = [
    path
    for path in replay.faulty(case_files())
    if any(line.startswith("    If ") for line in replay.snapshot_file(path).read_text().splitlines())
]


@pytest.mark.parametrize("path", WITH_CHOICES, ids=lambda path: path.stem)
def test_each_choice_gets_past_the_failing_line(runner, path):
    case = read_case(path)
    if missing := case.missing_libraries():
        pytest.skip(f"needs {', '.join(missing)}")
    last = replay.findings_in(replay.saved_trace(path))[-1]
    for (_, condition), edits in choices_in(path).items():
        changed = applied(case.program, edits)
        status, findings, output = runner.run(changed, *case.options)
        if not status:
            continue
        # A reading that is not the program's may fail further on, but not on a line that it wrote.
        line = next((each["location"]["line"] for each in findings if each["severity"] == "error"), 0)
        assert line and case.outcome == "raises", f"if {condition}:\n{output}"
        written = [text for edit in edits for text in edit.new.split("\n")]
        failed = changed.split("\n")[line - 1]
        assert failed not in written and failed.strip() != last.location.source, f"if {condition}:\n{output}"
