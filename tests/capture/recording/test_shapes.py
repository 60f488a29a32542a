"""``Trace.shapes``. Hooks on the modules give the true answers."""

import gc
import re
import weakref

import pytest
import torch
from torch import nn

import tensortrace


def comments(shapes):
    """Each commented line's code, with its comment."""
    found = re.findall(r"^ +\d+ +(.*?) +# (.*)$", shapes.text, re.M)
    return dict(found)


def table(shapes):
    return [re.split(r"  +", line.strip()) for line in shapes.text.partition("\n\n")[0].splitlines()[1:]]


def attend(x, heads):
    q, k = x.chunk(2, -1)
    split = q.reshape(len(x), 7, heads, -1).contiguous()
    wide = split.double()
    wide += 1
    parts = [part.sum(1) for part in (q, k)]
    total = wide.sum().item()
    rows = list(k)
    return {"first": parts[0] * total, "rows": rows}


def test_each_line_has_its_result_with_ranges_and_changes():
    with tensortrace.trace() as trace:
        for batch in (2, 5):
            attend(torch.ones(batch, 7, 24), 4)
    assert comments(trace.shapes(attend)) == {
        "def attend(x, heads):": "x: (batch=2..5, 7, 24)",
        "q, k = x.chunk(2, -1)": "2 x (batch=2..5, 7, 12)",
        "split = q.reshape(len(x), 7, heads, -1).contiguous()": "(batch=2..5, 7, heads=4, 3)",
        "wide = split.double()": "(batch=2..5, 7, heads=4, 3) float64",
        "wide += 1": "(batch=2..5, 7, heads=4, 3)",
        "parts = [part.sum(1) for part in (q, k)]": "each: (batch=2..5, 12) float32",
        'return {"first": parts[0] * total, "rows": rows}': "parts[0] * total: (batch=2..5, 12)",
    }


def test_a_call_shows_what_it_returned_and_not_its_last_operation():
    @torch.no_grad()
    def project(x):
        y = x @ torch.ones(3, 5)
        torch.zeros(9)
        return y

    def score(x):
        return float(x.sum())

    def main():
        model = nn.Linear(3, 3)
        for x, _ in torch.utils.data.DataLoader([(torch.ones(3), 0)] * 3, 2):
            y = project(model(x))
            number = score(y)
        saved = model.state_dict()
        return number, saved

    with tensortrace.trace() as trace:
        main()
    assert comments(trace.shapes(main)) == {
        "for x, _ in torch.utils.data.DataLoader([(torch.ones(3), 0)] * 3, 2):": (
            "(batch=1..2, 3), (batch=1..2,) int64"
        ),
        "y = project(model(x))": "(batch=1..2, 5) float32",
    }


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.act = nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU()

    def forward(self, x):
        return self.act(x + self.act(self.norm(self.conv(x))))


class Encoder(nn.Module):
    def __init__(self, width=6):
        super().__init__()
        self.head, self.spare = nn.Linear(4, width), nn.Linear(1, 1)
        self.blocks = nn.ModuleList(Block() for _ in range(3))
        self.stem = nn.Conv2d(1, 4, 3, stride=2).requires_grad_(False)

    def forward(self, x):
        x = self.stem(x)
        for block in self.blocks:
            x = block(x)
        features = x.mean((2, 3))
        return self.head(features).argmax(1), features


def test_a_table_is_in_call_order_with_repeats_folded():
    with tensortrace.trace() as trace:
        model = Encoder()
        model(torch.ones(2, 1, 9, 9))
    shapes, square = trace.shapes(model), "(2, 4, 4, 4)"
    assert table(shapes) == [
        ["(model)", "Encoder", "(2, 1, 9, 9)", "(2,) int64, (2, 4)", "partly frozen 540"],
        ["stem", "Conv2d", "(2, 1, 9, 9)", square, "frozen 40"],
        ["blocks.0..2", "3 x Block", square, square, "3 x 156"],
        ["conv", "Conv2d", square, square, "148"],
        ["norm", "BatchNorm2d", square, square, "8"],
        ["act", "ReLU", square, square],
        ["act", "ReLU", square, square],
        ["head", "Linear", "(2, 4)", "(2, 6)", "30"],
    ]
    assert "540 parameters, 500 trainable" in shapes.text
    assert "used the parameters of spare." in shapes.text


MODELS = {
    "transformer": lambda: (nn.Transformer(8, 2, 1, 1, 16, batch_first=True), (2, 5, 8), (2, 3, 8)),
    "nested": lambda: (
        nn.Sequential(
            nn.Sequential(nn.Linear(3, 4), nn.Tanh()), nn.Sequential(nn.Linear(4, 5)), nn.Flatten(0)
        ),
        (2, 3),
    ),
    "recurrent": lambda: (nn.GRU(3, 5, 2), (7, 2, 3)),
}


@pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
def test_every_modules_output_is_what_a_hook_sees(make):
    model, *sizes = make()
    seen = {}

    def note(module, _, result):
        tensors = [each for each in (result if type(result) is tuple else [result]) if each is not None]
        seen[module] = ", ".join(str(tuple(tensor.shape)) for tensor in tensors)

    for module in model.modules():
        module.register_forward_hook(note)
    with tensortrace.trace() as trace:
        model(*map(torch.ones, sizes))
        shown = {module: re.sub(r"\w+=", "", table(trace.shapes(module))[0][3]) for module in seen}
    assert shown == seen


def test_a_model_is_told_from_an_earlier_one_through_training_and_folding():
    with tensortrace.trace(max_operations=400) as trace:
        for width in (3, 9):
            model = nn.Sequential(nn.Linear(4, width), nn.ReLU())
            optimizer = torch.optim.Adam(model.parameters())
            for _ in range(3 if width == 9 else 200):
                model(torch.ones(2, 4)).sum().backward()
                optimizer.step()
    assert [row[2:4] for row in table(trace.shapes(model))][:2] == [["(2, 4)", "(2, 9)"]] * 2


def test_a_returned_dict_shows_its_keys():
    class Heads(nn.Module):
        def forward(self, x):
            doubled = x * 2
            return {"all": doubled, "first": doubled[0]}

    with tensortrace.trace() as trace:
        model = Heads()
        model(torch.ones(2, 3))
    assert table(trace.shapes(model)) == [["(model)", "Heads", "(2, 3)", "all: (2, 3), first: (3,)"]]


def test_a_failed_call_shows_how_far_it_got():
    with pytest.raises(RuntimeError), tensortrace.trace() as trace:
        model = nn.Sequential(nn.Linear(3, 4), nn.Linear(5, 1))
        model(torch.ones(2, 3))
    assert [row[3] for row in table(trace.shapes(model))] == [
        "raised RuntimeError",
        "(2, 4)",
        "raised RuntimeError",
    ]


def test_a_container_shows_the_calls_of_its_parts():
    with tensortrace.trace() as trace:
        parts = nn.ModuleDict({"<b>": nn.Linear(3, 4)})
        parts["<b>"](torch.ones(3))
    assert table(trace.shapes(parts))[1] == ["<b>", "Linear", "(3,)", "(4,)", "16"]
    assert "<b>" not in trace.shapes(parts).html


def test_a_table_keeps_no_tensor_alive():
    with tensortrace.trace() as trace:
        model = nn.Linear(3, 4)
        model(torch.ones(3))
        shapes, weight = trace.shapes(model), weakref.ref(model.weight)
        del model
        gc.collect()
        assert weight() is None
    assert "Linear" in shapes.text


def test_what_never_ran_is_an_error():
    with tensortrace.trace() as trace, pytest.raises(ValueError, match="no recorded operation ran in attend"):
        trace.shapes(attend)


def test_models_that_are_called_from_one_line_each_have_their_own_shapes():
    with tensortrace.trace() as trace:
        models = [nn.Sequential(nn.Flatten(), nn.Linear(2 * size, size), nn.ReLU()) for size in (3, 9)]
        for batch in (4, 5):
            batches = [torch.ones(batch, 2, size) for size in (3, 9)]
            for model, x in zip(models, batches, strict=True):
                model(x)
    for model, size in zip(models, (3, 9), strict=True):
        rows = [[re.sub(r"\w+=", "", cell) for cell in row[2:4]] for row in table(trace.shapes(model))]
        given, flat, result = f"(4..5, 2, {size})", f"(4..5, {2 * size})", f"(4..5, {size})"
        assert rows == [[given, result], [given, flat], [flat, result], [result, result]]
