"""Follows a value that is out of range back through the tensors that are still alive."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy
import torch
from torch.distributions import Distribution

from tensortrace.capture.postmortem import nan_origin, source_search
from tensortrace.capture.postmortem.datasets_in_reach import datasets_named
from tensortrace.capture.postmortem.frame_values import attributes_of, locals_of
from tensortrace.capture.postmortem.scene import Scene
from tensortrace.capture.postmortem.tracebacks import TracebackEntry
from tensortrace.capture.recorder import metadata, read_values
from tensortrace.capture.recorder.value_ranges import Offence, offence_between, offence_in
from tensortrace.lineage.errors import ErrorKind, kind_said
from tensortrace.lineage.evidence import Limit, Spread, Tokenizer, ValueEvidence
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Op, Version, versions_in
from tensortrace.lineage.shared_memory import Write
from tensortrace.lineage.store.packing import VALUES
from tensortrace.lineage.value_limits import FILLING, KEEP_ORDER, limits_of, shows_every_class, value_sources

_LONGEST_PATH = 200
_LARGEST_BATCH = 256
_MOST_RECENT = 20_000
_SMALLEST_POSITIVE = 1e-300
_COPYING = FILLING | {"copy", "zero"}


def gather(scene: Scene, refused: tuple[Limit, Offence] | None) -> ValueEvidence | None:
    """``refused`` is what was read as the call failed, when its operands were sure to be alive."""
    op = scene.op
    if refused is None and op.name == "check" and op.inputs:
        refused = _refused_by_distribution(scene)
    if refused is None and kind_said(str(scene.error)) is ErrorKind.GPU_FAULT:
        op, refused = _refused_on_gpu(scene)
    if refused is None:
        return None
    limit, offence = refused
    found = ValueEvidence(op.id, limit, offence.spread)
    if offence.spread.value == "nan":
        path, suspects = nan_origin.search(scene, limit.tensor)
        return replace(found, path=path, suspects=suspects)
    found = _followed(scene, found, offence.place)
    return replace(found, tokenizer=_tokenizer(scene, limit)) if limit.use in ("row", "class") else found


def checked_by_distribution(error: BaseException, steps: list[TracebackEntry]) -> tuple[str, Any, Any] | None:
    """The name, the tensor and the constraint, if a distribution has refused a parameter or a sample."""
    given = locals_of(steps[-1].frame)
    owner, constraint = given.get("self"), given.get("constraint", given.get("support"))
    if not issubclass(type(owner), Distribution) or constraint is None or "invalid values" not in str(error):
        return None
    name, value = given.get("param", "value"), given.get("value")
    # The constructor may have normalised or broadcast what it was given.
    for step in steps:
        if step.frame.f_code.co_name == "__init__" and (theirs := locals_of(step.frame)).get("self") is owner:
            value = theirs[name] if metadata.is_tensor(theirs.get(name)) else value
            break
    return (f"{type(owner).__name__}.{name}", value, constraint) if metadata.is_tensor(value) else None


def _refused_by_distribution(scene: Scene) -> tuple[Limit, Offence] | None:
    if (checked := checked_by_distribution(scene.error, list(scene.steps))) is None:
        return None
    name, tensor, constraint = checked
    constraint = attributes_of(constraint).get("base_constraint", constraint)
    kind, bounds = type(constraint).__name__, attributes_of(constraint)
    low, high = (bounds.get(end) for end in ("lower_bound", "upper_bound"))
    low, high = (end if type(end) in (int, float) else None for end in (low, high))
    low, high = {"_Simplex": (0, None), "_Boolean": (0, 1)}.get(kind, (low, high))
    low = _SMALLEST_POSITIVE if kind == "_GreaterThan" and low == 0 else low
    limit = Limit(scene.op.inputs[0], "probability" if name.endswith(".probs") else "parameter", low, high)
    offence = offence_in(tensor, limit)
    return offence and (limit, offence)


def _refused_on_gpu(scene: Scene) -> tuple[Op, tuple[Limit, Offence] | None]:
    """The first recent operation that was given a value out of range, going by what was moved to the GPU."""
    noted = scene.recorder.moved_ranges.by_operation()
    first = max(min(noted, default=scene.op.id), scene.op.id - _MOST_RECENT)
    for op in filter(None, map(scene.ops.get, range(first, scene.op.id + 1))):
        for limit in limits_of(op):
            maker = scene.ops.get(limit.tensor.op)
            while maker and maker.id not in noted and _keeps_values(maker):
                maker = scene.ops.get(maker.inputs[0].op)
            if maker and maker.id in noted and (offence := offence_between(*noted[maker.id], limit)):
                return op, (limit, offence)
    return scene.op, None


def _keeps_values(op: Op) -> bool:
    """A mask or an index may have picked out just the values that are in range."""
    return len(op.inputs) == len(value_sources(op)) == 1 and families.family(op.name) not in FILLING


def _followed(scene: Scene, found: ValueEvidence, place: float | None) -> ValueEvidence:
    """``place`` is where the value lies in the tensor at hand, as long as that is known."""
    path, limit = [found.limit.tensor], found.limit
    # A subset of the classes, or one column of a table, is not told by the rest.
    may_widen = not shows_every_class(found)
    while len(path) < _LONGEST_PATH and (op := scene.ops.get(path[-1].op)):
        if offence := offence_in(scene.tensor(path[-1]), limit):
            is_wider = not found.spread.distinct or (
                may_widen and offence.spread.distinct > found.spread.distinct
            )
            # The whole of the data tells more, but the row that was found belongs to the batch's value.
            spread = replace(offence.spread, value=found.spread.value) if is_wider else found.spread
            is_whole = found.is_whole or (
                may_widen and op.role != "collate" and not _is_batch_part(scene, path)
            )
            found = replace(found, spread=spread, is_whole=is_whole)
            place = offence.place if offence.spread.value == found.spread.value else place
        if op.batch and op.role == "collate":
            row = None if place is None else int(place * len(op.batch.indices))
            lone = None if row is None else _lone_sample(scene, path, len(op.batch.indices), limit)
            found = replace(found, row=row, is_whole=False, lone_sample=lone)
            found = _with_dataset(scene, found, op) if may_widen else found
        writes = _writes_aside(scene, path, found)
        if writes and _is_the_writer(scene, writes[0], found):
            path.append(writes[0].result)
            place, may_widen = None, False
            continue
        found = replace(found, suspects=(*found.suspects, *(write.op.id for write in writes)))
        if _was_given(scene, op, found.spread.value):
            return replace(found, path=tuple(path), is_constant=True)
        if (source := _source(scene, op, path[-1].output, found)) is None:
            break
        if _is_a_selection(op, found, offence_in(scene.tensor(source), limit)):
            break
        is_in_order = families.family(op.name) in KEEP_ORDER or (
            op.name == "getitem" and len(op.inputs) == 1 and source.shape[:1] == path[-1].shape[:1]
        )
        place, may_widen = place if is_in_order else None, may_widen and not _takes_a_column(op)
        path.append(source)
    return replace(found, path=tuple(path), has_lost_write=_has_lost_write(scene, path))


def _has_lost_write(scene: Scene, path: list[Version]) -> bool:
    """PyTorch counts the writes to a tensor's memory, through any of its views."""
    seen = sum(families.is_in_place(op.name) for each in path if (op := scene.ops.get(each.op)))
    old = (scene.tensor(each) for each in path if scene.recorder.store.is_folded(each.op))
    with read_values.unobserved():
        return any(each is not None and not each.is_inference() and each._version > seen for each in old)


def _writes_aside(scene: Scene, path: list[Version], found: ValueEvidence) -> list[Write]:
    """The writes through other views that can have put the value into the oldest tensor on the path."""
    reader = path[-2].op if path[1:] else found.op
    writes = scene.memory.writes(path[-1], before=reader)
    return [
        write
        for write in writes
        if write.reach == "unread" or _brings_it(scene, write.op, found) is not False
    ]


def _brings_it(scene: Scene, write: Op, found: ValueEvidence) -> bool | None:
    """Whether what it was given to write holds the value. None if that is gone, or it computes."""
    if _was_given(scene, write, found.spread.value):
        return True
    if families.family(write.name) not in _COPYING:
        return None
    given = list(versions_in(write.args[1:] if write.name in ("copy_", "fill_") else write.args[2:][-1:]))
    if not given:  # A list or an array is not recorded, and a number is.
        return None if getattr(write.args[-1], "shape", None) is not None else False
    if read_values.after_failure(scene.tensor(given[0])) is None:
        return None
    return offence_in(scene.tensor(given[0]), found.limit) is not None


def _is_the_writer(scene: Scene, write: Write, found: ValueEvidence) -> bool:
    return write.reach == "all" or (write.reach == "some" and bool(_brings_it(scene, write.op, found)))


def _lone_sample(scene: Scene, path: list[Version], count: int, limit: Limit) -> Spread | None:
    batches = (scene.tensor(each) for each in path if each.shape[:1] == (count,) and each.shape[1:])
    batch = next((each for each in map(read_values.after_failure, batches) if each is not None), None)
    if batch is None or not 1 < count <= _LARGEST_BATCH:
        return None
    with read_values.unobserved():
        samples = batch.unbind()
    beyond = list(islice(filter(None, (offence_in(sample, limit) for sample in samples)), 2))
    return beyond[0].spread if len(beyond) == 1 else None


def _takes_a_column(op: Op) -> bool:
    index = op.args[1] if op.name == "getitem" else None
    return type(index) is tuple and any(type(item) is int for item in index[1:])


def _is_a_selection(op: Op, found: ValueEvidence, source: Offence | None) -> bool:
    """Whether a mask picked some of the classes. The others then say nothing about this data."""
    is_masked = op.name == "getitem" and any(index.meta.dtype == "bool" for index in op.inputs[1:])
    return is_masked and source is not None and source.spread.distinct > found.spread.distinct


def _is_batch_part(scene: Scene, path: list[Version]) -> bool:
    """Whether the newest tensor on the path is a batch or a sample, and not what a dataset indexes."""
    later = scene.ops.get(path[-2].op) if path[1:] else None
    return later is None or later.name != "getitem" or not later.site.via


def _was_given(scene: Scene, op: Op, value: str) -> bool:
    record = scene.recorder.store.records.get(op.id)
    if families.family(op.name) not in FILLING or type(record) is not tuple:
        return False
    given = record[VALUES + 2 if op.name == "setitem" else VALUES :]
    return any(type(number) in (int, float) and number == float(value) for number in given)


def _source(scene: Scene, op: Op, output: int, found: ValueEvidence) -> Version | None:
    sources = value_sources(op, output)
    if output and isinstance(base := op.kwargs.get("base"), Version):
        # The write went through a view, and the value may lie in the rest of the base.
        view = scene.tensor(op.outputs[0])
        is_clean = read_values.after_failure(view) is not None and not offence_in(view, found.limit)
        if is_clean or _brings_it(scene, op, found) is False:
            return base
    living = {source: read_values.after_failure(scene.tensor(source)) for source in sources}
    unread = [source for source in sources if living[source] is None]
    offences = {source: offence_in(living[source], found.limit) for source in sources}
    holders = {source: offence.spread.value for source, offence in offences.items() if offence}
    if holders:
        return min(holders, key=lambda source: holders[source] != found.spread.value)
    row = found.row
    if row is not None and op.site.via and op.outputs[0].shape[:1] == (len(sources),):
        return sources[min(row, len(sources) - 1)]
    lines = {maker.site.location if (maker := scene.ops.get(source.op)) else None for source in unread}
    return unread[0] if len(lines) == 1 else None


def _with_dataset(scene: Scene, found: ValueEvidence, collate: Op) -> ValueEvidence:
    """Takes the spread from the dataset's own list or array of labels, if one has this batch's value."""
    column = collate.batch.column(collate.key) if collate.batch else None
    if column is None or found.row is None or found.row >= len(column.samples):
        return found
    sample = column.samples[found.row]
    if type(sample.position) is not int or math.prod(size or 0 for size in sample.meta.shape or ()) != 1:
        return found
    for dataset in datasets_named(scene, sample.dataset):
        for labels in filter(
            lambda labels: labels is not None, map(_numbers, attributes_of(dataset).values())
        ):
            is_it = sample.position < len(labels) and labels[sample.position] == float(found.spread.value)
            if is_it and (offence := offence_in(labels, found.limit)):
                return replace(found, spread=replace(offence.spread, value=found.spread.value), is_whole=True)
    return found


def _numbers(held: Any) -> Any:
    if type(held) is list and held and all(type(number) is int for number in held):
        held = numpy.array(held)
    if type(held) is numpy.ndarray and held.ndim == 1 and held.dtype.kind in "iu":
        with read_values.unobserved():
            return torch.tensor(held.astype("float64"))
    return held if read_values.is_readable(held) and len(metadata.read(held)[2]) == 1 else None


def _tokenizer(scene: Scene, limit: Limit) -> Tokenizer | None:
    """The tokenizer in reach, if there is one, and it has more tokens than the table has rows."""
    found = [
        value
        for value in scene.in_reach()
        if type(value).__module__.startswith("transformers.")
        and any(base.__name__ == "PreTrainedTokenizerBase" for base in type(value).__mro__)
    ]
    if len(found) != 1 or limit.high is None or len(found[0]) <= limit.high + 1:
        return None
    if found[0].vocab_size > limit.high + 1:
        return Tokenizer(len(found[0]))
    adding = source_search.only_call(scene, lambda call: call.called in ("add_tokens", "add_special_tokens"))
    return Tokenizer(len(found[0]), adding.location if adding else None)
