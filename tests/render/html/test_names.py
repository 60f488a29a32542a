"""The names that the viewer is sent for tensors whose own operation assigns none."""

import json

import torch
from torch import nn

import tensortrace
from tensortrace.api import internal
from tensortrace.render.html.viewer_input import only
from tensortrace.render.html.viewer_names import dumps_with_names


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(3))

    def forward(self, x):
        return x * self.scale


def names_in(text):
    return {name: kind for _, name, kind in json.loads(text).get("names", ())}


def exported(trace, path):
    trace.export(path)
    return names_in(path.read_text())


def test_inputs_weights_and_results_go_by_the_users_names_also_after_loading(tmp_path):
    batch = {"image": torch.ones(2, 3)}
    with tensortrace.trace() as trace:
        net = nn.Sequential(Scaled())
        shifted = torch.add(batch["image"], 1)  # A comma, and (brackets), in a comment.
        hidden = net(shifted)
        for _ in hidden.unbind():
            pass
    expected = {'batch["image"]': "input", "net.0.scale": "weight", "hidden": "variable"}
    path = tmp_path / "a.ttrace.json"
    assert exported(trace, path) == expected
    path.write_text(json.dumps({key: v for key, v in json.loads(path.read_text()).items() if key != "names"}))
    assert exported(tensortrace.load(path), tmp_path / "b.ttrace.json") == expected


def test_a_variable_that_holds_more_than_the_tensor_does_not_name_it(tmp_path):
    pool = nn.MaxPool1d(2, return_indices=True)
    with tensortrace.trace() as trace:
        out = pool(torch.ones(1, 4))
        out[0].sum()  # out
    assert exported(trace, tmp_path / "a.ttrace.json") == {}


def test_a_part_names_a_tensor_that_was_made_outside_it():
    layer = nn.ReLU()
    with tensortrace.trace() as trace:
        hidden = layer(torch.ones(2))
        hidden.sum()
    whole = internal.history_of(trace)
    assert names_in(dumps_with_names(only(whole, [max(whole.ops)]), whole)) == {"hidden": "variable"}


def test_an_operand_from_an_earlier_run_of_its_line_passes_its_axes_on():
    steps = 3
    with tensortrace.trace() as trace:
        tables = [torch.zeros(steps, 5) for _ in range(2)]
        first = tables[0].relu()
    graph = trace.lineage(first)
    (result,) = [node for node in graph if not graph.out_degree(node)]
    assert graph.nodes[result]["axes"] == ("steps", "")
