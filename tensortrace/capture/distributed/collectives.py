"""Records each collective of torch.distributed before it starts, since one that goes wrong may never return.

The patches sit on ProcessGroup, below the public functions. Dynamo knows those by identity, and FSDP calls
them in ``backward()``, where the function mode is off.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from types import FrameType
from typing import Any

import torch.distributed as dist

from tensortrace.capture.distributed import ddp
from tensortrace.capture.distributed.collective_log import CollectiveLog, between_two
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.support.patching import Patches

# Methods of ProcessGroup, under their public names. Releases differ in which they have.
_IN_PLACE = {
    "allreduce": "all_reduce",
    "allreduce_coalesced": "all_reduce_coalesced",
    "broadcast": "broadcast",
    "reduce": "reduce",
    "recv": "recv",
    "recv_anysource": "recv",
}
_FROM_SECOND_TO_FIRST = {
    "allgather": "all_gather",
    "all_gather_single": "all_gather_into_tensor",
    "_allgather_base": "all_gather_into_tensor",
    "allgather_coalesced": "all_gather_coalesced",
    "all_gather_single_coalesced": "all_gather_coalesced",
    "allgather_into_tensor_coalesced": "all_gather_coalesced",
    "gather": "gather",
    "scatter": "scatter",
    "reduce_scatter": "reduce_scatter",
    "reduce_scatter_single": "reduce_scatter_tensor",
    "_reduce_scatter_base": "reduce_scatter_tensor",
    "reduce_scatter_single_coalesced": "reduce_scatter_coalesced",
    "reduce_scatter_tensor_coalesced": "reduce_scatter_coalesced",
    "alltoall": "all_to_all",
    "all_to_all_single": "all_to_all_single",
    "alltoall_base": "all_to_all_single",
}
_READ_ONLY = {"send": "send", "barrier": "barrier", "monitored_barrier": "monitored_barrier"}


class _OnPlainGroups:
    """A method's stand-in. A Python subclass gets the original, or C++ would take ours for its override."""

    def __init__(self, original: Any, stand_in: Any) -> None:
        self._original, self._stand_in = original, stand_in

    def __get__(self, group: object, owner: type | None = None) -> Any:
        method = self._stand_in if type(group) is dist.ProcessGroup else self._original
        return method.__get__(group, owner)


def install(patches: Patches, recorder: Recorder) -> None:
    if not dist.is_available():
        return
    log = CollectiveLog(recorder)
    patches.on_undo(log.close)
    for method, name in (_IN_PLACE | _FROM_SECOND_TO_FIRST | _READ_ONLY).items():
        if original := vars(dist.ProcessGroup).get(method):
            call = getattr(dist.ProcessGroup, method)
            call = between_two(call) if name in ("send", "recv", "monitored_barrier") else call
            stand_in = log.before(call, partial(_note_method, log, method, name))
            patches.set(dist.ProcessGroup, method, _OnPlainGroups(original, stand_in))
    patches.feature("Recording DistributedDataParallel's collectives", lambda: ddp.install(patches, log))


def _note_method(log: CollectiveLog, method: str, name: str, frame: FrameType, args: Sequence[Any]) -> None:
    group, first, second, *rest = args
    if method in _IN_PLACE:
        log.add(name, frame, group, first, ())
    elif method in _READ_ONLY:
        log.add(name, frame, group, (), first)
    else:
        splits = name == "all_to_all_single" and any(isinstance(arg, list | tuple) and arg for arg in rest)
        log.add(name, frame, group, first, second, uneven=splits or name == "all_to_all")
