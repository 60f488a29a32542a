"""Scores in the place of probabilities, and other parameters outside their range."""

from __future__ import annotations

from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.callers import passed_through
from tensortrace.diagnose.engine.candidates import Candidate, Level, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.value import writers
from tensortrace.diagnose.value.bad_value import BadValue, at_entry
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Op

_UNBOUNDED = families.LAYERS | families.MATRIX_PRODUCTS
_SAME_LOSS = Argued("This loss takes the sigmoid itself, and then computes the same cross-entropy.")


def _raw_scores(side: BadValue) -> Op | None:
    op = side.trail.origin
    return op if op and op.role == "operator" and families.family(op.name) in _UNBOUNDED else None


@cause("value/missing-sigmoid", Level.LIKELY, "value of probability")
def missing_sigmoid(context: Context, side: BadValue) -> Candidate | None:
    """A layer's raw scores go to a call that takes probabilities.

        logits = nn.Linear(8, 1)(x)
        nn.BCELoss()(logits, y)

    Use `BCEWithLogitsLoss`, or a distribution's `logits=`. Otherwise apply `sigmoid` or `softmax` first.
    """
    if (op := _raw_scores(side)) is None:
        return None
    squash, fix = "softmax", "apply softmax to the scores first."
    if context.call.name == "binary_cross_entropy":
        loss = (
            "nn.BCEWithLogitsLoss"
            if passed_through(context.op, "BCELoss")
            else "binary_cross_entropy_with_logits"
        )
        squash, fix = "sigmoid", f"use {loss}, which takes logits, in place of this loss."
    elif context.op.name == "check":
        squash, fix = "sigmoid or softmax", "pass them as logits=, in place of probs."
    elif context.call.name == "bernoulli":
        squash, fix = "sigmoid", "apply sigmoid to the scores first."
    text = f"{naming.place_name(op)} gives raw scores, {side.span}, and no {squash} follows"
    found = candidate_at(side.trail, op, text).fixed_by(fix, context.location)
    return (
        found.proposing(_SAME_LOSS, writers.with_logits(context.op))
        if context.call.name == "binary_cross_entropy"
        else found
    )


@cause("value/wrong-activation", Level.LIKELY, "value of probability")
def wrong_activation(context: Context, side: BadValue) -> Candidate | None:
    """The last activation does not keep to the range of a probability.

        reconstruction = torch.tanh(decoder(z))
        F.binary_cross_entropy(reconstruction, x)

    End with `sigmoid` or `softmax`. After `log_softmax`, take `exp()`.
    """
    op = side.trail.origin
    name = families.family(op.name) if op else ""
    if op is None or name not in ("tanh", "relu", "leaky_relu", "gelu", "silu", "log_softmax", "log_sigmoid"):
        return None
    fix = f"use {name.removeprefix('log_') if 'log_' in name else 'sigmoid or softmax'} in place of {name}."
    return candidate_at(side.trail, op, f"{name} gives values {side.span}, which are no probabilities", fix)


@cause("value/targets-not-scaled", Level.POSSIBLE, "value of target")
def targets_not_scaled(context: Context, side: BadValue) -> Candidate | None:
    """The targets of a binary cross-entropy are not between 0 and 1, as after `Normalize`.

        x = (x - 0.5) / 0.5
        F.binary_cross_entropy(autoencoder(x), x)

    Keep the targets from 0 to 1, or use a loss such as `mse_loss`.
    """
    fix = "keep the targets from 0 to 1 if they are probabilities, or else use a loss that suits them."
    return at_entry(context, side, f"The targets{side.among} run {side.span}", fix)


@cause("value/unconstrained-parameter", Level.LIKELY, "value of parameter")
def unconstrained_parameter(context: Context, side: BadValue) -> Candidate | None:
    """A scale or a rate comes straight from a layer, so nothing keeps it positive.

        mean, scale = policy(state).chunk(2, -1)
        Normal(mean, scale)

    Pass it through `softplus` or `exp`.
    """
    op, limit = side.trail.origin, side.found.limit
    is_free = op and (_raw_scores(side) or op.name in ("tanh", "relu"))
    is_sample = str(context.op.kwargs.get("test")).endswith(".value")
    if op is None or not is_free or is_sample or limit.high is not None or side.number > 0:
        return None
    text = f"{naming.place_name(op)} gives values {side.span}, and nothing keeps them above 0"
    return candidate_at(side.trail, op, text).fixed_by("pass it through F.softplus or exp.", context.location)
