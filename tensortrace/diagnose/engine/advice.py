"""Advice to add a step to an operand, with the edit that does it."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tensortrace.diagnose.edits.repairs import Writer, append
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.candidates import Candidate
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import code_for, receiver
from tensortrace.diagnose.engine.origins import is_out_of_reach
from tensortrace.diagnose.engine.proposals import Assumption
from tensortrace.diagnose.engine.steps import Step
from tensortrace.lineage.records import Op, Version
from tensortrace.lineage.written import written_arguments
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_MOST_SEARCHED = 400


def with_step(
    context: Context,
    candidate: Candidate,
    step: Step,
    ending: str = ".",
    *,
    assumes: Iterable[Assumption] = (),
) -> Candidate:
    """Advise a step at the failing line if it has the tensor, where the model is called, or at the origin."""
    tensor, op = candidate.tensor, candidate.op
    if context.is_written_to(tensor):
        return candidate.fixed_by("")
    is_as_made = (
        op and any(made.meta == tensor.meta for made in op.outputs) and not is_out_of_reach(context, op)
    )
    name, entry = code_for(context, tensor), _entry_into_model(context, tensor)
    if entry and not (name and _suits_line(context, tensor, step)):
        fix = f"add {step.text} to what is passed to {entry.site.model}{ending}"
        found, writer = candidate.fixed_by(fix, entry.site.callers[0]), _at_model_call(entry, tensor, step)
        effect = step.effect(tensor, caller=entry.site.callers[0])
    elif name:
        fix = f"write {receiver(name)}{step.text} in place of {name}{ending}"
        found, writer = candidate.fixed_by(fix, context.location), at_use(context, tensor, step)
        effect = step.effect(tensor, context.op)
    elif op and is_as_made and op.site.expression and len(op.outputs) == 1 and not op.batch:
        fix = f"add {step.text} to the result of {naming.shortened(op.site.expression)}{ending}"
        found, writer = candidate.fixed_by(fix, op.site.location), at_origin(op, step)
        effect = step.effect(tensor)
    else:
        return candidate.fixed_by("")
    return found.proposing(effect, writer, assumes=assumes)


def at_use(context: Context, tensor: Version, step: Step) -> Writer:
    def write(program: Program) -> list[Change]:
        required(not context.is_written_to(tensor))
        required(_suits_line(context, tensor, step))
        codes = operand_code(program, context, tensor)
        return [change for code in codes for change in code.appended(program.spelled(code, step.text))]

    return write


def at_origin(op: Op, step: Step) -> Writer:
    def write(program: Program) -> list[Change]:
        required(step.is_harmless_twice or all(map(program.has_one_reader, program.expressions(op))))
        # The other items of a row may have the same fault, and were not reached.
        required(not any(isinstance(code.parent.node, ast.List) for code in program.expressions(op)))
        return list(append(op, step.text)(program))

    return write


def _entry_into_model(context: Context, tensor: Version) -> Op | None:
    """The first operation, in the forward of the user's model, on a tensor that was passed to it."""
    producer = context.ops.get(tensor.op)
    if producer is None or producer.site.module_type or not context.op.site.module_type:
        return None
    since = map(context.ops.get, range(max(tensor.op, context.op.id - _MOST_SEARCHED), context.op.id + 1))
    op = next((op for op in since if op and tensor in op.inputs and op.site.module_type), None)
    if (
        op is None
        or not (op.site.location and op.site.callers)
        or op.site.callers[0].function.endswith("forward")
    ):
        return None
    is_same_call = op.site.callers[0] in context.op.site.callers
    return op if is_same_call and op.site.location.function.endswith(".forward") else None


def _at_model_call(entry: Op, tensor: Version, step: Step) -> Writer:
    def write(program: Program) -> list[Change]:
        code, name = program.expression(entry), written_arguments(entry).get(tensor, "")
        parameters = [parameter.arg for parameter in code.scope.node.args.args[1:]]
        required(name in parameters)
        on_line = program.on_line(entry.site.callers[0])
        calls = [each for each in on_line if each.called and each.at(each.node.func).text == entry.site.model]
        given = required(required(calls[:1] * (len(calls) == 1))[0].argument(parameters.index(name), name))
        required(step.is_harmless_twice or program.serves_one_purpose(given))
        return given.appended(program.spelled(given, step.text))

    return write


def _suits_line(context: Context, tensor: Version, step: Step) -> bool:
    if tensor not in context.op.inputs:
        return not context.same_code(context.op) or step.is_harmless_twice or not context.op.error
    position = context.op.inputs.index(tensor)
    earlier = (op.inputs[position : position + 1] for op in context.same_code(context.op))
    return all(_suits(step, tensor, before) for given in earlier for before in given)


def _suits(step: Step, tensor: Version, before: Version) -> bool:
    """Whether a step would also be right for what the line was given in an earlier call."""
    if step.is_harmless_twice:
        return before.meta.dtype in (tensor.meta.dtype, step.result(tensor.meta).dtype)
    return before.meta.dtype == tensor.meta.dtype and before.shape[1:] == tensor.shape[1:]


def operand_code(program: Program, context: Context, tensor: Version) -> list[Code]:
    """Where the failing line passes a tensor. Attention may be given the same one three times."""
    call, producer = program.expression(context.op), context.ops.get(tensor.op)
    is_argument = producer and not context.is_inside_failing_call(producer) and len(producer.outputs) == 1
    name = code_for(context, tensor) or (producer.site.expression if producer and is_argument else "")
    return required([code for code in _operands(call) if code.one_line == name])


def _operands(code: Code) -> list[Code]:
    node = code.node
    parts = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call):
        owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
        parts = [*owner, *node.args, *(given.value for given in node.keywords)]
    elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Subscript):
        parts = [target.slice, node.value]
    for part in parts:
        parts += part.elts if isinstance(part, ast.Tuple | ast.List) else []
    return [code.at(part) for part in parts if isinstance(part, ast.expr)]
