"""A sure cast, move or detach leaves no crash and keeps the meaning. Anything else is a choice."""

import textwrap

import pytest

HEAD = """\
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
"""


def fixed(runner, program):
    """The error's finding, and the program after one round of --fix."""
    program = HEAD + textwrap.dedent(program)
    status, findings, output = runner.run(program, "--fix", "--rehearse-cuda")
    assert status, output
    return findings[-1], program, runner.program_after


def mended(runner, program):
    """The lines that one round writes, which must be enough."""
    finding, before, after = fixed(runner, program)
    status, _, output = runner.run(after, "--rehearse-cuda")
    assert not status, f"{finding['text']}\n{output}"
    return [line.strip() for line in after.splitlines() if line not in before.splitlines()]


def conditions(runner, program):
    """Of a program that gets no sure edit."""
    finding, before, after = fixed(runner, program)
    assert after == before, finding["text"]
    return list(dict.fromkeys(edit["condition"] for edit in finding["edits"]))


KEPT = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.kept = {value}
            self.out = nn.Linear(4, 1)
            {more}
        def reset_parameters(self):
            nn.init.xavier_uniform_(self.kept)
        def forward(self, x):
            return self.out(x * self.kept)
    Net().to(device)(torch.ones(4, 4, device=device)).sum().backward()
"""


@pytest.mark.parametrize(
    ("value", "more"),
    [
        ("torch.zeros(1, 4)", ""),
        ("torch.randn(4, 4) * 0.02", ""),
        ("0.1 * torch.ones(4)", ""),
        ("torch.tensor([2.0])", ""),
        ("0.1 * torch.rand(4, dtype=torch.cfloat)", ""),
        ("torch.empty(4, 4)", "nn.init.normal_(self.kept)"),
        ("torch.FloatTensor(np.random.randn(4, 4))", ""),
    ],
)
def test_tensor_that_may_be_a_weight_gets_both_readings(runner, value, more):
    found = conditions(runner, KEPT.format(value=value, more=more))
    assert found == ["it is to be learned", "it is to stay as it is"]


@pytest.mark.parametrize(
    ("value", "more", "new"),
    [
        ("torch.ones(4, 4).tril()", "", "register_buffer"),
        ("torch.arange(4.0).sin()", "", "register_buffer"),
        ("torch.tensor([0.4, 0.5, 0.6, 0.7])", "", "register_buffer"),
        ("torch.zeros(4, dtype=torch.bool)", "", "register_buffer"),
        ("torch.empty(4, 4)", "self.reset_parameters()", "nn.Parameter"),
    ],
)
def test_table_becomes_a_buffer_and_a_proved_weight_a_parameter(runner, value, more, new):
    (line,) = mended(runner, KEPT.format(value=value, more=more))
    assert new in line


TWO_PARTS = """
    class Pair(nn.Module):
        def __init__(self, first, second):
            super().__init__()
            self.first, self.second = first, second
        def forward(self, x):
            return self.second(self.first(x))
    def train(net, where):
        return net(torch.ones(2, 3).to(where))
    first = nn.Linear(3, 4)
    pair = Pair(first, nn.Linear(4, 1))
    train(pair, device)
"""
BY_A_METHOD = """
    class Agent(nn.Module):
        def __init__(self):
            super().__init__()
            self.actor = nn.Sequential(nn.Linear(3, 2))
            self.critic = nn.Sequential(nn.Linear(3, 1))
        def act(self, x):
            return self.actor(x), self.critic(x)
    agent = Agent()
    agent.act(torch.ones(2, 3).to(device))
"""
GUARDED = """
    maker = nn.Linear(3, 4)
    critic = nn.Linear(4, 1)
    x = torch.ones(2, 3)
    if torch.cuda.is_available():
        critic.cuda()
        x = x.cuda()
    critic(maker(x))
"""
SEVERAL_USES = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.words, self.places = nn.Embedding(9, 4), nn.Embedding(9, 4)
        def forward(self, ids):
            words = self.words(ids)
            places = self.places(torch.arange(ids.size(1), device=ids.device))
            return (words + places) * (ids > 0)[..., None]
    net = Net().to(device)
    net(torch.randint(9, (2, 5)).to(device))
    net(torch.from_numpy(np.arange(6).reshape(2, 3)))
"""
FROM_A_HELPER = """
    text = torch.randint(9, (40,))
    def get_batch(i):
        x = text[i : i + 5]
        y = text[i + 1 : i + 6]
        return x, y
    net = nn.Embedding(9, 9).to(device)
    x, y = get_batch(0)
    F.cross_entropy(net(x), y), x * y
    x, y = get_batch(5)
    F.cross_entropy(net(x), y)
"""
ROLLOUT = """
    values = torch.zeros(3, 2)
    rewards = torch.ones(3, 2).to(device)
    for step in range(3):
        values[step] = rewards[step] * 2
    rewards[0] - values[0]
    rewards + values
    (rewards * values).sum()
"""
ALSO_FOR_NUMPY = """
    net, labels = nn.Linear(3, 2).to(device), torch.tensor([0, 1])
    scores = net(torch.ones(2, 3, device=device))
    F.cross_entropy(scores, labels)
    np.bincount(labels.numpy())
"""
FLOAT64 = "net = nn.Linear(3, 2).to(device)\nx = torch.from_numpy(np.ones((2, 3)))\nnet(x)"
LOSS = "loss = nn.Linear(3, 1).to(device)(torch.ones(3, device=device)).sum()\n"
REPEATED = """
    labels, scores = torch.full((4,), 1), torch.rand(4)
    first = F.binary_cross_entropy(scores, labels)
    second = F.binary_cross_entropy(scores / 2, labels)
"""


@pytest.mark.parametrize(
    ("program", "new"),
    [
        (TWO_PARTS, "pair = Pair(first, nn.Linear(4, 1)).to(device)"),
        (BY_A_METHOD, "agent = Agent().to(device)"),
        (GUARDED, "maker.cuda()"),
        (SEVERAL_USES, "net(torch.from_numpy(np.arange(6).reshape(2, 3)).to(device))"),
        (FROM_A_HELPER, "return x.to(device), y.to(device)"),
        (ROLLOUT, "values = torch.zeros(3, 2, device=device)"),
        (ALSO_FOR_NUMPY, "F.cross_entropy(scores, labels.to(scores.device))"),
        (FLOAT64, "x = torch.from_numpy(np.ones((2, 3))).float()"),
        (LOSS + "loss.numpy()", "loss.detach().cpu().numpy()"),
        (LOSS + "np.exp(loss)", "np.exp(loss.detach().cpu())"),
        (LOSS + "log = [loss]\nnp.mean(log)", "np.mean([item.detach().cpu() for item in log])"),
        (REPEATED, "second = F.binary_cross_entropy(scores / 2, labels.float())"),
    ],
    ids=lambda value: value.strip().splitlines()[-1].strip(),
)
def test_one_round_leaves_no_crash(runner, program, new):
    assert new in mended(runner, program)


def test_move_does_not_hide_the_wrong_tensor(runner):
    program = """
        net, pictures = nn.Linear(3, 2).to(device), torch.rand(8, 3)
        for (batch,) in DataLoader(TensorDataset(pictures), batch_size=4):
            batch = batch.to(device)
            net(pictures)
    """
    assert conditions(runner, program) == ["pictures is meant here, and not batch"]


MIXED = """
    def mix(x, labels, share):
        return share * x, labels
    x, y, share = torch.rand(4, 4), torch.rand(4), torch.tensor(0.3)
    mixed, labels = mix(x.to(device), y.to(device), y)
    mixed.sum() * share
"""
KEPT_FOR_A_PLOT = """
    shown, targets = torch.rand(4), torch.rand(4, device=device)
    shown.mean(), targets.mean()
    F.mse_loss(torch.rand(4, device=device), shown)
"""
COPY_UNREAD = """
    y = torch.rand(4)
    moved = y.to(device)
    F.mse_loss(torch.rand(4, device=device), y)
"""
ONLY_FOR_THIS = """
    noise, mean = torch.randn(4), torch.rand(4, device=device)
    noise * mean.exp() + mean
"""


@pytest.mark.parametrize(
    ("program", "condition"),
    [
        (MIXED, "share is meant here, though labels is a moved copy of it"),
        (KEPT_FOR_A_PLOT, "shown is meant here, and not targets"),
    ],
    ids=["a moved copy", "a like tensor"],
)
def test_move_is_a_choice_beside_a_tensor_that_is_on_the_device_already(runner, program, condition):
    assert conditions(runner, program) == [condition]


@pytest.mark.parametrize("program", [COPY_UNREAD, ONLY_FOR_THIS], ids=["copy unread", "like tensor"])
def test_tensor_with_no_other_use_is_still_moved(runner, program):
    assert mended(runner, program)


def test_state_of_another_width_than_the_table_is_not_taken_for_scores(runner):
    assert conditions(runner, "state = nn.Linear(3, 4)(torch.ones(2, 3))\nnn.Embedding(9, 4)(state)") == []


def test_line_that_also_runs_on_the_cpu_is_not_given_a_fixed_device(runner):
    program = """
        def apply(layers):
            return layers[0](torch.from_numpy(np.ones((2, 3), dtype="float32")))
        apply([nn.Linear(3, 1)])
        apply([nn.Linear(3, 1).to(device)])
    """
    assert conditions(runner, program) == []


def test_move_that_leaves_a_clash_of_shapes_is_a_choice(runner):
    program = "x = torch.ones(2, 3)\nx.to(device)\ntorch.cat([torch.ones(2, 4, device=device), x])"
    finding, before, after = fixed(runner, program)
    assert after == before, finding["text"]


def test_array_that_goes_into_the_loss_is_not_detached_unasked(runner):
    found = conditions(
        runner,
        """
        out = nn.Linear(3, 2)(torch.ones(4, 3))
        penalty = np.abs(out.numpy()).mean()
        (out.sum() + torch.tensor(penalty)).backward()
        """,
    )
    assert found == ["no loss is computed from the array"]


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        (
            "ids, scores = torch.randint(9, (4, 1)), torch.rand(4, 9)\nF.softmax(ids, -1)",
            ["ids is meant here, and not scores"],
        ),
        ("pictures, kinds = torch.rand(4, 3), torch.randint(2, (4,))\nnn.Linear(3, 2)(kinds)", []),
        ("x, keep = torch.rand(4).round(), torch.ones(4).bool()\ntorch.where(x, keep, x + 1)", []),
    ],
    ids=["another tensor fits", "the shape is wrong too", "swapped arguments fit"],
)
def test_cast_does_not_hide_the_wrong_tensor(runner, program, expected):
    assert conditions(runner, program) == expected


@pytest.mark.parametrize(
    ("layer", "use", "is_sure"),
    [("GRU", "out[:, -1]", True), ("LSTM", "out.mean(1)", True), ("GRU", "out.squeeze(0)", False)],
)
def test_pair_is_unpacked_only_if_the_outputs_must_be_meant(runner, layer, use, is_sure):
    program = f"out = nn.{layer}(3, 4, batch_first=True)(torch.ones(2, 5, 3))\n{use}"
    if is_sure:
        assert mended(runner, program)[0].startswith("out, _ = ")
    else:
        assert conditions(runner, program) == ["you mean its outputs", "you mean its final state"]


@pytest.mark.parametrize(
    "program",
    [
        KEPT.format(value="torch.ones(4, 4).tril()", more=""),
        "x = torch.randint(0, 256, (2, 3, 8, 8), dtype=torch.uint8)\nnn.Conv2d(3, 4, 3)(x)",
        GUARDED,
    ],
    ids=["buffer", "pixels", "move"],
)
def test_comments_and_strings_change_no_edit(runner, program):
    words = "load_state_dict(x) Normalize( 127.5 x.numpy() is_available requires_grad=True"
    chatty = f'{textwrap.dedent(program)}\n# {words}\nnote = "{words}"\n'
    assert mended(runner, chatty) == mended(runner, program)


def test_an_entry_that_a_collate_function_leaves_as_a_list_is_not_moved(runner):
    lines = mended(
        runner,
        """
        def collate(samples):
            rows, labels, lengths = zip(*samples)
            return torch.stack(rows), torch.stack(labels), list(lengths)
        def mean_of(loss, lengths):
            return loss / len(lengths)
        model = nn.Linear(3, 1).to(device)
        for x, y, lengths in DataLoader([(torch.ones(3), torch.ones(1), 3)] * 4, 2, collate_fn=collate):
            mean_of(F.mse_loss(model(x), y), lengths)
        """,
    )
    assert lines == ["x, y = x.to(device), y.to(device)"]


def test_a_move_does_not_go_by_the_parameters_of_a_layer_that_has_none(runner):
    _, _, after = fixed(
        runner,
        """
        class Smooth(nn.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("window", torch.ones(3))
            def forward(self, x):
                return x * self.window
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.smooth, self.head = Smooth(), nn.Linear(3, 1)
            def forward(self, x):
                return self.head(self.smooth(x))
        del device
        Net().cuda().forward(torch.ones(2, 3) + 1)
        """,
    )
    assert "self.smooth.parameters()" not in after


def test_a_weight_that_numpy_drew_gets_both_readings(runner):
    program = KEPT.format(
        value="torch.from_numpy(np.linalg.qr(np.random.rand(4, 4).astype('f'))[0])", more=""
    )
    assert conditions(runner, program) == ["it is to be learned", "it is to stay as it is"]


def test_a_cast_at_one_of_many_uses_is_a_choice(runner):
    program = """
        def score(table, tags):
            first = table.gather(1, tags)
            second = table[0][tags]
            third = table[1][tags]
            return first + second + third + table[2][tags]
        drawn = torch.zeros(3, 1)
        print(drawn.mean())
        score(torch.rand(3, 4), drawn.round())
    """
    (condition,) = conditions(runner, program)
    assert condition.startswith("tags is to stay as it is")


def test_a_move_does_not_go_by_an_attribute_that_is_set_later(runner):
    _, _, after = fixed(
        runner,
        """
        class Solver:
            def __init__(self):
                self.build()
                self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
            def build(self):
                self.model = nn.Linear(3, 1)
            def run(self):
                return self.model(torch.ones(2, 3).to(self.device))
        Solver().run()
        """,
    )
    assert "nn.Linear(3, 1).to(self.device)" not in after
