"""The lines that had a say in a size or a number of dimensions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice, pairwise

from tensortrace.diagnose.engine import naming, size_history
from tensortrace.diagnose.engine.borrowed_sizes import size_borrowed_at_origin
from tensortrace.diagnose.engine.callers import builds_layer, is_built_by_library, is_in_constructor
from tensortrace.diagnose.engine.candidates import Candidate, Side, lead_at
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.leads.unrecorded_lines import array_lines
from tensortrace.diagnose.engine.origins import own_origin
from tensortrace.diagnose.engine.replay import size_parameter
from tensortrace.diagnose.engine.signs import Sign, holding
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.diagnose.shape import windows, written_sizes
from tensortrace.diagnose.shape.explain import is_settled_layer
from tensortrace.diagnose.shape.origins import how_sized, is_batching, last_shaped, reshaped
from tensortrace.diagnose.shape.search.options import is_users_call
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.catalogue.layout import asked_shape
from tensortrace.lineage.operators.description import Clash, Family, Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.operators.traits import Trait
from tensortrace.lineage.records import Op

_MOST_LINKS = 40
_MOST_LAID_OUT = 4
_LAYING_OUT = (Family.RESHAPE, Family.TRANSPOSE, Family.JOIN, Family.INDEXING, Family.REDUCTION, Family.SPLIT)


def shape_leads(context: Context, clash: Clash) -> Iterator[Candidate]:
    sides = [context.trail(*trait) for trait in (clash.first, clash.second) if trait]
    for side in sides:
        yield from _last_shaped(context, side)
        yield from _changes_of_rank(context, side)
        yield from _moves_of_size(side)
    yield from _failing_layer(context, sides[0])
    asked = written_sizes.sizes_given(context, context.op) if size_parameter(context.call) else []
    yield from written_sizes.behind(context, sides[0], context.op, asked, naming.operation_name(context.op))
    links = [link for side in sides if side.start.property != "ndim" for link in _links(context, side)]
    unasked = [link for trail in _sizes_not_asked_for(context, clash) for link in _links(context, trail)]
    for link in unasked:
        if (op := own_origin(context, link)) and builds_layer(op):
            yield lead_at(link, op, written_sizes.written_at(context, link), "", Sign.SIZE_NOT_ASKED_FOR)
    for link in (*links, *unasked):
        if (op := own_origin(context, link)) and not is_batching(link):
            yield from _set_here(context, link, op)
    yield from windows.leads(context, links)
    for link in [*links, *(side for side in sides if side.start.property == "ndim")][:_MOST_LAID_OUT]:
        yield from array_lines(context, link)
    nearest = sorted(context.window.ancestors.values(), key=lambda op: -op.id)
    for op in [op for op in nearest if _lays_out(op)][:_MOST_LAID_OUT]:
        yield lead_at(sides[0], op, op.site.location, reshaped(op))


def _sizes_not_asked_for(context: Context, clash: Clash) -> list[Trail]:
    """When only the number of elements is wrong: the sizes for which another would make it right."""
    if clash.topic != "count":
        return []
    tensor, asked = clash.first.tensor, asked_shape(context.call)
    sizes = [size or 1 for size in tensor.shape]
    has, wanted = math.prod(sizes[-1 in asked :]), abs(math.prod(asked))
    return [context.trail(tensor, n) for n, size in enumerate(sizes) if n and not wanted * size % has]


def _moves_of_size(side: Trail) -> Iterator[Candidate]:
    """The calls that put the clashing size in the dimension where it is, however far back."""
    moved = (
        hop
        for hop, older in pairwise(side.hops)
        if hop.trait.property != older.trait.property and _lays_out(hop.op)
    )
    for op, _ in islice(moved, _MOST_LAID_OUT):
        yield lead_at(side, op, op.site.location, reshaped(op), Sign.MOVED_THE_SIZE)


def _lays_out(op: Op) -> bool:
    is_own = op.role == "operator" and bool(op.inputs and op.outputs) and is_users_call(op)
    return is_own and call_of(op).is_a(*_LAYING_OUT)


def _last_shaped(context: Context, side: Trail) -> Iterator[Candidate]:
    """A step that is missing would stand between the line that shaped a tensor and the next to read it."""
    tensor = side.start.tensor
    trail = context.trail(tensor, "ndim")
    if context.is_weight(tensor) or not (op := last_shaped(context, trail)):
        return
    is_made = not op.inputs or op.name in families.LAYERS
    text = (
        f"{naming.place_name(op)} gave it the shape {op.outputs[0].meta.shape_text}"
        if is_made
        else reshaped(op)
    )
    yield lead_at(side, op, op.site.location, text)
    later = [hop.op for hop in trail.hops if hop.op.id > op.id and hop.op.site.location != op.site.location]
    for reader in later[-1:]:
        text = f"This takes it as {op.outputs[0].meta.shape_text}, and a step may be missing"
        yield lead_at(side, reader, reader.site.location, text)


def _links(context: Context, side: Trail) -> list[Trail]:
    """The trail, and its continuations to every size that this one was worked out or read from."""
    links, met = [side], set[Trait]()
    for link in links:
        sources = [Trait(*source) for source in size_history.made_by(link).sources]
        sources += [each.trait for each in filter(None, [size_borrowed_at_origin(context, link)])]
        for source in sources:
            if source not in met and len(links) < _MOST_LINKS:
                met.add(source)
                links.append(link.continued_by(context.trail(*source)))
    return links


def _set_here(context: Context, link: Trail, op: Op) -> Iterator[Candidate]:
    if builds_layer(op):
        yield from () if is_built_by_library(op) else written_sizes.leads(context, link, op)
    elif op.name not in families.LAYERS | families.POOLS:
        signs = {
            Sign.CHANGED_THE_SIZE: size_history.made_by(link).sources,
            Sign.MADE_TABLE: is_in_constructor(op),
        }
        yield lead_at(link, op, op.site.location, how_sized(link), *holding(signs))
        sizes = written_sizes.sizes_given(context, op, int(link.hops[-1].trait.property))
        yield from written_sizes.behind(context, link, op, sizes, naming.operation_name(op))


def _changes_of_rank(context: Context, side: Trail) -> Iterator[Candidate]:
    trail = context.trail(side.start.tensor, "ndim")
    for _ in range(_MOST_LAID_OUT):
        if (op := trail.origin) is None or not op.inputs:
            return
        if _lays_out(op):
            least = 2 if op.name in families.RESHAPES else 1
            is_flat = len(op.outputs[0].shape) < min(least, len(op.inputs[0].shape))
            signs = holding({Sign.FLATTENED: is_flat})
            yield lead_at(trail, op, op.site.location, reshaped(op), *signs)
        trail = trail.continued_by(context.trail(op.inputs[0], "ndim"))


def _failing_layer(context: Context, side: Trail) -> Iterator[Candidate]:
    """Its settings have a say in all that it demands, as a recurrent layer's have in its state."""
    weights = call_of(context.window.last).in_role(Role.WEIGHT) or list(
        filter(context.is_weight, context.inputs)
    )
    built = context.trail(weights[0], 0).origin if weights and weights[0].shape else None
    if (
        built
        and built.role == "operator"
        and not is_settled_layer(context, Side(context.trail(weights[0], 0)))
    ):
        text = f"{naming.place_name(context.op)} was built here"
        signs = {
            Sign.BUILT_FAILING_LAYER: True,
            Sign.SURPLUS_FACTOR: written_sizes.asks_for_multiple(context, built),
        }
        yield lead_at(side, built, built.site.location, text, *holding(signs))
