"""A loss with no graph, since the model's output never went into it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from tensortrace.diagnose.autograd import graph
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, doubted
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.leads.passed_over import lead_past
from tensortrace.diagnose.engine.leads.unread_variables import unread_variables
from tensortrace.diagnose.engine.signs import Sign
from tensortrace.lineage import gradients
from tensortrace.lineage.operators.description import Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Op
from tensortrace.syntax.files import NoEdit, required


@dataclass(frozen=True, kw_only=True)
class PlainLoss(Side):
    behind: dict[int, Op]
    """What it was computed from."""
    is_cut: bool


def _unread_results(context: Context) -> list[Op]:
    """What has been computed with a graph, and not used since. Newest first."""
    window = context.window
    made = (op for op in reversed(window.ops.values()) if op.gradient == "computed" and op.outputs)
    return [op for op in made if op.outputs[0].shape and not any(map(window.readers, op.outputs))]


def _passed_over(context: Context, side: PlainLoss) -> Candidate | None:
    """The line that passes one tensor twice, while one with a graph goes unread. The loss may be a helper."""
    for unread in unread_variables(context):
        with suppress(NoEdit):
            required(unread.tensor and gradients.gradient_of(context.ops, unread.tensor))
            lead, name = lead_past(context, side, unread), unread.variable.text
            required(Sign.REPEATS_BESIDE_UNREAD in lead.signs)
            text = f"This passes one tensor twice, and nothing uses {name}"
            return graph.account(side.trail, required(lead.op), text, f"pass {name}.", lead.location)
    return None


@cause("autograd/output-not-in-loss", Level.LIKELY, "plain loss")
def output_not_in_loss(context: Context, side: PlainLoss) -> Candidate | None:
    """The loss is given another tensor in place of the model's output, so that no weight lies behind it.

        output = model(x)
        criterion(y, y).backward()

    Pass the output.
    """
    passed = _passed_over(context, side)
    ops, unread = sorted(side.behind.values(), key=lambda op: op.id), _unread_results(context)
    for op in reversed(ops):
        call = call_of(op)
        if call.operator.roles.get("target") not in (Role.TARGET, Role.CLASSES) or not op.site.location:
            continue
        is_twice, given = call.input == call.target, graph.operand_name(context, op, call.input)
        fitting = (each for each in unread if each.id < op.id and each.outputs[0].shape == call.input.shape)
        output = next(fitting, None)
        if passed and passed.location != op.site.location:
            break
        if is_twice or (output and not side.is_cut):
            name = graph.result_name(context, output) if output else "the model's output"
            text = f"This loss compares {given} with itself" if is_twice else f"This loss takes {given}"
            text += f", and nothing uses {name}" if output else ""
            return graph.account(
                graph.path_from(context, op, side.tensor), op, text, f"pass {name} as its first argument."
            )
    if passed:
        return passed
    after = (op for op in ops if unread and op.id > unread[0].id and op.inputs)
    if side.is_cut or not (later := list(after)):
        return None
    name = graph.result_name(context, unread[0])
    text, fix = f"This goes on without {name}, which has a graph", f"use {name}, if the loss is meant to."
    return doubted(*(graph.account(graph.path_from(context, op, side.tensor), op, text, fix) for op in later))
