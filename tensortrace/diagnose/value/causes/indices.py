"""Indices beyond an embedding table, or beyond any tensor."""

from __future__ import annotations

from tensortrace.diagnose.edits.repairs import swapped_arguments
from tensortrace.diagnose.engine import batches, naming
from tensortrace.diagnose.engine.callers import builds_layer, is_in_constructor
from tensortrace.diagnose.engine.candidates import Candidate, Level, candidate_at, doubted
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.leads.crossed_names import crossings
from tensortrace.diagnose.engine.operand_names import name_of
from tensortrace.diagnose.engine.origins import at_failing_line
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.diagnose.shape import layer_sizes
from tensortrace.diagnose.value import writers
from tensortrace.diagnose.value.bad_value import BadValue, at_entry, column_of, plain, values_line
from tensortrace.diagnose.value.causes.labels import has_gaps
from tensortrace.diagnose.value.limits import (
    layer_built,
    layer_name,
    lines_behind,
    size_code,
    size_line,
    size_trail,
)
from tensortrace.diagnose.value.too_long import too_long
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Column
from tensortrace.support.words import counted

_NEAREST = 8
_DRAWN = families.names("randint randperm multinomial")
_OLD_ROWS_STAY = Argued("The table keeps its trained rows, and gets one for each new token.")
_IDS_FIRST = Argued("The ids then fit the rows, and the width fits the next layer.")
_PICKED = families.names("argmax argmin max min topk sort argsort multinomial")
_COUNTING = families.names("sum count_nonzero")


def _are_positions(context: Context, side: BadValue) -> bool:
    """Whether they count along the sequence: an arange, perhaps with an offset, or a running sum."""
    op = side.trail.origin
    if op is None or side.found.spread.low < 0:
        return False
    is_offset = families.family(op.name) in ("add", "sub", "mul")
    near = context.history.ancestors([op.id], _NEAREST).values() if is_offset else [op]
    model = context.op.site.model
    counters = (each for each in near if each.name in ("arange", "cumsum"))
    is_models_own = any(
        each.site.model == model or is_in_constructor(each) or builds_layer(each) for each in counters
    )
    return is_models_own and context.op.site.module != ""


@cause("value/added-tokens", Level.CERTAIN, "value of row")
def added_tokens(context: Context, side: BadValue) -> Candidate | None:
    """Tokens were added to the tokenizer, and the model's table has no rows for them.

        tokenizer.add_special_tokens({"pad_token": "[PAD]"})
        model(**tokenizer(texts, padding=True, return_tensors="pt"))

    Call `model.resize_token_embeddings(len(tokenizer))`, before the optimizer is built.
    """
    tokenizer = side.found.tokenizer
    if not tokenizer or not tokenizer.added or not _is_a_token(context, side):
        return None
    text = (
        f"The tokenizer has {tokenizer.size} tokens since this line, and the model has rows for {side.size}"
    )
    fix = "follow this with model.resize_token_embeddings(len(tokenizer)), before any optimizer is built."
    found = Candidate(side.trail, text, None, tokenizer.added, fix)
    return found.proposing(_OLD_ROWS_STAY, writers.resize_after(tokenizer.added, context.op))


def _is_a_token(context: Context, side: BadValue) -> bool:
    tokenizer, layer = side.found.tokenizer, context.op.site.module
    is_other_table = _are_positions(context, side) or "type" in layer.rpartition(".")[2]
    return tokenizer is not None and 0 <= side.number < tokenizer.size and not is_other_table


@cause("value/longer-than-positions", Level.LIKELY, "value of row")
def longer_than_positions(context: Context, side: BadValue) -> Candidate | None:
    """The sequence is longer than the model's table of positions.

        ids = tokenizer(long_text, return_tensors="pt").input_ids
        gpt2(ids)

    Truncate it. A pretrained table cannot be made longer without training.
    """
    if not _are_positions(context, side):
        return None
    length = max((size or 0 for size in side.tensor.shape[-1:]), default=0)
    reached = int(side.found.spread.high) + 1
    return too_long(context, side.trail, length, reached, side.size, layer_built(size_trail(context, side)))


@cause("value/marker-among-ids", Level.LIKELY, "value of row")
def marker_among_ids(context: Context, side: BadValue) -> Candidate | None:
    """A value that marks padding or an ignored label, such as -100, reached an embedding.

        labels = input_ids
        labels[labels == pad] = -100
        model(input_ids, labels=labels)

    Write it into a copy, and pad the ids with a token that the table has.
    """
    op, value = side.trail.origin, side.found.spread.value
    if op is None or not _is_marker(side) or _twin_in_batch(side):
        return None
    if op.name == "setitem" and not op.inputs[1:] and side.number >= 0 and context.same_code(op):
        return None  # A loop that fills in the ids writes each as a plain number.
    if families.is_in_place(op.name):
        text = f"This wrote {value} into the very tensor that the embedding is given"
        return at_entry(context, side, text, "write it into a clone(), and keep the ids as they are.")
    text = f"The ids get the value {value} here, and an embedding has no row for it"
    return at_entry(context, side, text, "mark padding and unknown entries with an id that the table has.")


def _is_marker(side: BadValue) -> bool:
    return side.found.is_constant or (side.number < 0 and side.found.spread.distinct_beyond < 2)


def _twin_in_batch(side: BadValue) -> Column | None:
    """The one other entry of the samples that looks just like this one."""
    collate, own = batches.collate_on(side.trail), column_of(side)
    if not (collate and collate.batch and own):
        return None
    others = (each for each in collate.batch.columns if each.key != own.key)
    alike = [each for each in others if each.samples[0].meta == own.samples[0].meta]
    return alike[0] if len(alike) == 1 else None


@cause("value/labels-given-as-ids", Level.POSSIBLE, "value of row")
def labels_given_as_ids(context: Context, side: BadValue) -> Candidate | None:
    """An embedding gets an entry of the batch with markers such as -100, and another looks just like it.

        for ids, labels in loader:
            model(labels, ids)

    Pass the ids. If these are the ids, pad them with a token that the table has.
    """
    twin, own, collate = _twin_in_batch(side), column_of(side), batches.collate_on(side.trail)
    if not (twin and own and collate and collate.batch and _is_marker(side)):
        return None
    value, site = side.found.spread.value, context.op.site
    marked = at_entry(
        context,
        side,
        f"Entry {own.key} gets the value {value} here, and an embedding has no row for it",
        "if these are the ids, mark padding with an id that the table has.",
    )
    looping = {line.function for line in collate.site.lines}
    line = next((line for line in site.lines if line.function in looping), site.location)
    text = (
        f"This passes entry {own.key} of the batch, with its {value}, and entry {twin.key} has the same shape"
    )
    passing = Candidate(
        side.trail, text, context.op, line, f"pass entry {twin.key} as the ids, if these are labels."
    )
    # The labels mostly come after the ids.
    keys = [each.key for each in collate.batch.columns]
    is_later = keys.index(own.key) > keys.index(twin.key)
    return doubted(passing, marked) if is_later else doubted(marked, passing)


@cause("value/table-too-small", Level.LIKELY, "value of row")
def table_too_small(context: Context, side: BadValue) -> Candidate | None:
    """The embedding has fewer rows than there are ids, often by one: for padding, or as ids start at 1.

        vocabulary = {word: n + 1 for n, word in enumerate(words)}
        table = nn.Embedding(len(vocabulary), 8)

    Give it one more row than the greatest id.
    """
    spread, table, trail = side.found.spread, side.found.limit.table, size_trail(context, side)
    is_from_one = spread.low == 1 and spread.high == side.size
    if (
        not (table and trail and (op := layer_built(trail)))
        or spread.low < 0
        or _are_positions(context, side)
    ):
        return None
    if _picked_from(context, side):
        return None
    if has_gaps(side) and not is_from_one and not side.found.tokenizer:
        return None
    wanted = f"{'' if side.found.is_whole else 'at least '}{plain(spread.high + 1)}"
    text = f"This {layer_name(op)} was built with {counted(side.size, 'row')}"
    ids = f"the ids{side.among} run {side.span}"
    fix = f"give the table {wanted} rows, if every id is meant to have one."
    is_one_short = spread.high == side.size and side.found.is_whole and not side.found.tokenizer
    if spread.high < (width := table.shape[-1] or 0) <= 2 * (spread.high + 1) and (
        width == spread.high + 1 or not is_one_short
    ):
        text, is_one_short = f"{text} of width {width}", False
        fix = f"swap its two sizes if {width} is the number of ids, or else give it {wanted} rows."
    if side.found.tokenizer and _is_a_token(context, side):
        ids = f"the tokenizer has {side.found.tokenizer.size} tokens"
        fix = "if the model is pretrained, use its own tokenizer, or else size it by len(tokenizer)."
    found = candidate_at(trail, op, f"{text}, and {ids}", fix)
    found = found.noting("The ids start at 1, and rows count from 0.") if is_from_one else found
    behind = lines_behind(context, trail)
    if is_one_short and size_code(context, trail) and not behind:
        return found
    return doubted(found, *behind).or_else(values_line(context, side))


def _picked_from(context: Context, side: BadValue) -> Trail | None:
    """For positions that ``argmax`` or a sampler gave: the dimension from which it picked them."""
    op = side.trail.origin
    if op is None or op.name not in _PICKED or not (op.inputs and op.inputs[0].shape):
        return None
    dim = call_of(op).get("dim", -1)
    return context.trail(op.inputs[0], (dim if type(dim) is int else -1) % len(op.inputs[0].shape))


@cause("value/table-sizes-swapped", Level.CERTAIN, "value of row")
def table_sizes_swapped(context: Context, side: BadValue) -> Candidate | None:
    """An embedding's width would hold the ids, and the next layer takes as many features as it has rows.

        table, head = nn.Embedding(8, 50), nn.Linear(8, 2)

    Swap its two sizes: the number of ids comes first.
    """
    spread, table, trail = side.found.spread, side.found.limit.table, size_trail(context, side)
    op = layer_built(trail) if table and trail else None
    layer = op and layer_sizes.layer_of(op)
    if not (table and trail and op and layer) or not 0 <= spread.low <= spread.high < (table.shape[-1] or 0):
        return None
    if layer_sizes.next_takes(context, layer) != side.size or _are_positions(context, side):
        return None
    text = (
        f"This {layer_name(op)} has {counted(side.size, 'row')} of width {table.shape[-1]}, "
        f"and the layer after it takes {side.size} features"
    )
    found = candidate_at(trail, op, text, "swap its two sizes.")
    # Sizes that came in as arguments may be crossed in the call, where other layers get them too.
    is_here = not lines_behind(context, trail) or any(
        each.location == found.location for each in crossings(context, trail)
    )
    return found.proposing(_IDS_FIRST, swapped_arguments(op)) if is_here else None


@cause("value/head-wider-than-table", Level.POSSIBLE, "value of row")
def head_wider_than_table(context: Context, side: BadValue) -> Candidate | None:
    """A model picks its next token from more scores than its embedding has rows.

        table, head = nn.Embedding(50, 8), nn.Linear(8, 100)
        table(head(state).argmax(-1))

    Size both by the vocabulary.
    """
    scores = _picked_from(context, side)
    if scores is None or (op := layer_built(scores)) is None or int(scores.start.value or 0) <= side.size:
        return None
    text = f"This {layer_name(op)} scores {scores.start.value} ids, and the table has rows for {side.size}"
    found = candidate_at(scores, op, text, f"give it {side.size} outputs, if that is the number of ids.")
    return doubted(found, size_line(context, side), *lines_behind(context, scores))


@cause("value/picked-along-another-axis", Level.LIKELY, "value of position")
def picked_along_another_axis(context: Context, side: BadValue) -> Candidate | None:
    """Positions were picked along one dimension, and are looked up along another.

        nearest = similarity.topk(3, dim=1).indices
        labels.expand(len(nearest), -1).gather(0, nearest)

    Give both calls the same `dim`.
    """
    picked, table, op = _picked_from(context, side), side.found.limit.table, side.trail.origin
    if not (picked and table and op) or context.op.site.via or context.call.name not in ("gather", "scatter"):
        return None
    axis, size = int(picked.start.property), picked.start.value
    if len(table.shape) != len(picked.start.tensor.shape) or table.shape[axis] != size:
        return None
    text = f"The indices count along dimension {axis}, and this looks them up along {side.found.limit.axis}"
    found = at_failing_line(context, side.trail, text, f"pass dim={axis}, if they are meant for that one.")
    maker = candidate_at(side.trail, op, f"{naming.operation_name(op)} picked them along dimension {axis}")
    # Along the first dimension, it may as well be the picking that went across the batch.
    return found.showing(maker.text, op) if axis else doubted(maker, found)


@cause("value/index-one-too-large", Level.LIKELY, "value of position")
def index_one_too_large(context: Context, side: BadValue) -> Candidate | None:
    """The greatest index is the size itself, as when a length is used as the last position.

        last = outputs[torch.arange(len(lengths)), lengths]

    Positions count from 0, so subtract 1.
    """
    spread = side.found.spread
    if spread.high != side.size or spread.low < 1 or _picked_from(context, side):
        return None
    text = f"The indices{side.among} run {side.span}, and the {side.size} positions count from 0"
    fix = "subtract 1 from the indices, if they are lengths or count from 1."
    found, op = at_entry(context, side, text, fix).fixed_by(fix, context.location), side.trail.origin
    are_lengths = (op and op.name in _COUNTING) or "len" in name_of(context, side.tensor).lower()
    return found if are_lengths else doubted(found, size_line(context, side))


@cause("value/drawn-for-other-size", Level.POSSIBLE, "value of position")
def drawn_for_other_size(context: Context, side: BadValue) -> Candidate | None:
    """Random indices were drawn for a larger tensor than the one that they are used on.

        order = torch.randperm(len(everything))
        train[order]

    Draw them for the size of the tensor that they index.
    """
    op = side.trail.origin
    if (
        op is None
        or op.name not in _DRAWN
        or side.size == 1
        or (side.found.spread.high == side.size and side.found.spread.low)
    ):
        return None
    text = f"{op.name} drew indices up to {plain(side.found.spread.high)}, for a tensor of size {side.size}"
    fix = f"draw them below {side.size}, if that tensor has the size that is meant."
    return doubted(at_entry(context, side, text, fix), size_line(context, side))
