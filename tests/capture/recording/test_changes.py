"""In-place changes, views, ``out=``, several outputs and converted modules."""

import weakref

import networkx as nx
import pytest
import torch
from capture.recording.graphs import node_of, real_metadata, recorded_metadata, steps
from torch import nn

import tensortrace


def test_each_in_place_change_is_a_new_version():
    with tensortrace.trace() as trace:
        x = torch.ones(2, 3)
        x += x
        x[0] = 5
        x.t_().relu_()
    assert steps(trace, x) == ["ones", "add_", "setitem", "t_", "relu_"]
    assert recorded_metadata(trace, x) == ("cpu", "float32", (3, 2))


def test_a_write_through_a_view_reaches_its_base():
    with tensortrace.trace() as trace:
        base = torch.zeros(2, 3)
        base[0].add_(torch.rand(3))
    assert steps(trace, base) == ["zeros", "getitem", "rand", "add_"]
    assert recorded_metadata(trace, base) == real_metadata(base)


def test_adding_to_an_item_is_one_write_and_assigning_it_elsewhere_is_another():
    with tensortrace.trace() as trace:
        counts, other = torch.zeros(3, dtype=torch.long), torch.zeros(3, dtype=torch.long)
        counts[1] += 1
        other[0] = counts[1].add_(1)
    assert steps(trace, counts) == ["zeros", "getitem", "add_", "getitem", "add_"]
    assert steps(trace, other)[-1] == "setitem"


@pytest.mark.parametrize(
    "split",
    [
        lambda x: x.unbind(1),
        lambda x: x.split(3, dim=1),
        lambda x: x.split([1, 5, 1], 1),
        lambda x: torch.chunk(x, chunks=3, dim=1),
        lambda x: x.tensor_split(5, 1),
        lambda x: torch.nested.as_nested_tensor([x[0], x[0, :2], x[1]]).unbind(),
    ],
)
@pytest.mark.filterwarnings("ignore:The PyTorch API of nested")
def test_each_piece_of_a_split_has_its_own_shape(split):
    with tensortrace.trace() as trace:
        pieces = split(torch.ones(2, 7))
    assert [recorded_metadata(trace, piece) for piece in pieces] == list(map(real_metadata, pieces))


def test_a_long_list_has_the_newest_version_of_each_tensor():
    with tensortrace.trace(max_operations=400) as trace:
        parts = [torch.ones(2) for _ in range(20)]
        for _ in range(150):
            torch.ones(1)
        held = [weakref.ref(parts[3]), weakref.ref(parts[4], id)]
        parts[2].relu_(), parts[3].exp_(), parts[4].sin_()
        joined = torch.stack(parts)
    assert {"relu_", "exp_", "sin_"} < set(steps(trace, joined))
    assert held[0]() is parts[3]


def test_views_lead_back_to_their_base():
    with tensortrace.trace() as trace:
        view = torch.zeros(2, 3).view(3, 2).T[None, :, 1:].expand(4, -1, -1)
    assert steps(trace, view) == ["zeros", "view", "T", "getitem", "expand"]
    assert recorded_metadata(trace, view) == real_metadata(view)


def test_out_takes_the_result_and_its_shape():
    with tensortrace.trace() as trace:
        values, indices = torch.empty(0), torch.empty(0, dtype=torch.int64)
        torch.max(torch.rand(4, 3), 1, out=(values, indices))
        total = torch.empty(0)
        torch.add(values, 1, out=total)
    for tensor, name in ((values, "max"), (indices, "max"), (total, "add")):
        assert node_of(trace, tensor)[1]["name"] == name
        assert recorded_metadata(trace, tensor) == real_metadata(tensor)


@pytest.mark.parametrize(
    "operator",
    [
        lambda x: x.sort(),
        lambda x: x.split([1, 3]),
        lambda x: list(x),
        lambda x: torch.linalg.svd(x),
        lambda x: torch._foreach_add([x, x[0]], 1),
        lambda x: torch.unique(x, return_counts=True),
    ],
)
def test_every_output_is_recorded(operator):
    with tensortrace.trace() as trace:
        outputs = operator(torch.rand(4, 3))
    assert [recorded_metadata(trace, each) for each in outputs] == list(map(real_metadata, outputs))
    assert all(steps(trace, each)[0] == "rand" for each in outputs)


CONVERSIONS = {
    "half": lambda model: model.half(),
    "double": lambda model: model.double(),
    "to": lambda model: model.to(torch.bfloat16),
    "to a device": lambda model: model.to("meta"),
}


@pytest.mark.parametrize("convert", CONVERSIONS.values(), ids=CONVERSIONS)
def test_a_converted_module_keeps_its_history(convert):
    with tensortrace.trace() as trace:
        model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
        convert(model)
    for tensor in (model[0].weight, model[1].running_mean):
        assert recorded_metadata(trace, tensor) == real_metadata(tensor)
        assert node_of(trace, tensor)[0]["line"] == convert.__code__.co_firstlineno
        assert steps(trace, tensor)[0] in ("empty", "zeros")


def test_load_state_dict_feeds_the_parameters():
    with tensortrace.trace() as trace:
        layer = nn.Linear(2, 2, bias=False)
        layer.load_state_dict({"weight": torch.eye(2)})
    assert steps(trace, layer.weight)[-2:] == ["eye", "copy_"]


@pytest.mark.parametrize("foreach", [False, True])
def test_training_leaves_an_acyclic_graph_in_which_gradients_reach_the_weights(foreach):
    with tensortrace.trace() as trace:
        layer = nn.Linear(2, 2, bias=False)
        optimizer = torch.optim.Adam(layer.parameters(), foreach=foreach)
        for _ in range(3):
            optimizer.zero_grad()
            layer(torch.rand(4, 2)).sum().backward()
            optimizer.step()
    assert nx.is_directed_acyclic_graph(trace.graph)
    assert steps(trace, layer.weight).count("grad") == 3
