"""Words for the calls that the search found to be meant otherwise."""

from __future__ import annotations

from dataclasses import replace

from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.candidates import Candidate, Level, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Relisted, parts_of
from tensortrace.diagnose.engine.origins import at_failing_line
from tensortrace.diagnose.shape.origins import reshaped
from tensortrace.diagnose.shape.search.options import Found, Kind
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.table import call_of


def what_it_did(context: Context, found: Found) -> Candidate:
    """The plain account of a changed call, which also serves for a change that no cause names."""
    op = found.op
    name, here = naming.operation_name(op), naming.within(op)
    if op.id == context.op.id:
        return at_failing_line(
            context, found.trail, f"This {name} does not suit the tensors that it is given"
        )
    if not op.inputs or op.name.startswith("new_"):
        return candidate_at(
            found.trail, op, f"{name} made it with the shape {op.outputs[0].meta.shape_text}{here}"
        )
    if op.name in families.JOINS:
        parts = f"{len(op.inputs)} tensors of {op.inputs[0].meta.shape_text}"
        return candidate_at(
            found.trail, op, f"{name} joined {parts} into {op.outputs[0].meta.shape_text}{here}"
        )
    return candidate_at(found.trail, op, reshaped(op))


@cause("shape/call-laid-out-otherwise", Level.PLAUSIBLE, "layout")
def call_laid_out_otherwise(context: Context, found: Found) -> Candidate | None:
    """The sizes would fit if one call arranged its tensors in another way, and no other cause says more.

        torch.mm(states, weight)  # states is (batch, steps, width)

    Change that call as the finding shows, if that is what it is meant to do.
    """
    return what_it_did(context, found)


@cause("shape/wrong-dimension", Level.LIKELY, "layout")
def wrong_dimension(context: Context, found: Found) -> Candidate | None:
    """A reduction, an index, a join, a split or a squeeze works along another dimension than is needed.

        last = states[-1]  # states is (batch, steps, width)

    Give it the other dimension: `states[:, -1]`. A `squeeze()` with none also drops a batch of one.
    """
    if not found.is_a(Kind.DIMENSION) or flatten_merged_batch(context, found):
        return None
    call, account = call_of(found.op), what_it_did(context, found)
    if found.op.id == context.op.id and call.get("dim") is not None:
        return replace(account, text=f"This {call.name} works along dimension {call.dim}")
    is_bare = call.name == "squeeze" and call.get("dim") is None
    return account.noting("A bare squeeze() drops every dimension of size 1.") if is_bare else account


@cause("shape/keepdim-missing", Level.LIKELY, "layout")
def keepdim_missing(context: Context, found: Found) -> Candidate | None:
    """A reduction took away a dimension that is needed afterwards.

        rows / rows.sum(dim=1)

    Pass `keepdim=True`.
    """
    return what_it_did(context, found) if found.is_a(Kind.KEEPDIM) else None


@cause("shape/wrong-join", Level.LIKELY, "layout")
def wrong_join(context: Context, found: Found) -> Candidate | None:
    """`cat` puts its parts end to end, and `stack` gives them a new dimension. The other is needed.

        batch = torch.cat(images)  # each is (3, height, width)

    Use the other.
    """
    return what_it_did(context, found) if found.is_a(Kind.JOIN) else None


@cause("shape/flatten-merged-batch", Level.LIKELY, "layout")
def flatten_merged_batch(context: Context, found: Found) -> Candidate | None:
    """A flatten with no `start_dim`, or a `view`, does not keep one row for each sample.

        x = torch.flatten(x)
        x = self.fc1(x)

    Keep the batch: `torch.flatten(x, 1)`.
    """
    op = found.op
    if not found.is_a(Kind.BATCH_KEPT):
        return None
    if not op.outputs or len(op.outputs[0].shape) > 1:
        return what_it_did(context, found).placed_at(found.option.place)
    text = f"{naming.operation_name(op)} merged the batch of {op.inputs[0].shape[0]} into the features"
    return candidate_at(found.trail, op, text + naming.within(op)).placed_at(found.option.place)


@cause("shape/sizes-in-wrong-order", Level.LIKELY, "layout")
def sizes_in_wrong_order(context: Context, found: Found) -> Candidate | None:
    """Two of the sizes that a call lists are in each other's places.

        state = torch.zeros(x.size(0), layers, width)

    Swap them. A recurrent state has its layers first, even for a layer with `batch_first=True`.
    """
    return what_it_did(context, found) if found.is_a(Kind.SIZES) else None


@cause("shape/size-of-wrong-axis", Level.LIKELY, "layout")
def size_of_wrong_axis(context: Context, found: Found) -> Candidate | None:
    """A size was read from another tensor, at the wrong dimension.

        state = torch.zeros(1, x.size(1), 8)  # x is (batch, steps, 4)

    Read the dimension that has the wanted size.
    """
    effect = parts_of(found.option.proposal.effect)[0]
    if not found.is_a(Kind.SIZE_READ) or not isinstance(effect, Relisted):
        return None
    borrowed = context.window.borrowed(effect.op)[next(iter(effect.read))]
    whole = f"{borrowed.read.tensor} is {borrowed.axis.tensor.meta.shape_text}"
    text = f"{borrowed.axis.size} is {borrowed.text}{naming.within(found.op)}, and {whole}"
    return candidate_at(found.trail, found.op, text).placed_at(found.option.place)


@cause("shape/batch-first-missing", Level.LIKELY, "layout")
def batch_first_missing(context: Context, found: Found) -> Candidate | None:
    """A recurrent or attention layer reads the sequence first unless it is told otherwise.

        gru = nn.GRU(12, 20)
        gru(x)  # x is (batch, steps, 12)

    Pass `batch_first=True`, or leave it out for data that has its steps first.
    """
    if not found.is_a(Kind.BATCH_FIRST) or found.op.name in ("pad_sequence", "_pack_padded_sequence"):
        return None
    call, layer = call_of(found.op), found.op.site.module_type or found.op.name
    is_first = call.get("batch_first") or context.failure.layer.get("batch_first")
    data = call.tensors[0]
    batch, length = data.shape[:2] if call.get("batch_first") else data.shape[1::-1]
    text = (
        f"This {layer} has {'' if is_first else 'no '}batch_first=True, "
        f"so it read its input as {length} steps of a batch of {batch}"
    )
    return candidate_at(found.trail, found.op, text).placed_at(found.option.place)


@cause("shape/operands-swapped", Level.LIKELY, "layout")
def operands_swapped(context: Context, found: Found) -> Candidate | None:
    """Two arguments are in each other's places.

        criterion(labels, scores)

    Swap them.
    """
    if not found.is_a(Kind.SWAPPED):
        return None
    text = found.option.proposal.reading.replace(" are in ", " would fit in ")
    return candidate_at(found.trail, found.op, text).placed_at(found.option.place)


@cause("shape/other-tensor-fits", Level.LIKELY, "layout")
def other_tensor_fits(context: Context, found: Found) -> Candidate | None:
    """A call is given one variable, and another, which nothing has read yet, would fit in its place.

        hidden = self.first(x)
        return self.second(x)

    Pass the other.
    """
    tensor = found.option.tensor
    if not found.is_a(Kind.OTHER_TENSOR) or tensor is None:
        return None
    name = found.option.proposal.reading.partition(" ")[0]
    text = f"{name} would fit here, with its shape {tensor.meta.shape_text}, and nothing has read it yet"
    account = candidate_at(found.trail, found.op, text).placed_at(found.option.place)
    return account.showing("It was computed here", context.ops.get(tensor.op))
