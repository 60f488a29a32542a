"""A model's modules in the order of their calls, with what went in and what came out."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from torch import Tensor, nn

from tensortrace.capture.postmortem.module_slots import held_by
from tensortrace.capture.recorder import metadata
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.shapes.flow import Flow, RanPlace
from tensortrace.capture.shapes.lines import LineResults
from tensortrace.capture.shapes.other_models import ids_of_other_models
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Op
from tensortrace.lineage.shapes import LayerCalls, ModelTable, Outcome, merged
from tensortrace.lineage.store.packing import DETAILS, NAME, Packed, inputs_of

VersionOf = Callable[[Tensor], Packed | None]


def table_of(
    model: nn.Module, recorder: Recorder, ids: range, version_of: VersionOf, living: list[Packed]
) -> ModelTable | None:
    """None if neither the model nor any part of it was called. The recorder must be paused."""
    weights = {
        version: held.path
        for held in held_by(model)
        if held.slot.kind != "contained"
        for version in _versions(recorder, version_of(held.tensor))
    }
    # An earlier model of the same class may have run on the same lines.
    oldest = min((op_id for op_id, _ in weights), default=0)
    is_seen_made = _role(recorder.store.records.get(oldest)) != "preexisting"
    ids = range(max(ids.start, oldest if is_seen_made else 0), ids.stop)
    flow = Flow(recorder, ids, weights).update(living)
    if others := ids_of_other_models(flow):
        flow = Flow(recorder, ids, weights, others).update(living)
    builder = _Builder(flow, model)
    root = builder.outermost(model, "")
    if root is None:
        return None
    parameters = _parameters(model)
    used = {
        path
        for place in flow.places
        for op in place.operations.values()
        if place.label
        for path in op.weights
    }
    used_ids = {id(held.tensor) for held in held_by(model) if held.path in used}
    idle = [
        path
        for path, module in model.named_modules()
        if (own := _parameters(module)) and used_ids.isdisjoint(map(id, own))
    ]
    return ModelTable(
        root,
        sum(_count(parameter) for parameter in parameters if parameter.requires_grad),
        sum(_count(parameter) * parameter.dtype.itemsize for parameter in parameters),
        tuple(path for path in idle if path and path.rpartition(".")[0] not in idle),
    )


class _Builder:
    def __init__(self, flow: Flow, model: nn.Module) -> None:
        self._flow, self._lines = flow, LineResults(flow)
        self._modules = dict(model.named_modules(remove_duplicate=False))
        self._counted: set[int] = set()

    def outermost(self, module: nn.Module, path: str) -> LayerCalls | None:
        """A container, or a model whose ``forward`` is called by name, shows the calls of its parts."""
        name = path.rpartition(".")[2]
        if calls := sorted(self._calls_of(module, path), key=lambda call: call.last):
            return self._layer(name, path, calls)
        is_shared = self._is_counted(module)
        parts = (self.outermost(child, _joined(path, key)) for key, child in module.named_children())
        children = tuple(filter(None, parts))
        size, remark = _size(module, is_shared)
        return (
            LayerCalls(name, type(module).__name__, (), Outcome(), size, remark, children)
            if children
            else None
        )

    def _calls_of(self, module: nn.Module, path: str) -> set[RanPlace]:
        """A call is known by the weights that it used. One with no weights is known while its place is."""
        kind, found = type(module).__name__, set()
        prefix = f".{path}." if path else "."
        for place in self._flow.places:
            used = {
                w[len(prefix) :]
                for op in place.operations.values()
                for w in op.weights
                if w.startswith(prefix)
            }
            if used and place.label:
                here = f"{place.label.path}.".lstrip(".")
                calls = [
                    call
                    for call in place.outward()
                    if call.is_module_call
                    and call.label
                    and call.label.type == kind
                    and any(_joined(call.label.path, weight).startswith(here) for weight in used)
                ]
                found.update(calls[-1:])
        if found or _parameters(module):
            return found
        points = list(self._flow.recorder.places.by_number.values())
        known = (point.modules.get(id(module)) for point in points)
        places = (self._flow.place_of(entry[1]) for entry in known if entry and entry[0]() is module)
        return {place for place in places if place and place.last >= 0}

    def _layer(self, name: str, path: str, calls: list[RanPlace]) -> LayerCalls:
        known, module = self._lines.calls, self._modules.get(path)
        size, remark = _size(module, self._is_counted(module)) if module is not None else (0, "")
        inner: dict[tuple[str, int], list[RanPlace]] = defaultdict(list)
        for call in reversed(calls):  # The latest call sets the order.
            times: Counter[str] = Counter()
            for child in sorted(_calls_below(call), key=lambda child: next(iter(known.inside(child))).first):
                below = _path(child).removeprefix(f"{_path(call)}.")
                times[below] += 1
                inner[below, times[below]].insert(0, child)
        children = tuple(self._layer(below, _joined(path, below), each) for (below, _), each in inner.items())
        self._counted.update(map(id, _parameters(module)) if module is not None else ())
        return LayerCalls(
            name,
            calls[-1].label.type if calls[-1].label else "",
            merged(map(known.inputs_of, calls)),
            Outcome(merged(map(self._lines.of_module, calls)), known.error_of(calls[-1])),
            size,
            remark,
            children,
        )

    def _is_counted(self, module: nn.Module) -> bool:
        return self._counted.issuperset(map(id, _parameters(module)))


def _calls_below(call: RanPlace) -> list[RanPlace]:
    found, queue = [], list(call.children.values())
    for place in queue:
        if not place.is_module_call:
            queue += place.children.values()
        elif place.last >= 0:
            found.append(place)
    return found


def _versions(recorder: Recorder, version: Packed | None) -> Iterator[tuple[int, int]]:
    """A tensor's versions, back through optimizer steps, moves and loads."""
    while version:
        yield version[0], version[1]
        record: Any = recorder.store.records.get(version[0])
        if record is None:
            return
        name, inputs = record.name if isinstance(record, Op) else record[NAME], list(inputs_of(record))
        if _role(record) == "gap":
            version = next((tuple(each) for each in inputs if each[2][2] == version[2][2]), None)
        elif families.is_in_place(name) or name in families.REPLACEMENTS:
            version = inputs[version[1]] if version[1] < len(inputs) else None
        else:
            return


def _role(record: Any) -> str:
    details = record[DETAILS] if type(record) is tuple else None
    return str(details.get("role", "") if details else getattr(record, "role", ""))


def _size(module: nn.Module, is_shared: bool) -> tuple[int, str]:
    parameters = _parameters(module)
    frozen = [not parameter.requires_grad for parameter in parameters]
    remark = "shared" if is_shared else "frozen" if all(frozen) else "partly frozen" if any(frozen) else ""
    return sum(map(_count, parameters)), remark if parameters else ""


def _parameters(module: nn.Module) -> list[nn.Parameter]:
    return list(nn.Module.parameters(module))


def _count(tensor: Tensor) -> int:
    shape = metadata.read(tensor)[2]
    return 0 if shape is None else math.prod(size or 0 for size in shape)


def _path(call: RanPlace) -> str:
    return call.label.path if call.label else ""


def _joined(outer: str, inner: str) -> str:
    return f"{outer}.{inner}" if outer else inner
