"""Walks autograd graphs. Callers turn torch functions off first, and keep no node."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from torch import Tensor
from torch.nn import Parameter

_MOST_NODES = 50_000
_PACKED = "_raw_saved_"


def nodes_behind(roots: Iterable[Any], after: int = -1, met: set[Any] | None = None) -> list[Any]:
    """Nearest first. It leaves out nodes up to the sequence number ``after``, and those ``met`` before."""
    seen = set() if met is None else met
    nodes = [root for root in dict.fromkeys(roots) if root is not None and root not in seen]
    seen.update(nodes)
    for node in nodes:
        for older, _ in node.next_functions if len(nodes) < _MOST_NODES else ():
            if older is not None and older not in seen and (after < 0 or older._sequence_nr() > after):
                seen.add(older)
                nodes.append(older)
    return nodes


def is_whole(nodes: list[Any]) -> bool:
    return len(nodes) < _MOST_NODES


def leaves_of(nodes: Iterable[Any]) -> list[Tensor]:
    return [node.variable for node in nodes if type(node).__name__ == "AccumulateGrad"]


def saved_by(node: Any) -> Iterator[Tensor]:
    """What a node keeps for backward. Nothing is unpacked, since that would run the program's hooks."""
    kind: type = type(node)
    for slot in slots_of(kind):
        try:
            parts = packed_in(node, slot)
        except RuntimeError:  # Backward has freed it.
            continue
        for part in parts:
            if isinstance(data := getattr(part, "data", None), Tensor):
                yield data


@cache
def slots_of(kind: type) -> tuple[str, ...]:
    """The names under which a class of nodes saves tensors."""
    return tuple(name.removeprefix(_PACKED) for name in dir(kind) if name.startswith(_PACKED))


def packed_in(node: Any, slot: str) -> tuple[Any, ...]:
    packed = getattr(node, _PACKED + slot)
    return packed if type(packed) is tuple else (packed,)


def node_of(tensor: Tensor) -> Any:
    try:
        return tensor.grad_fn
    except RuntimeError:  # A view whose base was changed in a way that autograd forbids.
        return None


def storage_of(tensor: Tensor) -> tuple[int, int]:
    """What tells its storage from others, and that storage's bytes. Nothing for one with no memory."""
    if type(tensor) not in (Tensor, Parameter) or tensor.is_meta:
        return 0, 0
    try:
        storage = tensor.untyped_storage()
        return storage._cdata, storage.nbytes()
    except (RuntimeError, NotImplementedError):  # Sparse and wrapped tensors have no storage.
        return 0, 0
