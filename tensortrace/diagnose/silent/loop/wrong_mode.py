"""Dropout or batch normalisation in the wrong mode."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tensortrace.diagnose.edits.repairs import keyword
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.proposals import meant
from tensortrace.diagnose.engine.reading import code_of, read_source
from tensortrace.diagnose.silent.observed import maker_of
from tensortrace.diagnose.silent.slips import Slip, explain_slip
from tensortrace.lineage.axes.size_reads import within_program
from tensortrace.lineage.events import Alert
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.observations import What
from tensortrace.lineage.records import Location, Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_FOLLOWS_THE_MODE = Argued("Training is as before, and eval mode turns it off.")
_TRAINS_AGAIN = Argued("Each pass of training is in training mode, as the first was.")
_TITLES = {
    "always on": "dropout stays on in eval mode",
    "scored": "{} is scored in training mode",
    "trained": "{} goes on training in eval mode",
}


def diagnose(context: Context, alert: Alert) -> Finding | None:
    side, best = explain_slip(context, alert)
    title = _TITLES[alert.detail].format(side.origin.site.model or "the model")
    return build_finding(context, "training", title, (), best) if best.code else None


def _model_lines(op: Op) -> tuple[Location, ...]:
    """The line that called the outermost module, and its callers."""
    lines, called = within_program(op.site.lines), op.site.modules[0].location if op.site.modules else None
    return lines[lines.index(called) :] if called in lines else ()


def _switches_above(program: Program, op: Op) -> Iterator[tuple[Code, list[Code]]]:
    """In each function on the way to a model: its last ``train()`` or ``eval()``, and the calls since."""
    for line in _model_lines(op):
        scope = program.statement(line).scope
        calls = [
            each for each in scope.inside(ast.Call) if each.scope == scope and each.node.lineno < line.line
        ]
        calls.sort(key=lambda call: call.node.lineno)
        if switches := [call for call in calls if _is_switch(call)]:
            yield switches[-1], calls[calls.index(switches[-1]) + 1 :]


def _is_switch(call: Code) -> bool:
    return (
        call.called in ("train", "eval")
        and isinstance(call.node.func, ast.Attribute)
        and len(call.node.args) < 2
    )


@cause("training/dropout-always-on", Level.CERTAIN, "wrong mode: always on")
def dropout_always_on(context: Context, side: Slip) -> Candidate | None:
    """`F.dropout` does not know its module's mode, and is on unless it is told.

        x = F.dropout(x, p=0.3)

    Pass `training=self.training`.
    """
    op, is_attention = side.origin, "attention" in side.origin.name
    call = code_of(context, op)
    if call is None or "training" in call.scope.words:
        return None
    if not is_attention and (
        len(call.node.args) > 2 or any(each.arg in ("training", None) for each in call.node.keywords)
    ):
        return None

    def write(program: Program) -> list[Change]:
        required(call and "self" in call.scope.words)
        if not is_attention:
            return list(keyword(op, "training", "self.training")(program))
        rate = required(call.argument(None, "dropout_p"))
        return [rate.replaced(f"{rate.text} if self.training else 0.0")]

    text = f"{naming.operation_name(op)} does not know that its module is in eval mode"
    fix = "pass a rate of 0 outside training." if is_attention else "pass training=self.training."
    found = side.account(text, fix, "The same input gets another prediction each time.")
    return found.proposing(
        _FOLLOWS_THE_MODE, write, assumes=[meant("predictions are to be the same each time")]
    )


@cause("training/scored-in-training-mode", Level.CERTAIN, "wrong mode: scored")
def scored_in_training_mode(context: Context, side: Slip) -> Candidate | None:
    """`no_grad` leaves dropout and batch normalisation in training mode.

        with torch.no_grad():
            loss = criterion(model(x), y)

    Call `model.eval()` first, and `model.train()` before training goes on.
    """
    op = side.origin

    def is_left_over(program: Program) -> bool:
        """A ``train()`` with no training between it and the pass is meant for that pass."""
        trainers = {"backward", *(getattr(call.scope.node, "name", "") for call in program.calls("backward"))}
        return not any(
            switch.called == "train" and trainers.isdisjoint(call.called for call in since)
            for switch, since in _switches_above(program, op)
        )

    def follows_the_mode(program: Program) -> bool:
        """``eval()`` does nothing to a function that is told its mode in another way."""
        scopes = (program.statement(line).scope for line in within_program(op.site.lines))
        read = (each.node.attr for scope in scopes for each in scope.inside(ast.Attribute))
        return bool(op.site.via) or "training" in read

    if not (_model_lines(op) and context.can_tell(is_left_over) and context.can_tell(follows_the_mode)):
        return None
    effect = (
        "Each sample's result depends on its batch, and the running statistics take in this data."
        if op.name == "batch_norm"
        else "The score is partly random, and as a rule worse than in eval mode."
    )
    text = f"This pass has no gradient, and {naming.place_name(op)} is still in training mode"
    fix = f"call {op.site.model}.eval() first, and {op.site.model}.train() before training goes on."
    return side.account(text, fix, effect).placed_at(_model_lines(op)[0])


@cause("training/trained-in-eval-mode", Level.CERTAIN, "wrong mode: trained")
def trained_in_eval_mode(context: Context, side: Slip) -> Candidate | None:
    """A model was put into eval mode to be scored, and training goes on without `train()`.

        for epoch in range(9):
            fit(model)
            score(model.eval())

    Call `model.train()` where each stretch of training begins.
    """
    op, scored = side.origin, maker_of(context, side.first(What.SCORED))

    def is_left_over(program: Program) -> bool:
        """An ``eval()`` with no scoring between it and the training is meant for that training."""
        scoring = {(line.file, line.line) for line in required(scored).site.lines}
        return not any(
            switch.called == "eval"
            and scoring.isdisjoint((call.location.file, call.node.lineno) for call in since)
            for switch, since in _switches_above(program, op)
        )

    def write(program: Program) -> list[Change]:
        statement = program.statement(_model_lines(op)[0])
        required(statement.node.lineno == statement.node.end_lineno and op.site.model in statement.text)
        return [statement.preceded_by(f"{op.site.model}.train()")]

    if not (scored and _model_lines(op) and context.can_tell(is_left_over)):
        return None
    switches = read_source(context, lambda program: [each for each, _ in _switches_above(program, scored)])
    line = next((each.location for each in switches or () if each.called == "eval"), _model_lines(op)[0])
    text = "The model was put into eval mode to be scored, and nothing has put it back"
    effect = "Dropout is off from then on, and batch normalisation keeps its old statistics."
    found = side.account(text, "", effect).placed_at(line)
    found = found.fixed_by(f"call {op.site.model}.train() before this pass.", _model_lines(op)[0])
    return found.proposing(_TRAINS_AGAIN, write, assumes=[meant("it is to train as it did at first")])
