"""Loss functions."""

from __future__ import annotations

from tensortrace.lineage.operators.description import Call, Clash, Family, Role, describe
from tensortrace.lineage.operators.rules import (
    all_broadcast,
    broadcast,
    element_count,
    equal,
    first_of,
    has_ndim,
    same_ndim,
    same_shape,
    sized,
)
from tensortrace.lineage.operators.traits import Trait
from tensortrace.support.words import counted

_TARGET = {"target": Role.TARGET}


def _identical(call: Call) -> Clash | None:
    return same_shape(call.input, call.target) or all_broadcast(call.tensors)


def _classified(call: Call) -> Clash | None:
    scores, target, weight = call.input, call.target, call.get("weight")
    ndim = len(scores.shape)
    if weight and (clash := equal(scores, min(1, ndim - 1), weight, 0)):
        return clash
    if ndim == len(target.shape) and "float" in target.meta.dtype and 1 not in target.shape[1:2]:
        return same_shape(scores, target)
    if ndim == 1 and element_count(target) > 1:
        return has_ndim(scores, 2)
    if ndim == 1 or (target.shape == scores.shape and "float" in target.meta.dtype):
        return None
    if target.shape and (clash := equal(scores, 0, target, 0)):
        return clash
    if len(target.shape) != ndim - 1:
        is_target = len(target.shape) >= ndim or not target.shape
        odd, wanted = (target, ndim - 1) if is_target else (scores, len(target.shape) + 1)
        demand = f"{'labels' if is_target else 'scores'} with {counted(wanted, 'dimension')}"
        return Clash(Trait(odd, "ndim"), None, wanted, demand)
    return first_of(equal(scores, n + 1, target, n) for n in range(1, len(target.shape)))


def _one_sign_each(call: Call) -> Clash | None:
    is_batch = len(call.input1.shape) == 2 and 1 not in (call.input1.shape[0], element_count(call.target))
    return equal(call.input1, 0, call.target, 0) if is_batch else None


def _one_length_each(call: Call) -> Clash | None:
    scores = call.log_probs
    lengths = call.in_role(Role.LENGTHS) if len(scores.shape) == 3 else []
    clash = has_ndim(scores, 2, 3) or first_of(equal(scores, 1, given, 0) for given in lengths)
    is_listed = type(call.input_lengths) is tuple and len(scores.shape) == 3
    return clash or (sized(scores, 1, len(call.input_lengths)) if is_listed else None)


describe(
    "mse_loss l1_loss smooth_l1_loss huber_loss kl_div poisson_nll_loss",
    Family.POINTWISE_LOSS,
    Family.BROADCASTING,
    roles=_TARGET,
    demands=lambda call: all_broadcast(call.tensors),
)
describe(
    "binary_cross_entropy binary_cross_entropy_with_logits",
    Family.SAME_SHAPE_LOSS,
    roles=_TARGET,
    demands=_identical,
)
describe("cross_entropy nll_loss", Family.CLASS_LOSS, roles={"target": Role.CLASSES}, demands=_classified)
describe(
    "triplet_margin_loss",
    demands=lambda call: same_ndim(call.anchor, call.negative) or all_broadcast(call.tensors),
)
describe(
    "cosine_embedding_loss",
    roles=_TARGET,
    demands=lambda call: (
        has_ndim(call.target, 0, 1) or broadcast(call.input1, call.input2) or _one_sign_each(call)
    ),
)
describe(
    "ctc_loss",
    roles={"targets": Role.INDEX, "input_lengths": Role.LENGTHS, "target_lengths": Role.LENGTHS},
    demands=_one_length_each,
)
