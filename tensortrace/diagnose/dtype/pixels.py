"""uint8 pictures, which need the scaling that the program's other pictures get."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from itertools import takewhile

from tensortrace.diagnose.engine.advice import with_step
from tensortrace.diagnose.engine.callers import passed_through
from tensortrace.diagnose.engine.candidates import Candidate, Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.dtypes import cast_to, is_float
from tensortrace.diagnose.engine.steps import Step
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.records import Op
from tensortrace.syntax.files import Change, NoEdit, required
from tensortrace.syntax.program import Program

_READERS = ("read_image", "decode_", "pil_to_tensor", "to_image", "PILToTensor", "ToImage")
_METHODS = {ast.Div: "div", ast.Sub: "sub", ast.Mult: "mul", ast.Add: "add"}
_TO_ONE = r"(/=?\s*|div_?\()255(\.0?)?\b|ToTensor\(|to_tensor\(|scale=True"
_OTHER_SCALINGS = (
    r"[Nn]ormali[sz]e\(|127\.5|\b128\.?0?\s*[-)]|-\s*(0\.[1-9]|[\w.]*(mean|MEAN))|\.sub_?\(|\*\s*2(\.0)?\s*-\s*1"
    r"|\.transforms\(\)"
)
_FULL_RANGE = r"\b0,\s*25[56]\b|\b25[56],\s*(size|\()|Image\.|imread|read_image"
_UNSURE = "these are pixel values and the model expects them in 0..1"


def are_pixels(context: Context, side: Side) -> bool:
    is_data = context.call.role_of(side.tensor) is Role.DATA
    return bool(side.value == "uint8" and is_float(side.wanted) and len(side.tensor.shape) > 1 and is_data)


def scaled(context: Context, side: Side, found: Candidate) -> Candidate:
    scaling = _scaling_of_others(context, side)
    is_sure = scaling or context.can_tell(lambda program: _is_plainly_scaled(program, context, side))
    condition = "" if is_sure else _UNSURE
    step = Step(
        cast_to(side.wanted) + (scaling or ".div(255)"), lambda meta: meta._replace(dtype=side.wanted)
    )
    ending = f", if {condition}." if condition else ", as the other pictures are scaled." if scaling else "."
    advised = with_step(context, found, step, "." if condition else ending, condition=condition)
    if advised.proposals and context.can_write(advised.proposals[0].writers[0]):
        return advised
    origin = side.trail.origin

    def at_origin(program: Program) -> list[Change]:
        code = program.expression(required(origin)).end_of_chain
        required(
            program.has_one_reader(code)
            and origin
            and (not origin.site.via or passed_through(origin, *_READERS))
        )
        required(not any(op.name in families.ARITHMETIC | families.COMPARISONS for op, _ in side.trail.hops))
        return code.appended(program.spelled(code, step.text))

    if context.can_write(at_origin):
        return found.fixed_by(f"add {step.text}{ending}").edited_by(at_origin, condition=condition)
    fix = f"convert the tensor with {step.text} just before this call{ending}"
    return advised if advised.fix else found.fixed_by(fix, context.location)


def _scaling_of_others(context: Context, side: Side) -> str:
    """The arithmetic that took earlier pictures from uint8 to this call, such as ``.div(127.5).sub(1)``."""
    position = context.op.inputs.index(side.tensor) if side.tensor in context.op.inputs else 0
    for call in context.same_code(context.op)[:1]:
        hops = context.trail(call.inputs[position], "device").hops
        since = list(takewhile(lambda hop: hop.trait.tensor.meta.dtype != "uint8", hops))
        if len(since) < len(hops):
            with suppress(NoEdit):
                arithmetic = (
                    op for op, _ in reversed(since) if families.family(op.name) in families.ARITHMETIC
                )
                return "".join(_as_method(context.program, op) for op in arithmetic)
    return ""


def _as_method(program: Program, op: Op) -> str:
    if op.site.via:
        required(op.name == "div" and passed_through(op, "to_tensor"))
        return ".div(255)"
    code = program.expression(op)
    if isinstance(code.node, ast.BinOp):
        name, number = required(_METHODS.get(type(code.node.op))), code.at(code.node.right)
    else:
        name, number = code.called.removesuffix("_"), required(code.argument(0))
    # The same text has to mean the same at another line.
    bindings = (program.bindings(each, each.text) for each in number.inside(ast.Name))
    required(all(len(found) == 1 and isinstance(found[0].scope.node, ast.Module) for found in bindings))
    required(name in _METHODS.values() and not number.inside(ast.Call))
    return f".{name}({number.one_line})"


def _is_plainly_scaled(program: Program, context: Context, side: Side) -> bool:
    """Whether these are pictures for a layer, in a program that knows no scaling but that to 0..1."""
    code = program.statement(context.op.site.location)
    if not context.call.is_a(Family.LAYER) or program.mentions(code, _OTHER_SCALINGS):
        return False
    # A model that divides by itself would do it twice.
    around = [each.text for each in code.outward() if getattr(each.node, "name", "") == "forward"]
    if any(re.search(_TO_ONE, text) for text in around):
        return False
    is_read = any(passed_through(op, *_READERS) for op, _ in side.trail.hops)
    was_mask = any(tensor.meta.dtype == "bool" for op, _ in side.trail.hops for tensor in op.inputs)
    return is_read or (not was_mask and program.mentions(code, f"{_TO_ONE}|{_FULL_RANGE}"))
