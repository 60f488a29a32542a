"""The quick ways to record a write of values, as in ``table[row][column] = 1`` or ``counts[n] += 1``."""

from __future__ import annotations

from typing import Any

from torch import Tensor
from torch.nn import Parameter

from tensortrace.capture.recorder.arguments import KEPT
from tensortrace.capture.recorder.op_flags import OpFlags
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.lineage.store.packing import Packed

_BASE = ("base",)


class Writes:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._entries, self._records = (
            recorder,
            recorder.tensors.plain,
            recorder.store.records,
        )

    def note(self, flags: OpFlags, place: CallPoint, args: Any, result: Any) -> bool:
        """Whether it has dealt with the call. If not, it has changed nothing."""
        target, recorder = args[0], self._recorder
        if type(target) is not Tensor or recorder.needs_checks:
            return False
        if flags.writes_values:
            value = args[1] if flags.name == "copy_" else args[-1]
            if (kind := type(value)) is Tensor or kind is Parameter:
                if result is None and self._is_written_back(target, value):
                    return True
                if not target.dtype.is_floating_point and value.dtype.is_floating_point:
                    return False
            elif not (kind is int or kind is bool or target.dtype.is_floating_point):
                return False  # A fraction may have been cut off.
        if flags.writes and (base := target._base) is not None:
            return self._note_through_view(flags, place, args, base)
        if flags.writes_values and (result is None or type(result) is Tensor):
            recorder.mode.note_result(
                flags.unchecked, place, args, None, target if result is None else result
            )
            return True
        return False

    def _is_written_back(self, target: Tensor, value: Tensor) -> bool:
        """``x[n] += 1`` changes a view, which is recorded for ``x`` too, and assigns that view to itself."""
        whole, part = self._entries.get(id(target)), self._entries.get(id(value))
        if whole is None or part is None or whole.version[0] != part.version[0]:
            return False
        is_known = whole() is target and part() is value and whole.version[1] == 1
        return is_known and value._base is target and not target.requires_grad

    def _note_through_view(self, flags: OpFlags, place: CallPoint, args: Any, base: Tensor) -> bool:
        """It renews the two entries in place, which the end of an epoch on another thread could miss."""
        entries, recorder, view = self._entries, self._recorder, args[0]
        if type(base) is not Tensor or view.requires_grad or recorder.places.is_threaded:
            return False
        of_view, of_base = entries.get(id(view)), entries.get(id(base))
        if of_view is None or of_base is None or of_view() is not view or of_base() is not base:
            return False
        part, whole = of_view.version, of_base.version
        values: Packed = ()
        for value in args[1:]:
            if type(value) not in KEPT:
                if (entry := entries.get(id(value))) is None or entry() is not value:
                    return False
                value = entry.version
            values += (value,)
        if flags.subtracts and part[2][1] == "uint8":
            return False
        op_id = recorder.next_id()
        of_view.version, of_base.version = (op_id, 0, part[2]), (op_id, 1, whole[2])
        head = flags.name, place.number, (part[2], whole[2]), _BASE, None, None, part
        self._records[op_id] = head + values + (whole,)
        if op_id >= recorder.fold_at:
            recorder.fold_if_due(op_id)
        return True
