"""Follows NaN or inf back through the values that can still be had, to where it began."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from tensortrace.capture.recorder import read_values
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.watchers.past_values import PastValues
from tensortrace.lineage.observations import Observation, What
from tensortrace.lineage.operators import domains, families
from tensortrace.lineage.records import Op, Version
from tensortrace.lineage.shared_memory import Reach, Write, is_given_nan
from tensortrace.support import own_warnings

_MOST_SEARCHED = 3_000
_MOST_SUSPECTS = 40
_MOST_COLUMNS = 4
_OUR_CALLS = r"(tensortrace|torch)\b"


@contextmanager
def searching(recorder: Recorder) -> Iterator[NonfiniteSearch]:
    with read_values.unobserved(), torch._C._DisableAutocast(), own_warnings.ignored(module=_OUR_CALLS):
        yield NonfiniteSearch(recorder)


class NonfiniteSearch:
    def __init__(self, recorder: Recorder) -> None:
        self._ops, self._values = recorder.operations(), PastValues(recorder)
        self._read_at: dict[Version, int] = {}
        """The operation by which the search came to each tensor."""
        self._aside: dict[int, Reach] = {}
        """The writes that it has met on other views."""

    def origin_of(self, start: Version, kind: str) -> list[Observation]:
        """The tensors on the way that are known to be bad, newest first, and what is known of the oldest."""
        seen, tensor = list[Observation](), start
        while True:
            seen.append(Observation(What.HOLDS, tensor, kind))
            writes, makers = self._writes(tensor), self._makers(tensor)
            op = makers[-1] if makers else None
            if op is None or op.role == "gap" or len(seen) > _MOST_SEARCHED:
                return seen
            if writes and (_is_update(writes[0].op) or self._is_weight(tensor, writes[0].op)):
                return [*seen, Observation(What.WEIGHT, writes[0].result, kind)]
            if self._is_weight(tensor, op) or op.name == "grad":
                return [*seen, Observation(What.GRADIENT if op.name == "grad" else What.WEIGHT, tensor, kind)]
            if op.role == "collate":
                seen += self._sample(tensor, op)
            behind, bad = self._back_to_known(makers)
            older = next((each for each in bad if self._kind(each) == "nan"), None)
            if older is None and not (kind == "nan" and domains.is_softmax(op) and self._has_masked_row(op)):
                older = next((each for each in bad if kind == "inf" or not self._is_constant(each)), None)
            if older is None and writes:
                return [*seen, *self._beginning_among(behind, bad)]
            if older is None:
                return [*seen, *self._beginning(tensor, behind, bad)]
            tensor, kind = older, self._kind(older) or kind

    def steep_points(self, loss: Version) -> list[Observation]:
        """The operations behind a finite loss that have, or may have, no finite derivative."""
        self._read_at.clear()
        found, ops = list[Observation](), self._walk(self._makers(loss), self._carries_gradient)
        for op in ops:
            test = _STEEP.get(families.family(op.name)) if domains.can_be_steep(op) else None
            operands = [self._values.get(tensor) for tensor in (*op.inputs, *op.outputs[:1])] if test else []
            if test is None:
                continue
            if not any(operand is None for operand in operands):
                if self._kind(op.outputs[0]) and not self._is_constant(op.outputs[0]):
                    found.append(Observation(What.UNUSED, op.outputs[0], self._kind(op.outputs[0]) or ""))
                elif bool(test(*operands).any()):
                    found.append(Observation(What.STEEP, op.outputs[0]))
            elif domains.is_steep_at_a_finite_value(op):
                found.append(Observation(What.MAY_BE_STEEP, op.outputs[0]))
        return found[:_MOST_SUSPECTS]

    def _kind(self, tensor: Version) -> str | None:
        kind = self._values.kind(tensor)
        is_changed = "float" in tensor.meta.dtype and not self._values.is_as_read(
            tensor, self._reader(tensor)
        )
        return None if is_changed else kind

    def _reader(self, tensor: Version) -> float:
        return self._read_at.get(tensor, math.inf)

    def _writes(self, tensor: Version) -> list[Write]:
        return self._values.memory.writes(tensor, before=self._reader(tensor))

    def _makers(self, tensor: Version) -> list[Op]:
        """What gave a tensor its values: the writes through other views, and its own operation."""
        writes = self._writes(tensor)
        self._aside |= {write.op.id: write.reach for write in writes}
        own = None if writes and writes[-1].reach == "all" else self._ops.get(tensor.op)
        return [*(write.op for write in writes), *([own] if own else [])]

    def _is_weight(self, tensor: Version, op: Op) -> bool:
        living = self._values.living.get(tensor[:2])
        is_leaf = living is not None and living.requires_grad and living.is_leaf
        return _is_update(op) or (is_leaf and families.writes_in_place(op.name))

    def _carries_gradient(self, tensor: Version, op: Op) -> bool:
        living = self._values.living.get(tensor[:2])
        return op.name not in ("detach", "data") and (living is None or living.grad_fn is not None)

    def _walk(self, last: list[Op], goes_on: Callable[[Version, Op], bool]) -> list[Op]:
        ops, met = list(last), set[Version]()
        for op in ops:
            for tensor in domains.values_read_by(op) if len(ops) < _MOST_SEARCHED else ():
                if tensor not in met:
                    met.add(tensor)
                    self._read_at[tensor] = op.id
                    ops += [op for op in self._makers(tensor) if goes_on(tensor, op) and not _is_update(op)]
        return ops

    def _back_to_known(self, makers: list[Op]) -> tuple[list[Op], list[Version]]:
        """The operations back to tensors whose values are known, and the bad ones among those tensors."""
        behind = self._walk(makers, lambda tensor, _: self._kind(tensor) is None)
        given = dict.fromkeys(tensor for each in behind for tensor in domains.values_read_by(each))
        return behind, [tensor for tensor in given if self._kind(tensor)]

    def _is_constant(self, tensor: Version) -> bool:
        """Whether its inf was written on purpose, as a mask's is."""
        while (op := self._ops.get(tensor.op)) and self._kind(tensor) == "inf":
            older = [each for each in domains.values_read_by(op) if self._kind(each)]
            if not older:
                return families.family(op.name) in domains.FILLS
            tensor = older[0]
        return False

    def _has_masked_row(self, op: Op) -> bool:
        scores = self._values.get(op.inputs[0]) if op.inputs else None
        dim = op.argument(1, "dim")
        if scores is None or type(dim) is not int:
            return False
        return bool(scores.isneginf().all(dim).any())

    def _beginning(self, tensor: Version, behind: list[Op], masks: list[Version]) -> list[Observation]:
        op = behind[0]
        is_masked = not domains.is_softmax(op) or self._has_masked_row(op)
        seen = [Observation(What.MASK, mask) for mask in masks[:1] if is_masked]
        is_whole = not any(self._kind(given) is None for given in domains.values_read_by(op))
        is_source = not domains.values_read_by(op) and families.family(op.name) not in domains.FILLS
        if is_source or self._writes_nan(op):
            return [Observation(What.DATA, tensor), *self._position(tensor)]
        if is_whole or self._is_proved(op):
            return [Observation(What.MADE, tensor), *self._zero_divisor(op), *seen]
        return self._beginning_among(behind, masks if is_masked else [])

    def _beginning_among(self, behind: list[Op], masks: list[Version]) -> list[Observation]:
        seen = [Observation(What.MASK, mask) for mask in masks[:1]]
        writing = list(filter(self._writes_nan, behind))
        suspects = [
            each for each in behind if domains.can_make_nonfinite(each) and not self._is_cleared(each)
        ]
        sure = (
            each for each in writing if self._aside.get(each.id, "all") in ("all", "some") or not suspects
        )
        if written := next(sure, None):
            return [Observation(What.DATA, written.outputs[0])]
        suspects = [*writing, *filter(self._may_bring_it, behind), *suspects]
        if proved := next(filter(self._is_proved, suspects), None):
            return [Observation(What.MADE, proved.outputs[0]), *self._zero_divisor(proved), *seen]
        return [*(Observation(What.SUSPECT, each.outputs[0]) for each in suspects[:_MOST_SUSPECTS]), *seen]

    def _writes_nan(self, op: Op) -> bool:
        return is_given_nan(self._ops.records[op.id])

    def _may_bring_it(self, op: Op) -> bool:
        """Whether a write on another view can have brought it, though it is given no NaN."""
        record = self._ops.records[op.id]
        if self._aside.get(op.id) == "unread":
            return True
        return op.id in self._aside and any(type(value) is float and math.isinf(value) for value in record)  # type: ignore[union-attr]

    def _is_proved(self, op: Op) -> bool:
        return domains.has_too_few_values(op) or bool(self._zero_divisor(op))

    def _is_cleared(self, op: Op) -> bool:
        divisor = domains.divisor_of(op)
        return divisor is not None and self._values.get(divisor) is not None and not self._zero_divisor(op)

    def _zero_divisor(self, op: Op) -> list[Observation]:
        divisor = domains.divisor_of(op)
        values = self._values.get(divisor) if divisor else None
        if values is None or not bool((values == 0).any()):
            return []
        return [Observation(What.ZERO, divisor, index=_first_index(values == 0))]

    def _position(self, tensor: Version) -> list[Observation]:
        values = self._values.get(tensor)
        if values is None or not values.dim():
            return []
        bad = values.isnan() if self._kind(tensor) == "nan" else values.isinf()
        seen = [Observation(What.FIRST_AT, tensor, count=int(bad.sum()), index=_first_index(bad))]
        if bad.dim() == 2:
            columns = bad.any(0).nonzero().flatten().tolist()
            is_whole = len(bad) > 1 and bool(bad[:, columns].all())
            if len(columns) <= _MOST_COLUMNS:
                seen.append(
                    Observation(What.WHOLE_COLUMNS if is_whole else What.COLUMNS, index=tuple(columns))
                )
        return seen

    def _sample(self, tensor: Version, op: Op) -> list[Observation]:
        values = self._values.get(tensor)
        if values is None or not values.dim() or not self._kind(tensor):
            return []
        return [Observation(What.BATCH_ROW, tensor, index=_first_index(~values.isfinite())[:1])]


def _is_update(op: Op) -> bool:
    return op.name.endswith("_") and any(name.endswith(".step") for name in op.site.via)


def _first_index(mask: Tensor) -> tuple[int, ...]:
    flat, index = int(mask.flatten().byte().argmax()), list[int]()
    for size in reversed(mask.shape):
        flat, position = divmod(flat, size)
        index.insert(0, position)
    return tuple(index)


def _never(*operands: Tensor) -> Tensor:
    return torch._C._VariableFunctions.tensor(False)


_STEEP: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(domains.PARTIAL, _never),
    **dict.fromkeys(("sqrt", "pow"), lambda given, *others: given == 0),
    **dict.fromkeys(("acos", "asin", "acosh"), lambda given, *others: given.abs() == 1),
    "atan2": lambda y, x, *others: (x == 0) & (y == 0),
    **dict.fromkeys(("softmax", "log_softmax"), _never),
}
"""Given the operands and the result: the elements at which a finite result has no finite derivative."""
