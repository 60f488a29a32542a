"""The static card and the drawings show what the finding's text says."""

import re
from base64 import b64decode
from dataclasses import replace
from html import unescape

import pytest
import replay
from render.html.traces import case_named, traced_case, traced_program
from scoring import case_files

from tensortrace.api.internal import history_of
from tensortrace.lineage.history import op_id_of
from tensortrace.lineage.observations import Observation, What
from tensortrace.render.charts import chart_of
from tensortrace.render.export.diagram import build_diagram
from tensortrace.render.html.card import finding_card, graph_card
from tensortrace.render.story import story_of


def told(name):
    history = history_of(traced_program(name))
    return history, history.findings[-1]


def card_words(name):
    """The lines of the card's picture."""
    return words_in(finding_card(*told(name)))


def words_in(card):
    images = re.findall(r"base64,([^\"]+)", card)
    return [
        unescape(text)
        for image in images
        for text in re.findall(r">([^<]+)</text>", b64decode(image).decode())
    ]


def rows_of(chart):
    return [[cell.text for cell in row.cells] for row in chart.rows]


@pytest.mark.parametrize(
    ("name", "write"), [("write_after_loss", "setitem"), ("step_between_backwards", "Adam.step")]
)
def test_a_write_in_place_is_drawn_as_the_origin(name, write):
    history, finding = told(name)
    diagram = build_diagram(history, finding)
    (entered,) = [step for step in diagram.steps if step.tag == "ENTERED"]
    assert (entered.name, entered.place) == (write, str(finding.origin))
    assert (entered.node, finding.node) in diagram.bearings
    assert f"origin: {write}" in card_words(name)


@pytest.mark.parametrize(
    ("name", "remark"),
    [
        ("label_out_of_range", "Flowers[22] holds the label 5"),
        ("nan_in_one_sample", "TensorDataset[21] holds NaN"),
    ],
)
def test_a_bad_value_has_its_sample_marked_and_no_dtype(name, remark):
    diagram = build_diagram(*told(name))
    assert [step.remark for step in diagram.steps if step.remark] == [remark]
    assert diagram.odd_property == ""
    assert remark in " ".join(card_words(name))


def test_the_last_operation_is_drawn_once():
    assert sum("cross_entropy" in line for line in card_words("nan_in_one_sample")) == 1


def test_saved_and_expected_keys_stand_side_by_side():
    chart = story_of(*told("checkpoint_prefix")).chart
    assert rows_of(chart)[2] == ["module.2.weight", "2.weight"]
    assert {tuple(cell.marked for cell in row.cells) for row in chart.rows} == {("module", "")}
    assert not card_words("checkpoint_prefix") and "the model expects" in finding_card(
        *told("checkpoint_prefix")
    )


def test_a_load_that_is_not_strict_counts_what_it_passed_over():
    rows = rows_of(story_of(*told("checkpoint_not_strict")).chart)
    assert rows == [["module.weight", "weight"], ["2 keys not used", "2 keys not loaded"]]


@pytest.mark.parametrize(("name", "marked"), [("frames_fill_the_memory", 0), ("all_pairs_of_points", -1)])
def test_out_of_memory_the_marked_bar_is_the_one_that_the_words_blame(name, marked):
    history = replay.saved_trace(case_named(name))
    rows = story_of(history, history.findings[-1]).chart.rows
    assert [row for row in rows if row.cells[1].marked] == [rows[marked]]
    assert rows[marked].bar == 100 and rows[-1].cells[0].text == "the request"


def test_a_drawing_names_the_axes_as_the_text_does_and_leaves_the_weights_out():
    steps = build_diagram(history_of(traced_case("lstm_runs_along_the_batch")), None, 30).steps
    assert [step.results[0].shape for step in steps] == ["(batch=10, 14, 12)", "(batch=10, 14, 16)"]
    assert "(B=8, mixed=4, mixed=7, mixed=16)" in card_words("heads_by_view")


def test_the_turns_of_a_loop_are_one_step():
    history = replay.saved_trace(case_named("core_attention_bmm_device"))
    repeated = "setitem \N{MULTIPLICATION SIGN}6"
    (step,) = [step for step in build_diagram(history, history.findings[0]).steps if "setitem" in step.name]
    assert step.name == repeated and step.inputs
    assert repeated in words_in(finding_card(history, history.findings[0]))


def test_a_healthy_runs_static_card_has_its_modules_and_no_optimizer():
    words = words_in(graph_card(history_of(traced_program("unet_with_loops")), ""))
    assert {"downs[0] (DoubleConv)", "final (Conv2d)", "binary_cross_entropy_with_logits"} <= set(words)


def test_memory_and_a_growing_loss_are_drawn_by_step():
    assert rows_of(story_of(*told("list_keeps_graphs")).chart)[-1] == ["80", "30.0 MiB"]
    history, finding = told("diverging_loss")
    chart = story_of(history, finding).chart
    assert finding.title == "loss is {1} at step {0}".format(*rows_of(chart)[-1])
    assert ", ".join(loss for _, loss in rows_of(chart)[:-1]) in finding.cause
    assert [row.bar for row in chart.rows] == sorted(row.bar for row in chart.rows)


@pytest.mark.parametrize("losses", ["no number", "nan, inf", "0, 0"])
def test_damaged_losses_get_no_chart(losses):
    seen = [Observation(What.GREW, text=losses), Observation(What.STEP, count=3)]
    assert chart_of(told("diverging_loss")[1], None, seen) is None


def test_one_box_alone_is_not_drawn():
    assert card_words("model_left_behind") == [] and build_diagram(*told("model_left_behind")).is_bare


def test_a_healthy_run_is_drawn_as_its_model_with_every_skip():
    steps = build_diagram(history_of(traced_program("unet_with_loops")), None, 30).steps
    makers = {result.node: step.name for step in steps for result in step.results}
    skips = [makers[step.inputs[0]] for step in steps if step.name == "cat"]
    assert skips == [f"downs[{level}] (DoubleConv)" for level in (3, 2, 1, 0)]
    assert steps[-1].name == "binary_cross_entropy_with_logits"


def test_the_setup_of_a_weight_at_the_origin_is_one_step():
    shortened = 0
    for case in replay.faulty(case_files()):
        history = replay.saved_trace(case)
        for finding in filter(lambda each: each.origin and each.path, history.findings):
            names = {op.node: op.name for op in history.ops.values()}
            assert [*map(names.get, story_of(history, finding).path[:3:2])] != ["empty", "Parameter"], case
            shortened += [*map(names.get, finding.path[:3:2])] == ["empty", "Parameter"]
    assert shortened


def test_in_every_case_the_origins_tag_is_on_the_origins_line():
    tagged = 0
    for case in replay.faulty(case_files()):
        history = replay.saved_trace(case)
        for finding in history.findings:
            story = story_of(history, finding)
            assert len(set(story.path)) == len(story.path)
            assert {tag.op for tag in story.tags} <= history.ops.keys()
            for op_id in (op_id for op_id, tag in story.tags if tag == "origin"):
                assert str(history.ops[op_id].site.location) == str(finding.origin), case
                tagged += op_id != op_id_of(finding.node)
    assert tagged > 30


def test_an_operand_is_joined_to_the_failure_through_the_layers_between_them():
    history, finding = told("deep_layer")
    story = story_of(history, replace(finding, others=()))
    assert "relu" in [history.ops[op_id].name for op_id in story.beside]
