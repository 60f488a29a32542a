"""One picture of each kind, in an exported page."""

import json
import sys

import pytest
import torch
from browser.chromium import Watched
from playwright.sync_api import expect
from render.html.traces import traced_case, traced_program

import tensortrace


@pytest.fixture
def show(browser, tmp_path):
    opened = []

    def show_trace(trace, **options):
        trace = traced_program(trace) if isinstance(trace, str) else trace
        trace.export(tmp_path / "page.html")
        opened.append(Watched(browser, tmp_path.as_uri(), offline=True, **options))
        opened[-1].page.goto((tmp_path / "page.html").as_uri())
        return opened[-1].page

    yield show_trace
    for watched in opened:
        watched.page.close()
        assert watched.errors == watched.outside == []


def is_within(inner, outer):
    a, b = inner.bounding_box(), outer.bounding_box()
    ends = (("x", "width"), ("y", "height"))
    return all(b[at] - 1 <= a[at] and a[at] + a[size] <= b[at] + b[size] + 1 for at, size in ends)


def test_a_write_in_place_is_the_origin(show):
    page = show("write_after_loss")
    expect(page.locator(".box.origin")).to_contain_text("changed probs in place")
    expect(page.locator(".box", has_text="softmax")).to_contain_text("saved probs for backward")
    expect(page.locator(".edge.broken")).to_have_count(1)


def test_a_label_out_of_range_marks_its_sample_and_no_dtype(show):
    page = show("label_out_of_range")
    expect(page.locator(".legend li")).to_have_text(["▲ carries the label 5"])
    expect(page.locator(".operands .clash, .mark")).to_have_count(0)
    page.locator(".box", has_text="Flowers[22] holds the label 5").locator(".face").click()
    expect(page.locator(".samples .odd th")).to_have_text(["Flowers[22]"])


@pytest.mark.parametrize(
    ("name", "last_row"),
    [
        ("checkpoint_prefix", "module.2.bias"),
        ("checkpoint_not_strict", "2 keys not loaded"),
        ("list_keeps_graphs", "30.0 MiB"),
        ("all_pairs", "the request"),
        ("diverging_loss", "inf"),
    ],
)
def test_a_chart_stands_where_a_graph_would_not_help(show, name, last_row):
    page = show(name)
    expect(page.locator(".chart tbody tr").last).to_contain_text(last_row)
    expect(page.locator(".canvas")).to_be_hidden()
    page.get_by_role("button", name="Overview").click()
    expect(page.locator(".canvas .box").first).to_be_visible()
    page.get_by_role("button", name="Finding", exact=True).click()
    expect(page.locator(".chart")).to_be_visible()


def test_one_box_alone_is_not_drawn(show):
    page = show("model_left_behind")
    expect(page.locator(".headline")).to_contain_text("do not learn")
    expect(page.locator(".canvas, .chart")).to_be_hidden()


def test_a_nan_is_followed_from_its_sample_to_the_loss(show):
    page = show("nan_in_one_sample")
    expect(page.locator(".legend li")).to_have_text(["▲ carries NaN"])
    expect(page.locator(".told")).to_have_text(["TensorDataset[21] holds NaN"])
    expect(page.locator(".box", has_text="cross_entropy")).to_have_count(1)


def test_a_fault_in_the_order_of_training_has_no_graph_and_says_its_condition_once(show):
    page = show(traced_case("eval_mode_left_on"))
    expect(page.locator(".fix")).to_contain_text("model.train()")
    assert page.locator(".fix").inner_text().count("to train as it did at first") == 1
    expect(page.locator(".canvas, .chart")).to_be_hidden()


@pytest.mark.parametrize("width", [390, 1366])
def test_named_axes_are_whole_and_the_batch_stays_in_its_column(show, width):
    page = show("heads_by_view", viewport={"width": width, "height": 800})
    origin = page.locator(".box.origin .summary")
    expect(origin).to_contain_text("(B=8, mixed=4, mixed=7, mixed=16)")
    assert origin.evaluate("line => line.scrollWidth <= line.clientWidth")
    assert all(is_within(size, page.locator(".side")) for size in page.locator("td.size").all())
    before, after = (each.bounding_box()["x"] for each in page.locator("td.size", has_text="B=8").all())
    assert before == after


def test_modules_that_only_wrap_another_have_no_frames(show):
    page = show("deep_layer")
    expect(page.locator(".frame .title")).to_have_text(["model", "model[0][0][0]"])


def test_a_leak_that_a_check_found_is_a_path_and_no_change_of_shape(show):
    def centred(x):
        return (x - x.mean(1, keepdim=True)).tanh()

    page = show(tensortrace.check(centred, torch.arange(60.0).view(4, 5, 3).sin(), causal=True))
    expect(page.locator(".box.origin")).to_contain_text("mean")
    expect(page.locator(".mark")).to_have_count(0)


def test_a_unet_written_with_loops_keeps_its_skips_and_a_folded_module_has_its_own_details(show):
    page = show("unet_with_loops")
    expect(page.locator(".box", has_text="x = cat")).to_have_count(4)
    expect(page.locator(".box", has_text="downs[")).to_have_count(4)
    page.locator(".box", has_text="downs[1]").locator(".face").click()
    expect(page.get_by_role("table", name="Inputs").locator("tr")).to_have_text(["xfloat32cpu(2, 4, 16, 16)"])
    expect(page.get_by_role("table", name="Results")).to_contain_text("(2, 8, 16, 16)")
    weights = page.get_by_role("table", name="Weights")
    expect(weights).to_contain_text("downs[1].conv[3].weight")
    assert is_within(weights.locator("td").nth(2), page.locator(".side"))


def test_a_language_model_with_labels_has_whole_edges_and_its_usual_names(show, monkeypatch):
    transformers = pytest.importorskip("transformers")
    with tensortrace.trace() as trace:
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=3, n_embd=24))
        batch = {"input_ids": torch.ones(2, 5, dtype=torch.long)}
        out = model(**batch, labels=batch["input_ids"])
    for name, value in {"batch": batch, "out": out}.items():
        monkeypatch.setattr(sys.modules["__main__"], name, value, raising=False)
    page = show(trace)
    assert all(is_within(edge, page.locator(".sheet svg")) for edge in page.locator(".edge path").all())
    found = {"input_ids": 'batch["input_ids"]', "logits": 'out["logits"]', "lm_head.weight": "wte.weight"}
    for query, words in found.items():
        page.get_by_role("searchbox").fill(query)
        expect(page.get_by_role("option").first).to_contain_text(words)


def test_on_a_phone_the_details_the_buttons_and_a_found_box_are_in_sight(show):
    page = show("unet_with_loops", viewport={"width": 390, "height": 800}, has_touch=True)
    page.get_by_role("searchbox").fill("final")
    page.get_by_role("option").first.click()
    for part in (".box.selected", ".details .headline", ".footer"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.locator(".body").evaluate("body => body.scrollHeight <= body.clientHeight")


def test_a_finding_is_copied_as_markdown_with_the_versions(show):
    trace = traced_case("flatten_size")
    page = show(trace)
    page.evaluate("void (navigator.clipboard.writeText = async text => { window.copied = text; })")
    page.get_by_role("button", name="Copy as Markdown").click()
    copied = page.evaluate("window.copied")
    assert copied.startswith(f"```text\n{trace.findings[0].text}\n") and copied.endswith("\n```\n")
    assert f"tensortrace {tensortrace.__version__}, torch {torch.__version__}, python 3." in copied


def test_a_file_with_no_stories_still_has_its_path(show, tmp_path):
    page = show(traced_case("core_one_double_sample"))
    path, data = tmp_path / "page.html", page.locator("#view").text_content()
    view = json.loads(data)
    view["trace"] = json.dumps({**json.loads(view["trace"]), "stories": []})
    path.write_text(path.read_text().replace(data, json.dumps(view).replace("<", "\\u003c")))
    page.reload()
    expect(page.locator(".box.origin")).to_contain_text("from_numpy")
    expect(page.locator(".box.fails")).to_be_visible()
