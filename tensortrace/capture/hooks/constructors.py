"""Records ``torch.from_numpy``, ``torch.FloatTensor`` and their kin, which no function mode sees."""

from __future__ import annotations

import dis
import operator
import re
import sys
from collections.abc import Callable
from functools import update_wrapper
from types import BuiltinFunctionType, CodeType, FrameType
from typing import Any, cast

import torch
from torch.compiler import is_dynamo_compiling

from tensortrace.capture.hooks.wrap import observed, stand_in_for
from tensortrace.capture.mode.dynamo_skip import uncompiled
from tensortrace.capture.mode.private_names import has_mode
from tensortrace.capture.recorder import op_flags
from tensortrace.capture.recorder.op_flags import OpFlags
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source import code_text
from tensortrace.capture.source.user_code import is_user_code
from tensortrace.lineage.operators.signatures import LEGACY_CONSTRUCTOR
from tensortrace.support import internal_errors
from tensortrace.support.patching import Patches, hide_frame, require

_IMPORTERS = ("from_numpy", "frombuffer", "from_dlpack")
_MOST_LOOKUPS = 4096
_OWNER = re.compile(rb"(map\(\s*)?(\w+)\.\w+$")


class _ObservedFunction:
    """Stands for a function of ``torch``. It pickles as the function, and outlives a stop harmlessly."""

    def __init__(self, name: str, function: Callable[..., Any], recorder: Recorder) -> None:
        def note(frame: FrameType, args: Any, kwargs: Any, result: Any) -> None:
            recorder.observe_creation(name, frame, args, result)

        update_wrapper(cast("Any", self), function, updated=())
        self.__wrapped__ = function
        # A method of its own, since calling on would add a frame and Dynamo cannot trace a property.
        call = observed(recorder, function, note, is_method=True)
        self.__class__ = type(name, (_ObservedFunction,), {"__call__": call})

    def __reduce__(self) -> Any:
        if isinstance(self.__wrapped__, BuiltinFunctionType):
            return self.__wrapped__.__reduce__()
        return operator.getitem, ((self.__wrapped__,), 0)

    def __eq__(self, other: object) -> bool:
        return bool(self.__wrapped__ == getattr(other, "__wrapped__", other))

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


class _Key(str):
    """A name in ``vars(torch)`` that a lookup misses, if it is made in order to call what the name holds."""

    is_missed: Callable[[_Key, FrameType], bool] | None = None

    @uncompiled
    def __eq__(self, other: object) -> bool:
        is_equal = str.__eq__(self, other)
        if is_equal is True and self.is_missed and not is_dynamo_compiling():
            try:
                return not ((caller := sys._getframe().f_back) and self.is_missed(self, caller))
            except Exception as error:
                internal_errors.report(error)
        return is_equal

    __hash__ = str.__hash__

    def __reduce__(self) -> Any:
        return str, (str(self),)


def install(patches: Patches, recorder: Recorder) -> None:
    """Serve a stand-in through the module's ``__getattr__``, to code that calls one of these and to no other.

    ``isinstance``, ``x.type(torch.FloatTensor)``, pickle and the compilers all need the real thing. So it
    stays in the module's dict, and the module keeps its class, by which cloudpickle and dill know it.
    """
    namespace, fallback = vars(torch), require(torch, "__getattr__")
    names = [n for n in namespace if n in _IMPORTERS or (n != "Tensor" and LEGACY_CONSTRUCTOR.fullmatch(n))]
    names = [name for name in names if not _intercept(recorder, name, namespace[name])]
    stand_ins = {name: _ObservedFunction(name, namespace[name], recorder) for name in names}
    keys = list(map(_Key, names))
    originals = {id(key): namespace[str(key)] for key in keys}
    lookups: dict[tuple[int, int, int], tuple[CodeType, bool]] = {}

    def is_missed(key: _Key, frame: FrameType) -> bool:
        lookup = (id(frame.f_code), frame.f_lasti, id(key))
        if (known := lookups.get(lookup)) is None:
            if len(lookups) > _MOST_LOOKUPS:
                lookups.clear()
            known = lookups[lookup] = (frame.f_code, _needs_stand_in(frame, str(key)))
        # The program may have put something of its own there.
        return known[1] and namespace.get(key) is originals[id(key)] and has_mode()

    @uncompiled
    def serve(name: str) -> Any:
        if name in stand_ins:
            return stand_ins[name]
        call = None if is_dynamo_compiling() else stand_in_for(recorder, sys._getframe().f_back)
        try:
            return call(fallback, (name,), None) if call else fallback(name)
        except BaseException as error:
            hide_frame(error)
            if call:
                hide_frame(error)
            raise

    def restore() -> None:
        for key in keys:
            key.is_missed = None
            namespace[str(key)] = namespace.pop(key, originals[id(key)])

    patches.set(torch, "__getattr__", serve)
    patches.set(torch, "__dir__", lambda: sorted({*map(str, namespace)} - {"__dir__"}))
    patches.on_undo(restore)
    for key in keys:
        namespace[key] = namespace.pop(str(key))
        key.is_missed = is_missed


def _intercept(recorder: Recorder, name: str, constructor: Any) -> bool:
    """The compiled handler needs no stand-in for one that is built in, and sees it under any name."""

    @uncompiled
    def note(frame: FrameType, flags: OpFlags, args: Any, kwargs: Any, result: Any) -> None:
        if recorder.is_listening():
            recorder.observe_creation(name, frame, args, result)

    handler = recorder.mode.intercepting
    is_built_in = isinstance(constructor, BuiltinFunctionType | type) and constructor.__name__ == name
    flags = op_flags.constructor(name)
    return bool(handler and is_built_in and handler.intercept(constructor, flags, note, True))


def _needs_stand_in(frame: FrameType, name: str) -> bool:
    """``torch.name(...)`` is called. ``map(torch.name, ...)`` and the user's import keep a function."""
    code = frame.f_code
    operation = dis.opname[code.co_code[frame.f_lasti]]
    is_users_function = name in _IMPORTERS and is_user_code(
        code.co_filename, str(frame.f_globals.get("__name__"))
    )
    if operation not in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
        return False
    if is_user_code(code.co_filename, str(frame.f_globals.get("__name__"))):
        code_text.note(code, frame.f_globals)
    first, last, _, column = code_text.span_of(code, frame.f_lasti)
    text = code_text.text_at(code, last or 0).encode()
    if operation == "IMPORT_FROM":
        return is_users_function and "from torch import" in code_text.text_at(code, first or 0)
    if not text:
        return is_users_function
    owner = _OWNER.search(text[:column])
    # Another module that has copied the keys would have nothing to serve.
    if not owner or frame.f_globals.get(owner[2].decode(), torch) is not torch:
        return False
    is_mapped = bool(owner[1]) and name in _IMPORTERS and text[column:].startswith(b",")
    return is_mapped or text[column:].startswith(b"(")
