"""The warnings about axes and the training loop, on many spellings of each slip and of its correct twin."""

# ruff: noqa: E501  The tables have one line for each program.

import gc
import random
import runpy
import weakref
from textwrap import dedent, indent

import pytest
import torch
from torch import nn

import tensortrace
from tensortrace.capture.watchers import first_passes

HEAD = """
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
torch.manual_seed(0)
"""
MODEL = """
B, T, C, HEADS = {sizes}
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.heads, self.embed, self.out = HEADS, nn.Linear(3, C), nn.Linear(C, 2)
        self.layer = {layer}
    def forward(self, x):
        x = self.embed(x)
        b, t, c = x.shape
{body}
        return self.out(x if x.dim() == 2 else x.mean(1))
net = Net()
for x, y in DataLoader(TensorDataset(torch.randn(3 * B, T, 3), torch.randint(2, (3 * B,))), B, shuffle=True):
    F.cross_entropy(net(x), y).backward()
"""
ATTEND = "x = F.scaled_dot_product_attention(q, q, q)"
SPLIT = "q = x.view(b, t, self.heads, -1).transpose(1, 2)"
MERGE = "x = x.transpose(1, 2).reshape(b, t, c)"
SCORES = f"{SPLIT}; s = q @ q.mT"

# The layer, the model's body with the right and the wrong spelling, and the cause.
AXES = [
    ("None", f"q = {{}}; {ATTEND}; {MERGE}", "x.view(b, t, self.heads, -1).transpose(1, 2)", "x.view(b, self.heads, t, -1)", "reshape-scrambles"),
    ("nn.Linear(C, C)", f"{SPLIT}; {ATTEND}; x = self.layer(x{{}}.reshape(b, t, c))", ".transpose(1, 2)", "", "reshape-scrambles"),
    ("nn.Conv1d(C, C, 1)", "x = self.layer({}).mean(2)", "x.transpose(1, 2)", "x.reshape(b, c, t)", "reshape-scrambles"),
    ("nn.GRU(C, C // 2, batch_first=True, bidirectional=True)", "x = self.layer(x)[1]{}.reshape(b, -1)", ".transpose(0, 1)", "", "reshape-scrambles"),
    ("nn.LSTM(C, C{})", "x = self.layer(x)[0][:, -1]", ", batch_first=True", "", "runs-along-the-batch"),
    ("nn.MultiheadAttention(C, HEADS{})", "x = self.layer(x, x, x)[0]", ", batch_first=True", "", "runs-along-the-batch"),
    ("nn.GRU(C, C{})", "x = self.layer(x.transpose(0, 1))[0].transpose(0, 1)", "", ", batch_first=True", "runs-along-the-batch"),
    ("nn.Linear(C, 1)", "x = (x * self.layer(x).softmax({})).sum(1)", "1", "-1", "softmax-of-one"),
    ("nn.Linear(C, 1)", "x = (x * self.layer(x).softmax({})).sum(1)", "1", "0", "softmax-over-the-batch"),
    ("None", f"{SCORES}; x = s.softmax({{}}) @ q; {MERGE}", "-1", "1", "softmax-along-another-axis"),
    ("None", f"{SCORES}; x = s.softmax({{}}) @ q; {MERGE}", "-1", "-2", "softmax-along-another-axis"),
    ("None", f"{SCORES}; x = s.masked_fill((x[..., 0] > 1)[:, None, {{}}], -9).softmax(-1) @ q; {MERGE}", "None, :", ":, None", "mask-hides-queries"),
    ("None", "x = x.flatten(0, 1) + x.mean(1).{}; x = x.view(b, t, c)", "repeat_interleave(t, dim=0)", "repeat(t, 1)", "copies-in-another-order"),
]  # fmt: skip


def sizes():
    """All different, then with each pair equal, and then some at random from a few numbers."""
    generator = random.Random(0)
    drawn = [
        (*generator.choices((2, 4, 6, 8), k=2), *generator.choice([(8, 2), (8, 4), (16, 4)]))
        for _ in range(3)
    ]
    return [(5, 7, 12, 3), (6, 6, 12, 3), (4, 8, 8, 2), (5, 4, 16, 4), (4, 4, 16, 4), *drawn]


@pytest.fixture
def run(tmp_path):
    count = iter(range(1_000))

    def run(program):
        path = tmp_path / f"program{next(count)}.py"
        path.write_text(program if program.startswith(HEAD) else HEAD + dedent(program))
        with tensortrace.trace() as trace:
            run.variables = runpy.run_path(str(path))
        return trace.findings

    return run


def model(layer, body, spelling, chosen):
    lines = body.format(spelling).replace("; ", "\n")
    return HEAD + MODEL.format(sizes=chosen, layer=layer.format(spelling), body=indent(lines, " " * 8))


def edited(program, finding):
    lines = program.split("\n")
    for edit in reversed(finding.edits):
        lines[edit.location.line - 1 : edit.last_line] = edit.new.split("\n")
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("layer", "body", "right", "wrong", "code"), AXES, ids=[f"{row[4]}-{n}" for n, row in enumerate(AXES)]
)
def test_a_slip_of_axes_is_found_whatever_the_sizes_and_its_choice_restores_the_results(
    run, layer, body, right, wrong, code
):
    for chosen in sizes():
        assert run(model(layer, body, right, chosen)) == [], chosen
        x, meant = run.variables["x"], run.variables["net"]
        findings = run(program := model(layer, body, wrong, chosen))
        assert [finding.code for finding in findings] == [f"shape/{code}"], chosen
        (finding,) = findings
        assert finding.edits and all(edit.condition for edit in finding.edits), chosen
        assert run(edited(program, finding)) == [], chosen
        torch.testing.assert_close(run.variables["net"](x), meant(x))


@pytest.mark.parametrize(
    ("layer", "body"),
    [
        ("nn.Linear(2 * C, C)", "x = self.layer(x[:, : t // 2 * 2].reshape(b, -1, 2 * c))"),
        ("None", "g = x.mT.reshape(b, 2, -1); x = (g - g.mean(-1, keepdim=True)).view(b, c, t).mT"),
        ("None", "q = x.transpose(0, 1).reshape(t, -1, c // self.heads).transpose(0, 1); q = (q @ q.mT).softmax(-1) @ q; x = q.transpose(0, 1).reshape(t, b, c).transpose(0, 1)"),
        ("None", "x = x.mean(1); pairs = x.repeat(b, 1) * x.repeat_interleave(b, dim=0); x = pairs.view(b, b, c)"),
        ("nn.Linear(C, 3)", "x = self.layer(x).softmax(-1).mT @ x"),
        ("None", "x = x.mean(1); x = (x @ x.t()).softmax(0) @ x"),
        ("None", "x = x.mT.contiguous(); x = x * 2; x = x.view(b, c, t).mT"),
        ("None", "x = x + x.mT.reshape(b, t, c).relu().view(b, c, t).mT"),
    ],
)  # fmt: skip
def test_what_only_looks_like_a_slip_of_axes_is_quiet_whatever_the_sizes(run, layer, body):
    for chosen in (*sizes(), (4, 16, 8, 2), (2, 2, 4, 2)):
        assert run(model(layer, body, "", chosen)) == [], chosen


def test_a_collate_function_that_puts_as_many_steps_first_as_there_are_samples_is_not_misread(run):
    program = """
    def steps_first(samples):
        return torch.stack([x for x, _ in samples]).transpose(0, 1), torch.stack([y for _, y in samples])
    gru, data = nn.GRU(3, 2), TensorDataset(torch.randn(12, 4, 3), torch.randint(2, (12,)))
    for x, y in DataLoader(data, 4, shuffle=True, collate_fn=steps_first):
        F.cross_entropy(gru(x)[0][-1], y).backward()
    """
    assert run(program) == []


@pytest.mark.parametrize("workers", [0, 1])
def test_a_reshape_in_a_dataset_is_found_with_and_without_workers(run, workers):
    program = f"""
    class Photos(torch.utils.data.Dataset):
        def __len__(self):
            return 4
        def __getitem__(self, index):
            return torch.rand(8, 8, 3).view(3, 8, 8)
    with torch.no_grad():
        for photos in DataLoader(Photos(), 2, num_workers={workers}, multiprocessing_context={"fork" if workers else None!r}):
            nn.Conv2d(3, 2, 3)(photos)
    """
    (finding,) = run(program)
    assert ".permute(2, 0, 1)" in finding.edits[0].new


LOOP = """
x, y = torch.randn(12, 3), torch.randint(2, (12,))
net = nn.Sequential(nn.Linear(3, 4), nn.Dropout(), nn.Linear(4, 2))
optimizer = torch.optim.{kind}(net.parameters(), lr=0.01)
def update():
    optimizer.step()
def clip():
    nn.utils.clip_grad_norm_(net.parameters(), 1.0)
def by_hand():
    for p in net.parameters():
        p.data.add_(p.grad, alpha=-0.01)
for step in range(6):
    loss = F.cross_entropy(net(x), y)
{body}
"""
LOOPS = {
    "optimizer.zero_grad(); loss.backward(); clip(); optimizer.step()": "",
    "optimizer.zero_grad(set_to_none=False); loss.backward(); update()": "",
    "loss.backward(); optimizer.step(); net.zero_grad()": "",
    "loss.backward(); optimizer.step(); for p in net.parameters(): p.grad.data.zero_()": "",
    "loss.backward(); optimizer.step(); for p in net.parameters(): p.grad.mul_(0.5)": "",
    "loss.backward(); clip(); if step % 3 == 2: optimizer.step();optimizer.zero_grad()": "",
    "optimizer.zero_grad(); loss.backward(); if step > 3: update()": "",
    "optimizer.zero_grad(); loss.backward(); clip(); by_hand()": "",
    "optimizer.zero_grad(); loss.backward(); optimizer.step(); norm = nn.utils.clip_grad_norm_(net.parameters(), 9e9)": "",
    "optimizer.zero_grad(); if step > 3: loss.backward(); optimizer.step()": "",
    "loss.backward(); optimizer.step()": "gradients-never-cleared",
    "loss.backward(); clip(); update()": "gradients-never-cleared",
    "loss.backward(); if step % 2: optimizer.step()": "gradients-never-cleared",
    "loss.backward(); clip(); by_hand()": "gradients-never-cleared",
    "optimizer.zero_grad(); loss.backward()": "backward-without-step",
    "net.zero_grad(set_to_none=False); loss.backward(); clip()": "backward-without-step",
    "optimizer.zero_grad(); optimizer.step()": "step-without-backward",
    "optimizer.zero_grad(); loss.backward(); if step % 2: optimizer.step()": "accumulation-wiped",
    "optimizer.zero_grad(); clip(); loss.backward(); optimizer.step()": "clipped-out-of-turn",
    "optimizer.zero_grad(); loss.backward(); optimizer.step(); clip()": "clipped-out-of-turn",
}


@pytest.mark.parametrize("kind", ["SGD", "AdamW"])
@pytest.mark.parametrize(("body", "code"), LOOPS.items())
def test_the_order_of_a_step(run, kind, body, code):
    findings = run(HEAD + LOOP.format(kind=kind, body=indent(body.replace("; ", "\n"), "    ")))
    assert [finding.code.removeprefix("training/") for finding in findings] == ([code] if code else [])


@pytest.mark.parametrize(
    ("schedule", "is_idle"),
    [
        ("LambdaLR(optimizer, lambda step: min(step / 20, 1))", False),
        ("LambdaLR(optimizer, lambda step: step // 15)", False),
        ("LinearLR(optimizer, 1, 0, 38)", False),
        ("CosineAnnealingLR(optimizer, 10)", False),
        ("OneCycleLR(optimizer, 0.1, 40)", False),
        ("LinearLR(optimizer, 1, 0, 10)", True),
        ("ExponentialLR(optimizer, 0.3)", True),
    ],
)
def test_a_rate_may_begin_at_zero_pass_through_it_or_end_there(run, schedule, is_idle):
    program = f"""
    weight = torch.ones(2, requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=0.1)
    scheduler = torch.optim.lr_scheduler.{schedule}
    for _ in range(40):
        optimizer.zero_grad()
        weight.square().sum().backward()
        optimizer.step()
        scheduler.step()
    """
    assert [finding.check for finding in run(program)] == ["lost-updates"] * is_idle


def test_a_long_run_is_reviewed_once(run, monkeypatch):
    reviewed, review = [], first_passes.slips_in
    monkeypatch.setattr(first_passes, "slips_in", lambda stretch: reviewed.append(stretch) or review(stretch))
    body = "    optimizer.zero_grad()\n    loss.backward()\n    optimizer.step()"
    assert run(HEAD + LOOP.format(kind="Adam", body=body).replace("range(6)", "range(100)")) == []
    assert len(reviewed) == 1


SCORING = """
net, x = nn.Linear(4, 4), torch.randn(4, 4)
loader = DataLoader(TensorDataset(x, torch.arange(4)), 4)
def train(dim):
    for rows, labels in loader:
        F.nll_loss(net(rows).log_softmax(dim), labels).backward()
train(1)
"""


def test_a_second_call_of_a_function_is_reviewed_only_if_it_runs_differently(run, monkeypatch):
    reviewed, review = [], first_passes.slips_in
    monkeypatch.setattr(first_passes, "slips_in", lambda stretch: reviewed.append(stretch) or review(stretch))
    assert run(SCORING + "train(1)") == []
    assert len(reviewed) == 1
    assert [finding.kind for finding in run(SCORING + "train(0)")] == ["shape"]


def test_the_watchers_keep_no_model_and_hash_no_optimizer():
    class Unhashable(torch.optim.SGD):
        __hash__ = None

    with tensortrace.trace() as trace:
        net = nn.Sequential(nn.Linear(2, 2), nn.Dropout())
        optimizer = Unhashable(net.parameters())
        for _ in range(3):
            net(torch.ones(2, 2)).sum().backward()
            optimizer.step()
        references = [weakref.ref(each) for each in (net, optimizer, net[0].weight, net[0].weight.grad)]
        del net, optimizer
        gc.collect()
        assert [reference() for reference in references] == [None] * 4
    assert [finding.code for finding in trace.findings] == ["training/gradients-never-cleared"]
