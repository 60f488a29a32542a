"""Turns calls into numbered collective operations. docs/file-format.md lists their arguments."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import count
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from tensortrace.capture.mode.dynamo_skip import uncompiled
from tensortrace.capture.recorder import metadata
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.support import internal_errors
from tensortrace.support.patching import hide_frame

# A trace that is stopped and started again goes on counting.
_numbering: WeakKeyDictionary[Recorder, dict[str, count[int]]] = WeakKeyDictionary()
_between_two: WeakKeyDictionary[Any, int] = WeakKeyDictionary()
"""For each group: how much of the backend's count is known to be this rank's own sends and receives."""


class CollectiveLog:
    """Adds collectives to a recording, numbered within their group as every member numbers them."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._numbers = _numbering.setdefault(recorder, defaultdict(lambda: count(1)))
        self._used: set[str] = set()
        self.is_open = True

    def close(self) -> None:
        self.is_open = False

    def add(
        self, name: str, frame: FrameType, group: Any, into: Any, sent: Any, uneven: bool = False
    ) -> None:
        recorder = self._recorder
        place = recorder.places.locate(frame)
        group_name = group_name_of(group)
        named: list[tuple[str, object]] = [("group", group_name)]
        if name not in ("send", "recv"):  # Only two members take part in those.
            named.append(("number", next(self._numbers[group_name])))
            if group_name not in self._used and (calls := _backends_count(group)) is not None:
                named.append(("start", calls - _between_two.get(group, 0)))
            self._used.add(group_name)
        if uneven:
            named.append(("uneven", True))
        with recorder.paused():
            into, sent = _tensors_in(into), _tensors_in(sent)
            args = recorder.pack((into, sent), place)
            recorder.fold_if_due(recorder.add(name, place, args, tuple(named), into, role="collective"))

    def before(self, call: Callable[..., Any], note: Callable[[FrameType, Sequence[Any]], None]) -> Any:
        """``call``, with ``note`` run first on the calling frame and the arguments."""

        @uncompiled
        def noted(*args: Any, **kwargs: Any) -> Any:
            if not torch.compiler.is_compiling() and self.is_open:
                with internal_errors.contained():
                    note(sys._getframe(1), (*args, *kwargs.values(), None, None))
            try:
                return call(*args, **kwargs)
            except BaseException as error:
                hide_frame(error)
                raise

        noted.__name__, noted.__doc__ = call.__name__, call.__doc__
        return noted


def between_two(method: Callable[..., Any]) -> Callable[..., Any]:
    """For a method of a group that some backends count, though not every member makes the call."""

    @uncompiled
    @wraps(method)
    def counted(group: Any, /, *args: Any, **kwargs: Any) -> Any:
        before = None if torch.compiler.is_compiling() else _backends_count(group)
        try:
            result = method(group, *args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        if before is not None:
            _between_two[group] = _between_two.get(group, 0) + (_backends_count(group) or before) - before
        return result

    return counted


def group_name_of(group: Any) -> str:
    try:
        return str(group.group_name)
    except RuntimeError:  # A group that was built by hand has none.
        return ""


def _backends_count(group: Any) -> int | None:
    """Of the calls that this rank has made in the group, recorded or not."""
    try:
        return int(group._get_sequence_number_for_group())
    except (AttributeError, RuntimeError):  # Not every backend counts.
        return None


def _tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in _tensors_in(item)]
    return [value] if metadata.is_tensor(value) else []
