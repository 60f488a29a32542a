"""Attribute patches that can be undone, for capture and rehearsal alike."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tensortrace.support import internal_errors

_ABSENT = object()


class MissingHook(Exception):
    """This PyTorch release lacks something that a patch needs."""


def require(owner: object, name: str) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        raise MissingHook(f"{getattr(owner, '__name__', owner)}.{name}") from None


def hide_frame(error: BaseException) -> None:
    """Unlink the catching frame from the traceback. A bare ``raise`` does not put it back."""
    if error.__traceback__ is not None:
        # Not an assignment, which an exception that is a frozen dataclass refuses.
        BaseException.with_traceback(error, error.__traceback__.tb_next)


@dataclass(eq=False)
class _PatchedAttribute:
    """One patched attribute. A trace and a rehearsal may patch the same one, and end in either order."""

    owner: object
    name: str
    before: object
    value: object

    def remove(self) -> None:
        position = _layers.index(self) if self in _layers else len(_layers)
        del _layers[position : position + 1]
        # Not an earlier layer: a later one may have put back the very object that the earlier one replaced.
        for later in _layers[position:]:
            if later.owner is self.owner and later.name == self.name and later.before is self.value:
                later.before = self.before
        # A stranger who patched over ours keeps their patch, so ours must stay harmless when idle.
        if vars(self.owner).get(self.name, _ABSENT) is not self.value:
            return
        if self.before is _ABSENT:
            delattr(self.owner, self.name)
        else:
            setattr(self.owner, self.name, self.before)


_layers: list[_PatchedAttribute] = []


class Patches:
    """A set of changes to other people's objects, undone together and in reverse."""

    def __init__(self) -> None:
        self._undo: list[Callable[[], None]] = []

    def set(self, owner: object, name: str, value: object) -> None:
        layer = _PatchedAttribute(owner, name, vars(owner).get(name, _ABSENT), value)
        self._undo.append(layer.remove)
        _layers.append(layer)
        setattr(owner, name, value)

    def append(self, items: list[Any], item: object) -> None:
        self._undo.append(lambda: items.remove(item) if item in items else None)
        items.append(item)

    def on_undo(self, action: Callable[[], None]) -> None:
        """The action runs a second time if it is interrupted."""
        self._undo.append(action)

    def feature(self, description: str, install: Callable[[], None]) -> None:
        """Install one feature's patches, or none of them and a notice when a hook is missing."""
        mark = len(self._undo)
        try:
            install()
        except MissingHook as missing:
            self._undo_to(mark)
            internal_errors.notice(f"{description} is off, because this PyTorch has no {missing}.")
        except Exception as error:
            self._undo_to(mark)
            internal_errors.report(error)

    def when_imported(self, name: str, action: Callable[[ModuleType], None]) -> None:
        """Run ``action`` on a module now, or when the program imports it. It is never imported for it."""
        if name in sys.modules:
            action(sys.modules[name])
            return
        watcher = _ImportWatcher(name, action)
        sys.meta_path.insert(0, watcher)
        self._undo.append(watcher.leave)

    def undo(self) -> None:
        self._undo_to(0)

    def _undo_to(self, mark: int) -> None:
        while len(self._undo) > mark:
            with internal_errors.contained():
                self._undo[-1]()
            self._undo.pop()


class _ImportWatcher:
    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._name, self._action = name, action

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        finders = sys.meta_path
        if name != self._name or self not in finders:
            return None
        later = [finder for finder in finders[finders.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        loader: Any = spec and spec.loader
        if loader is None:
            return spec

        execute = loader.exec_module  # Another watcher's, if one waits for the same module.

        def exec_module(module: ModuleType) -> None:
            vars(loader).pop("exec_module", None)
            execute(module)
            if self in sys.meta_path:
                self.leave()
                with internal_errors.contained():
                    self._action(module)

        loader.exec_module = exec_module
        return spec

    def leave(self) -> None:
        # A new list, since an import in progress may be looping over the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
