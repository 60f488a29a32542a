"""Slips of the kinds that people's programs have. `--fix` gives back the program as it was, or leaves it."""

import pytest

MODEL = """\
import torch
from torch import nn
class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(3, 2)
    def forward(self, values):
        return self.mix(values.tanh())
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1 = nn.Linear(4, 6)
        self.bn1 = nn.BatchNorm1d(6)
        self.fc2 = nn.Linear(6, 7)
        self.bn2 = nn.BatchNorm1d(7)
        self.gate = Gate()
        self.side = nn.Linear(4, 7)
        self.head = nn.Linear(14, 3)
    def forward(self, x):
        first = self.fc1(x)
        h = self.bn1(first)
        h = self.fc2(h)
        h = self.bn2(h)
        joined = torch.cat([h, self.side(x)], 1)
        scores = self.head(joined)
        return self.gate(scores), first
Net()(torch.ones(5, 4))
"""


@pytest.mark.parametrize(
    ("right", "slip"),
    [
        ("self.fc2(h)", "self.fc1(h)"),
        ("self.bn2(h)", "self.bn1(h)"),
        ("torch.cat(", "torch.stack("),
        ("self.gate(scores)", "self.gate(joined)"),
    ],
)
def test_a_slip_in_a_forward_is_undone(runner, right, slip):
    runner.run(MODEL.replace(right, slip), "--fix")
    assert runner.program_after == MODEL


def test_a_twin_that_would_not_take_the_tensor_is_only_offered(runner):
    program = MODEL.replace("self.fc2(h)", "self.fc1(h)").replace("nn.Linear(6, 7)", "nn.Linear(9, 7)")
    _, (finding,), _ = runner.run(program, "--fix")
    assert runner.program_after == program and "self.fc2(h)" in finding["edits"][0]["new"]


@pytest.mark.parametrize("lookup", ['getattr(self, f"stage{n}")', "list(self.children())[n - 1]"])
def test_a_layer_that_is_looked_up_as_the_model_runs_is_not_called_unused(runner, lookup):
    _, (finding,), _ = runner.run(f"""\
import torch
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stage1 = nn.Linear(4, 6)
        self.stage2 = nn.Linear(7, 3)
    def forward(self, x):
        for n in (1, 2):
            x = {lookup}(x)
        return x
Net()(torch.ones(5, 4))
""")
    assert "never called" not in finding["text"] and "unused" not in finding["text"]


AGENT = """\
import torch
from torch import nn
from torch.nn.utils import weight_norm
class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = weight_norm(nn.Linear(4, 6))
        self.norms = nn.ModuleList([nn.BatchNorm1d(6)])
        self.heads = nn.ModuleList([weight_norm(nn.Linear(6, 1))])
    def forward(self, x):
        return self.heads[0](self.norms[0](self.layer(x)))
class Agent:
    def __init__(self):
        self.actor = nn.Linear(4, 4)
        self.critic = Critic()
    def move(self):
        if torch.cuda.is_available():
            self.actor.cuda()
            self.critic.cuda()
agent = Agent()
agent.move()
state = torch.ones(5, 4)
agent.critic(agent.actor(state.cuda() if torch.cuda.is_available() else state))
"""


@pytest.mark.parametrize(
    ("right", "slip"),
    [
        ("nn.ModuleList([nn.BatchNorm1d(6)])", "[nn.BatchNorm1d(6)]"),
        ("nn.ModuleList([weight_norm(nn.Linear(6, 1))])", "[weight_norm(nn.Linear(6, 1))]"),
        ("            self.critic.cuda()\n", ""),
    ],
)
def test_a_part_that_stayed_on_the_cpu_moves_as_the_others_do(runner, right, slip):
    runner.run(AGENT.replace(right, slip), "--fix", "--rehearse-cuda")
    assert runner.program_after == AGENT


PACKING = """\
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence
steps = nn.Embedding(9, 4)(torch.ones(3, 7).long())
packed = pack_padded_sequence(steps, [7, 4, 2])
"""


def test_packing_that_takes_the_batch_for_the_steps_is_told_so(runner):
    _, (finding,), _ = runner.run(PACKING)
    assert "[7, 4, 2], batch_first=True)" in finding["edits"][0]["new"]
    assert not any("unsqueeze" in edit["new"] for edit in finding["edits"])


def test_an_output_that_is_passed_in_the_place_of_lengths_is_not_detached(runner):
    program = """\
import torch
def masked(states, lengths):
    return [row[:length] for row, length in zip(states, lengths.numpy())]
states, lengths = torch.nn.Linear(3, 4)(torch.ones(5, 3)), torch.tensor([1, 2, 3, 4, 4])
masked(states, lengths)
"""
    runner.run(program.replace("\nmasked(states, lengths)", "\nmasked(lengths, states)"), "--fix")
    assert runner.program_after == program


def test_a_move_that_only_some_runs_make_is_added_for_every_later_use(runner):
    program = """\
import torch
def train(layer, batches, on_gpu):
    for batch in batches:
        x, y = batch
        if on_gpu:
            x, y = x.cuda(), y
        scores = layer(x)
        loss = torch.nn.functional.cross_entropy(scores, y)
        print(loss.item(), (scores.argmax(1) == y).sum().item())
train(torch.nn.Linear(4, 3).cuda(), [(torch.ones(5, 4), torch.ones(5).long())], True)
"""
    runner.run(program, "--fix", "--rehearse-cuda")
    assert runner.run(runner.program_after, "--rehearse-cuda")[1] == []


HEADS = """\
import torch
from torch import nn
class Heads(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(4, 13)
        self.classes = nn.Linear(13, 10)
        self.mean = nn.Linear(13, 2)
        self.parts = nn.ModuleList([nn.Linear(4, 6) for _ in range(3)])
        self.mix = nn.Linear(3 * 6, 5)
    def forward(self, x):
        h = self.body(x)
        classes = self.classes(h)
        mean = self.mean(h)
        joined = torch.cat([part(x) for part in self.parts], dim=-1)
        return classes, mean, self.mix(joined)
Heads()(torch.ones(5, 7, 4))
"""


@pytest.mark.parametrize(("right", "slip"), [("(13, 10)", "(10, 13)"), ("(3 * 6, 5)", "(6, 5)")])
def test_a_wrong_size_beside_other_heads_is_not_hidden(runner, right, slip):
    program = HEADS.replace(right, slip)
    _, (finding,), _ = runner.run(program, "--fix")
    assert runner.program_after in (program, HEADS)
    assert f"nn.Linear{slip}" in finding["text"]


def test_a_table_whose_switch_for_training_goes_unused_is_not_made_a_buffer(runner):
    program = """\
import numpy as np, torch
class Smooth(torch.nn.Module):
    def __init__(self, trainable=True):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(1))
        self.taps = torch.from_numpy(np.hanning(5)).float()
    def forward(self, x):
        return x * self.gain @ self.taps
Smooth().cuda()(torch.ones(3, 5).cuda()).sum().backward()
"""
    _, (finding,), _ = runner.run(program, "--fix", "--rehearse-cuda")
    assert runner.program_after == program and finding["origin"]["line"] == 6


def test_a_layer_that_bears_its_operator_s_name_is_mended_where_it_is_built(runner):
    program = """\
import torch
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 3, 3)
        self.flatten = nn.Flatten()
        self.head = nn.Linear(3 * 4 * 6, 2)
    def forward(self, x):
        x = self.flatten(self.conv(x))
        return self.head(x)
Net()(torch.ones(5, 1, 6, 8))
"""
    runner.run(program.replace("Flatten()", "Flatten(0)"), "--fix")
    assert runner.program_after == program
