"""An integer that is a tensor's value reaches no export. Sizes, dimensions and written numbers do."""

import contextlib
import json

import pytest
import torch
from torch import nn
from torch.nn import functional

import tensortrace

USES = {
    "tensor": lambda x, n: torch.tensor(n),
    "tensor by keyword": lambda x, n: torch.tensor(data=n),
    "as_tensor": lambda x, n: torch.as_tensor(n),
    "asarray": lambda x, n: torch.asarray(n),
    "scalar_tensor": lambda x, n: torch.scalar_tensor(n),
    "new_tensor": lambda x, n: x.new_tensor(n),
    "list": lambda x, n: (torch.tensor([n]), torch.LongTensor([n]), torch.Tensor((n,)), x.new([n])),
    "item assignment": lambda x, n: x.__setitem__(0, n),
    "full": lambda x, n: (torch.full((2,), n), torch.full((2,), fill_value=n), torch.full_like(x, n)),
    "new_full": lambda x, n: x.new_full((2,), n),
    "fill": lambda x, n: (x.fill_(n), x.copy_(n), torch.eye(2).fill_diagonal_(n), nn.init.constant_(x, n)),
    "masked_fill": lambda x, n: x.masked_fill(x > 0, n),
    "index_fill": lambda x, n: (x.index_fill(0, x[:1], n), x.scatter(0, x[:1], n)),
    "where": lambda x, n: torch.where(x > 0, n, x),
    "arithmetic": lambda x, n: (x + n, n - x, n / x, n // (x + 1), n % (x + 1), n**x, x.add(x, alpha=n)),
    "in place": lambda x, n: (x.__iadd__(n), x.mul_(n), torch._foreach_add_([x], [n])),
    "bits": lambda x, n: (x & n, n & x, n | x, n << x),
    "comparison": lambda x, n: (x == n, x.lt(other=n), n in x, torch.isin(x, n), torch.isin(n, x)),
    "search": lambda x, n: (torch.searchsorted(x, n), torch.bucketize(n, x)),
    "clamp": lambda x, n: (x.clamp(0, n), x.clamp(max=n), functional.threshold(x, n, n)),
    "range": lambda x, n: (torch.arange(n, n + 1), torch.arange(0, 1, n), torch.linspace(0, n, 2)),
    "padding": lambda x, n: (functional.pad(x, (1, 1), value=n), nn.utils.rnn.pad_sequence([x], True, n)),
    "an operator by its ATen name": lambda x, n: torch.ops.aten.full.default([2], n),
    "a call that fails": lambda x, n: fail(lambda: torch.tensor(n, device="nowhere")),
}


def fail(call):
    with contextlib.suppress(RuntimeError):
        call()


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_an_integer_value_is_not_exported(use, tmp_path):
    value = 3**19
    with tensortrace.trace() as trace:
        use(torch.zeros(2, dtype=torch.long), value)
    for name in ("run.ttrace.json", "run.html"):
        trace.export(tmp_path / name)
        assert str(value) not in (tmp_path / name).read_text()


POSITIONS = {
    "subscript": lambda x, n: (x[n], x[..., n], x[-n], x.__setitem__(n, 0)),
    "slice": lambda x, n: (x[n:], x[n : n + 1], x.__setitem__(slice(n), 0)),
    "select": lambda x, n: (x.select(0, n), x.narrow(0, n, 1), x.roll(n), x.as_strided((1,), (1,), n)),
    "ignored": lambda x, n: functional.cross_entropy(x[None].float(), x[:1], ignore_index=n),
    "padding_idx": lambda x, n: functional.embedding(x[:1], x[:, None].float(), padding_idx=n),
    "randint": lambda x, n: torch.randint(n, n + 1, (1,)),
    "an unknown operator": lambda x, n: torch.ops.aten._test_optional_intlist(x[:1].int(), [n]),
}


@pytest.mark.parametrize("use", POSITIONS.values(), ids=POSITIONS)
def test_a_position_that_the_source_does_not_show_is_not_exported(use, tmp_path):
    word = 7**6
    with tensortrace.trace() as trace:
        use(torch.zeros(200_000, dtype=torch.long), word)
    trace.export(tmp_path / "run.ttrace.json")
    assert str(word) not in (tmp_path / "run.ttrace.json").read_text()


def test_a_loaded_trace_follows_dimensions_through_hidden_subscripts(tmp_path):
    row, start = 3, 2
    with tensortrace.trace() as trace:
        x = torch.ones(5, 6, 7, 8)
        y = x[row, start : start + 2, start:]
    trace.export(tmp_path / "run.ttrace.json")
    node = max(node for node in trace.graph if node.startswith("t"))
    assert str(tensortrace.load(tmp_path / "run.ttrace.json").why(node)) == str(trace.why(node))
    assert y.shape == (2, 5, 8)


def test_sizes_dimensions_and_written_subscripts_are_exported(tmp_path):
    with tensortrace.trace() as trace:
        x = torch.full((6, 7), 9)
        x[5] = 9
        x.sum(1), torch.arange(4), torch.arange(0, 3)
    trace.export(tmp_path / "run.ttrace.json")
    ops = json.loads((tmp_path / "run.ttrace.json").read_text())["ops"]
    plain = [[argument for argument in op["args"] if type(argument) is not dict] for op in ops]
    assert plain == [[[6, 7]], [5], [1], [4], [0, 3]]


def asserted(x, name, number):
    assert x.shape[1] == 3, f"patient {number} {name} has shape {x.shape}"


def raised(x, name, number):
    if x.shape[1] != 3:
        raise ValueError(f"patient {number} {name} has shape {x.shape}")


@pytest.mark.parametrize("check", [asserted, raised])
def test_what_the_program_fills_into_its_own_message_is_not_exported(check, tmp_path):
    name, number = "ecalevoL"[::-1], 3**19
    with pytest.raises((AssertionError, ValueError), match=name), tensortrace.trace() as trace:
        check(torch.ones(1, 2), name, number)
    assert len(trace.findings) == 1
    for file in ("run.graphml", "run.html", "run.ttrace.json"):
        trace.export(tmp_path / file)
        text = (tmp_path / file).read_text()
        assert name not in text and str(number) not in text
    assert "patient ... ... has shape torch.Size([1, 2])" in text
