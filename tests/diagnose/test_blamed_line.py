"""Where several lines had a part in a fault, the one that is named is the one that was got wrong."""

import numpy as np
import pytest
import torch
from torch import nn

from tensortrace.lineage.findings import blamed_lines


def normed(*args, **kwargs):
    return nn.utils.parametrizations.weight_norm(nn.Conv1d(*args, **kwargs))


def layer_built_by_a_wrapper():
    first = normed(2, 6, 3)
    second = normed(9, 6, 3)
    third = normed(9, 1, 3)
    return third(second(first(torch.ones(5, 2, 20))))


class Coder(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Linear(6, 2)

    def encode(self, x):
        return self.down(x)

    def decode(self, code):
        return self.down(code)


def layer_called_again_in_another_method():
    coder = Coder()
    code = coder.encode(torch.ones(5, 6))
    return coder.decode(code)


def widths_that_differ_in_an_empty_selection():
    table = nn.Embedding(4, 6)(torch.ones(5, 3).long())
    blanks = nn.Embedding(4, 12)(torch.ones(5, 3).long())
    missing = torch.zeros(5, 3).bool()
    table[missing] = blanks[missing]


def result_replaced_before_it_is_read():
    tokens = torch.rand(5, 7, 4)
    queries = nn.Linear(4, 6)(tokens)
    weights = (queries @ nn.Linear(4, 6)(tokens).mT).softmax(-1)
    weights = nn.Dropout(0)(queries)
    values = nn.Linear(4, 6)(tokens)
    return weights @ values


@pytest.mark.parametrize(
    ("program", "line"),
    [
        (layer_built_by_a_wrapper, "second = normed(9, 6, 3)"),
        (layer_called_again_in_another_method, "return self.down(code)"),
        (widths_that_differ_in_an_empty_selection, "nn.Embedding(4, 12)"),
        (result_replaced_before_it_is_read, "weights = nn.Dropout(0)(queries)"),
    ],
)
def test_the_line_with_the_slip_is_named(failing, program, line):
    with failing(RuntimeError) as recording:
        program()
    (finding,) = recording.findings
    assert any(line in each.source for each in blamed_lines(finding))
    assert all(edit.condition for edit in finding.edits)


def test_a_step_that_would_fit_proves_no_origin_among_many_lines(failing):
    with failing(RuntimeError) as recording:
        maps = torch.rand(2, 3, 9, 9)
        maps = nn.Conv2d(3, 12, 1)(maps)
        mixed = nn.Conv2d(12, 12, 1)(maps)
        nn.LayerNorm(12)(mixed)
    assert recording.findings[0].origin is None and recording.findings[0].suspects


def test_losses_that_reach_numpy_from_the_gpu_are_blamed_where_they_were_collected(runner):
    _, (finding,), _ = runner.run(
        """\
import numpy as np, torch
layer, costs = torch.nn.Linear(4, 1).cuda(), []
for step in range(3):
    loss = layer(torch.ones(5, 4).cuda()).mean()
    costs.append([step, loss])
np.asarray(costs)
""",
        "--rehearse-cuda",
    )
    assert finding["origin"]["line"] == 5


def loss_of(scores, labels):
    return nn.functional.cross_entropy(scores, labels)


def labels_twice_into_a_helper():
    labels = torch.ones(5).long()
    return loss_of(labels, labels)


def table_cut_to_integers():
    table = nn.Embedding.from_pretrained(torch.rand(9, 4).long())
    ids = torch.ones(5).long()
    return nn.functional.dropout(table(ids))


def head_that_is_too_wide():
    hidden = torch.ones(5, 6)
    value = nn.Linear(6, 3)(hidden)
    gains = nn.Linear(6, 2)(hidden)
    average = gains.mean(1, keepdim=True)
    return value + gains - average


@pytest.mark.parametrize(
    ("program", "line"),
    [
        (labels_twice_into_a_helper, "loss_of(labels, labels)"),
        (table_cut_to_integers, "from_pretrained"),
        (head_that_is_too_wide, "nn.Linear(6, 3)"),
    ],
)
def test_a_slip_ahead_of_the_failing_call_is_named(failing, program, line):
    with failing(RuntimeError) as recording:
        program()
    assert any(line in each.source for each in blamed_lines(recording.findings[0]))


FACTORY = """\
import torch
from torch import nn
def build(name):
    if name == "wide":
        return nn.Linear(4, 9)
    return nn.Linear(4, 3)
model = build("wide")
model(torch.ones(5, 4).cuda())
"""


def test_a_model_that_a_function_chooses_is_to_be_moved_by_its_caller(runner):
    _, (finding,), _ = runner.run(FACTORY, "--rehearse-cuda")
    assert finding["origin"]["line"] == 7


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(9, 4)

    def forward(self, ids, marks):
        return self.words(ids) * marks[..., None]

    def fit(self, ids, marks):
        return self(ids, marks.float())


def test_a_finding_with_no_sure_edit_shows_the_call_that_passed_the_tensor_in(failing):
    with failing(RuntimeError) as recording:
        ids = torch.from_numpy(np.ones((5, 3)))
        Tagger().fit(ids, torch.ones(5, 3))
    assert any("Tagger().fit(" in clue.location.source for clue in recording.findings[0].others)


def test_a_value_with_a_dimension_too_many_for_its_place_is_the_odd_one(failing):
    with failing(RuntimeError) as recording:
        store, value = torch.empty(3, 5, 11), torch.rand(5, 1, 11)
        store[0] = value
    assert "value has 3 dimensions" in recording.findings[0].title


def test_an_input_that_stands_for_the_labels_too_is_the_origin_if_labels_came_with_it(failing):
    def step(pictures, labels):
        return nn.functional.mse_loss(nn.Linear(4, 3)(pictures), labels)

    with failing(RuntimeError) as recording, pytest.warns(UserWarning):
        for pictures, labels in [(torch.ones(5, 4), torch.ones(5, 3))]:
            step(pictures, pictures), len(labels)
    assert "step(pictures, pictures)" in recording.findings[0].origin.source


def test_a_result_is_not_blamed_on_a_list_that_it_has_yet_to_join(failing):
    def evaluate(layer):
        scores = layer(torch.ones(5, 4))
        return scores.numpy().mean()

    with failing(RuntimeError) as recording:
        scores = []
        score = evaluate(nn.Linear(4, 1))
        scores.append(score)
    assert "list" not in recording.findings[0].cause


class Clips(torch.utils.data.Dataset):
    length = 7

    def __len__(self):
        return 4

    def __getitem__(self, index):
        clip = torch.ones(5 + index)
        return clip[: self.length]


def test_a_dataset_that_cuts_its_samples_and_does_not_pad_them_has_that_line_as_a_suspect(failing):
    with failing(RuntimeError) as recording:
        next(iter(torch.utils.data.DataLoader(Clips(), 4)))
    assert any("clip[: self.length]" in each.source for each in blamed_lines(recording.findings[0]))


def test_a_constant_that_is_scaled_in_place_is_blamed_at_the_write(failing):
    def loss_for(table, gain):
        table *= gain
        return table.sum()

    with failing(RuntimeError) as recording:
        table, gain = torch.ones(5, 3), torch.ones(3, requires_grad=True)
        for _ in range(2):
            loss = loss_for(table, gain)
            loss.backward()
    (finding,) = recording.findings
    assert finding.origin.source == "table *= gain" and not finding.edits


def test_what_a_tokenizer_gives_is_no_module_that_stayed_on_the_cpu(runner):
    _, (finding,), _ = runner.run(
        """\
import tokenizers, torch, transformers
words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 0, "?": 1}, "?"))
encoded = transformers.PreTrainedTokenizerFast(tokenizer_object=words)("a", return_tensors="pt")
torch.nn.Embedding(2, 3).cuda()(encoded["input_ids"].squeeze(0))
""",
        "--rehearse-cuda",
    )
    assert finding["kind"] == "device" and "module" not in finding["text"]
