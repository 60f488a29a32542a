"""Each of the judge's questions stops a proposal that is sure in a program without that one obstacle."""

import ast
import textwrap
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

import tensortrace
from tensortrace.api.internal import history_of
from tensortrace.diagnose.edits.repairs import append
from tensortrace.diagnose.engine.assumptions import NO_WEIGHTS_LOADED
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Added, Argued, Relayout
from tensortrace.diagnose.engine.judge import Sure, judge
from tensortrace.diagnose.engine.later_readers import is_never_read
from tensortrace.diagnose.engine.proposals import Assumption, Choice, Proposal, Refused
from tensortrace.syntax.sources import Sources

HEAD = """\
import torch
from torch import nn
embed, conv, head = nn.Embedding(20, 8), nn.Conv1d(8, 8, 3, padding=1), nn.Linear(8, 3)
ids = torch.randint(0, 20, (4, 6))
"""
MISFIT = Refused("a recorded call would not take its operands")


@pytest.fixture
def context_of(tmp_path):
    """Runs a program, and gives the context of its error or its warning. It is the only source file."""
    numbers = count()

    def run(body):
        path, source = tmp_path / f"program{next(numbers)}.py", HEAD + textwrap.dedent(body)
        path.write_text(source)
        with suppress(RuntimeError), tensortrace.trace() as recording:
            exec(compile(source, str(path), "exec"), {"__name__": "program"})
        sources = Sources(lambda file: source if file == str(path) else "", files=lambda: [str(path)])
        history = replace(history_of(recording), sources=sources)
        (event,) = (*history.failures, *history.alerts)
        return Context(history, history.ops[event.op], event if history.failures else None)

    return run


def step_after(context, expression, name, *args, **fields):
    """The proposal to call a method on what an expression gave when it last ran."""
    op = [op for op in context.ops.values() if op.site.expression == expression][-1]
    writer = append(op, f".{name}({', '.join(map(str, args))})")
    return Proposal(Relayout(op.outputs, Added(name, args)), (writer,), **fields)


def on_transposing(context, **fields):
    return judge(context, [step_after(context, "embed(ids)", "transpose", 1, 2, **fields)])[0]


def test_a_sure_ruling_has_an_edit_with_no_condition(context_of):
    ruling = on_transposing(context_of("conv(embed(ids))"))
    assert ruling.verdict == Sure()
    assert [(edit.new, edit.condition) for edit in ruling.edits] == [("conv(embed(ids).transpose(1, 2))", "")]


def test_the_calls_on_the_way_to_the_failure_must_still_fit(context_of):
    program = "conv(embed(ids) * torch.ones({}))"
    ruling = on_transposing(context_of(program.format(8)))
    assert (ruling.verdict, ruling.edits) == (MISFIT, ())
    assert on_transposing(context_of(program.format(1))).verdict == Sure()


@pytest.mark.parametrize(
    ("earlier", "verdict"),
    [
        ("head(embed(ids[:2]))", Sure()),
        ("head(encode(ids[:2]))", MISFIT),
        ("encode(ids[:2]).mean(1)", Choice("this is right for the earlier runs of that line too")),
    ],
)
def test_the_earlier_runs_of_the_edited_code_must_still_fit(context_of, earlier, verdict):
    program = f"""
        def encode(ids):
            return embed(ids)
        {earlier}
        conv(encode(ids))
    """
    assert on_transposing(context_of(program)).verdict == verdict


def test_axes_that_meet_must_agree(context_of):
    def verdict(gate):
        context = context_of(f"ids = torch.randint(0, 20, (4, 8))\nembed(ids) * {gate}")
        return judge(context, [step_after(context, gate, "unsqueeze", 1)])[0].verdict

    assert verdict("ids.ne(0)") == Refused("mul would take the steps for the features")
    assert verdict("embed(ids).mean(1)") == Sure()


def test_an_assumption_that_the_source_leaves_open_makes_a_choice(context_of):
    program = "def resume(path):\n    {}\nconv(embed(ids))"
    loading, printing = (
        on_transposing(context_of(program.format(line)), assumes=(NO_WEIGHTS_LOADED,))
        for line in ("conv.load_state_dict(torch.load(path))", "print('load_state_dict', path)")
    )
    assert loading.verdict == Choice(NO_WEIGHTS_LOADED.words)
    assert [edit.condition for edit in loading.edits] == [NO_WEIGHTS_LOADED.words]
    assert printing.verdict == Sure()


def test_an_assumption_that_the_records_contradict_refuses(context_of):
    assumes = (Assumption("there is a batch", lambda context: len(context.call.input.shape) == 3),)
    for shape, verdict in (("6,", Refused("there is a batch")), ("4, 6", Sure())):
        context = context_of(f"ids = torch.randint(0, 20, ({shape}))\nconv(embed(ids))")
        proposal = step_after(context, "embed(ids)", "transpose", -2, -1, assumes=assumes)
        assert judge(context, [proposal])[0].verdict == verdict


def test_a_second_reading_that_fits_makes_choices_of_both(context_of):
    def verdicts(shape):
        context = context_of(f"torch.ones({shape}) * torch.rand(4, 6)")
        proposals = [
            step_after(context, "torch.rand(4, 6)", "unsqueeze", n, reading=f"{n} is new") for n in (1, 2)
        ]
        return [ruling.verdict for ruling in judge(context, proposals)]

    assert verdicts("4, 6, 6") == [Choice("1 is new"), Choice("2 is new")]
    assert verdicts("4, 6, 8") == [MISFIT, Sure()]


def test_code_that_has_yet_to_read_the_old_layout_makes_a_choice(context_of):
    def verdict(result):
        context = context_of(f"def block(x):\n    return {result}\nblock(embed(ids))")
        proposal = Proposal(Relayout((context.call.input,), Added("transpose", (1, 2)), context.op), ())
        return judge(context, [proposal])[0].verdict

    residual = verdict("x + conv(x)")
    assert isinstance(residual, Choice) and "x" in residual.condition.split(), residual
    assert verdict("len(x) + conv(x)") == Sure()


@pytest.mark.filterwarnings("ignore:Using a target size")
def test_a_proposal_for_a_warning_is_never_sure(context_of):
    context = context_of("nn.MSELoss()(nn.Linear(8, 1)(embed(ids[:, 0])), torch.rand(4)).backward()")
    assert not context.has_failed
    proposal = step_after(context, "torch.rand(4)", "unsqueeze", 1, reading="each has its own partner")
    for effect in (proposal.effect, Argued("it is so")):
        (ruling,) = judge(context, [replace(proposal, effect=effect)])
        assert ruling.verdict == Choice("each has its own partner")
        assert [edit.condition for edit in ruling.edits] == ["each has its own partner"]


def test_only_the_judge_makes_an_edit_or_a_sure_verdict():
    package, makers = Path(tensortrace.__file__).parent / "diagnose", set()
    for path in package.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        imported = {node.asname: node.name for node in nodes if isinstance(node, ast.alias)}
        for call in (node for node in nodes if isinstance(node, ast.Call)):
            name = ast.unparse(call.func).rpartition(".")[2]
            # A copy with another condition or verdict would be a way round the judge.
            changed = {each.arg for each in call.keywords} if name in ("replace", "_replace") else set()
            if imported.get(name, name) in ("Edit", "Sure") or changed & {"condition", "verdict"}:
                makers.add(path.relative_to(package).as_posix())
    assert makers == {"engine/judge.py"}


@pytest.mark.parametrize(("target", "is_wasted"), [("place", True), ("state", False)])
def test_the_last_state_of_a_cell_does_not_go_to_waste(context_of, target, is_wasted):
    context = context_of(f"""
        def cell(state):
            new = state.tanh()
            out = state.exp()
            return new, out
        def run(state):
            {target}, out = cell(state)
            return head(out)
        run(torch.ones(3, 5))
        """)
    (made,) = [op for op in context.ops.values() if op.name == "tanh"]
    assert is_never_read(context, made.outputs[0]) == is_wasted
