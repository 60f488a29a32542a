"""Where sizes coincide, a wrong edit runs too. So a sure edit has to give the original's values."""

import re
import textwrap
import warnings

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

SIZES = (4, 6, 8)
REMOVABLE = re.compile(r"<<(.*?)>>")
PROGRAM = """\
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
BATCH, STEPS, WIDTH = {sizes}


class Model(nn.Module):
    def __init__(self):
        super().__init__()
{layers}

    def forward(self, x, mask):
{forward}


x = {data}
mask = torch.rand(BATCH, STEPS) > 0.3
mask[:, 0] = True
out = Model()(x, mask)
"""
TOKENS = "torch.randint(0, 20, (BATCH, STEPS))"
SEQUENCES = "torch.randn(BATCH, STEPS, WIDTH)"
PICTURES = "torch.randn(BATCH, STEPS, STEPS, WIDTH)"
LAYERS = {
    "embed": "nn.Embedding(20, WIDTH)",
    "positions": "nn.Embedding(STEPS, WIDTH)",
    "project": "nn.Linear(WIDTH, WIDTH)",
    "keys": "nn.Linear(WIDTH, WIDTH)",
    "score": "nn.Linear(WIDTH, 1)",
    "head": "nn.Linear(WIDTH, 3)",
    "joint": "nn.Linear(2 * WIDTH, 3)",
    "conv": "nn.Conv1d(WIDTH, WIDTH, 3, padding=1)",
    "maps": "nn.Conv2d(WIDTH, WIDTH, 3, padding=1)",
    "norm": "nn.BatchNorm1d(WIDTH)",
    "layer_norm": "nn.LayerNorm(WIDTH)",
    "gru": "nn.GRU(WIDTH, WIDTH, batch_first=True)",
    "cell": "nn.GRUCell(WIDTH, WIDTH)",
    "steps_first": "nn.GRU(WIDTH, WIDTH)",
    "attend": "nn.MultiheadAttention(WIDTH, 2)",
    "scale": "nn.Parameter(torch.randn(WIDTH))",
}
# Each model's data and its forward. A step between << and >> is one that may be removed.
MODELS = {
    "masked embedding": (TOKENS, "return self.embed(x) * mask<<.unsqueeze(-1)>>"),
    "masked mean": (
        TOKENS,
        """
        h = self.embed(x) * mask<<.unsqueeze(2)>>
        return self.head(h.sum(1) / mask.sum(1<<, keepdim=True>>))
        """,
    ),
    "masked maximum": (
        SEQUENCES,
        """
        h = self.project(x).masked_fill(~mask<<.unsqueeze(-1)>>, -1e4)
        return self.head(h.max(1).values)
        """,
    ),
    "attention": (
        TOKENS,
        """
        h = self.embed(x)
        scores = self.project(h) @ self.keys(h)<<.transpose(1, 2)>>
        scores = scores.masked_fill(~mask<<.unsqueeze(1)>>, -1e4)
        return scores.softmax(-1) @ h
        """,
    ),
    "heads": (
        SEQUENCES,
        """
        q = self.project(x).view(BATCH, STEPS, 2, -1)<<.transpose(1, 2)>>
        k = self.keys(x).view(BATCH, STEPS, 2, -1)<<.transpose(1, 2)>>
        scores = q @ k<<.transpose(-2, -1)>>
        scores = scores.masked_fill(~mask<<.unsqueeze(1)>><<.unsqueeze(2)>>, -1e4)
        return (scores.softmax(-1) @ k).transpose(1, 2).reshape(BATCH, STEPS, WIDTH)
        """,
    ),
    "attention pool": (
        SEQUENCES,
        """
        weights = self.score(x).squeeze(-1).softmax(1)
        return self.head((x * weights<<.unsqueeze(-1)>>).sum(1))
        """,
    ),
    "query": (
        TOKENS,
        """
        h = self.embed(x)
        query = self.project(h.mean(1))
        weights = torch.bmm(h, query<<.unsqueeze(2)>>).softmax(1)
        return torch.bmm(weights<<.transpose(1, 2)>>, h)
        """,
    ),
    "bmm pool": (
        SEQUENCES,
        """
        weights = self.score(x).squeeze(2).softmax(1)
        return torch.bmm(weights<<.unsqueeze(1)>>, x).squeeze(1)
        """,
    ),
    "similarity": (
        SEQUENCES,
        """
        pooled = self.project(x).mean(1)
        return pooled @ self.keys(x[:, 0])<<.t()>>
        """,
    ),
    "conv1d": (
        TOKENS,
        """
        h = self.conv(self.embed(x)<<.transpose(1, 2)>>).relu()
        return self.head(h<<.transpose(1, 2)>>)
        """,
    ),
    "masked conv1d": (
        TOKENS,
        """
        h = self.conv(self.embed(x)<<.permute(0, 2, 1)>>)
        h = h * mask<<.unsqueeze(1)>>
        return self.head(h.amax(2))
        """,
    ),
    "residual conv1d": (
        SEQUENCES,
        """
        h = self.project(x)
        return self.layer_norm(h + self.conv(h<<.transpose(1, 2)>>)<<.transpose(1, 2)>>)
        """,
    ),
    "batch norm": (
        TOKENS,
        """
        h = self.norm(self.embed(x)<<.transpose(1, 2)>>)
        return self.head(h<<.transpose(1, 2)>>)
        """,
    ),
    "centred features": (
        SEQUENCES,
        """
        centred = x - x.mean(-1<<, keepdim=True>>)
        return self.head(centred / x.std(-1<<, keepdim=True>>))
        """,
    ),
    "centred steps": (TOKENS, "h = self.embed(x)\nreturn h - h.mean(1<<, keepdim=True>>)"),
    "shares": (
        SEQUENCES,
        """
        scores = self.score(x).squeeze(-1).exp() * mask
        return scores / scores.sum(1<<, keepdim=True>>)
        """,
    ),
    "unit length": (
        TOKENS,
        """
        pooled = self.embed(x).mean(1)
        return self.head(pooled / pooled.norm(dim=1<<, keepdim=True>>))
        """,
    ),
    "gate": (
        TOKENS,
        """
        h = self.embed(x)
        gate = self.project(h.mean(1)).sigmoid()
        return h * gate<<.unsqueeze(1)>>
        """,
    ),
    "context": (
        SEQUENCES,
        """
        summary = self.project(x.mean(1))<<.unsqueeze(1)>>.expand(-1, STEPS, -1)
        return self.joint(torch.cat([x, summary], -1))
        """,
    ),
    "positions of steps first": (
        TOKENS,
        """
        h = self.embed(x<<.t()>>) + self.positions(torch.arange(STEPS))<<.unsqueeze(1)>>
        return self.steps_first(h)[0][-1]
        """,
    ),
    "first state": (
        TOKENS,
        """
        h = self.embed(x)
        states, _ = self.gru(h, self.project(h.mean(1))<<.unsqueeze(0)>>)
        return self.head(states[:, -1])
        """,
    ),
    "steps first": (
        TOKENS,
        """
        h = self.embed(x)
        states, _ = self.steps_first(h<<.transpose(0, 1)>>)
        return states<<.transpose(0, 1)>> * mask<<.unsqueeze(-1)>>
        """,
    ),
    "cell": (
        SEQUENCES,
        """
        state = torch.zeros(x.size(0), WIDTH)
        for step, is_word in zip(x<<.transpose(0, 1)>>, mask<<.t()>>):
            state = torch.where(is_word<<.unsqueeze(1)>>, self.cell(step, state), state)
        return self.head(state)
        """,
    ),
    "causal attention": (
        SEQUENCES,
        """
        batch, steps, width = x.shape
        q = self.project(x).view(batch, steps, 2, width // 2)<<.transpose(1, 2)>>
        h = F.scaled_dot_product_attention(q, q, q, torch.ones(steps, steps).tril().bool())
        return self.head(h<<.transpose(1, 2)>>.flatten(2))
        """,
    ),
    "distances": (
        SEQUENCES,
        """
        first, second = self.project(x.mean(1)), self.keys(x[0])
        return (first<<.unsqueeze(1)>> - second).pow(2).sum(-1)
        """,
    ),
    "mask of lengths": (
        TOKENS,
        """
        is_word = torch.arange(x.size(1)) < mask.sum(1)<<.unsqueeze(1)>>
        return (self.embed(x) * is_word<<.unsqueeze(2)>>).sum(1)
        """,
    ),
    "stable softmax": (
        SEQUENCES,
        """
        scores = x @ self.keys(x)<<.transpose(1, 2)>>
        scores = (scores - scores.amax(-1<<, keepdim=True>>)).exp()
        return scores / scores.sum(-1<<, keepdim=True>>) @ x
        """,
    ),
    "library attention": (
        TOKENS,
        """
        h = self.embed(x)<<.transpose(0, 1)>>
        return self.attend(h, h, h, key_padding_mask=~mask)[0].mean(0)
        """,
    ),
    "loss of each step": (
        TOKENS,
        """
        scores = self.head(self.embed(x))
        return F.cross_entropy(scores<<.transpose(1, 2)>>, x % 3)
        """,
    ),
    "chosen scores": (
        TOKENS,
        """
        scores = self.project(self.embed(x)).log_softmax(-1)
        return scores.gather(2, (x % 3)<<.unsqueeze(-1)>>)
        """,
    ),
    "channels last": (
        PICTURES,
        """
        h = self.maps(x<<.permute(0, 3, 1, 2)>>).relu()
        return self.head(h<<.permute(0, 2, 3, 1)>>)
        """,
    ),
    "scaled channels": (
        PICTURES,
        """
        h = self.maps(x.permute(0, 3, 1, 2)) * self.scale<<.unsqueeze(1)>><<.unsqueeze(2)>>
        return h - h.mean((2, 3)<<, keepdim=True>>)
        """,
    ),
    "patches": (
        PICTURES,
        """
        h = self.maps(x.permute(0, 3, 1, 2)).flatten(2)<<.transpose(1, 2)>>
        return self.head(self.layer_norm(h).mean(1))
        """,
    ),
}
FAULTS = [(name, n) for name, (_, forward) in MODELS.items() for n in range(len(REMOVABLE.findall(forward)))]


def written(name, sizes, without=None):
    data, forward = MODELS[name]
    parts = REMOVABLE.split(textwrap.dedent(forward).strip())
    forward = "".join(part for n, part in enumerate(parts) if not (n % 2 and n // 2 == without))
    layers = "\n".join(
        f"self.{key} = {LAYERS[key]}" for key in dict.fromkeys(re.findall(r"self\.(\w+)", forward))
    )
    layers, forward = (textwrap.indent(text, " " * 8) for text in (layers, forward))
    return PROGRAM.format(sizes=", ".join(map(str, sizes)), layers=layers, forward=forward, data=data)


def output_of(program):
    """None if it crashes."""
    names = {"__name__": "model"}
    with torch.random.fork_rng(), warnings.catch_warnings(action="ignore"):
        try:
            exec(program, names)
        except (RuntimeError, ValueError, IndexError, AssertionError):
            return None
    return names["out"]


def is_restored(original, repaired):
    wanted, got = output_of(original), output_of(repaired)
    return got is not None and got.shape == wanted.shape and torch.allclose(got, wanted, atol=1e-5)


def gets_a_sure_edit(runner, name, removed, sizes):
    """It fails if that edit does not restore the values."""
    broken = written(name, sizes, without=removed)
    _, _, output = runner.run(broken, "--fix")
    assert "internal error in tensortrace" not in output
    is_edited = runner.program_after != broken
    assert not is_edited or is_restored(written(name, sizes), runner.program_after), output
    return is_edited


def test_a_sure_edit_restores_the_values(runner):
    edited = []

    @settings(derandomize=True, deadline=None, database=None, max_examples=60)
    @given(st.sampled_from(FAULTS), st.tuples(*[st.sampled_from(SIZES)] * 3))
    def check(fault, sizes):
        name, removed = fault
        assume(output_of(written(name, sizes, without=removed)) is None)
        is_edited = gets_a_sure_edit(runner, name, removed, sizes)
        if len(set(sizes)) < len(sizes):
            edited.append(is_edited)

    check()
    assert sum(edited) > len(edited) / 4 > 5, "too few sure edits where sizes coincide"


@pytest.mark.parametrize(
    ("name", "removed", "sizes"),
    [
        ("masked embedding", 0, (4, 6, 6)),
        ("masked maximum", 0, (8, 6, 6)),
        ("heads", 1, (4, 8, 6)),
        ("causal attention", 1, (6, 4, 8)),
        ("library attention", 0, (4, 6, 8)),
        ("batch norm", 0, (4, 6, 8)),
        ("patches", 0, (4, 6, 8)),
        ("cell", 1, (4, 6, 6)),
        ("mask of lengths", 0, (4, 6, 8)),
    ],
    ids=str,
)
def test_a_wrong_edit_that_fits_the_failing_call_is_not_sure(runner, name, removed, sizes):
    assert output_of(written(name, sizes, without=removed)) is None
    gets_a_sure_edit(runner, name, removed, sizes)
