"""The function mode through which every tensor call of a rehearsal passes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch.overrides import TorchFunctionMode

from tensortrace.rehearsal.core import hide_frames
from tensortrace.rehearsal.ops import attributes, factories, gradients, moves, run, tensor_likes
from tensortrace.rehearsal.ops.calls import RehearsedCall, name_of

_HANDLERS = attributes.HANDLERS | moves.HANDLERS | gradients.HANDLERS


class RehearsalMode(TorchFunctionMode):
    # Another thread may keep the mode after the rehearsal has ended.
    enabled = True

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        try:
            if not self.enabled:
                return func(*args, **(kwargs or {}))
            call = RehearsedCall(self, func, name_of(func), args, kwargs or {})
            if tensor_likes.are_among(call, types):
                return tensor_likes.hand_over(call)
            handler = _HANDLERS.get(call.name)
            if handler is not None:
                return handler(call)
            return factories.create(call) if factories.is_factory(call) else run.run(call)
        except BaseException as error:
            hide_frames.hide_ours(error)
            raise
