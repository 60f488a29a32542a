"""From a failure or an alert to its finding. The error's kind says which rules are asked first."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tensortrace.diagnose.autograd.backward import (
    diagnose_backward_dtype,
    diagnose_gradient,
    diagnose_unscaling,
)
from tensortrace.diagnose.autograd.crossed_grad import diagnose_crossed_grad
from tensortrace.diagnose.autograd.detect import diagnose_autograd
from tensortrace.diagnose.checkpoint.detect import diagnose_checkpoint
from tensortrace.diagnose.collation import diagnose_collation
from tensortrace.diagnose.demands import diagnose_by_records
from tensortrace.diagnose.device.detect import diagnose_device
from tensortrace.diagnose.dtype.creation import diagnose_creation
from tensortrace.diagnose.dtype.detect import diagnose_dtype, diagnose_unsupported
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.memory import kept_graphs
from tensortrace.diagnose.memory.out_of_memory import diagnose_out_of_memory
from tensortrace.diagnose.objects.detect import diagnose_non_tensor
from tensortrace.diagnose.objects.refusals import diagnose_crossing, diagnose_refusal
from tensortrace.diagnose.pipelines.compiled import diagnose_compiled
from tensortrace.diagnose.pipelines.refine import refined
from tensortrace.diagnose.pipelines.samples import diagnose_sample, with_loading_sample
from tensortrace.diagnose.pipelines.uncollatable import diagnose_uncollatable
from tensortrace.diagnose.shape.contiguity import diagnose_strides
from tensortrace.diagnose.shape.detect import diagnose_demand, diagnose_message
from tensortrace.diagnose.shape.empty import diagnose_empty
from tensortrace.diagnose.silent import (
    broadcast,
    empty,
    learning,
    mixed_batch,
    nonfinite,
    nothing_loaded,
    truncation,
    wraparound,
)
from tensortrace.diagnose.silent.axes import detect as mixed_axes
from tensortrace.diagnose.silent.loop import ignored_labels, loss_input, lost_updates, step_order, wrong_mode
from tensortrace.diagnose.value.detect import diagnose_value
from tensortrace.diagnose.value.gpu_assert import diagnose_gpu_assert
from tensortrace.diagnose.value.overflow import diagnose_overflow
from tensortrace.lineage.errors import ErrorKind, classify
from tensortrace.lineage.events import Alert, Failure
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.history import History
from tensortrace.lineage.records import (
    Op,
    versions_in,
)


def _diagnose_composite(context: Context) -> Finding | None:
    """A composite's own demands speak of the tensors that the user passed to it."""
    outer = context.ops.get(context.failure.outer) if context.failure.outer is not None else None
    return diagnose_demand(Context(context.history, outer, context.failure)) if outer else None


_RULES: dict[ErrorKind, tuple[Callable[[Context], Finding | None], ...]] = {
    ErrorKind.NON_TENSOR: (diagnose_non_tensor,),
    ErrorKind.REFUSED_CALL: (diagnose_refusal,),
    ErrorKind.UNCOLLATABLE: (diagnose_uncollatable,),
    ErrorKind.CHECKPOINT: (diagnose_checkpoint,),
    ErrorKind.COMPILED: (diagnose_compiled,),
    ErrorKind.DEVICE: (diagnose_device,),
    ErrorKind.DTYPE: (
        partial(diagnose_collation, by="dtype"),
        diagnose_backward_dtype,
        diagnose_unscaling,
        diagnose_dtype,
    ),
    ErrorKind.UNSUPPORTED: (diagnose_creation, diagnose_unsupported),
    ErrorKind.SHAPE: (
        diagnose_crossed_grad,
        partial(diagnose_collation, by="shape"),
        diagnose_empty,
        _diagnose_composite,
        diagnose_demand,
        diagnose_message,
    ),
    ErrorKind.INDEX: (diagnose_empty, diagnose_demand, diagnose_value),
    ErrorKind.VALUE: (diagnose_value, diagnose_overflow),
    ErrorKind.GPU_FAULT: (diagnose_value, diagnose_gpu_assert),
    ErrorKind.MEMORY: (diagnose_out_of_memory,),
    ErrorKind.STRIDES: (diagnose_strides,),
    ErrorKind.AUTOGRAD: (diagnose_crossed_grad, diagnose_autograd),
    ErrorKind.GRADIENT: (diagnose_gradient,),
}
"""The first rule that finds its fault in the records answers."""

_CHECKS: dict[str, Callable[[Context, Alert], Finding | None]] = {
    "mixed-batch": mixed_batch.diagnose,
    "broadcast": broadcast.diagnose,
    "empty": empty.diagnose,
    "truncation": truncation.diagnose,
    "wraparound": wraparound.diagnose,
    "nonfinite": nonfinite.diagnose,
    "not-learning": learning.diagnose,
    "nothing-loaded": nothing_loaded.diagnose,
    "kept-graphs": kept_graphs.diagnose,
    "mixed-axes": mixed_axes.diagnose,
    "loss-input": loss_input.diagnose,
    "ignored-labels": ignored_labels.diagnose,
    "step-order": step_order.diagnose,
    "wrong-mode": wrong_mode.diagnose,
    "lost-updates": lost_updates.diagnose,
}


def diagnose_failure(history: History, failure: Failure) -> Finding | None:
    op = history.ops.get(failure.op)
    if op is None:
        return None
    kind, context = classify(failure, op), Context(history, _one_of_many(op), failure)
    found = (rule(context) for rule in (_RULES.get(kind, ()) if kind else ()))
    finding = next(filter(None, found), None)
    if finding is None and kind is ErrorKind.NON_TENSOR:
        return diagnose_failure(history, replace(failure, non_tensor=None))
    finding = finding or diagnose_by_records(context, kind) or diagnose_crossing(context)
    return with_loading_sample(refined(context, finding), failure) if finding else diagnose_sample(context)


def diagnose_alert(history: History, alert: Alert) -> Finding | None:
    op, diagnose = history.ops.get(alert.op), _CHECKS.get(alert.check)
    finding = diagnose(Context(history, op), alert) if op and diagnose else None
    return finding and replace(finding, severity="warning", check=alert.check)


def _one_of_many(op: Op) -> Op:
    """A ``_foreach_`` call is many calls in one. Keep the first whose operands differ."""
    columns = [column for arg in op.args if (column := list(versions_in(arg)))]
    if not op.name.startswith("_foreach_") or len(columns) < 2:
        return op
    rows = list(zip(*columns, strict=False))
    return replace(
        op, args=next((each for each in rows if len({tensor.meta for tensor in each}) > 1), rows[0])
    )
