"""Follows a layer's size through the user's constructors to the lines that pass it and write it."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from tensortrace.diagnose.engine import naming, size_history
from tensortrace.diagnose.engine.callers import is_forwarded
from tensortrace.diagnose.engine.candidates import Candidate, lead_at
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.leads.crossed_names import bears_name
from tensortrace.diagnose.engine.reading import code_of, read_source
from tensortrace.diagnose.engine.signs import Sign, holding
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.diagnose.shape import layer_edits, layer_sizes
from tensortrace.lineage import gradients
from tensortrace.lineage.operators.catalogue.layout import asked_shape
from tensortrace.lineage.operators.rules import element_count
from tensortrace.lineage.records import Location, Op
from tensortrace.lineage.written import written_arguments
from tensortrace.syntax.assignments import value_for
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import argument_for, calls_of

_DEEPEST = 6
_BATCH = re.compile(r"^(b|n|bs|bsz)$|batch", re.I)


class Source(NamedTuple):
    """An expression that a name in a size got its value from."""

    name: str
    value: Code
    is_argument: bool


def size_code(context: Context, trail: Trail) -> Code | None:
    """The argument for the size at which a trail begins, in the call that built the layer."""
    op, trait = trail.hops[-1]
    kind = naming.maker_name(op)
    is_input = "Norm" in kind or (trait.property == 0) == ("Transpose" in kind or kind == "Embedding")
    if kind.startswith(("LSTM", "GRU", "RNN")):  # Its first weight is the one for the input.
        is_input &= not any(each.site == op.site and each.id < op.id for each in context.same_code(op))
    return read_source(context, lambda program: layer_edits.size_given(program, op, is_input=is_input))


def _by_name(context: Context, trail: Trail) -> str:
    """Such as ``hidden_size * 2 = 36``, or else ``size 36``."""
    code, size = _chosen(context, trail)[0], trail.hops[-1].trait.value
    is_told = code is not None and not isinstance(code.node, ast.Constant) and size == trail.start.value
    return f"{naming.shortened(code.one_line)} = {size}" if code and is_told else f"size {size}"


def sources_of(program: Program, code: Code, callers: Sequence[Location], depth: int = 0) -> Iterator[Source]:
    """Nearest first. ``callers`` led to the function in which the code stands."""
    for name in _names_in(code) if depth < _DEEPEST else ():
        with suppress(NoEdit):
            for binding in (program.definitions(name) or [])[-1:]:
                if isinstance(binding.node, ast.arg) and callers:
                    value, outer = argument_for(program, binding, callers[0]), callers[1:]
                    yield Source(name.text, value, True)
                    yield from sources_of(program, value, outer, depth + 1)
                elif not isinstance(binding.node, ast.arg) and (assigned := value_for(binding)):
                    yield Source(name.text, assigned, False)
                    outer = callers if assigned.scope == code.scope else ()
                    yield from sources_of(program, assigned, outer, depth + 1)


def _names_in(code: Code) -> Iterator[Code]:
    """The terms of a sum or a product. A whole config object says nothing about one size."""
    if isinstance(code.node, ast.BinOp):
        for side in (code.node.left, code.node.right):
            yield from _names_in(code.at(side))
    elif isinstance(code.node, ast.Name | ast.Attribute):
        yield code


def _chosen(context: Context, trail: Trail) -> tuple[Code | None, Location | None]:
    """Where a layer's size was chosen: on its own line, unless that only hands on what a block is given."""
    built, code = trail.hops[-1].op, size_code(context, trail)
    if is_forwarded(built):
        return None, built.site.callers[0]
    if code is None or not _only_hands_on(context, code):
        return code, built.site.location
    for _, value, is_argument in sources_of(context.program, code, built.site.callers):
        if is_argument and not _only_hands_on(context, value):
            return value, _line_of(built, value)
    return code, built.site.callers[0] if built.site.callers else built.site.location


def written_at(context: Context, trail: Trail) -> Location | None:
    return _chosen(context, trail)[1]


def account(context: Context, trail: Trail, verb: str) -> str:
    """What is to be said at that line."""
    built = trail.hops[-1].op
    kind, line = naming.maker_name(built), built.site.location
    subject = (
        f"This {kind}" if written_at(context, trail) == line else f"With these sizes, the {kind} at {line}"
    )
    return f"{subject} {verb} {_by_name(context, trail)}"


def leads(context: Context, trail: Trail, built: Op) -> Iterator[Candidate]:
    """For a layer that PyTorch's own constructor built."""
    is_taker, code = context.is_weight(trail.start.tensor), size_code(context, trail)
    signs: dict[Sign, object] = {Sign.LONE_SIZE: code and _is_lone(context, code)}
    signs[Sign.SURPLUS_FACTOR] = code and _has_surplus_factor(context, trail, code)
    if (facing := _facing(context, trail)) and trail.hops[-1].trait.value == trail.start.value:
        wanted, layer = int(facing.start.value or 0), layer_sizes.layer_of(built)
        could_give = not is_taker and layer_sizes.could_give(context, trail, wanted)
        signs[Sign.GIVER_COULD] = could_give
        # The layer before took what it was given, so its sizes are not in each other's places.
        signs[Sign.SIZES_REVERSED] = layer and not could_give and wanted in (layer.takes, layer.gives)
        parts = size_history.made_by(facing).sources if is_taker else ()
        signs[Sign.COUNTS_ONE_PART] = parts[1:] and any(each.size == trail.start.value for each in parts)
    text = account(context, trail, "takes" if is_taker else "gives")
    yield lead_at(trail, built, written_at(context, trail), text, *holding(signs))
    yield from behind(context, trail, built, [code] if code else [], naming.maker_name(built))


def _has_surplus_factor(context: Context, trail: Trail, size: Code) -> bool:
    """``width * 2``, where the clash is by that factor, or by what the factor adds."""
    factor = _factor_in(size)
    facing, has = _facing(context, trail), trail.start.value
    wanted = facing.start.value if facing else context.clash and context.clash.wanted
    if context.clash and context.clash.topic == "count":
        has, wanted = element_count(trail.start.tensor), math.prod(asked_shape(context.call))
    own = trail.hops[-1].trait.value
    if not (isinstance(has, int) and isinstance(wanted, int) and isinstance(own, int) and factor > 1):
        return False
    return has == factor * wanted or has - wanted == own - own // factor


def asks_for_multiple(context: Context, built: Op) -> bool:
    """A recurrent layer that is built for ``width * 2``, and given a state of ``width``."""
    size = read_source(context, lambda program: layer_edits.size_given(program, built, is_input=False))
    clash = context.clash
    if size is None or clash is None or clash.second or (factor := _factor_in(size)) == 1:
        return False
    return clash.first.property == len(clash.first.tensor.shape) - 1 and clash.wanted == factor * int(
        clash.first.value or 0
    )


def _factor_in(size: Code) -> int:
    return next(iter(layer_edits.factors_in(size)), 1)


def _facing(context: Context, trail: Trail) -> Trail | None:
    """The other side of the clash."""
    clash = context.clash
    if clash is None or clash.second is None:
        return None
    return context.trail(*(clash.first if trail.start == clash.second else clash.second))


def sizes_given(context: Context, op: Op, axis: int | None = None) -> list[Code]:
    """The arguments of the user's own call from which a dimension of its result may have come."""
    code = None if op.site.via or _is_made_of_array(op) else code_of(context, op)
    if code is None or not isinstance(code.node, ast.Call):
        return []
    given = [*code.node.args, *(each.value for each in code.node.keywords if each.arg in ("size", "shape"))]
    listed = next((each.elts for each in given if isinstance(each, ast.Tuple | ast.List)), given)
    if axis is not None and op.outputs and len(listed) == len(op.outputs[0].shape):
        listed = listed[axis : axis + 1] if ast.unparse(listed[axis]) != "-1" else listed
    tensors = written_arguments(op).values()
    return [each for each in map(code.at, listed) if each.one_line not in tensors]


def _is_made_of_array(op: Op) -> bool:
    return (data := gradients.data_of(op)) is not None and data.shape is not None


def behind(context: Context, trail: Trail, op: Op, sizes: Sequence[Code], what: str) -> Iterator[Candidate]:
    """The lines from which the names in some sizes have their values."""
    for code in sizes:
        for name, value, is_argument in sources_of(context.program, code, op.site.callers):
            read = re.search(r"\.(?:size\(|shape\[)(-?\d)", value.text)
            signs = {
                Sign.LONE_SIZE: is_argument and _is_lone(context, value),
                Sign.NAMED_AS_PARAMETER: is_argument and bears_name(value, name),
                Sign.READ_OTHER_THAN_BATCH: read and read[1] != "0" and _BATCH.search(name),
                Sign.WROTE_THE_NUMBER: not (is_argument or read),
            }
            text = (
                f"The {what} at {op.site.location} gets {name} = {naming.shortened(value.one_line)} from here"
            )
            yield lead_at(trail, op, _line_of(op, value), text, *holding(signs))


def _line_of(op: Op, value: Code) -> Location:
    """An argument belongs to the line on which its call begins."""
    call = next((each for each in value.parent.outward() if isinstance(each.node, ast.Call)), value).location
    return next(
        (each for each in op.site.callers if (each.file, each.line) == (call.file, call.line)), value.location
    )


def _only_hands_on(context: Context, code: Code) -> bool:
    """Whether it is a bare parameter of a block that is built in several places."""
    found = context.program.definitions(code) if isinstance(code.node, ast.Name) else None
    is_parameter = any(isinstance(each.node, ast.arg) for each in found or ())
    return is_parameter and len(calls_of(context.program, code.scope)) > 1


def _is_lone(context: Context, size: Code) -> bool:
    """A width is mostly written more than once, for the layer that gives it and for those that take it."""
    call = next((each for each in size.parent.outward_in_scope() if isinstance(each.node, ast.Call)), None)
    if call is None or isinstance(size.scope.node, ast.Module) or _only_hands_on(context, size):
        return False
    others = (each.node for each in size.scope.inside(ast.Call) if each != call)
    given = (value for each in others for value in (*each.args[:2], *(word.value for word in each.keywords)))
    return ast.dump(size.node) not in map(ast.dump, given)
