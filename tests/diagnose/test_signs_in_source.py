"""What a slip leaves in the source: a variable that goes unread, or a line that differs from its copy."""

import pytest

PROGRAM = """\
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(9, 6)
        self.mix = nn.Linear(4, 6)
        self.head = nn.Linear(6, 1)
    def forward(self, features, ids):
        mixed = self.mix(features.view(-1, 4)) + self.words(ids)
        return self.head(mixed.relu())
def error_of(guess, truth):
    return ((guess - truth) ** 2).mean()
def train(model, loader):
    for features, ids, prices in loader:
        features, prices = features.float(), prices.float()
        guess = model(features, ids)
        loss = error_of(guess.flatten(), prices)
        loss.backward()
def test(model, loader):
    for features, ids, prices in loader:
        with torch.no_grad():
            scores = model(features, ids).squeeze(1)
            print(nn.functional.binary_cross_entropy_with_logits(scores, prices))
def check(model, loader):
    for features, ids, prices in loader:
        scores = model(features, ids).squeeze(1)
        print(nn.functional.binary_cross_entropy(scores.sigmoid(), prices))
rows, kinds, costs = torch.rand(7, 4), torch.arange(7), torch.rand(7)
loader = DataLoader(TensorDataset(rows, kinds, costs), 7)
model = Net()
train(model, loader)
test(model, loader)
check(model, loader)
"""


def planted(right, slip):
    program = PROGRAM.replace(right, slip, 1)
    lines = zip(PROGRAM.splitlines(), program.splitlines(), strict=True)
    return program, next(number for number, (old, new) in enumerate(lines, 1) if old != new)


@pytest.mark.parametrize(
    ("right", "slip", "unread"),
    [
        ("guess = model(features, ids)", "guess = model(prices, ids)", "features"),
        ("features.float(), prices.float()", "prices.float(), prices.float()", "features"),
        ("scores = model(features, ids)", "scores = model(prices, ids)", "features"),
        ("error_of(guess.flatten(), prices)", "error_of(prices, prices)", "guess"),
    ],
)
def test_the_line_that_goes_past_an_unread_variable_is_the_origin(runner, right, slip, unread):
    program, line = planted(right, slip)
    _, findings, _ = runner.run(program)
    assert findings[-1]["origin"]["line"] == line and unread in findings[-1]["text"]


@pytest.mark.parametrize(
    ("slip", "said"), [("source.long()", "has a step more"), ("source[:, 2:].long()", "has 1 in place of 2")]
)
def test_a_line_that_differs_from_its_copy_is_blamed_with_the_difference(runner, slip, said):
    _, (finding,), _ = runner.run(f"""\
import torch
from torch import nn
model = nn.Sequential(nn.Embedding(9, 6), nn.Linear(6, 9))
def train(source):
    wanted = {slip}
    scores = model(source[:, :-1])
    return nn.functional.cross_entropy(scores.transpose(1, 2), wanted)
def test(source):
    wanted = source[:, 1:].long()
    return (model(source[:, :-1]).argmax(2) == wanted).sum()
train(torch.randint(9, (4, 8)))
""")
    blamed = [finding["origin"]] if finding["origin"] else finding["suspects"]
    assert 5 in [each["line"] for each in blamed] and said in finding["text"]


@pytest.mark.parametrize(
    "spare", ["steps, best = len(loader), 0", "count, width = model.mix.weight.shape", "first, last = 1, 2"]
)
def test_unread_variables_that_hold_no_tensor_change_no_answer(runner, spare):
    right = PROGRAM.replace("def train(model, loader):\n", f"def train(model, loader):\n    {spare}\n")
    runner.run(right.replace("view(-1, 4)", "view(4, -1)"), "--fix")
    assert runner.program_after == right


def test_labels_that_an_autoencoder_leaves_unread_change_no_answer(runner):
    right = """\
import torch
from torch import nn
model = nn.Sequential(nn.Linear(12, 3), nn.Linear(3, 12))
def train(batches):
    for pictures, labels in batches:
        rows = pictures.view(-1, 12)
        (model(rows) - rows).square().mean().backward()
train([(torch.rand(5, 3, 4), torch.arange(5))])
"""
    runner.run(right.replace("view(-1, 12)", "view(12, -1)"), "--fix")
    assert runner.program_after == right


def test_a_transpose_of_a_dimension_with_itself_is_blamed_though_only_its_size_was_read(runner):
    program = """\
import torch
def decode(states, first):
    states = states.transpose(0, 0)
    previous = torch.zeros(states.size(0), 6)
    return torch.cat([first, previous], 1), states.mean(1)
decode(torch.rand(9, 4, 6), torch.rand(4, 5))
"""
    _, (finding,), _ = runner.run(program, "--fix")
    assert runner.program_after == program
    assert (finding["origin"] or finding["suspects"][0])["line"] == 3


def test_a_transpose_by_a_variable_may_rightly_do_nothing(runner):
    right = """\
import torch
def rows_of(x, dim):
    x = x.transpose(dim, -1)
    return x.view(-1, 12) @ torch.ones(12, 2)
rows_of(torch.rand(5, 3, 4), 2)
"""
    _, (finding,), _ = runner.run(right.replace("view(-1, 12)", "view(12, -1)"))
    assert finding["origin"]["line"] == 4 and "itself" not in finding["text"]
