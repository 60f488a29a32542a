"""The ways in which a call on a tensor's way may have been meant otherwise."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, permutations

from tensortrace.diagnose.edits.repairs import Writer, keyword, rename
from tensortrace.diagnose.engine import naming, steps
from tensortrace.diagnose.engine.callers import is_built_by_library
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import (
    Added,
    Effect,
    Instead,
    NewArguments,
    Relayout,
    Relisted,
    Reshaping,
)
from tensortrace.diagnose.engine.proposals import Proposal, meant, shown_by
from tensortrace.diagnose.engine.reading import read_source, statement_at
from tensortrace.diagnose.engine.replay import size_parameter
from tensortrace.diagnose.engine.steps import Step
from tensortrace.diagnose.shape import edits
from tensortrace.diagnose.shape.search import added_steps, code_to_come
from tensortrace.diagnose.shape.search.options import Kind, Option, Prior, is_users_call
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.axes.size_reads import Borrowed, frame_of
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.axes import integers
from tensortrace.lineage.operators.catalogue.layout import asked_shape, permutation
from tensortrace.lineage.operators.description import Call, Family, Role
from tensortrace.lineage.operators.table import UNKNOWN_FORM, call_of
from tensortrace.lineage.operators.traits import Axis
from tensortrace.lineage.records import Op, OtherArgument, Version
from tensortrace.lineage.written import parsed_expression
from tensortrace.syntax.code import Code

_MOST_DIMENSIONS = 5
_GIVE_PAIRS = ("max", "min", "median", "mode")
"""With a ``dim`` they give values and indices, and without one only a value."""


def options_for(context: Context, op: Op) -> Iterator[Option]:
    call = call_of(op)
    if op.role != "operator" or (call.tensors and len(call.tensors[0].shape) > _MOST_DIMENSIONS):
        return
    rules = _WRITTEN if is_users_call(op) else (_flatten_layer,)
    for rule in (*rules, _batch_first):
        with suppress(*UNKNOWN_FORM):
            yield from list(rule(context, call))


def _option(kind: Kind, call: Call, advice: str, reading: str, effect: Effect, *writers: Writer) -> Option:
    return Option(
        kind, call.op, None, advice, call.op.site.location, Proposal(effect, writers, reading=reading)
    )


def _other_dimension(context: Context, call: Call) -> Iterator[Option]:
    parameter = "start_dim" if call.name == "flatten" else "dim"
    old = call.get(parameter)
    if parameter not in call.arguments and not (call.is_a(Family.REDUCTION) or call.name == "squeeze"):
        return
    if not isinstance(old, int | None) or (old is None and call.name in _GIVE_PAIRS):
        return
    shape = max((tensor.shape for tensor in call.tensors), key=len)
    ndim = len(shape) + (call.name in ("stack", "unsqueeze"))
    others: list[int | tuple[int, ...]] = [
        n for n in range(ndim - (call.name == "flatten")) if old is None or n not in (old, old + ndim)
    ]
    if (
        call.name == "squeeze"
        and old is None
        and len(ones := [n for n in range(1, ndim) if shape[n] == 1]) > 1
    ):
        others.insert(0, tuple(ones))
    if call.name == "squeeze":  # Of several of size 1, the first may be a batch of one.
        others.sort(key=lambda new: new == 0)
    for new in others:
        shown = -1 if new == ndim - 1 and _counts_from_the_end(context, call.op) else new
        effect, writer = NewArguments(call.op, {parameter: new}), edits.given(call.op, parameter, shown)
        is_there = isinstance(new, int) and ndim == len(call.tensors[0].shape)
        meaning = (
            context.meaning(Axis(call.tensors[0], new)).value if isinstance(new, int) and is_there else ""
        )
        reading = f"it is meant along dimension {shown}" + (f", the {meaning}" if meaning else "")
        yield _option(Kind.DIMENSION, call, f"pass {parameter}={shown}", reading, effect, writer)


def _counts_from_the_end(context: Context, op: Op) -> bool:
    """A line with a ``dim=-1`` may serve tensors with any number of dimensions."""
    code = statement_at(context, op.site.location)
    calls = (each for each in code.inside(ast.Call) if each.called in families.REDUCTIONS) if code else ()
    return any(each.text.endswith(("(-1)", "=-1)")) for each in calls)


def _keepdim(context: Context, call: Call) -> Iterator[Option]:
    if call.get("keepdim") is False and call.get("dim") is not None:
        effect, writer = NewArguments(call.op, {"keepdim": True}), edits.given(call.op, "keepdim", True)
        yield _option(
            Kind.KEEPDIM, call, "pass keepdim=True", "that dimension is meant to stay", effect, writer
        )


def _other_join(context: Context, call: Call) -> Iterator[Option]:
    if call.name not in ("cat", "stack"):
        return
    name, ndim = "stack" if call.name == "cat" else "cat", len(call.tensors[0].shape)
    what = "the parts need a dimension of their own" if name == "stack" else "the parts go end to end"
    for dim in dict.fromkeys((call.dim, *range(ndim + (name == "stack")))):
        writers = [rename(call.op, name), *([edits.given(call.op, "dim", dim)] if dim != call.dim else [])]
        advice = f"use torch.{name}" if dim == call.dim else f"use torch.{name}(..., dim={dim})"
        effect = NewArguments(call.op, {"dim": dim}, name)
        yield _option(Kind.JOIN, call, advice, f"{what}, in dimension {dim}", effect, *writers)


def _other_order(context: Context, call: Call) -> Iterator[Option]:
    if not call.is_a(Family.TRANSPOSE):
        return
    shape = call.input.shape
    same = tuple(range(len(shape)))
    # Of a permute that is written out, any order may be meant. Five dimensions have too many to try.
    orders = permutations(same) if call.name == "permute" and len(shape) < _MOST_DIMENSIONS else _swaps(same)
    if call.name == "permute" and len(shape) == len(integers(call.dims)) == _MOST_DIMENSIONS:
        orders = _swaps(tuple(permutation(call, len(shape))))
    for order in dict.fromkeys((same, *orders)):
        step = steps.calling("permute", *order) if call.name == "permute" else steps.reordering(order)
        yield _instead(
            Kind.REORDERED,
            call,
            step if order != same else None,
            f"{tuple(shape[n] for n in order)} is the order meant",
        )


def _swaps(items: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    for first, second in combinations(range(len(items)), 2):
        order = list(items)
        order[first], order[second] = order[second], order[first]
        yield tuple(order)


def _instead(kind: Kind, call: Call, step: Step | None, reading: str) -> Option:
    """Another step in the call's place, or none."""
    name = naming.operation_name(call.op)
    if step is None or step.added is None:
        return _option(
            kind,
            call,
            f"drop that {name}",
            reading,
            Instead(call.op, Added("clone")),
            edits.in_place_of(call.op, ""),
        )
    writer = edits.flattened(call.op) if step is steps.FLATTEN else edits.in_place_of(call.op, step.text)
    return _option(
        kind,
        call,
        f"write {step.text} in place of that {name}",
        reading,
        Instead(call.op, step.added),
        writer,
    )


def _other_reshape(context: Context, call: Call) -> Iterator[Option]:
    ndim = len(call.input.shape) if call.tensors else 0
    is_flat = call.name in ("view", "reshape") and len(asked_shape(call)) < 3
    # Any tensor can be flattened, so for a reshape that failed only the layer after it could tell.
    if call.op.id == context.op.id and call.name != "squeeze":
        return
    if (is_flat or call.name == "flatten") and ndim > 1:
        yield _instead(Kind.BATCH_KEPT, call, steps.FLATTEN, "each sample is meant to be one row")
    # A size that the user wrote for the last dimension may be the one that is right.
    asks_for_other = (
        is_flat and len(asked_shape(call)) == 2 and asked_shape(call)[1] not in (-1, call.input.shape[-1])
    )
    if (is_flat or call.name == "flatten") and ndim > 2 and not asks_for_other:
        yield _instead(
            Kind.FLATTENED, call, steps.calling("flatten", 0, -2), "each position is meant to be one row"
        )
    if call.name in ("squeeze", "unsqueeze"):
        yield _instead(Kind.DIMENSION, call, None, f"that {call.name} is one too many")
    is_state = (
        ndim == 3 and context.meaning(Axis(call.input, 0)) is Meaning.LAYERS and call.input.shape[0] != 1
    )
    if is_state and (is_flat or call.name == "squeeze"):
        layer = added_steps.recurrent_behind(context, call.input, 0)
        if layer and not call_of(layer).get("bidirectional"):
            yield _instead(Kind.SELECTED, call, steps.indexing(-1), "the last layer's state is meant")
    if is_flat and ndim == 3 and context.meaning(Axis(call.input, 1)) is Meaning.STEPS:
        option = _instead(
            Kind.SELECTED, call, steps.indexing(steps.ALL, -1), "the last step stands for the sequence"
        )
        yield replace(option, proposal=replace(option.proposal, assumes=(meant(option.proposal.reading),)))


def _flatten_layer(context: Context, call: Call) -> Iterator[Option]:
    if call.op.site.module_type == "Flatten" and call.start_dim != 1:
        line = read_source(context, lambda program: edits.flatten_layer(program).location)
        effect = NewArguments(call.op, {"start_dim": 1})
        proposal = Proposal(
            effect, (edits.flatten_layer_reset,), reading="each sample is meant to be one row"
        )
        yield Option(
            Kind.BATCH_KEPT, call.op, None, "write nn.Flatten()", line or call.op.site.location, proposal
        )


def _other_sizes(context: Context, call: Call) -> Iterator[Option]:
    if not (parameter := size_parameter(call)):
        return
    op, sizes = call.op, integers(call.get(parameter))
    twins, same = edits.twins_of(context, op), tuple(range(len(sizes)))
    for order in _swaps(same) if len(sizes) <= _MOST_DIMENSIONS else ():
        if (asked := tuple(sizes[n] for n in order)) != tuple(sizes):
            effect = tuple(Relisted(twin, parameter, order) for twin in twins)
            advice, reading = f"give the sizes in the order {asked}", f"{asked} is the order meant"
            yield _option(Kind.SIZES, call, advice, reading, effect, edits.sizes_reordered(op, order))
    for place, borrowed in context.window.borrowed(op).items():
        if borrowed.read.dimension is not None:
            yield from _other_reads(context, call, place, borrowed)


def _other_reads(context: Context, call: Call, place: int, borrowed: Borrowed) -> Iterator[Option]:
    """A size that is put in a variable first is corrected there, for all the calls that take it."""
    window, (tensor, old) = context.window, borrowed.axis

    def variable_at(op: Op, place: int) -> Code | None:
        return read_source(context, lambda program: edits.size_variable(program, op, place))

    def places(op: Op) -> list[int]:
        alike = (n for n, each in window.borrowed(op).items() if each.read == borrowed.read)
        return [n for n in alike if (variable_at(op, n) == variable if variable else n == place)]

    variable = variable_at(call.op, place)
    takers = edits.twins_of(context, call.op)
    if variable:
        beside = (op for op in window.measurers(tensor) if frame_of(op.site) == frame_of(call.op.site))
        takers = list(filter(places, beside))
    for number in (n for n, size in enumerate(tensor.shape) if takers and size != tensor.shape[old]):
        size = f"{borrowed.read.tensor}.size({number})"
        effect = tuple(
            Relisted(op, size_parameter(call_of(op)), read=dict.fromkeys(places(op), number)) for op in takers
        )
        reading = f"{size} is the size meant"
        is_alone = not variable or context.can_tell(
            lambda program: edits.only_sizes_tensors(program, variable)
        )
        writer = edits.size_reread(call.op, place, number)
        proposal = Proposal(effect, (writer,), (shown_by(is_alone, reading),), reading)
        line = variable.location if variable else call.op.site.location
        yield Option(
            Kind.SIZE_READ, call.op, tensor, f"use {size}, which is {tensor.shape[number]}", line, proposal
        )


def _other_index(context: Context, call: Call) -> Iterator[Option]:
    if call.name != "getitem" or isinstance(call.index, Version) or len(call.input.shape) < 2:
        return
    items = call.index if isinstance(call.index, tuple) else (call.index,)
    if not any(item == OtherArgument("ellipsis") for item in items[:2]) and not _is_window(call.op):
        order = (1, 0, *range(2, len(items)))
        advice, reading = "swap the first two indices", "the index is meant for the other dimension"
        yield _option(
            Kind.DIMENSION,
            call,
            advice,
            reading,
            Relisted(call.op, "index", order),
            edits.indices_swapped(call.op),
        )


def _is_window(op: Op) -> bool:
    """A slice that moves along the data, as ``[i : i + n]`` does, may fit another dimension by chance."""
    node = parsed_expression(op.site.expression)
    starts = (
        (each.lower for each in ast.walk(node) if isinstance(each, ast.Slice) and each.lower and each.upper)
        if node
        else ()
    )
    return any(isinstance(each, ast.Name) for start in starts for each in ast.walk(start))


def _other_product(context: Context, call: Call) -> Iterator[Option]:
    is_failing = call.op.id == context.op.id and "mat2" not in call.op.kwargs  # matmul has no such keyword.
    if call.name in ("mm", "bmm") and is_failing and len(call.input.shape) > 2:
        advice = "use matmul, which multiplies each matrix of a batch"
        effect = NewArguments(call.op, name="matmul")
        yield _option(
            Kind.PRODUCT, call, advice, "one matrix serves the whole batch", effect, rename(call.op, "matmul")
        )


def _batch_first(context: Context, call: Call) -> Iterator[Option]:
    op, is_first = call.op, code_to_come.batch_first_of(context, call)
    if is_first is None:
        return
    effect: Reshaping = NewArguments(op, {"batch_first": not is_first})
    if (
        call.name == "multi_head_attention_forward"
    ):  # The layer transposes what it is given, and its operator has no such option.
        tensors = tuple(dict.fromkeys((call.query, call.key, call.value)))
        effect = Relayout(tensors, Added("transpose", (0, 1)), op)
    weights = call.in_role(Role.WEIGHT)
    built = context.trail(weights[0], 0).origin if weights else op
    is_own = built and (not is_built_by_library(built) or "Transformer" in naming.maker_name(built))
    position = {"pad_sequence": 1, "_pack_padded_sequence": 2}.get(op.name)
    writers = (keyword(built, "batch_first", not is_first, position),) if built and is_own else ()
    # Somebody who transposed the input, or padded it sequence first, knew the layer's order.
    way = context.trail(call.tensors[0], 0).hops
    is_prepared = any(call_of(step).is_a(Family.TRANSPOSE) or step.name == "pad_sequence" for step, _ in way)
    reading = f"the {'steps come' if is_first else 'batch comes'} first"
    line = built.site.location if built and built.role == "operator" else op.site.location
    has_result = op.id != context.window.last.id or op.name == "_pack_padded_sequence"
    assumes = () if has_result else (code_to_come.result_is_read_with(batch_first=not is_first),)
    if op.name == "_pack_padded_sequence" and not is_first:
        assumes = (code_to_come.OTHERS_HAVE_BATCH_FIRST,)
    yield Option(
        Kind.BATCH_FIRST,
        op,
        None,
        f"pass batch_first={not is_first}",
        line,
        Proposal(effect, writers, assumes, reading),
        prior=Prior.UNLIKELY if is_first or is_prepared else Prior.PLAIN,
    )


_WRITTEN = (
    _other_reshape,
    _keepdim,
    _other_dimension,
    _other_join,
    _other_order,
    _other_sizes,
    _other_index,
    _other_product,
)
