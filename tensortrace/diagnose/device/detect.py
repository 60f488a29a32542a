"""Operands on different devices, or on one that the operation cannot use."""

from __future__ import annotations

from dataclasses import replace

from tensortrace.diagnose.device import causes
from tensortrace.diagnose.device.origins import device_fact, is_only_gpu_use
from tensortrace.diagnose.dtype.explain import dtype_side, explain_dtype
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding, ranked
from tensortrace.diagnose.engine.array_readers import RESULT_STAYS_ON_GPU
from tensortrace.diagnose.engine.callers import (
    is_module_conversion,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import covering
from tensortrace.diagnose.engine.effects import Cast, Move
from tensortrace.diagnose.engine.operand_names import name_of, row
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.operators.dtypes import misfit_of
from tensortrace.lineage.operators.traits import Trait
from tensortrace.lineage.records import (
    Version,
    versions_in,
)
from tensortrace.support.discovery import import_modules

import_modules(causes)
_MOST_SIDES = 3


def diagnose_device(context: Context) -> Finding | None:
    return _needs_the_host(context) or _mixed(context) or _without_data(context)


def _needs_the_host(context: Context) -> Finding | None:
    call = context.call
    given = (tensor for name in call.operator.on_host for tensor in versions_in(call.get(name)))
    tensor = next((tensor for tensor in given if tensor.meta.device not in ("cpu", "meta")), None)
    if tensor is None:
        return None
    what = "a tensor" if tensor == call.input else f"its {call.parameter_of(tensor)}"
    title = f"{naming.operation_name(context.op)} needs {what} on the cpu, and got {tensor.meta.device}"
    return _one_sided(context, tensor, "host", title)


def _without_data(context: Context) -> Finding | None:
    tensor = next((tensor for tensor in context.inputs if tensor.meta.device == "meta"), None)
    title = f"{naming.place_name(context.op)} needs values, and a meta tensor has none"
    return tensor and _one_sided(context, tensor, "device", title)


def _one_sided(context: Context, tensor: Version, about: str, title: str) -> Finding:
    side = Side(context.trail(tensor, "device"), "cpu")
    best = explain(context, side, about, device_fact(side.trail))
    return build_finding(context, "device", title, [row(context, tensor, True)], best)


def _mixed(context: Context) -> Finding | None:
    call, by_device = context.call, dict[str, Version]()
    placed = [tensor for tensor in context.inputs if call.parameter_of(tensor) not in call.operator.on_host]
    # A 0-dim CPU tensor may mix with any device, so it counts only when nothing else is on the CPU.
    for tensor in sorted(placed, key=lambda tensor: (not tensor.shape, not _is_weight_left(context, tensor))):
        by_device.setdefault(tensor.meta.device, tensor)
    tensors = [tensor for tensor in placed if tensor in by_device.values()][:_MOST_SIDES]
    if len(tensors) < 2:
        return None
    odd, other, *_ = ranked(_explain(context, one, next(t for t in tensors if t != one)) for one in tensors)
    alike = [t for t in placed if t.shape and t.meta.device == odd.tensor.meta.device]
    odd = covering(odd, alike, lambda tensor: _explain(context, tensor, other.tensor))
    odd = _with_cast(context, odd)
    if odd.tensor.meta.device == "cpu":
        assuming = (replace(each, assumes=(*each.assumes, RESULT_STAYS_ON_GPU)) for each in odd.proposals)
        odd = replace(odd, proposals=tuple(assuming))
    title = f"{odd.tensor.meta.device} met {other.tensor.meta.device} in {naming.place_name(context.op)}"
    rows = [row(context, tensor, tensor == odd.tensor) for tensor in tensors]
    return build_finding(context, "device", title, rows, odd, other)


def _is_weight_left(context: Context, tensor: Version) -> bool:
    """It speaks for the CPU's side, since a state that is made beside the weights only follows them."""
    return tensor.meta.device == "cpu" and context.is_weight(tensor)


def _with_cast(context: Context, best: Candidate) -> Candidate:
    """A float64 array that lacks its move mostly lacks its cast too, and the line fails until it has both."""
    misfit = misfit_of(context.call)
    if not misfit or len(best.proposals) != 1 or not isinstance(move := best.proposals[0].effect, Move):
        return best
    casts = explain_dtype(context, dtype_side(context, *misfit)).proposals
    if len(casts) != 1 or not isinstance(cast := casts[0].effect, Cast) or not casts[0].writers:
        return best
    (proposal,) = best.proposals
    writers, assumes = casts[0].writers + proposal.writers, casts[0].assumes + proposal.assumes
    both = replace(proposal, effect=replace(move, cast=cast), writers=writers, assumes=assumes)
    note = f"{name_of(context, misfit.tensor)} is {misfit.tensor.meta.dtype}, and has to be {cast.dtype} too."
    return replace(best, proposals=(both,)).noting(note)


def _explain(context: Context, tensor: Version, other: Version) -> Candidate:
    side = Side(context.trail(tensor, "device"), other.meta.device, Trait(other, "device"))
    fact = device_fact(side.trail)
    best = explain(context, side, "device", fact)
    if side.value == "cpu":
        is_meant = side.wanted == "meta" or is_only_gpu_use(context, context.trail(other, "device"), tensor)
        return fact.cleared() if is_meant and best.level < Level.CERTAIN else best
    # Nobody gets onto a GPU by accident, and a model's GPU is the program's choice.
    is_chosen = side.wanted == "cpu" or (fact.op is not None and is_module_conversion(fact.op))
    return best.cleared() if is_chosen and best.level == Level.FACT else best
