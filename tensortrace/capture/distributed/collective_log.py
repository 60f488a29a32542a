"""Turns calls into numbered collective operations. docs/file-format.md lists their arguments."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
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


class CollectiveLog:
    """Adds collectives to a recording, numbered within their group as every member numbers them."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._numbers = _numbering.setdefault(recorder, defaultdict(lambda: count(1)))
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


def group_name_of(group: Any) -> str:
    try:
        return str(group.group_name)
    except RuntimeError:  # A group that was built by hand has none.
        return ""


def _tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in _tensors_in(item)]
    return [value] if metadata.is_tensor(value) else []
