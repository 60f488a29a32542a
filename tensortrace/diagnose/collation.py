"""Samples that cannot be put into one batch, or that change each other when they are."""

from __future__ import annotations

import ast
import json
import re
from dataclasses import replace
from functools import partial

from tensortrace.diagnose.dtype.causes.new_dtypes import sample_value
from tensortrace.diagnose.dtype.explain import dtype_side, explain_dtype
from tensortrace.diagnose.engine import batches
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.batches import By, SampleValue
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, doubted
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.origins import at_failing_line
from tensortrace.diagnose.engine.reading import code_of, read_source
from tensortrace.diagnose.engine.trail import trail_without_history
from tensortrace.diagnose.shape.causes.odd_ones import as_the_others
from tensortrace.diagnose.shape.empty import explain_empty
from tensortrace.diagnose.shape.explain import explain_shape
from tensortrace.diagnose.shape.origins import size_fact
from tensortrace.lineage.findings import Finding, Operand
from tensortrace.lineage.operators.description import Family
from tensortrace.lineage.operators.table import find_clash
from tensortrace.lineage.records import (
    Column,
    Location,
    Version,
)
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import required
from tensortrace.syntax.program import Program

TOGETHER = "resize or crop each picture together with its target. A mask needs nearest-neighbour resizing."
_CHANNELS = (1, 2, 3, 4)
_LEFT_UNEVEN = ("shape/samples-vary", "shape/sample-cannot-be-batched")
_PADDING = frozenset({"pad_sequence", "pad"})


def diagnose_collation(context: Context, by: By) -> Finding | None:
    batch, call = context.failure.batch, context.call
    is_collates_own = batches.is_made_by_collate(context.op)
    is_merging = call.is_a(Family.JOIN) or call.name in ("pad_sequence", "tensor", "as_tensor")
    if batch is None or not (is_merging or is_collates_own):
        return None
    entries = [entry for column in batch.columns if (entry := batches.odd_entry(batch, column, by))]
    if key := context.failure.pipeline and context.failure.pipeline.key:
        # A library's collator pads some keys, so their lengths may differ.
        entries, is_collates_own = [entry for entry in entries if entry.column.key == key], True
    given = [
        entry for entry in entries if any(sample.tensor in context.inputs for sample in entry.column.samples)
    ]
    alike = [entry for entry in entries if context.inputs and _has_shapes_of(entry.column, context.inputs)]
    unseen = entries if is_collates_own else [] if context.inputs else _named(context, entries)
    entry = next(iter(given or alike or unseen), None)
    if entry is None:
        return None
    # Samples may differ in ways that the operator allows, as lengths do for cat.
    clash = find_clash(call) if by == "shape" and call.name != "stack" else None
    refused = clash.second.tensor.shape if clash and clash.second else None
    entry = replace(
        entry, sample=next((s for s in entry.column.samples if s.meta.shape == refused), entry.sample)
    )
    what = f"{entry.key} of" if entry.key else "the samples of"
    dataset = batch.dataset if len({s.dataset for s in entry.column.samples}) == 1 else "its datasets"
    return explain_entry(context, entry, f"the DataLoader cannot batch {what} {dataset}: the {by}s differ")


def _named(context: Context, entries: list[SampleValue]) -> list[SampleValue]:
    """Of several keys that vary, those that the failing call reads."""
    code = code_of(context, context.op)
    if code is None or len(entries) < 2:
        return entries
    definitions = (each for name in code.inside(ast.Name) for each in context.program.definitions(name) or ())
    codes = [code, *(each.statement for each in definitions if isinstance(each.statement.node, ast.Assign))]
    keys = {
        f"[{json.dumps(each.node.slice.value, default=str)}]"
        for code in codes
        for each in code.inside(ast.Subscript)
        if isinstance(each.node.slice, ast.Constant)
    }
    named = [entry for entry in entries if entry.column.key in keys]
    # Otherwise a key is told by its lengths, if they are in the message.
    sizes = {int(size) for size in re.findall(r"\d+", context.failure.message)}
    return named or [e for e in entries if sizes.issuperset((e.sample.meta.shape or ())[:1])] or entries


def _has_shapes_of(column: Column, tensors: list[Version]) -> bool:
    return {tensor.shape for tensor in tensors} <= {sample.meta.shape for sample in column.samples}


def explain_entry(context: Context, entry: SampleValue, title: str) -> Finding:
    sample, by = entry.sample, entry.by
    other = next((s for s in entry.column.samples if getattr(s.meta, by) != getattr(sample.meta, by)), None)
    axis = _differing_axis(entry) if by == "shape" else None
    rows = [
        Operand(replace(entry, sample=s).label, s.meta, s.tensor and s.tensor.node, s is sample, axis)
        for s in (sample, other)
        if s
    ]
    is_empty = by == "shape" and 0 in (sample.meta.shape or ()) and 0 not in (entry.usual[0].shape or ())
    origin = _dtype_origin(context, entry) if by == "dtype" else _shape_origin(context, entry)
    if by == "dtype" or origin.level < Level.CERTAIN or is_empty:
        origin = replace(origin, level=Level.FACT, code="")
    best = explain(context, Side(origin.trail, sample=entry), f"sample {by}", origin)
    best = replace(best, notes=tuple(dict.fromkeys((entry.sentence(), *best.notes))))
    is_length = axis is not None and (sample.meta.shape or ())[axis] not in _CHANNELS
    if (
        is_length
        and best.code in _LEFT_UNEVEN
        and (sizing := read_source(context, partial(_sizing_lines, entry)))
    ):
        text = "This is to bring the samples to one size, and may have missed one"
        best = doubted(best, *(Candidate(best.trail, text, best.op, line) for line in sizing))
    return build_finding(context, "empty" if is_empty else by, title, rows, best)


def _sizing_lines(entry: SampleValue, program: Program) -> list[Location]:
    """Where the dataset's own class pads or cuts. If it does, samples that differ at first are no fault."""
    around = program.statement(entry.location).outward()
    owner = required([each for each in around if isinstance(each.node, ast.ClassDef)])[0]
    methods = (each for each in owner.inside(ast.FunctionDef) if each.node.name != "__init__")
    codes = (code for each in methods for code in each.inside(ast.Call, ast.Slice))
    found = (code for code in codes if code.called == "pad" or _cuts_to_a_length(code))
    return list(dict.fromkeys(code.statement.location for code in found))


def _cuts_to_a_length(code: Code) -> bool:
    """As ``[: self.length]`` does."""
    return (
        isinstance(code.node, ast.Slice)
        and not code.node.lower
        and isinstance(code.node.upper, ast.Attribute)
    )


def _dtype_origin(context: Context, entry: SampleValue) -> Candidate:
    wanted = entry.usual[0].dtype
    if entry.sample.tensor is None:
        return sample_value(context, Side(trail_without_history(entry.sample.meta), wanted), entry)
    return explain_dtype(context, dtype_side(context, entry.sample.tensor, wanted))


def _differing_axis(entry: SampleValue) -> int | None:
    shape = entry.sample.meta.shape or ()
    others = [s.meta.shape or () for s in entry.column.samples if s.meta.shape != shape]
    usual = (entry.usual[0].shape or ()) if entry.is_odd else others[0]
    return (
        next((n for n, size in enumerate(shape) if size != usual[n]), None)
        if len(usual) == len(shape)
        else None
    )


def _shape_origin(context: Context, entry: SampleValue) -> Candidate:
    tensor, axis = entry.sample.tensor, _differing_axis(entry)
    if tensor is None or tensor.op not in context.ops:
        where = f" in {entry.location.function}" if entry.location else ""
        text = (
            f"The sample gets this {entry.sample.type}{where}"
            if entry.location
            else "Where the sample got its shape is not known."
        )
        return Candidate(
            trail_without_history(entry.sample.meta), text, None, entry.location, clues=entry.other_lines
        )
    if 0 in tensor.shape:
        return explain_empty(context, tensor).fixed_by("")
    if axis is not None:
        return size_fact(context, context.trail(tensor, axis))
    wanted = len(entry.usual[0].shape or ())
    found = explain_shape(context, Side(context.trail(tensor, "ndim"), wanted))
    return found if found.level is Level.CERTAIN else found.fixed_by("")


@cause("dtype/samples-differ", Level.CERTAIN, "sample dtype", refines=True)
def dtypes_differ(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """The samples of a batch differ in dtype, so collate promotes the batch, casts one down, or fails.

        def __getitem__(self, i):
            return torch.tensor(self.rows[i])  # one row holds only integers

    Give every sample the same dtype.
    """
    reading = f"every sample is meant to be {side.sample.usual[0].dtype}" if side.sample else ""
    return replace(best, proposals=tuple(replace(p, reading=p.reading or reading) for p in best.proposals))


@cause("shape/sample-cannot-be-batched", Level.CERTAIN, "sample shape", refines=True)
def sample_cannot_be_batched(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """Nearly all samples have one shape, and this one has another.

        def __getitem__(self, i):
            return to_tensor(Image.open(self.files[i]))

    Bring it to the usual shape, or leave it out. The finding gives its index in the underlying dataset.
    """
    entry = side.sample
    if entry is None or not entry.is_rare:
        return None
    is_size = _differing_axis(entry) in [len(entry.sample.meta.shape or ()) - n for n in (1, 2)]
    if is_size and (beside := batches.annotations_beside(entry)) and not best.fix:
        return best.fixed_by(
            f"bring that sample to the usual size, together with its {beside}, or leave it out."
        )
    return as_the_others(best, entry)


@cause("shape/collate-does-not-pad", Level.CERTAIN, "sample shape", refines=True)
def collate_does_not_pad(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """A `collate_fn` pads one entry of the samples, and joins another as it is.

        ids = pad_sequence([row["ids"] for row in rows], batch_first=True)
        labels = torch.stack([row["labels"] for row in rows])

    Pad that one too. Labels need a value that the loss ignores, which is -100 by default.
    """
    site, entry = context.op.site, side.sample
    padding = next(context.recent(_PADDING), None)
    if not (entry and padding and site.location and padding.site.location) or site.via:
        return None
    is_beside = (padding.site.location.function, padding.site.callers) == (
        site.location.function,
        site.callers,
    )
    is_padded = any((op := context.ops.get(tensor.op)) and op.name in _PADDING for tensor in context.inputs)
    if not is_beside or is_padded or context.call.name in ("pad_sequence", "cat"):
        return None
    text = f"This joins {entry.key or 'the samples'} without padding, though the lengths differ"
    fix = "pad these too, with pad_sequence. If they are labels, pad with -100, which cross_entropy ignores."
    return at_failing_line(context, side.trail, text, fix).showing("Another entry is padded here", padding)


@cause("shape/detection-samples-stacked", Level.CERTAIN, "sample shape", refines=True)
def detection_samples_stacked(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """A detector's pictures differ in size, and its loader stacks them.

        DataLoader(VOCDetection(root, transform=ToTensor()), batch_size=4)

    Keep the samples in lists. A `Resize` of the pictures alone would leave their boxes behind.
    """
    if (
        not (side.sample and batches.is_made_by_collate(context.op))
        or batches.annotations_beside(side.sample) != "boxes"
    ):
        return None
    if _differing_axis(side.sample) in (None, 0):
        return None  # The channels differ.
    built = (context.failure.loaders.get(name) for name in re.findall(r"\w+", context.op.site.expression))
    text = "This loader stacks pictures that differ in size, and that have boxes or points"
    fix = "pass collate_fn=lambda samples: tuple(zip(*samples)), if the model takes a list of pictures."
    found = Candidate(side.trail, text, best.op, next(filter(None, built), context.op.site.location), fix)
    return found.noting("To resize the pictures, scale their boxes and points with them.")


@cause("shape/samples-vary", Level.CERTAIN, "sample shape", refines=True)
def samples_vary(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """The samples have many sizes, as sentences do, and the default collate can only stack equal ones.

        DataLoader(sentences, batch_size=8)

    Give every sample one size, or pass a `collate_fn` that pads them.
    """
    fix = (
        "give every sample one size, or pass the loader a collate_fn that pads them or keeps them in a list."
    )
    if side.sample and batches.annotations_beside(side.sample) == "masks":
        fix = TOGETHER
    if context.call.name in ("pad_sequence", "cat"):
        fix = f"let the samples differ only in the dimension along which {context.call.name} works."
    return best if best.fix else best.fixed_by(fix)
