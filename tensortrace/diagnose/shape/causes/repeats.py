"""A tensor that has to be repeated to meet another: for each head, each sample or each column."""

from __future__ import annotations

from tensortrace.diagnose.engine import steps
from tensortrace.diagnose.engine.advice import at_use, with_step
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Relayout, Resize
from tensortrace.diagnose.engine.operand_names import code_for, receiver
from tensortrace.diagnose.engine.origins import own_origin
from tensortrace.diagnose.engine.steps import Step
from tensortrace.diagnose.shape.origins import ndim_fact, reshaped, size_fact
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.records import Shape, Version
from tensortrace.syntax.files import required


def _repeated(times: int, dim: int) -> Step:
    return steps.reshaping(f".repeat_interleave({times}, dim={dim})", "repeat_interleave", times, dim)


@cause("shape/mask-not-per-head", Level.LIKELY, "size")
def mask_not_per_head(context: Context, side: Side) -> Candidate | None:
    """A 3-dimensional mask for `nn.MultiheadAttention` needs a row for each head of each sample.

        attention(x, x, x, attn_mask=bias)  # bias is (B, T, T)

    Repeat it with `repeat_interleave(heads, dim=0)`.
    """
    own = (
        op for op, _ in side.trail.hops if op.role == "operator" and not context.is_inside_failing_call(op)
    )
    op = next(own, None) if side.topic == "mask rows" else None
    if op is None or side.value * context.call.num_heads != side.wanted:
        return None
    found = candidate_at(
        side.trail, op, f"This mask of {side.tensor.meta.shape_text} has one row for each sample"
    )
    return with_step(context, found, _repeated(context.call.num_heads, 0))


@cause("shape/heads-not-repeated", Level.LIKELY, "size")
def heads_not_repeated(context: Context, side: Side) -> Candidate | None:
    """Keys or values have fewer heads than the queries, as in grouped-query attention.

        q @ k.transpose(-1, -2)  # 6 heads and 2

    Repeat each of the fewer heads with `repeat_interleave`.
    """
    is_product = (
        context.call.is_a(Family.MATRIX_PRODUCT) or context.call.name == "scaled_dot_product_attention"
    )
    if not (
        is_product and side.other and len(side.tensor.shape) == 4 and side.axis == 1 == side.other.property
    ):
        return None
    op, is_query = own_origin(context, side.trail), side.tensor == context.call.input
    are_split = all(context.meaning(axis) is Meaning.HEADS for axis in (side.trail.start, side.other))
    if (
        op is None
        or is_query
        or not are_split
        or side.wanted % side.value
        or op.name not in families.RESHAPES
    ):
        return None
    found = candidate_at(
        side.trail, op, f"{reshaped(op)}, which gives {side.value} heads for the queries' {side.wanted}"
    )
    step = _repeated(side.wanted // side.value, 1)
    found = found.fixed_by(f"repeat each head with {step.text}, ahead of this call.", context.location)
    fewer = [tensor for tensor in context.inputs if tensor.shape[1:2] == (side.value,)]
    writers = (at_use(context, tensor, step) for tensor in fewer)
    return found.proposing(Relayout(tuple(fewer), required(step.added), context.op), *writers)


@cause("shape/not-expanded-to-batch", Level.LIKELY, "size")
def not_expanded_to_batch(context: Context, side: Side) -> Candidate | None:
    """A module's own tensor, such as a class token, has one row, and `cat` does not broadcast.

        torch.cat([self.token, patches], dim=1)

    Expand it to the batch first.
    """
    if (
        context.call.name != "cat"
        or (side.axis, side.value) != (0, 1)
        or not side.other
        or not context.slot_on(side.trail)
        or any(hop.op.name in ("expand", "repeat") for hop in side.trail.hops)  # That was done already.
    ):
        return None
    other, fact = code_for(context, side.other.tensor), size_fact(context, side.trail)
    if not other:
        return fact.fixed_by("expand it to the batch, with .expand(batch, ...).", context.location)
    text = f".expand({receiver(other)}.size(0){', -1' * (len(side.tensor.shape) - 1)})"
    return sized_by_other(context, fact, text, (side.wanted, *side.tensor.shape[1:]))


@cause("shape/index-not-expanded", Level.LIKELY, "ndim")
def index_not_expanded(context: Context, side: Side) -> Candidate | None:
    """A scatter has one index for each row of its source, and needs one for each element.

        totals.scatter_add(0, group, rows)  # group is (n,), and rows is (n, width)

    Expand it: `group[:, None].expand_as(rows)`.
    """
    call, source = context.call, context.call.get("src")
    if call.role_of(side.tensor) is not Role.INDEX or not isinstance(source, Version) or call.dim != 0:
        return None
    if (
        len(source.shape) != 2
        or side.tensor.shape != source.shape[:1]
        or not (name := code_for(context, source))
    ):
        return None
    return sized_by_other(
        context, ndim_fact(context, side.trail), f"[:, None].expand_as({name})", source.shape
    )


def sized_by_other(context: Context, found: Candidate, text: str, shape: Shape) -> Candidate:
    """A step that takes its sizes from the other operand, so that it suits every run."""
    step, name = steps.reshaping(text, "expand"), code_for(context, found.tensor)
    fix = f"write {receiver(name)}{text} in place of {name}." if name else f"add {text} to it."
    effect = Resize({found.tensor: shape}, context.op)
    return found.fixed_by(fix, context.location).proposing(effect, at_use(context, found.tensor, step))
