"""Which pretend device each storage is on. Views, ``.data`` and ``detach`` share a storage, so a device.

The table is keyed by the address of the C++ storage. A C++ weak pointer keeps that address from being
reused while it is a key, yet lets the memory go. Nothing is attached to any tensor.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, UntypedStorage
from torch._C import _functorch

from tensortrace.rehearsal.core import usage
from tensortrace.rehearsal.core.gpus import HOST

_SMALLEST_SWEEP = 2048
_NO_DISPATCH = Tensor.__torch_dispatch__
_storage_address = torch._C._storage_address  # type: ignore[attr-defined]


class _Placement(NamedTuple):
    place: int
    weak_pointer: Any
    size: int
    pinned: bool


_table: dict[int, _Placement] = {}
_next_sweep = _SMALLEST_SWEEP
_lock = threading.RLock()


def _renew_lock() -> None:
    """A fork must not inherit the lock from a thread that it does not have."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def place_of(tensor: Tensor) -> int:
    entry = _table.get(address_of(tensor))
    return HOST if entry is None else entry.place


def place_of_storage(storage: UntypedStorage) -> int:
    entry = _table.get(storage._cdata)
    return HOST if entry is None else entry.place


def is_pinned(tensor: Tensor) -> bool:
    entry = _table.get(address_of(tensor))
    return entry is not None and entry.pinned


def address_of(tensor: Tensor) -> int:
    """The identity of a tensor's storage, or 0 if it has none."""
    try:
        if not _functorch.is_functorch_wrapped_tensor(tensor):
            return int(_storage_address(tensor))
    except RuntimeError:
        pass  # Sparse and opaque tensors have no storage of their own.
    with torch._C.DisableTorchFunction():
        storage = _storage_of(tensor)
    return 0 if storage is None else int(storage._cdata)


def put(tensor: Tensor, place: int, *, pinned: bool = False, keep: Collection[int] = ()) -> None:
    """The tensors inside a wrapper go with it, but for the storages in ``keep``."""
    if is_wrapper(tensor):
        for part in _parts(tensor):
            if address_of(part) not in keep:
                _put_one(part, place, pinned)
    _put_one(tensor, place, pinned)


def is_wrapper(tensor: Tensor) -> bool:
    """Its ``__torch_dispatch__`` computes on the tensors inside it, where no function mode sees that."""
    return type(tensor).__torch_dispatch__ is not _NO_DISPATCH


def held_by(tensors: Iterable[Tensor]) -> set[int]:
    """The storages inside any wrappers. A result that shares one does not move it."""
    return {address_of(part) for tensor in tensors if is_wrapper(tensor) for part in _parts(tensor)}


def _parts(wrapper: Tensor) -> list[Tensor]:
    found, unread = {id(wrapper): wrapper}, [wrapper]
    while unread:
        state = object.__getstate__(unread.pop()) or {}  # A pair, if the class has slots.
        for attributes in state if isinstance(state, tuple) else (state,):
            for part in tensors_in((attributes or {}).values()):
                if id(part) not in found:
                    found[id(part)] = part
                    unread += [part] if is_wrapper(part) else []
    return list(found.values())[1:]


def _put_one(tensor: Tensor, place: int, pinned: bool) -> None:
    if place_of(tensor) == place and not pinned:
        return
    with torch._C.DisableTorchFunction():
        storage = _storage_of(tensor) if tensor.is_cpu else None
    if storage is not None:
        put_storage(storage, place, pinned=pinned)


def put_storage(storage: UntypedStorage, place: int, *, pinned: bool = False) -> None:
    with _lock:
        usage.seen.gpu_tensor |= place != HOST
        _drop(storage._cdata)
        if place != HOST or pinned:
            _table[storage._cdata] = _Placement(place, storage._weak_ref(), storage.nbytes(), pinned)
        if len(_table) > _next_sweep:
            _sweep()


def put_all(value: Any, place: int) -> None:
    for tensor in tensors_in((value,)):
        put(tensor, place)


def tensors_in(values: Any) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from tensors_in(value)


def bytes_on(place: int) -> int:
    with _lock:
        _sweep()
        return sum(entry.size for entry in list(_table.values()) if entry.place == place)


def forget_all() -> None:
    with _lock:
        for address in list(_table):
            _drop(address)


def _storage_of(tensor: Tensor) -> UntypedStorage | None:
    while _functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _functorch.get_unwrapped(tensor)
    if torch._C._has_storage(tensor):
        return tensor.untyped_storage()
    if tensor.is_mkldnn or tensor.layout == torch.strided:
        return None
    with torch.no_grad():
        return (tensor._values() if tensor.is_sparse else tensor.values()).untyped_storage()


def _drop(address: int) -> None:
    entry = _table.pop(address, None)
    if entry is not None:
        UntypedStorage._free_weak_ref(entry.weak_pointer)


def _sweep() -> None:
    global _next_sweep
    for address, entry in _table.copy().items():
        # A finalizer run by the collector may have dropped the entry, and with it the pointer.
        if _table.get(address) is entry and UntypedStorage._expired(entry.weak_pointer):
            _drop(address)
    _next_sweep = max(_SMALLEST_SWEEP, 2 * len(_table))
