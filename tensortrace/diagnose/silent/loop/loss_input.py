"""A loss that is given another kind of number than it takes."""

from __future__ import annotations

from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.operand_names import row
from tensortrace.diagnose.engine.origins import at_failing_line, layer_in_source
from tensortrace.diagnose.engine.proposals import meant
from tensortrace.diagnose.silent.slips import Slip, explain_slip
from tensortrace.lineage.events import Alert
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Op
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_RAW = Argued("The loss gets the scores, and normalises them itself.")
_LOGARITHM = Argued("The loss gets the logarithm of the same probabilities.")
_NO_OTHER_USE = meant("nothing else needs them as probabilities")


def diagnose(context: Context, alert: Alert) -> Finding | None:
    _, best = explain_slip(context, alert)
    given = "raw scores" if alert.detail == "raw scores" else "probabilities"
    wanted = "raw scores" if alert.detail == "squashed twice" else "log-probabilities"
    title = f"{_taker(context)} takes {wanted}, and gets {given}"
    return (
        build_finding(context, "training", title, [row(context, context.inputs[0])], best)
        if best.code
        else None
    )


def _taker(context: Context) -> str:
    return "Categorical(logits=...)" if context.op.name == "logsumexp" else naming.place_name(context.op)


def _is_layer(op: Op) -> bool:
    return any(name.endswith(".forward") for name in op.site.via)


def _at_the_squashing(context: Context, side: Slip, text: str, fix: str, effect: str) -> Candidate:
    layer = layer_in_source(context, side.origin)
    return side.account(text, fix, effect).placed_at(layer.location if layer else side.origin.site.location)


@cause("training/squashed-twice", Level.CERTAIN, "loss input: squashed twice")
def squashed_twice(context: Context, side: Slip) -> Candidate | None:
    """A softmax or a sigmoid stands in front of a loss that applies its own.

        F.cross_entropy(scores.softmax(dim=1), labels)

    Give the loss the raw scores.
    """
    op, name = side.origin, naming.operation_name(side.origin)

    # A layer that the user's line calls is left out there, since it may serve other lines too.
    is_listed = _is_layer(op) and len(op.site.via) > 1

    def write(program: Program) -> list[Change]:
        if is_listed:
            layer = required(layer_in_source(context, op))
            return [layer.replaced(program.spelled(layer, "torch.nn.Identity()"))]
        call = program.expression(op)
        given = (
            call.at(call.node.func.value)
            if op.site.method and not op.site.via
            else required(call.argument(0))
        )
        return [call.replaced(given.receiver)]

    own = "sigmoid" if "binary" in context.op.name else "softmax"
    text = f"{name} has brought the scores between 0 and 1, and {_taker(context)} applies a {own} of its own"
    effect = "The model can never be sure of an answer, so the loss stays high and learning is slow."
    if _weighs_something(context, op):
        return _at_the_squashing(
            context, side, text, f"give the loss the scores from before the {name}.", effect
        )
    found = _at_the_squashing(
        context, side, text, f"leave the {name} out, and apply it only to read results.", effect
    )
    found = found if is_listed else found.placed_at(op.site.location)
    return found.proposing(_RAW, write, assumes=[_NO_OTHER_USE])


def _weighs_something(context: Context, squashing: Op) -> bool:
    """Whether a product takes its result too, as attention takes its weights."""
    tensors = list(squashing.outputs)
    for tensor in tensors:
        for reader in context.window.readers(tensor):
            if reader.name in families.MATRIX_PRODUCTS:
                return True
            tensors += reader.outputs if reader.name in families.VIEWS else ()
    return False


@cause("training/probabilities-for-logarithms", Level.CERTAIN, "loss input: probabilities")
def probabilities_for_logarithms(context: Context, side: Slip) -> Candidate | None:
    """`nll_loss`, `kl_div` and `ctc_loss` take log-probabilities, and get probabilities.

        F.kl_div(student.softmax(dim=1), teacher.softmax(dim=1))

    Use `log_softmax` for the first argument.
    """
    op, name = side.origin, naming.operation_name(side.origin)

    def write(program: Program) -> list[Change]:
        if _is_layer(op):
            return [required(layer_in_source(context, op)).renamed("LogSoftmax")]
        return [program.expression(op).renamed("log_softmax")]

    text = f"{name} gives probabilities, and {_taker(context)} takes no logarithm of them"
    effect = "The loss goes below 0, and is no longer least where the prediction is right."
    found = _at_the_squashing(context, side, text, "use log_softmax in its place.", effect)
    return found.proposing(_LOGARITHM, write, assumes=[_NO_OTHER_USE]) if name == "softmax" else found


@cause("training/scores-for-logarithms", Level.CERTAIN, "loss input: raw scores")
def scores_for_logarithms(context: Context, side: Slip) -> Candidate | None:
    """A loss that takes log-probabilities gets a layer's output, with no `log_softmax` between.

        nn.NLLLoss()(nn.Linear(8, 3)(x), labels)

    Use a cross entropy in place of `nll_loss`. For the other losses, add a `log_softmax`.
    """
    op = context.op

    def write(program: Program) -> list[Change]:
        if _is_layer(op):
            return [required(layer_in_source(context, op)).renamed("CrossEntropyLoss")]
        return [program.expression(op).renamed("cross_entropy")]

    text = f"The scores come straight from {naming.place_name(side.origin)}, with no log_softmax between"
    found = at_failing_line(context, side.trail, text).showing("They are made here", side.origin)
    found = found.noting("The model can lower the loss without end by making all its scores larger.")
    if context.call.name != "nll_loss":
        return found.fixed_by("take a log_softmax over the classes first.")
    found = found.fixed_by(f"use {'CrossEntropyLoss' if _is_layer(op) else 'cross_entropy'}, which has one.")
    return found.proposing(_RAW, write, assumes=[meant("this loss always gets raw scores")])
