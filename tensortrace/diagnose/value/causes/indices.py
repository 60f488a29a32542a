"""Indices beyond an embedding table, or beyond any tensor."""

from __future__ import annotations

from tensortrace.diagnose.engine import batches
from tensortrace.diagnose.engine.callers import builds_layer, is_in_constructor
from tensortrace.diagnose.engine.candidates import Candidate, Level, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.value import writers
from tensortrace.diagnose.value.bad_value import BadValue, at_entry, column_of, layer_name, plain, table_maker
from tensortrace.diagnose.value.causes.labels import has_gaps
from tensortrace.diagnose.value.too_long import too_long
from tensortrace.lineage.operators import families
from tensortrace.support.words import counted

_NEAREST = 8
_DRAWN = families.names("randint randperm multinomial")
_OLD_ROWS_STAY = Argued("The table keeps its trained rows, and gets one for each new token.")
_PICKED = families.names("argmax max topk multinomial")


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


@cause("value/longer-than-positions", Level.POSSIBLE, "value of row")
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
    return too_long(context, side.trail, length, reached, side.size, table_maker(context, side))


@cause("value/marker-among-ids", Level.LIKELY, "value of row")
def marker_among_ids(context: Context, side: BadValue) -> Candidate | None:
    """A value that marks padding or an ignored label, such as -100, reached an embedding.

        labels = input_ids
        labels[labels == pad] = -100
        model(input_ids, labels=labels)

    Write it into a copy, and pad the ids with a token that the table has.
    """
    op, value = side.trail.origin, side.found.spread.value
    if op is None or not (
        side.found.is_constant or (side.number < 0 and side.found.spread.distinct_beyond < 2)
    ):
        return None
    if _has_twin_in_batch(side):
        return None
    if families.is_in_place(op.name):
        text = f"This wrote {value} into the very tensor that the embedding is given"
        return at_entry(context, side, text, "write it into a clone(), and keep the ids as they are.")
    text = f"The ids get the value {value} here, and an embedding has no row for it"
    return at_entry(context, side, text, "mark padding and unknown entries with an id that the table has.")


def _has_twin_in_batch(side: BadValue) -> bool:
    """Then these may be labels that rightly hold the marker, and were passed in place of the ids."""
    collate, own = batches.collate_on(side.trail), column_of(side)
    columns = collate.batch.columns if collate and collate.batch and own else ()
    return own is not None and sum(each.samples[0].meta == own.samples[0].meta for each in columns) == 2


@cause("value/table-too-small", Level.POSSIBLE, "value of row")
def table_too_small(context: Context, side: BadValue) -> Candidate | None:
    """The embedding has fewer rows than there are ids, often by one: for padding, or as ids start at 1.

        vocabulary = {word: n + 1 for n, word in enumerate(words)}
        table = nn.Embedding(len(vocabulary), 8)

    Give it one more row than the greatest id.
    """
    spread, op, table = side.found.spread, table_maker(context, side), side.found.limit.table
    is_from_one = spread.low == 1 and spread.high == side.size
    if op is None or table is None or spread.low < 0 or _are_positions(context, side):
        return None
    if side.trail.origin and side.trail.origin.name in _PICKED:
        return None  # The layer that scored them may as well be too wide.
    if has_gaps(side) and not is_from_one and not side.found.tokenizer:
        return None
    wanted = f"{'' if side.found.is_whole else 'at least '}{plain(spread.high + 1)}"
    text = f"This {layer_name(op)} was built with {counted(side.size, 'row')}"
    ids = f"the ids{side.among} run {side.span}"
    fix = f"give the table {wanted} rows, if every id is meant to have one."
    if side.found.tokenizer and _is_a_token(context, side):
        ids = f"the tokenizer has {side.found.tokenizer.size} tokens"
        fix = "if the model is pretrained, use its own tokenizer, or else size it by len(tokenizer)."
    found = candidate_at(context.trail(table, 0), op, f"{text}, and {ids}", fix)
    return found.noting("The ids start at 1, and rows count from 0.") if is_from_one else found


@cause("value/index-one-too-large", Level.POSSIBLE, "value of position")
def index_one_too_large(context: Context, side: BadValue) -> Candidate | None:
    """The greatest index is the size itself, as when a length is used as the last position.

        last = outputs[torch.arange(len(lengths)), lengths]

    Positions count from 0, so subtract 1.
    """
    spread = side.found.spread
    if spread.high != side.size or spread.low < 1:
        return None
    text = f"The indices{side.among} run {side.span}, and the {side.size} positions count from 0"
    fix = "subtract 1 from the indices, if they are lengths or count from 1."
    return at_entry(context, side, text, fix).fixed_by(fix, context.location)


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
    return at_entry(
        context, side, text, f"draw them below {side.size}, if that tensor has the size that is meant."
    )
