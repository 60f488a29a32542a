"""uint8 pictures, which need the scaling that the program's other pictures get."""

from __future__ import annotations

import ast
from contextlib import suppress
from itertools import takewhile

from tensortrace.diagnose.engine.advice import with_step
from tensortrace.diagnose.engine.callers import passed_through
from tensortrace.diagnose.engine.candidates import Candidate, Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import as_wanted
from tensortrace.diagnose.engine.dtypes import cast_to, is_float
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.diagnose.engine.reading import is_never_called
from tensortrace.diagnose.engine.steps import Step
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.records import Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, NoEdit, required
from tensortrace.syntax.program import Program

_READERS = ("read_image", "decode_", "pil_to_tensor", "to_image", "PILToTensor", "ToImage")
_METHODS = {ast.Div: "div", ast.Sub: "sub", ast.Mult: "mul", ast.Add: "add"}
_NORMALISING = ("Normalize", "normalize", "normalise", "transforms")
_TO_TENSOR = ("ToTensor", "to_tensor")
_OPENING = ("Image", "imread", "read_image")


def are_pixels(context: Context, side: Side) -> bool:
    is_data = context.call.role_of(side.tensor) is Role.DATA
    return bool(side.value == "uint8" and is_float(side.wanted) and len(side.tensor.shape) > 1 and is_data)


def scaled(context: Context, side: Side, found: Candidate) -> Candidate:
    scaling = _scaling_of_others(context, side)
    is_known = scaling or context.can_tell(lambda program: _is_plainly_scaled(program, context, side))
    assumes = [shown_by(is_known, "these are pixel values and the model expects them in 0..1")]
    step = Step(
        cast_to(side.wanted) + (scaling or ".div(255)"), lambda meta: meta._replace(dtype=side.wanted)
    )
    ending = ", as the other pictures are scaled." if scaling else "."
    advised = with_step(context, found, step, ending, assumes=assumes)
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

    effect = as_wanted(context, side)
    if context.can_write(at_origin):
        return found.fixed_by(f"add {step.text}{ending}").proposing(effect, at_origin, assumes=assumes)
    fix = f"convert the tensor with {step.text} just before this call{ending}"
    return (
        advised if advised.fix else found.fixed_by(fix, context.location).proposing(effect, assumes=assumes)
    )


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
    if not context.call.is_a(Family.LAYER) or not is_never_called(program, *_NORMALISING):
        return False
    arithmetic = program.everywhere(ast.BinOp, ast.AugAssign, ast.Call)
    if any(map(_is_other_scaling, arithmetic)):
        return False
    # A model that divides by itself would do it twice.
    to_one, scope = (
        [code for code in arithmetic if _scales_to_one(code)],
        program.statement(context.location).scope,
    )
    if getattr(scope.node, "name", "") == "forward" and any(code.scope == scope for code in to_one):
        return False
    is_read = any(passed_through(op, *_READERS) for op, _ in side.trail.hops)
    was_mask = any(tensor.meta.dtype == "bool" for op, _ in side.trail.hops for tensor in op.inputs)
    has_pictures = to_one or any(map(_has_full_range, arithmetic)) or program.refers_to(*_OPENING)
    return is_read or (not was_mask and bool(has_pictures))


def _operation(code: Code) -> tuple[str, ast.expr | None]:
    """``("div", 255)`` for ``x / 255``, ``x /= 255`` and ``x.div(255)`` alike."""
    node = code.node
    if isinstance(node, ast.Call):
        return code.called.removesuffix("_"), node.args[-1] if node.args else None
    return _METHODS.get(type(node.op), ""), node.right if isinstance(node, ast.BinOp) else node.value


def _number(node: ast.expr | None) -> object:
    return node.value if isinstance(node, ast.Constant) else None


def _scales_to_one(code: Code) -> bool:
    name, operand = _operation(code)
    asked = [given for given in getattr(code.node, "keywords", ()) if given.arg == "scale"]
    is_asked = any(_number(given.value) is True for given in asked)
    return name in _TO_TENSOR or is_asked or (name, _number(operand)) == ("div", 255)


def _is_other_scaling(code: Code) -> bool:
    """A division by half the range, or a shift and a scale in one expression, as in ``(x - mean) / std``."""
    name, operand = _operation(code)
    if name not in ("div", "sub"):
        return False
    number, outer = _number(operand), code.parent
    if number in (127.5, 128) or (name == "sub" and (code.called or isinstance(number, float))):
        return True
    inner = getattr(code.node, "left", None)
    is_divided = isinstance(outer.node, ast.BinOp) and _operation(outer)[0] == "div"
    is_after_scale = isinstance(inner, ast.BinOp) and _number(inner.right) in (2, 255)
    return name == "sub" and (is_divided or is_after_scale or isinstance(code.node, ast.AugAssign))


def _has_full_range(code: Code) -> bool:
    """Made-up pictures, such as ``randint(0, 256, ...)``."""
    is_drawn = code.called in ("randint", "integers")
    return is_drawn and any(_number(given) in (255, 256) for given in code.node.args[:2])
