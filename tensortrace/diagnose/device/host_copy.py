"""The copy on the CPU that NumPy needs. It has to lose its graph too, or NumPy still refuses it."""

from __future__ import annotations

import ast

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine import steps
from tensortrace.diagnose.engine.advice import at_use, with_step
from tensortrace.diagnose.engine.array_readers import for_later_arrays
from tensortrace.diagnose.engine.candidates import Candidate, Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import as_wanted
from tensortrace.diagnose.engine.gradient_flow import ARRAY_IS_NOT_TRAINED_ON
from tensortrace.diagnose.engine.operand_names import code_for, receiver
from tensortrace.lineage import gradients
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program


def advised(context: Context, side: Side, fact: Candidate) -> Candidate:
    has_graph = bool(gradients.gradient_of(context.ops, side.tensor)) and context.call.name in (
        "numpy",
        "array",
    )
    step = steps.moving(".detach().cpu()" if has_graph else ".cpu()", "cpu")
    assumes = [ARRAY_IS_NOT_TRAINED_ON] if has_graph else []
    name, writer = code_for(context, side.tensor), at_use(context, side.tensor, step)
    if context.call.name == "numpy":
        fix, writer = f"write {step.text}.numpy().", _before_numpy(context, step.text)
    elif name and context.can_write(writer):
        fix = f"write {receiver(name)}{step.text} in place of {name}."
    else:
        # Where it is made, a tensor may still need its graph.
        found = fact if has_graph else with_step(context, fact, step)
        if found.proposals and context.can_write(found.proposals[0].writers[0]):
            return found
        fix, writer = (
            f"call {step.text} on each tensor that is passed.",
            _on_each_item(context, side, step.text),
        )
    writer = for_later_arrays(context, name, step.text, writer)
    return fact.fixed_by(fix, context.location).proposing(as_wanted(context, side), writer, assumes=assumes)


def _before_numpy(context: Context, step: str) -> Writer:
    def write(program: Program) -> list[Change]:
        code = program.expression(context.op)
        required(code.called == "numpy")
        return [code.renamed(f"{step[1:]}.numpy")]

    return write


def _on_each_item(context: Context, side: Side, step: str) -> Writer:
    """For each list of such tensors that the failing call is given, as a plot may be given two."""

    def write(program: Program) -> list[Change]:
        call, names = program.expression(context.op), context.failure.names
        required(isinstance(call.node, ast.Call))
        firsts = {name for tensor, name in names.items() if tensor.meta.device == side.value}
        lists = [given for given in map(call.at, call.node.args) if f"{given.one_line}[0]" in firsts]
        required(any(names.get(side.tensor, "").startswith(f"{given.one_line}[") for given in lists))
        return [change for given in lists for change in given.wrapped(f"[item{step} for item in ", "]")]

    return write
