"""What is known about objects that come and go while the program runs."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class WeakTable(Generic[Value]):
    """A WeakKeyDictionary runs Python code as a key dies, and a Ctrl-C that strikes there is lost."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make = make
        self._rows: dict[int, tuple[weakref.ref[object], Value]] = {}
        self._sweep_at = 0

    def __getitem__(self, owner: object) -> Value:
        """It is made at the first question."""
        if (row := self._rows.get(id(owner))) is None or row[0]() is not owner:
            if len(self._rows) > self._sweep_at:
                for key in [key for key, (held, _) in self._rows.copy().items() if held() is None]:
                    self._rows.pop(key, None)
                self._sweep_at = 2 * len(self._rows)
            row = self._rows[id(owner)] = weakref.ref(owner), self._make()
        return row[1]
