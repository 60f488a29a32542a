"""The widget's Python half. tests/browser/test_lab.py drives both halves together."""

import json
from dataclasses import replace

import pytest
import torch
from render.export.histories import every_field
from render.html.traces import long_run, traced_encoder

import tensortrace
from tensortrace.lineage.file.format import from_document
from tensortrace.lineage.history import History
from tensortrace.render.html.bundles import MIME_TYPE
from tensortrace.render.html.inspector import Inspector
from tensortrace.render.html.viewer_search import ViewerSearch


def opened(history, focus=None):
    return Inspector(history, focus, lambda version: None)


def test_it_opens_on_the_latest_finding():
    history = every_field()
    latest = replace(history.findings[0], text="the latest")
    data, _ = opened(History(history.ops, (*history.findings, latest)))._repr_mimebundle_()
    assert data["text/plain"] == "the latest"
    assert "application/vnd.jupyter.widget-view+json" in data
    assert MIME_TYPE not in data, "the card would hide the widget"


def test_a_tensor_starts_selected():
    trace, pooled = traced_encoder(1)
    selection = trace.inspect(pooled).selection
    assert trace.graph.nodes[selection]["shape"] == (2, 8)


def test_an_empty_trace_opens():
    data, _ = opened(History({}))._repr_mimebundle_()
    assert data["text/plain"] == "<Inspector: 0 operations, selection None>"


@pytest.mark.parametrize(
    ("node", "complaint"), [("op5", "no node 'op5'"), ("t4.1", "no node 't4.1'"), ("x", "not a graph node")]
)
def test_a_wrong_selection_is_refused(node, complaint):
    inspector = opened(every_field())
    inspector.selection = "t4.0"
    with pytest.raises(ValueError, match=complaint):
        inspector.selection = node
    assert inspector.selection == "t4.0"


def test_the_first_view_of_a_large_trace_is_small():
    inspector = long_run(100_000).inspect()
    assert len(json.dumps(inspector.get_state())) < 500_000


@pytest.mark.parametrize(
    ("query", "found"),
    [("FROM_numpy", [4]), ("cuda int64", [2**40]), ("float64", [2**40, 9]), ("t4.0", [9, 4]), ("absent", [])],
)
def test_search_finds_the_newest_matches(query, found):
    assert ViewerSearch(every_field()).best(query, 2) == found


def test_weights_push_no_layer_out_of_the_first_view():
    with tensortrace.trace() as trace:
        model = torch.nn.Sequential(*(torch.nn.Linear(2, 2) for _ in range(100)))
        model(torch.ones(2)).sum().backward()
        torch.optim.Adam(model.parameters()).step()
    sent = from_document(json.loads(trace.inspect().get_state()["_opening"]["trace"]))
    assert {op.site.module for op in sent.ops.values() if op.name == "linear"} == set(map(str, range(100)))
