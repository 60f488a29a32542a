"""A wrong object is followed to the line that made it, and an error that has none gets no finding."""

import gc
import importlib
import sys
import weakref

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import tensortrace


def sure_lines(finding):
    return [edit.new.strip() for edit in finding.edits if not edit.condition]


def test_none_is_followed_into_another_file(failing, tmp_path, monkeypatch):
    (tmp_path / "scaling.py").write_text(
        "def scaled(x):\n    x = x / 255\n\n\ndef prepared(x):\n    return scaled(x)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    scaling = importlib.import_module("scaling")
    try:
        with failing(TypeError) as recording:
            pixels = scaling.prepared(torch.ones(3))
            pixels * 2
    finally:
        del sys.modules["scaling"]
    (finding,) = recording.findings
    assert (str(finding.origin), finding.code) == ("scaling.py:2", "dtype/return-missing")
    assert sure_lines(finding) == ["x = x / 255\n    return x"]


def test_a_return_is_not_written_where_two_results_are_left_over(failing):
    def both(x):
        mean = x.mean()  # noqa: F841
        spread = x.std()  # noqa: F841

    with failing(TypeError) as recording:
        torch.exp(both(torch.ones(3)))
    (finding,) = recording.findings
    assert finding.code == "dtype/return-missing" and sure_lines(finding) == []


def test_the_records_say_which_branch_gave_the_tuple(failing):
    def pair(x):
        return x + 1, x + 2

    def run(is_training):
        result = pair(torch.zeros(2))
        if not is_training:
            result = pair(torch.ones(2))
        return result.mean()

    with failing(AttributeError) as recording:
        run(True)
    assert recording.findings[0].origin.source == "result = pair(torch.zeros(2))"


def test_no_edit_is_sure_where_two_functions_may_have_given_none(failing):
    def doubled(x):
        x = x * 2

    def halved(x):
        x = x / 2

    def run(is_large):
        result = halved(torch.ones(2)) if is_large else doubled(torch.ones(2))
        return torch.exp(result)

    with failing(TypeError) as recording:
        run(True)
    (finding,) = recording.findings
    assert sure_lines(finding) == []
    assert "x = x * 2" in finding.text and "x = x / 2" in finding.text


def test_a_loop_over_layers_is_not_edited_for_one_of_them(failing):
    layers = nn.ModuleList([nn.LSTM(3, 3), nn.Linear(3, 3)])
    with failing(TypeError) as recording:
        x = torch.ones(2, 1, 3)
        for layer in layers:
            x = layer(x)
    (finding,) = recording.findings
    assert "The LSTM among these layers" in finding.cause and finding.edits == ()


def test_a_pair_is_followed_out_of_a_block_in_a_sequential(failing):
    class Attend(nn.Module):
        def forward(self, x):
            return x, x.softmax(1)

    with failing(TypeError) as recording:
        nn.Sequential(Attend(), nn.Linear(3, 2))(torch.ones(4, 3))
    (finding,) = recording.findings
    assert "return x, x.softmax(1)" in finding.text
    assert [row.name for row in finding.operands] == ["Attend(...)[0]", "Attend(...)[1]"]


def test_a_list_is_followed_into_the_collate_function(failing):
    def collate(rows):
        ids = [row[0] for row in rows]
        return {"ids": ids}

    loader = DataLoader(TensorDataset(torch.ones(4, 3)), 2, collate_fn=collate)
    with failing(AttributeError) as recording:
        for batch in loader:
            batch["ids"].to("cpu")
    assert recording.findings[0].origin.source == 'return {"ids": ids}'


def test_the_result_of_max_is_blamed_and_not_the_comparison(failing):
    with failing(AttributeError) as recording:
        guess = torch.max(torch.ones(4, 3), 1)
        (guess == torch.zeros(4)).sum()
    (finding,) = recording.findings
    assert finding.origin.source.startswith("guess =")
    assert [edit.condition for edit in finding.edits] == ["you mean the indices", "you mean the values"]


def test_a_size_that_is_named_like_another_parameter_is_no_swap(failing):
    def block(width, out):
        return nn.Linear(width, out)

    with failing(TypeError) as recording:
        given = 8
        width = given / 2
        block(given, width)
    assert recording.findings[0].code == "dtype/size-divided"


class Named(nn.Module):
    def __init__(self, number):
        super().__init__()
        self.name = "net" + number


def unpacks_words():
    first, second = ["a", "b", "c"]
    return first, second


def settings_not_found():
    settings = {}.get("settings")
    return settings["width"]


@pytest.mark.parametrize(
    "program",
    [
        lambda: nn.Linear(2, 2).device,
        lambda: Named(3),
        lambda: "loss " + torch.ones(()),
        lambda: np.ones(3).append(1),
        lambda: np.ones(3).reshape(2, 2),
        unpacks_words,
        settings_not_found,
    ],
)
def test_an_error_with_no_wrong_object_gets_no_finding(failing, program):
    with failing() as recording:
        program()
    assert recording.findings == []


def test_following_an_object_runs_none_of_the_users_code(failing):
    calls = []

    class Noisy(tuple):
        def __iter__(self):
            calls.append("iter")

        def __len__(self):
            calls.append("len")

        def __getitem__(self, index):
            calls.append("getitem")

        def __eq__(self, other):
            calls.append("eq")

        def __repr__(self):
            calls.append("repr")

    class Maker:
        @property
        def make(self):
            calls.append("make")
            return lambda: Noisy([torch.ones(2), torch.ones(3)])

    maker = Maker()
    with failing(AttributeError) as recording:
        result = maker.make()
        result.size()
    assert [row.name for row in recording.findings[0].operands] == ["result[0]", "result[1]"]
    assert calls == ["make"]


def test_following_an_object_keeps_no_tensor_alive():
    made = []

    def run():
        result = nn.GRU(3, 4)(torch.ones(2, 1, 3))
        made.append(weakref.ref(result[0]))
        nn.Linear(4, 2)(result)

    gc.disable()
    try:
        try:
            with tensortrace.trace() as recording:
                run()
        except TypeError:
            assert len(recording.findings) == 1
        assert made[0]() is None
    finally:
        gc.enable()


def test_a_size_that_a_shape_lacks_has_two_suspects(failing):
    with failing(IndexError) as recording:
        sums = torch.ones(4, 3).sum(1)
        sums.shape[1]
    (finding,) = recording.findings
    assert finding.origin is None
    assert [line.source for line in finding.suspects] == ["sums.shape[1]", "sums = torch.ones(4, 3).sum(1)"]


def test_a_row_for_a_comparison_does_not_take_the_name_of_its_operand(failing):
    with failing(RuntimeError) as recording:
        scores = torch.rand(6, 1)
        if scores > 0.5:
            pass
    assert [(row.name, row.meta.dtype) for row in recording.findings[0].operands] == [
        ("scores > 0.5", "bool")
    ]


def test_a_row_does_not_take_a_name_that_another_tensor_has_by_now(failing):
    with failing(RuntimeError) as recording:
        x = torch.ones(2, 3)
        parts = (x,)
        x = torch.ones(4, 5)
        torch.cat([*parts, x])
    rows = {row.meta.shape: row.name for row in recording.findings[0].operands}
    assert rows[4, 5] == "x" != rows[2, 3]


def test_an_lstms_result_that_is_named_as_its_state_is_a_choice(failing):
    with failing(TypeError) as recording:
        hidden = nn.LSTM(3, 4)(torch.ones(5, 2, 3))
        nn.Linear(4, 2)(hidden)
    assert len(recording.findings[0].edits) == 2 and sure_lines(recording.findings[0]) == []


def test_a_function_that_needs_its_tensor_gets_no_empty_brackets(failing):
    with failing(TypeError) as recording:
        x = torch.relu
        nn.Linear(4, 2)(x)
    (finding,) = recording.findings
    assert (finding.code, finding.edits) == ("dtype/not-called", ())


@pytest.mark.parametrize(
    "program", [lambda x: (x * x).sum(keepdim=True), lambda x: torch.max(x + 1, keepdim=True)]
)
def test_keepdim_without_a_dim_is_the_slip_of_its_line(failing, program):
    with failing(TypeError) as recording:
        program(torch.ones(2, 3))
    (finding,) = recording.findings
    assert "keepdim=True" in finding.origin.source
    assert "pass the dim" in finding.fix


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        (lambda weight: torch.ones(2, 3), ".copy_("),
        (lambda weight: weight * 2, "another name"),
        (lambda weight: weight.double(), "whole module"),
    ],
)
def test_advice_for_a_tensor_in_a_parameters_place_goes_by_where_it_came_from(failing, value, advice):
    with failing(TypeError) as recording:
        layer = nn.Linear(3, 2)
        layer.weight = value(layer.weight)
    assert advice in recording.findings[0].fix
