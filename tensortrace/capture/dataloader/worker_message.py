"""What a DataLoader worker tells the main process about one batch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tensortrace.capture.dataloader.survey import Survey, Versions
from tensortrace.lineage.events import Alert, Failure
from tensortrace.lineage.evidence import ValueEvidence
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Argument, Batch, Op, Sample, Site, Version
from tensortrace.lineage.store.packing import Packed

FIRST_WORKER_ID = 1 << 48
"""A worker numbers its operations from here. Smaller ids are the main process's own."""
_MOST_OPERATIONS = 300
_MOST_KINDS = 4


@dataclass
class WorkerMessage:
    ops: list[Op]
    survey: Survey | None
    sources: list[Packed | None]
    """The version of each tensor of the batch, in order."""
    mixed: tuple[int, str] | None
    alerts: list[Alert]
    failure: Failure | None


def select_lineage(
    ops: Mapping[int, Op], survey: Survey | None, sources: list[Any], roots: Iterable[int]
) -> list[Op]:
    """The history of one sample of each kind. Samples that look alike were almost surely made alike."""
    left_out: set[Packed] = set()
    queue = list(roots)
    has_trouble, passed_on = bool(queue), set(sources)
    sent: list[Versions] = []
    for entries, versions in (
        zip(survey.form.columns.values(), survey.versions, strict=True) if survey else ()
    ):
        kinds = [kind for kind, _ in reversed(Counter(entries.counts).most_common())]
        rarest = kinds if has_trouble else kinds[:_MOST_KINDS]
        chosen = set(map(entries.kinds.index, [*rarest, kinds[-1]]))
        kept = {version for n, version in enumerate(versions) if version and n in chosen}
        queue += [version[0] for version in kept if has_trouble]
        left_out.update(version for version in versions if version and version not in kept)
        sent.append([version if version in kept or version in passed_on else None for version in versions])
    if survey:
        survey.versions = sent
    found: dict[int, Op] = {}
    queue += [version[0] for version in sources if version and version not in left_out]
    for op_id in queue:
        if op_id not in found and len(found) < _MOST_OPERATIONS and (op := ops.get(op_id)):
            found[op_id] = op = _without_lookalikes(op)
            queue.extend(version.op for version in op.inputs if version not in left_out)
    return [found[op_id] for op_id in sorted(found)]


def _without_lookalikes(op: Op) -> Op:
    parts = op.args[0] if op.args else None
    if (
        op.name not in families.JOINS | {"pad_sequence"}
        or type(parts) is not tuple
        or len(parts) <= _MOST_KINDS
    ):
        return op
    first_of_kind: dict[object, Argument] = {}
    for part in parts:
        first_of_kind.setdefault(getattr(part, "meta", None), part)
    return replace(op, args=(tuple(first_of_kind.values()), *op.args[1:]))


class Renumbering:
    """Moves a message into the main process's ids, keeping their order."""

    def __init__(self, message: WorkerMessage, next_id: Callable[[], int], *, shares_ids: bool) -> None:
        # A worker that an earlier trace started knows the main process's tensors by that trace's ids.
        self._first = FIRST_WORKER_ID if shares_ids else 0
        ids = {op.id for op in message.ops} | {version.op for op in message.ops for version in op.inputs}
        ids.update(version[0] for version in message.sources if version)
        self._ids = {old: next_id() for old in sorted(ids) if old >= self._first}
        self._next_id = next_id

    def id(self, old: int) -> int:
        if old >= self._first and old not in self._ids:
            self._ids[old] = self._next_id()
        return self._ids.get(old, old)

    def packed(self, version: Packed) -> Packed:
        return (self.id(version[0]), version[1], version[2])

    def version(self, version: Version) -> Version:
        return Version(self.id(version.op), version.output, version.meta)

    def op(self, op: Op, arrival: Site) -> Op:
        site = op.site
        if site.location is None:  # Collate itself ran under no line of the user's.
            site = replace(
                site, location=arrival.location, expression=arrival.expression, callers=arrival.callers
            )
        args, kwargs = (
            tuple(map(self._argument, op.args)),
            {k: self._argument(v) for k, v in op.kwargs.items()},
        )
        return replace(
            op,
            id=self.id(op.id),
            site=site,
            args=args,
            kwargs=kwargs,
            outputs=tuple(map(self.version, op.outputs)),
            batch=op.batch and self.batch(op.batch),
        )

    def batch(self, batch: Batch) -> Batch:
        """One from a DataLoader that the dataset itself reads."""
        columns = [
            replace(column, samples=tuple(map(self._sample, column.samples))) for column in batch.columns
        ]
        return replace(batch, columns=tuple(columns))

    def alert(self, alert: Alert) -> Alert:
        tensor, batch = alert.tensor and self.version(alert.tensor), alert.batch and self.batch(alert.batch)
        return replace(alert, op=self.id(alert.op), tensor=tensor, batch=batch)

    def failure(self, failure: Failure) -> Failure:
        return replace(
            failure,
            op=self.id(failure.op),
            outer=failure.outer and self.id(failure.outer),
            batch=failure.batch and self.batch(failure.batch),
            names={self.version(version): name for version, name in failure.names.items()},
            slots={self.version(version): slot for version, slot in failure.slots.items()},
            graph=None,
            values=failure.values and self._values(failure.values),
        )

    def _values(self, found: ValueEvidence) -> ValueEvidence:
        table = found.limit.table and self.version(found.limit.table)
        return replace(
            found,
            op=self.id(found.op),
            limit=replace(found.limit, tensor=self.version(found.limit.tensor), table=table),
            path=tuple(map(self.version, found.path)),
            suspects=tuple(map(self.id, found.suspects)),
        )

    def _sample(self, sample: Sample) -> Sample:
        return sample._replace(tensor=sample.tensor and self.version(sample.tensor))

    def _argument(self, argument: Argument) -> Argument:
        if isinstance(argument, Version):
            return self.version(argument)
        return tuple(map(self._argument, argument)) if isinstance(argument, tuple) else argument
