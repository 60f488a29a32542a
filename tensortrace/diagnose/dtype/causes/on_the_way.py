"""A dtype that was right where it began, and went wrong, or should have been converted, on the way."""

from __future__ import annotations

import re

from tensortrace.diagnose.dtype import edits
from tensortrace.diagnose.dtype.conversion import lost_fractions
from tensortrace.diagnose.dtype.origins import (
    asks_for_dtype,
)
from tensortrace.diagnose.engine import batches, naming, steps
from tensortrace.diagnose.engine.advice import at_use, with_step
from tensortrace.diagnose.engine.callers import builds_layer
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at, doubted
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import as_wanted
from tensortrace.diagnose.engine.dtypes import HALVES, cast_to, is_float
from tensortrace.diagnose.engine.effects import Argued, Cast
from tensortrace.diagnose.engine.operand_names import code_for, receiver
from tensortrace.diagnose.engine.operands import with_operands
from tensortrace.diagnose.engine.origins import (
    at_failing_line,
    is_out_of_reach,
    own_origin,
)
from tensortrace.diagnose.engine.proposals import meant
from tensortrace.diagnose.engine.trail import Hop
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family
from tensortrace.lineage.operators.table import call_of, find_clash
from tensortrace.lineage.records import Op
from tensortrace.lineage.written import written_arguments
from tensortrace.support.words import counted

_CONSTANT = re.compile("zeros|ones|full|empty")
_BEST_CLASS = Argued("Each row of scores becomes the number of its best class.")


def _floats_for_integers(side: Side) -> list[Hop]:
    """The user's steps on the trail of floats that are in the role of indices, labels or a mask."""
    if not is_float(side.value) or is_float(side.wanted) or side.other or "complex" in side.wanted:
        return []
    entry = batches.entry_on(side.trail, "dtype")
    return [] if entry and entry.is_odd else list(side.trail.hops)


@cause("dtype/whole-numbers-as-floats", Level.LIKELY)
def whole_numbers_as_floats(context: Context, side: Side) -> Candidate | None:
    """`round`, `floor` and `bernoulli` give whole numbers, but keep them as floats.

        counts = durations.round()
        frames.repeat_interleave(counts, 0)

    Add `.long()` or `.bool()`.
    """
    for op, _ in _floats_for_integers(side):
        if call_of(op).is_a(Family.ROUNDING) or families.family(op.name) == "floor_divide":
            text = f"{op.name} gives whole numbers, but keeps them as {side.value}{naming.within(op)}"
            found = candidate_at(side.trail, op, text, f"add {cast_to(side.wanted)} to that result.")
            later = with_step(context, found, steps.casting(side.wanted))
            return later if later.fix else found
    return None


@cause("dtype/integers-joined-to-floats", Level.LIKELY)
def integers_joined_to_floats(context: Context, side: Side) -> Candidate | None:
    """Integers were put into one tensor with real numbers, and taken out again.

        table = torch.cat([categories, prices], 1)
        embedding(table[:, 0])

    Keep them in a tensor of their own, or convert them back.
    """
    hops = _floats_for_integers(side)
    if (
        not hops
        or "int" not in side.wanted
        or _CONSTANT.search(hops[-1].op.name)
        or 0 in hops[-1].trait.tensor.shape
    ):
        return None
    for op, _ in hops:
        parts = op.inputs if op.name in families.JOINS and not op.site.via else []
        whole = next((part for part in parts if "int" in part.meta.dtype), None)
        if whole and all(0 not in part.shape for part in parts):
            text = f"{op.name} promoted {whole.meta.dtype} to {side.value}{naming.within(op)}"
            return with_step(context, candidate_at(side.trail, op, text), steps.casting(side.wanted))
    return None


@cause("dtype/layer-output-as-index", Level.LIKELY)
def layer_output_as_index(context: Context, side: Side) -> Candidate | None:
    """A layer's output stands where indices, labels or a mask are needed.

        scores = head(state)
        embedding(scores)

    Scores become class numbers with `argmax`, and a mask by a comparison. A cast would only cut them off.
    """
    op = next((hop.op for hop in _floats_for_integers(side) if hop.op.name in families.LAYERS), None)
    if op is None:
        return None
    if _has_other_width_than_table(context, side):
        text = "These are features, of another width than the table has rows, where ids are needed"
        found = at_failing_line(context, side.trail, text, "pass the ids that are meant.")
        return found.showing(f"They are the output of {naming.place_name(op)}", op)
    found = candidate_at(
        side.trail, op, f"{side.value} is the output of {naming.place_name(op)}{naming.within(op)}"
    )
    if side.wanted == "bool":
        return found
    name = code_for(context, side.tensor)
    if not name or not side.tensor.shape:
        return found
    found = found.fixed_by(f"write {receiver(name)}.argmax(-1) in place of {name}.", context.location)
    best = side.tensor._replace(meta=side.tensor.meta._replace(dtype="int64", shape=side.tensor.shape[:-1]))
    if find_clash(with_operands(context.call, {side.tensor: best})):
        return found.fixed_by("")
    writer = at_use(context, side.tensor, steps.casting("int64")._replace(text=".argmax(-1)"))
    return found.proposing(_BEST_CLASS, writer, assumes=[meant("these are scores for classes")])


def _has_other_width_than_table(context: Context, side: Side) -> bool:
    """Scores for an embedding's tokens are as many as its rows."""
    tables = [tensor for tensor in context.inputs if context.is_weight(tensor)]
    return context.call.name == "embedding" and any(t.shape[:1] != side.tensor.shape[-1:] for t in tables)


def _copies_dtype(op: Op) -> bool:
    is_cast_like = op.name in families.CASTS and len({tensor.meta.dtype for tensor in op.inputs}) > 1
    return is_cast_like or op.name.endswith("_like") or op.name.startswith("new_")


@cause("dtype/copied-from-other", Level.LIKELY)
def copied_from_other(context: Context, side: Side) -> Candidate | None:
    """`zeros_like`, `new_zeros` and `type_as` copy the dtype of another tensor.

        totals = torch.zeros_like(ids)
        totals.scatter_add(0, ids, weights)

    Pass `dtype=`. To follow only the other tensor's device, write `.to(x.device)`.
    """
    if is_float(side.value) == is_float(side.wanted):
        return None
    copies = (op for op, _ in side.trail.hops if _copies_dtype(op))
    op = next((op for op in copies if not op.site.via and not asks_for_dtype(op)), None)
    origin = own_origin(context, side.trail)
    if op is None or (origin and lost_fractions(origin, side.value)):
        return None
    text = f"{op.name} copied {side.value} from its argument{naming.within(op)}"
    fix = "take only the device from that argument, and not its dtype."
    found = candidate_at(
        side.trail, op, text, fix if op.name in families.CASTS else f"pass dtype=torch.{side.wanted}."
    )
    if op.name not in families.CASTS and op.name not in ("rand_like", "randn_like"):
        found = found.proposing(
            as_wanted(context, side), edits.unless_shared(op, edits.made_as(op, side.wanted))
        )
    return found.showing(f"That one got {side.value} here", origin) if origin and origin is not op else found


@cause("dtype/promoted", Level.LIKELY)
def promoted(context: Context, side: Side) -> Candidate | None:
    """Arithmetic with a float32 table promoted half-precision data.

        q = q * angles.cos()
        q @ keys

    Cast the result back. Casting the table down instead would lose its precision.
    """
    if side.wanted not in HALVES or not is_float(side.value) or side.value in HALVES:
        return None
    origin = side.trail.origin
    if origin and origin.name in families.CASTS and origin.inputs[0].meta.dtype == "bool":
        return None  # A mask loses nothing in half precision, so its cast is the place to mend.
    for op, _ in side.trail.hops[::-1]:
        narrow = next(
            (tensor for tensor in op.inputs if tensor.meta.dtype == side.wanted and tensor.shape), None
        )
        if narrow and op.name in families.ARITHMETIC and not is_out_of_reach(context, op):
            text = f"{naming.operation_name(op)} promoted {side.wanted} to {side.value}{naming.within(op)}"
            name = written_arguments(op).get(narrow, "")
            cast = f".to({name}.dtype)" if name.isidentifier() else cast_to(side.wanted)
            found = candidate_at(side.trail, op, text, f"cast the result of that line back with {cast}.")
            found = found.proposing(as_wanted(context, side), edits.result_cast(op, cast))
            return found.showing(f"The other operand got {side.value} here", own_origin(context, side.trail))
    return None


@cause("dtype/divided-in-place", Level.CERTAIN, refines=True)
def divided_in_place(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """A tensor of integers cannot hold the result of its own division.

        pixels /= 255

    Write `pixels = pixels / 255`, which makes a new tensor of floats.
    """
    if (
        context.op.name != "div_"
        or context.op.site.via
        or side.tensor != context.call.input
        or is_float(side.value)
    ):
        return None
    if side.value != "uint8" and any(
        proposal.writers and not proposal.assumes for proposal in best.proposals
    ):
        return None
    found = best.fixed_by("divide out of place, which makes a new tensor of floats.", context.location)
    return found.proposing(Cast((side.tensor,), "float32"), edits.divided_anew(context.op))


@cause("dtype/odd-sample", Level.CERTAIN, refines=True)
def odd_sample(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """One sample of the dataset has another dtype than the rest.

        def __getitem__(self, i):
            return torch.from_numpy(np.load(self.files[i]))

    Convert each sample where it is read.
    """
    entry = batches.entry_on(side.trail, "dtype")
    return best if entry and entry.is_odd else None


@cause("dtype/changed-since-last-call", Level.CERTAIN, refines=True)
def changed_since_last_call(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """This line has worked before, when the operand had the dtype that it needs.

        for loader in (train_loader, test_loader):
            model(next(iter(loader)))

    Prepare this operand as the earlier ones were.
    """
    earlier = {before.meta.dtype for before in context.earlier(side.tensor)}
    others = context.earlier(side.other.tensor) if side.other else []
    if earlier != {side.wanted} or any(other.meta.dtype != side.wanted for other in others):
        return None
    calls = counted(len(context.earlier_calls), "earlier call")
    found = best.noting(f"It was {side.wanted} in {calls} here.")
    # What a model has computed is no index that lacks a cast. It is more likely another tensor.
    origin = side.trail.origin
    is_computed = origin and builds_layer(origin) and not is_float(side.wanted)
    # So is one that differs in its number of dimensions too.
    is_unlike = all(len(each.shape) != len(side.tensor.shape) for each in context.earlier(side.tensor))
    return doubted(found) if is_computed or is_unlike else found
