"""Words for the missing steps that the search finds and the judge checks."""

from __future__ import annotations

import math

from tensortrace.diagnose.engine import batches, naming
from tensortrace.diagnose.engine.callers import is_in_pipeline
from tensortrace.diagnose.engine.candidates import Candidate, Level, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Added, Relayout, parts_of
from tensortrace.diagnose.engine.operand_names import name_of
from tensortrace.diagnose.engine.origins import at_failing_line, is_out_of_reach
from tensortrace.diagnose.shape.causes.calls import what_it_did
from tensortrace.diagnose.shape.origins import extra_axis_fact, last_shaped, made_as_mask, ndim_fact
from tensortrace.diagnose.shape.search.options import Found, Kind, is_users_call
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.axes import integers
from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.operators.traits import Axis
from tensortrace.lineage.records import Op, Version


def _tensor(found: Found) -> Version:
    assert found.option.tensor is not None
    return found.option.tensor


def _step(found: Found) -> Added | None:
    effect = parts_of(found.option.proposal.effect)[0]
    return effect.added if isinstance(effect, Relayout) else None


def _as_shaped(context: Context, found: Found) -> Candidate:
    """The line that gave the tensor the shape that it has."""
    tensor = _tensor(found)
    trail = context.trail(tensor, "ndim")
    if op := made_as_mask(trail) or last_shaped(context, trail):
        fact = ndim_fact(context, trail)
        if op is not fact.op and not is_out_of_reach(context, op) and not batches.collate_on(trail.up_to(op)):
            text = f"{name_of(context, tensor)} got the shape {tensor.meta.shape_text}{naming.within(op)}"
            return candidate_at(trail, op, text)
    return ndim_fact(context, trail)


@cause("shape/extra-axis", Level.LIKELY, "layout")
def extra_axis(context: Context, found: Found) -> Candidate | None:
    """The tensor has a dimension of size 1 that the call has no place for.

        F.cross_entropy(scores, labels.reshape(-1, 1))

    Drop that dimension with `squeeze(n)`, or do not add it.
    """
    if not found.is_a(Kind.SQUEEZED) or not (step := _step(found)):
        return None
    return extra_axis_fact(context, context.trail(_tensor(found), integers(step.args)[0]))


@cause("shape/axis-missing", Level.LIKELY, "layout")
def axis_missing(context: Context, found: Found) -> Candidate | None:
    """The tensor lacks a dimension of size 1: for the batch, a channel, a feature, a layer or an index.

        resnet(image)  # image is (3, 224, 224)

    Add it with `unsqueeze(n)`.
    """
    if not found.is_a(Kind.UNSQUEEZED) or axes_not_lined_up(context, found):
        return None
    fact = ndim_fact(context, context.trail(_tensor(found), "ndim"))
    is_sample = _step(found) == Added("unsqueeze", (0,)) and "hidden_size" not in context.failure.layer
    return fact.noting("It has no batch dimension.") if is_sample else fact


@cause("shape/axes-not-lined-up", Level.LIKELY, "layout")
def axes_not_lined_up(context: Context, found: Found) -> Candidate | None:
    """Broadcasting lines dimensions up from the right, and this tensor's belong further left.

        scores.masked_fill(padding, -1e9)  # (B, H, T, T) and (B, T)

    Give it the missing axes with `None`: `padding[:, None, None, :]`.
    """
    call = call_of(found.op)
    if not found.is_a(Kind.UNSQUEEZED) or call.in_role(Role.TARGET) or len(call.tensors) < 2:
        return None
    if not (call.is_a(Family.BROADCASTING) or call.in_role(Role.ATTENTION_MASK)):
        return None
    return _as_shaped(context, found).noting("Broadcasting lines dimensions up from the right.")


@cause("shape/not-flattened", Level.LIKELY, "layout")
def not_flattened(context: Context, found: Found) -> Candidate | None:
    """Several dimensions have to be one: maps ahead of a Linear, or steps and samples ahead of a loss.

        maps = pool(conv(x))
        head(maps)

    Flatten them first.
    """
    if not found.is_a(Kind.FLATTENED) or not _step(found):
        return None
    tensor = _tensor(found)
    trail, sizes = context.trail(tensor, "ndim"), [size or 0 for size in tensor.shape[1:]]
    text = f"It has the shape {tensor.meta.shape_text}, and was never flattened"
    shaping = (
        op
        for op, _ in trail.hops
        if not families.keeps_layout(op.name) and op.name not in families.LAYERS - families.CONVOLUTIONS
    )
    op = next(shaping, None) if found.op.name == "linear" else None
    if op is None or op.role != "operator" or is_in_pipeline(op) or batches.collate_on(trail.up_to(op)):
        account = (
            Candidate(trail, text, found.op, found.option.place)
            if found.op.name == "linear"
            else _as_shaped(context, found)
        )
    elif context.is_inside_failing_call(op):
        account = candidate_at(trail, op, text).placed_at(found.option.place)
    else:
        account = candidate_at(trail, op, text + naming.within(op))
    return (
        account.noting(f"{math.prod(sizes)} = {' x '.join(map(str, sizes))}.")
        if found.op.name == "linear"
        else account
    )


@cause("shape/axes-in-wrong-order", Level.LIKELY, "layout")
def axes_in_wrong_order(context: Context, found: Found) -> Candidate | None:
    """Every size is right, and the dimensions are in another order, as with a picture's channels last.

        image = torch.from_numpy(array)  # (height, width, 3)
        conv(image[None])

    Reorder them with `permute` or `transpose`. A `view` would scramble the values.
    """
    if not found.is_a(Kind.REORDERED) or factor_not_transposed(context, found):
        return None
    if not _step(found):
        return what_it_did(context, found)
    tensor = _tensor(found)
    trail = context.trail(tensor, "ndim")
    if entry := batches.sample_line(trail, "shape"):
        return Candidate(trail, f"The batch is {tensor.meta.shape_text}", trail.hops[-1].op, entry.location)
    laying_out = (
        hop for hop in trail.hops if _lays_out(hop.op) and not context.is_inside_failing_call(hop.op)
    )
    op, trait = next(laying_out, trail.hops[-1] if trail.hops else (None, None))
    if op is None or trait is None or op.role != "operator" or is_out_of_reach(context, op):
        return ndim_fact(context, trail)
    op = made_as_mask(trail.up_to(op)) or op
    text = f"{naming.operation_name(op)} laid it out as {trait.tensor.meta.shape_text}{naming.within(op)}"
    return candidate_at(trail, op, text)


def _lays_out(op: Op) -> bool:
    """A layer that took a tensor shows that its layout was right until then."""
    call = call_of(op)
    is_mixing = call.is_a(Family.LAYER, Family.MATRIX_PRODUCT, Family.TRANSPOSE) or call.name == "einsum"
    return is_mixing or (call.name in ("view", "reshape", "pad_sequence", "stack") and is_users_call(op))


@cause("shape/factor-not-transposed", Level.LIKELY, "layout")
def factor_not_transposed(context: Context, found: Found) -> Candidate | None:
    """Both factors of a matrix product have their shared dimension last, or both have it first.

        scores = q @ k

    Transpose one: `k.transpose(-2, -1)`.
    """
    step = _step(found)
    if not step or (step.name != "T" and step.args not in ((-2, -1), (1, 2))) or found.op.id != context.op.id:
        return None
    if not context.call.is_a(Family.MATRIX_PRODUCT):
        return None
    tensor = _tensor(found)
    account = at_failing_line(context, found.trail, f"{name_of(context, tensor)} is not transposed")
    made = last_shaped(context, context.trail(tensor, "ndim"))
    return account.showing(f"It got the shape {tensor.meta.shape_text} here", made)


@cause("shape/axis-not-reduced", Level.LIKELY, "layout")
def axis_not_reduced(context: Context, found: Found) -> Candidate | None:
    """There is a result for each step, position or recurrent layer, and one for each sample is needed.

        out, _ = self.lstm(x)
        return self.head(out)

    Take the last step with `out[:, -1]`, or the mean. Of a recurrent state, take the last layer.
    """
    if not found.is_a(Kind.SELECTED):
        return None
    if not _step(found):
        return what_it_did(context, found)
    tensor = _tensor(found)
    meanings = [context.meaning(Axis(tensor, n)) for n in range(len(tensor.shape))]
    number = next(
        n for n, each in enumerate(meanings) if each in (Meaning.LAYERS, Meaning.STEPS, Meaning.SPACE)
    )
    trail, meaning = context.trail(tensor, number), meanings[number]
    layers = [op for op, _ in trail.hops if op.name in families.LAYERS | families.POOLS and op.site.location]
    op = next((op for op in layers if op.name in families.RECURRENT), None)
    op = op or (found.op if found.op.outputs else next(iter(layers), found.op))
    what = {Meaning.LAYERS: "layers", Meaning.STEPS: "steps"}.get(meaning, "rows of each map")
    text = (
        f"{naming.place_name(op)} gave a result for each of {tensor.shape[number]} {what}{naming.within(op)}"
    )
    return candidate_at(trail, op, text)
