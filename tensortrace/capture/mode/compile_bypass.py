"""Takes our modes off the stack during a compiled call, so Dynamo neither traces nor guards on them.

Dynamo calls ``set_skip_guard_eval_unsafe`` once as it enters such a call and once as it leaves.
"""

from __future__ import annotations

import dis
import sys
import threading
import weakref
from collections.abc import Callable
from functools import lru_cache, wraps
from types import CodeType, FrameType, ModuleType
from typing import Any

from tensortrace.capture.mode import mode_stack
from tensortrace.capture.mode.dynamo_skip import uncompiled
from tensortrace.support import internal_errors
from tensortrace.support.patching import Patches, hide_frame, require

_HOOK = "set_skip_guard_eval_unsafe"
_CAPTURE = "_fullgraph_capture_frame"
_COMPILE = "_compile"
_MARKER = "__tensortrace_marker__"

on_entry: list[Callable[[], None]] = []
"""Called as the outermost compiled call begins."""
on_return: list[Callable[[FrameType | None], None]] = []
"""Called with the frame of the outermost compiled call, as it ends. None if an interrupt has ended it."""
before_compiling: list[Callable[[], None]] = []
after_compiling: list[Callable[[], None]] = []
"""Called around Dynamo's reading of a function, which it does on one thread at a time."""


class _Call:
    """A compiled call in progress."""

    __slots__ = ("lifted", "watch")

    def __init__(self, lifted: list[Any]) -> None:
        self.lifted = lifted
        """The modes that it took off."""
        self.watch: object = None


class _Marker:
    """Lives as long as the frame that it is put in."""


class _CompiledCalls(threading.local):
    def __init__(self) -> None:
        self.running: list[_Call] = []

    def enter(self, frame: FrameType) -> None:
        call = _Call(list(filter(mode_stack.is_ours, mode_stack.current_stack())))
        if "args" in frame.f_code.co_varnames:  # The frame of a ``with`` block's entry ends before the block.
            frame.f_locals[_MARKER] = marker = _Marker()
            call.watch = weakref.ref(marker, self._recover)
        self.running.append(call)
        if call.lifted:
            mode_stack.replace_stack(mode_stack.others())
            for action in on_entry:
                action()

    def leave(self, frame: FrameType) -> None:
        if self.running:
            _put_back(self.running[-1].lifted, frame)
            self.running.pop()

    def _recover(self, watch: object) -> None:
        """An interrupt kept a call from leaving, and its traceback has now been released."""
        for call in [call for call in self.running if call.watch is watch]:
            self.running.remove(call)
            if self.running:
                self.running[0].lifted += call.lifted
            else:
                _put_back(call.lifted, None)


def _put_back(lifted: list[Any], frame: FrameType | None) -> None:
    if lifted:
        # Only those that were there: inside an operator, its handler's mode is off and must stay off.
        mode_stack.settle(only=lifted + mode_stack.current_stack())
        for observer in on_return:
            observer(frame)


def install(patches: Patches) -> None:
    def patch(eval_frame: ModuleType) -> None:
        patches.feature("Stepping aside for torch.compile", lambda: _bracket(patches, eval_frame))

    def patch_compiler(convert_frame: ModuleType) -> None:
        _bracket_capture(patches, convert_frame)
        patches.feature("Hiding from Dynamo", lambda: _bracket_compiling(patches, convert_frame))

    patches.when_imported("torch._dynamo.eval_frame", patch)
    patches.when_imported("torch._dynamo.convert_frame", patch_compiler)


def _bracket_compiling(patches: Patches, convert_frame: ModuleType) -> None:
    depth = 0

    def bracketed(read: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(read)
        def read_unpatched(*args: Any, **kwargs: Any) -> Any:
            nonlocal depth
            try:
                depth += 1
                _call_all(before_compiling)
                return read(*args, **kwargs)
            except BaseException as error:
                hide_frame(error)
                raise
            finally:
                depth -= 1
                _call_all([] if depth else after_compiling)

        return read_unpatched

    for name in (_COMPILE, _CAPTURE) if hasattr(convert_frame, _CAPTURE) else (_COMPILE,):
        patches.set(convert_frame, name, bracketed(require(convert_frame, name)))


def _call_all(actions: list[Callable[[], None]]) -> None:
    with internal_errors.contained():
        for action in actions:
            action()


def _bracket_capture(patches: Patches, convert_frame: ModuleType) -> None:
    """A strict ``torch.export`` has Dynamo read a function without calling it. Older releases call it."""
    if (capture := getattr(convert_frame, _CAPTURE, None)) is None:
        return

    def capture_without_our_modes(*args: Any, **kwargs: Any) -> Any:
        try:
            return mode_stack.call_with(mode_stack.others(), capture, *args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise

    patches.set(convert_frame, _CAPTURE, capture_without_our_modes)


def _bracket(patches: Patches, eval_frame: ModuleType) -> None:
    original, calls = require(eval_frame, _HOOK), _CompiledCalls()

    @uncompiled
    def enter_or_leave(value: bool) -> Any:
        with internal_errors.contained():
            caller = sys._getframe(1)
            if _is_leaving(caller.f_code, caller.f_lasti):
                calls.leave(caller)
            else:
                calls.enter(caller)
        return original(value)

    patches.set(eval_frame, _HOOK, enter_or_leave)


@lru_cache(maxsize=32)
def _is_leaving(code: CodeType, call: int) -> bool:
    """On entering, Dynamo keeps the setting that the hook returns. On leaving, it drops it."""
    return next(step for step in dis.get_instructions(code) if step.offset > call).opname == "POP_TOP"
