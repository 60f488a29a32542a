"""A choice may not be what was meant, but whoever takes it must get past the line that failed."""

import textwrap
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


RIVAL_READINGS = {
    "a layer that only the other branch calls": """
        class Net(nn.Module):
            def __init__(self, width, has_skip):
                super().__init__()
                self.has_skip, self.first = has_skip, nn.Linear(5, width)
                self.side = nn.Linear(4, 7)
                self.mix = nn.Linear(width + 7 if has_skip else width, width)
                self.head = nn.Linear(width, 2)
            def forward(self, x, skip):
                x = self.first(x)
                if self.has_skip:
                    x = torch.cat([x, self.side(skip)], dim=1)
                else:
                    x = self.mix(x)
                return self.head(x)
        Net(8, True)(torch.ones(3, 5), torch.ones(3, 4))
        """,
    "a stack that was meant as a cat": """
        def waves(x):
            angles = x.unsqueeze(-1) * torch.arange(6)
            return torch.stack((angles.sin(), angles.cos()), dim=-1)
        x = torch.ones(7, 2)
        both = torch.cat((waves(x[:, 0]), waves(x[:, 1])), dim=-1)
        nn.Linear(24, 3)(both)
        """,
    "either of two parts to turn": "x, t = torch.ones(28, 1), torch.ones(1, 28)\ntorch.cat([x, t], dim=1)",
    "scores for one class": "best = torch.ones(3, 2)[:, 0]\n"
    "nn.functional.nll_loss(best, torch.tensor([0, 1, 1]))",
    "a number for a picture": "loss = torch.ones(3).mean()\nnn.Conv2d(1, 4, 3, padding=1)(loss)",
}


@pytest.mark.parametrize("body", RIVAL_READINGS.values(), ids=RIVAL_READINGS)
def test_no_edit_is_sure_where_the_run_has_another_reading(runner, body):
    _, (finding,), _ = runner.run(f"import torch\nfrom torch import nn\n{textwrap.dedent(body)}")
    assert all(edit["condition"] for edit in finding["edits"]), finding["text"]
