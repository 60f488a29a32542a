"""Names the dataset sample behind a tensor, and says how it differs from the rest."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.findings import Clue
from tensortrace.lineage.records import Batch, Column, Location, Meta, Op, Sample

By = Literal["device", "dtype", "shape"]
OTHER_LINE = "The sample may instead have come from this line"
_MOST_LISTED = 4
_USUAL_SHARE = 0.7
_PLACES = ((2,), (4,), (5,))
"""The rest of the shape of a list of points, of boxes, or of boxes with their classes."""


@dataclass(frozen=True)
class SampleValue:
    """One sample's value under one key of one batch."""

    batch: Batch
    column: Column
    sample: Sample
    by: By

    @property
    def usual(self) -> tuple[Meta, int]:
        """The commonest kind of sample so far, and how many there were."""
        seen = self.column.seen or tuple((sample.meta, 1) for sample in self.column.samples)
        totals: dict[object, int] = {}
        for meta, count in seen:
            totals[getattr(meta, self.by)] = totals.get(getattr(meta, self.by), 0) + count
        meta = max((meta for meta, _ in seen), key=lambda meta: totals[getattr(meta, self.by)])
        return meta, totals[getattr(meta, self.by)]

    @property
    def is_odd(self) -> bool:
        return bool(getattr(self.sample.meta, self.by) != getattr(self.usual[0], self.by))

    @property
    def is_rare(self) -> bool:
        """Whether nearly all samples agree, and this one does not."""
        total = sum(count for _, count in self.column.seen) or len(self.column.samples)
        return self.is_odd and self.usual[1] > _USUAL_SHARE * total

    @property
    def key(self) -> str:
        key = self.column.key
        if key.startswith('["') and key.count("[") == 1:
            return f"key {key[1:-1]}"
        return f"entry {key}" if key else ""

    @property
    def label(self) -> str:
        number = "" if self.sample.position is None else f" {_position(self.sample)}"
        return f"sample{number}{self.column.key}"

    @property
    def lines(self) -> tuple[Location, ...]:
        """Those of the dataset that can have made it, likeliest first."""
        lines = self.column.site.lines if self.column.site else ()
        # For a batch whose samples are all alike, the first line is that of the usual sample.
        is_odd_batch = lines[1:] and self.is_rare and len({each.meta for each in self.column.samples}) == 1
        return (*lines[1:], lines[0]) if is_odd_batch else lines

    @property
    def location(self) -> Location | None:
        return next(iter(self.lines), None)

    @property
    def other_lines(self) -> tuple[Clue, ...]:
        return tuple(Clue(OTHER_LINE, line) for line in self.lines[1:])

    def sentence(self) -> str:
        value = getattr(self.sample.meta, self.by)
        alike = (
            [s for s in self.column.samples if getattr(s.meta, self.by) == value]
            if self.is_odd
            else [self.sample]
        )
        alike.sort(key=lambda sample: sample.position if type(sample.position) is int else 0)
        positions = ", ".join(_position(sample) for sample in alike[:_MOST_LISTED])
        more = f" and {len(alike) - _MOST_LISTED} more" if len(alike) > _MOST_LISTED else ""
        noun = "Samples" if len(alike) > 1 else "Sample"
        stream = "the stream of " if self.batch.iterable else ""
        worker = (
            f" in worker {self.batch.worker}" if self.batch.iterable and self.batch.worker is not None else ""
        )
        unnamed = f"{len(alike):,} samples" if len(alike) > 1 else "One sample"
        which = unnamed if self.sample.position is None else f"{noun} {positions}{more}"
        where = ", ".join(filter(None, [f"{which} of {stream}{self.sample.dataset}{worker}", self.key]))
        told = (
            f"{where}, in batch {self.batch.number}, "
            f"{'are' if len(alike) > 1 else 'is'} {self._text(self.sample.meta)}."
        )
        usual, count = self.usual
        total = sum(number for _, number in self.column.seen) or len(self.column.samples)
        if not self.is_odd:
            return told
        if 2 * count <= total:
            return f"{told} The samples vary, and others are {self._text(usual)}."
        if count == total - len(alike):
            return f"{told} The other {f'{count:,} were' if count > 1 else 'one was'} {self._text(usual)}."
        return (
            f"{told} Of the {total:,} so far, {count:,} {'were' if count > 1 else 'was'} {self._text(usual)}."
        )

    def _text(self, meta: Meta) -> str:
        return meta.shape_text if self.by == "shape" else str(getattr(meta, self.by))


def _position(sample: Sample) -> str:
    return f'"{sample.position}"' if isinstance(sample.position, str) else str(sample.position)


def annotations_beside(entry: SampleValue) -> Literal["", "boxes", "masks"]:
    """What the samples hold that is tied to their pictures' pixels, and that a resize would leave behind."""
    size = (entry.sample.meta.shape or ())[-2:]
    if len(entry.sample.meta.shape or ()) < 3:
        return ""
    row = list(entry.column.samples).index(entry.sample)
    others = [
        each for each in entry.batch.columns if each.key != entry.column.key and row < len(each.samples)
    ]
    shapes = [each.samples[row].meta.shape or () for each in others]
    words = " ".join([entry.sample.dataset, *(each.key for each in others)])
    if re.search(r"Detection|box|keypoint|landmark", words) or any(shape[1:] in _PLACES for shape in shapes):
        return "boxes"
    return "masks" if "Segmentation" in words or any(shape[-2:] == size for shape in shapes) else ""


def collate_on(trail: Trail) -> Op | None:
    return next((hop.op for hop in trail.hops if hop.op.batch), None)


def entry_on(trail: Trail, by: By) -> SampleValue | None:
    """The sample through which a trail runs."""
    collate = collate_on(trail)
    if collate is None or collate.batch is None:
        return None
    batch, versions = collate.batch, {hop.trait.tensor for hop in trail.hops} | set(collate.inputs)
    for column in batch.columns:
        for sample in column.samples:
            if sample.tensor in versions:
                return SampleValue(batch, column, sample, by)
    own = batch.column(collate.key)
    if own is None:
        return None
    value = getattr(collate.outputs[0].meta, by)
    sample = next((sample for sample in own.samples if getattr(sample.meta, by) == value), own.samples[0])
    return SampleValue(batch, own, sample, by)


def entry_among(batch: Batch, nodes: Collection[str], by: By) -> SampleValue | None:
    """The sample that is one of these tensors, for a fault that showed before its batch was made."""
    for column in batch.columns:
        for sample in column.samples:
            if sample.tensor and sample.tensor.node in nodes:
                return SampleValue(batch, column, sample, by)
    return None


def odd_entry(batch: Batch, column: Column, by: By) -> SampleValue | None:
    """The rarest kind of sample in a column that holds several kinds."""
    values = [getattr(sample.meta, by) for sample in column.samples]
    counts = Counter(values)
    if len(counts) < 2:
        return None
    rows = column.odd_rows(by) or range(len(values))
    return SampleValue(batch, column, column.samples[min(rows, key=lambda row: counts[values[row]])], by)


def begins_in_collate(trail: Trail) -> bool:
    """Whether the value was no tensor, or none that is known, until it was collated."""
    return trail.origin is None or is_made_by_collate(trail.origin)


def sample_line(trail: Trail, by: By) -> SampleValue | None:
    """A sample that was no tensor until it was collated, if the dataset's source shows its line."""
    entry = entry_on(trail, by)
    return entry if entry and entry.column.site and begins_in_collate(trail) else None


def is_made_by_collate(op: Op) -> bool:
    return op.role == "collate" or any("collate" in name or "default_convert" in name for name in op.site.via)
