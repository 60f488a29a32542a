"""Sets up the compiled handler, if the install could build it."""

from __future__ import annotations

from types import FrameType, MethodType
from typing import Any

import numpy
import torch

from tensortrace.capture.handler import direct_calls
from tensortrace.capture.mode import dispatcher
from tensortrace.capture.mode.dynamo_skip import uncompiled
from tensortrace.capture.recorder import arguments, metadata, op_flags
from tensortrace.capture.recorder.tensor_table import Entry
from tensortrace.capture.source.call_tree import CallNode, CallPoint
from tensortrace.capture.source.module_paths import CALL_CODE, INNER_CALL_CODE
from tensortrace.lineage.store.packing import LEAF, SEQUENCE, SLICE
from tensortrace.support import internal_errors
from tensortrace.support.handler_choice import compiled_handler_type

_TENSOR_PROPERTIES = ("_base", "device", "dtype", "is_cpu", "is_leaf", "requires_grad", "shape")
_CONSTANTS = (..., torch.contiguous_format, torch.strided)
"""A record has only the class of such an argument."""


def handler_for(mode: Any) -> Any:
    """A handler holds the mode in a way that the collector cannot see, so the mode has to let go of it."""
    if (handler_type := compiled_handler_type()) is None:
        return None
    recorder = mode.recorder
    in_python = {
        "reference": MethodType(type(mode).__torch_function__, mode),
        "note_result": mode.note_result,
        "note_failure": mode.note_failure,
        "note_direct_failure": MethodType(direct_calls.note_failure, mode),
        "report": internal_errors.report,
        "pack_one": recorder.pack_one,
        "pack_datum": recorder.pack_datum,
        "fold_if_due": recorder.fold_if_due,
        "locate": recorder.places.locate,
        "add_place": recorder.places.add_place,
        "child_context": recorder.places.child_context,
        "enter_module": recorder.places.enter_module,
    }
    return handler_type(
        **{name: uncompiled(function) for name, function in in_python.items()},
        mode=mode,
        known_flags=op_flags.known,
        query=op_flags.QUERY,
        recorder=recorder,
        ids=recorder.ids,
        records=recorder.store.records,
        entries=recorder.tensors.plain,
        watched_entries=recorder.tensors.watched,
        idle_entries=recorder.tensors.idle,
        entry_type=Entry,
        roots=recorder.places.roots,
        first_thread=recorder.places.first_thread,
        flags_type=op_flags.OpFlags,
        node_type=CallNode,
        place_type=CallPoint,
        dispatchers=dispatcher.CODES,
        complete_operators=dispatcher.complete,
        call_code=CALL_CODE,
        inner_call_code=INNER_CALL_CODE,
        recorder_type=type(recorder),
        **{name: getattr(torch._C.TensorBase, name) for name in _TENSOR_PROPERTIES},
        f_trace=FrameType.f_trace,
        tensor_type=torch.Tensor,
        parameter_type=torch.nn.Parameter,
        size_type=torch.Size,
        dtype_type=torch.dtype,
        device_type=torch.device,
        uint8=torch.uint8,
        array_type=numpy.ndarray,
        described_arrays=arguments.described_arrays,
        described_kinds={id(type(value)): arguments.describe(value) for value in _CONSTANTS},
        on_cpu=metadata.on_cpu,
        by_device=metadata.by_device,
        is_tracing=torch._C._is_tracing,
        has_mode=torch._C._is_torch_function_mode_enabled,
        pop_mode=torch._C._pop_torch_function_stack,
        push_mode=torch._C._push_on_torch_function_stack,
        next_node=metadata.next_node,
        sequence_tag=SEQUENCE,
        slice_tag=SLICE,
        leaf=LEAF,
    )
