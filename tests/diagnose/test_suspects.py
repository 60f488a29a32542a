"""What must hold of suspects, and the evidence that turns one into an origin."""

from functools import cache

import pytest
import replay
import torch
from scoring import case_files
from torch import nn

from tensortrace.diagnose.engine.candidates import Level
from tensortrace.diagnose.engine.causes import CAUSES
from tensortrace.lineage.findings import blamed_lines

MODEL = """\
import torch
from torch import nn
class Net(nn.Module):
    def __init__(self, n_in, n_hidden):
        super().__init__()
        self.first = nn.Linear(n_in, {gives})
        {between}
        self.last = nn.Linear({takes}, 2)
    def forward(self, x):
        x = self.first(x).relu()
        return self.last(x)
n_in, n_hidden = 5, 12
Net({given})(torch.ones(3, 5))
"""
FIRST, LAST, BUILT = 6, 8, 13


@cache
def findings():
    return [
        found
        for path in replay.faulty(case_files())
        for found in replay.findings_in(replay.saved_trace(path))
    ]


def test_a_finding_has_an_origin_or_up_to_three_suspects_on_different_lines():
    with_suspects = [finding for finding in findings() if finding.suspects]
    assert len(with_suspects) > 20
    for finding in with_suspects:
        assert finding.origin is None and len(finding.suspects) <= 3, finding.text
        assert len({(each.file, each.line) for each in finding.suspects}) == len(finding.suspects), (
            finding.text
        )
        assert all(each.reason and str(each) in finding.text for each in finding.suspects), finding.text


def test_a_suspects_edit_is_a_choice_and_its_fix_has_a_condition():
    for finding in (finding for finding in findings() if finding.suspects):
        assert {each.condition for each in finding.suspects} - {""} <= {
            edit.condition for edit in finding.edits
        }
        assert all(edit.condition for edit in finding.edits), finding.text
        assert not finding.fix or {"if", "If"} & set(finding.fix.split()), finding.text


def test_a_possible_cause_states_no_origin():
    possible = [f for f in findings() if f.code in CAUSES and CAUSES[f.code].level is Level.POSSIBLE]
    assert len(possible) > 10
    assert [finding.text for finding in possible if finding.origin] == []


def answer(runner, gives="n_hidden", takes="n_hidden", between="", given="n_in, n_hidden"):
    _, (finding,), _ = runner.run(MODEL.format(gives=gives, takes=takes, between=between, given=given))
    return finding["origin"] and finding["origin"]["line"], [each["line"] for each in finding["suspects"]]


@pytest.mark.parametrize(("gives", "takes"), [(32, 24), (24, 32)])
def test_two_layers_that_nothing_tells_apart_are_both_suspects(runner, gives, takes):
    origin, suspects = answer(runner, gives, takes)
    assert (origin, sorted(suspects[:2])) == (None, [FIRST, LAST])


@pytest.mark.parametrize(
    ("slip", "line"),
    [
        ({"gives": "n_hidden * 2"}, FIRST),
        ({"takes": "n_hidden * 2"}, LAST),
        ({"given": "n_hidden, n_in"}, BUILT),
        ({"between": "self.middle = nn.Linear(n_hidden, 7)", "takes": 7}, 11),
    ],
)
def test_evidence_puts_the_line_of_the_slip_first(runner, slip, line):
    origin, suspects = answer(runner, **slip)
    assert (origin or suspects[0]) == line


def test_a_variable_that_is_passed_twice_is_the_first_suspect(failing):
    def score(users, items):
        return torch.cat([users, items], dim=1) @ torch.ones(7, 1)

    users = torch.ones(5, 3)
    with failing() as recording:
        score(users, users)
    (finding,) = recording.findings
    assert (finding.origin, finding.suspects[0].source) == (None, "score(users, users)")
    assert "users for both arguments" in finding.suspects[0].reason


def test_a_size_that_is_given_twice_is_not_suspected(failing):
    def score(table):
        return table @ torch.ones(7, 1)

    side = 5
    with failing() as recording:
        score(torch.ones(side, side))
    assert "both arguments" not in recording.findings[0].text


CONSTRUCTED = """\
from torch import nn
class Attention(nn.Module):
    def __init__(self, width, n_heads):
        super().__init__()
        assert width % n_heads == 0
width, n_heads, count = 12, 3, 5
Attention({})
"""


@pytest.mark.parametrize(
    ("given", "expected"),
    [("n_heads, width", [(7, [])]), ("n_heads, count", [(None, [7])]), ("width, count", [])],
)
def test_a_constructor_that_fails_with_no_tensor_is_judged_by_its_arguments_names(runner, given, expected):
    status, found, _ = runner.run(CONSTRUCTED.format(given))
    lines = [(f["origin"] and f["origin"]["line"], [each["line"] for each in f["suspects"]]) for f in found]
    assert status and lines == expected


TWO_CALLS = """\
import torch
from torch import nn
def build(a, b):
    return nn.Linear(a, b)
def never_run():
    return build({})
layer = build(12, 5)
layer(torch.ones(3, 5))
"""


@pytest.mark.parametrize(("other", "is_origin"), [("5, 12", True), ("12, 5", False)])
def test_a_call_is_compared_with_the_other_calls_of_its_function(runner, other, is_origin):
    _, (finding,), _ = runner.run(TWO_CALLS.format(other))
    assert (finding["origin"] and finding["origin"]["line"]) == (7 if is_origin else None), finding["text"]


def first_blamed(recording):
    return blamed_lines(recording.findings[0])[0].source


def test_a_transpose_that_changes_nothing_is_the_origin(failing):
    with failing() as recording:
        weights, features = torch.rand(4, 1), torch.rand(4, 6)
        weights = torch.transpose(weights, 1, 1)
        torch.mm(weights, features)
    assert "transpose" in recording.findings[0].origin.source


def test_a_factor_that_explains_the_clash_puts_its_layer_first(failing):
    width = 6
    with failing() as recording:
        reader = nn.LSTM(3, width * 2)
        reader(torch.rand(5, 4, 3), (torch.zeros(1, 4, width), torch.zeros(1, 4, width)))
    assert "nn.LSTM" in first_blamed(recording)


class Normed(nn.Module):
    def __init__(self):
        super().__init__()
        self.wide, self.wide_norm = nn.Linear(4, 16), nn.BatchNorm1d(16)
        self.narrow = nn.Linear(16, 8)
        self.narrow_norm = nn.BatchNorm1d(8)

    def forward(self, x):
        x = self.wide_norm(self.wide(x))
        return self.wide_norm(self.narrow(x))


def test_a_layer_that_has_served_an_earlier_line_points_at_its_second_call(failing):
    with failing() as recording:
        Normed()(torch.rand(5, 4))
    assert first_blamed(recording) == "return self.wide_norm(self.narrow(x))"


class Skipping(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 6)
        self.middle = nn.Linear(6, 20)
        self.last = nn.Linear(20, 1)

    def forward(self, x):
        x = self.first(x)
        x = x.relu()
        return self.last(x)


def test_a_layer_that_is_left_out_may_belong_before_an_activation_or_after_it(failing):
    with failing() as recording:
        Skipping()(torch.rand(5, 4))
    (finding,) = recording.findings
    assert finding.origin is None
    assert {each.source for each in finding.suspects[:2]} == {"x = x.relu()", "return self.last(x)"}


def test_an_unread_tensor_is_missed_where_it_would_mend_the_failure(failing):
    def step(model, items, labels):
        labels = labels.float()
        scores = model(items).view(-1)
        return nn.functional.binary_cross_entropy_with_logits(scores, items)

    with failing() as recording:
        step(nn.Embedding(9, 1), torch.arange(5), torch.ones(5, dtype=torch.long))
    assert "with_logits" in first_blamed(recording)


def test_one_of_two_sizes_that_are_read_alike_is_corrected_by_itself(failing):
    with failing() as recording:
        filters = torch.rand(4, 5, 9)
        filters.view(filters.size(0), 1, filters.size(0), filters.size(2))
    assert "(filters.size(0), 1, filters.size(1), filters.size(2))" in recording.findings[0].edits[0].new


class Widened(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first = nn.Linear(4, width)
        self.second = nn.Linear(width * 2, 3)


def test_the_one_layer_that_a_checkpoint_does_not_fit_is_the_first_suspect(failing):
    saved = Widened(6).state_dict() | {"second.weight": torch.zeros(3, 6)}
    with failing(RuntimeError) as recording:
        model = Widened(6)
        model.load_state_dict(saved)
    assert [each.source for each in blamed_lines(recording.findings[0])] == [
        "self.second = nn.Linear(width * 2, 3)",
        "model = Widened(6)",
    ]


def feeds_labels_by_assignment(layer, batches):
    for images, labels in batches:
        images = labels.cpu()
        layer(images)


def feeds_labels_at_the_call(layer, batches):
    for images, labels in batches:
        x, y = images.cpu(), labels.cpu()
    for images, labels in batches:
        x, y = images.cpu(), labels.cpu()
        layer(y), x.sum()


@pytest.mark.parametrize(
    ("program", "line"),
    [(feeds_labels_by_assignment, "images = labels.cpu()"), (feeds_labels_at_the_call, "layer(y), x.sum()")],
)
def test_labels_in_the_place_of_pictures_are_blamed_where_they_took_it(failing, program, line):
    with failing() as recording:
        program(nn.Conv2d(1, 2, 3), [(torch.rand(5, 1, 8, 8), torch.arange(5))])
    assert first_blamed(recording) == line
