"""Explains a mismatch that ``backward()`` raised by the forward operation that set it up."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from dataclasses import replace

from tensortrace.diagnose.dtype.detect import diagnose_mixed
from tensortrace.diagnose.dtype.explain import dtype_side, explain_dtype
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, doubted
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.dtypes import HALVES, is_float
from tensortrace.diagnose.engine.operand_names import row
from tensortrace.lineage.findings import Clue, Finding, Kind, Operand
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import (
    Op,
)
from tensortrace.syntax.code import Code
from tensortrace.syntax.endings import returns_of
from tensortrace.syntax.files import NoEdit

_MOST_SEARCHED = 3_000
_GRADIENT_METHODS = ("backward", "vjp")
_INVALID = re.compile(r"Function (\w+?)Backward\d* returned an invalid gradient[^\n-]*- (.*)")
# Autograd casts the gradients of these back itself, so mixed dtypes never fail in them.
_PROMOTE_BOTH_WAYS = families.ARITHMETIC | families.COMPARISONS | families.CASTS | families.JOINS | {"where"}


def _forward(context: Context) -> list[Op]:
    """The operations behind the tensor on which ``backward`` was called, newest first."""
    if context.op.name not in families.BACKWARD or not context.inputs:
        return []
    ancestors = context.history.ancestors([context.inputs[0].op], _MOST_SEARCHED)
    return [ancestors[op_id] for op_id in sorted(ancestors, reverse=True)]


def diagnose_backward_dtype(context: Context) -> Finding | None:
    for op in _forward(context):
        dtypes = {tensor.meta.dtype for tensor in op.inputs if is_float(tensor.meta.dtype)}
        if len(dtypes) > 1 and families.family(op.name) not in _PROMOTE_BOTH_WAYS and not op.site.autocast:
            finding = diagnose_mixed(
                Context(context.history, op, context.failure), ", whose gradient then failed"
            )
            clue = Clue("The error was raised later, by backward", context.op.site.location, context.op.node)
            return finding and replace(finding, others=(*finding.others, clue))
    return None


@cause("dtype/backward-outside-autocast", Level.CERTAIN)
def backward_outside_autocast(context: Context, side: Side) -> Candidate | None:
    """Autocast covers a custom function's `forward`, and not its `backward`.

        with torch.autocast("cpu"):
            y = SignLinear.apply(x, weight)
        y.sum().backward()

    Decorate the two with `torch.amp.custom_fwd` and `torch.amp.custom_bwd`.
    """
    owner, _, method = (context.op.site.location.function if context.op.site.location else "").rpartition(".")
    if method != "backward" or side.value not in HALVES:
        return None
    for op in context.recent(families.LAYERS | families.MATRIX_PRODUCTS):
        if op.site.autocast and op.site.location and op.site.location.function == f"{owner}.forward":
            text = f"{side.value} came from autocast, which covers {owner}.forward and not its backward"
            fix = (
                f"decorate {owner}'s forward and backward with torch.amp.custom_fwd and torch.amp.custom_bwd."
            )
            return Candidate(side.trail, text, op, op.site.autocast, fix, context.location)
    return None


def diagnose_unscaling(context: Context) -> Finding | None:
    is_scalers = any(name.startswith("GradScaler.") for name in context.op.site.via)
    weight = next((tensor for tensor in context.inputs if tensor.meta.dtype == "float16"), None)
    if not is_scalers or weight is None:
        return None
    side = dtype_side(context, weight, "float32")
    best = explain(context, side, "unscaling", replace(explain_dtype(context, side), level=Level.FACT))
    title = "GradScaler needs float32 weights, and the optimizer holds float16 ones"
    return build_finding(context, "dtype", title, [Operand("a weight", weight.meta, weight.node, True)], best)


@cause("dtype/trained-weights-are-half", Level.CERTAIN, "unscaling", refines=True)
def trained_weights_are_half(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """Weights that are trained with a `GradScaler` were made float16, and it cannot unscale their gradients.

        model.half()
        scaler.unscale_(optimizer)

    Keep the trained weights in float32. Autocast makes the float16 copies.
    """
    fix = "keep the weights that are trained in float32, and run them under autocast."
    return best.fixed_by(fix) if best.location else None


def diagnose_gradient(context: Context) -> Finding | None:
    if not (invalid := _INVALID.search(context.failure.message)):
        return None
    function, problem = invalid.groups()
    own = (op for op in _forward(context) if op.site.location and op.outputs)
    op = next(
        (
            op
            for op in own
            if op.site.location and f".{op.site.location.function}".endswith(f".{function}.forward")
        ),
        None,
    )
    if op is None:
        return None
    kind: Kind = "shape" if "shape" in problem else "device" if "device" in problem else "dtype"
    side = Side(context.trail(op.outputs[0], "dtype"), kind)
    fact = _returned(context, side, op, f"{function}.backward")
    best = explain(context, side, "gradient", fact.noting(f"Autograd {problem}."))
    best = doubted(best) if best.rivals else best
    rows = [row(Context(context.history, op), tensor) for tensor in op.inputs[:3]]
    return build_finding(
        context, kind, f"{function}.backward returned a gradient of the wrong {kind}", rows, best
    )


def _returned(context: Context, side: Side, forward: Op, name: str) -> Candidate:
    """Nothing in a ``backward`` is recorded, so its lines are read from the class of the ``forward``."""
    returns: list[Code] = []
    with suppress(NoEdit):
        owner = context.program.statement(forward.site.location).scope.parent
        methods = (each for each in owner.inside(ast.FunctionDef) if each.parent == owner)
        returns = [
            line for each in methods if each.node.name in _GRADIENT_METHODS for line in returns_of(each)
        ]
    text, trail = f"{name} {'can have ' if returns[1:] else ''}returned it here", replace(side.trail, hops=())
    accounts = [Candidate(trail, text, None, each.location) for each in returns]
    best, *others = accounts or [Candidate(trail, f"The source of {name} was not found.")]
    return best.or_else(*others).showing("The gradient belongs to this forward pass", forward)


@cause("shape/custom-gradient", Level.CERTAIN, "gradient", refines=True)
def custom_gradient(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """A custom function's `backward` returned a gradient that does not match its input.

        def backward(ctx, gradient):
            return gradient.sum(0)

    Return one gradient for each input, with that input's shape, dtype and device.
    """
    return best.fixed_by(f"return, for each input of forward, a gradient with its {side.wanted}.")
