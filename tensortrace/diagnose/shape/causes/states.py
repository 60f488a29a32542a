"""The first state of a recurrent layer."""

from __future__ import annotations

from tensortrace.diagnose.engine import naming, steps
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at, doubted
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Resize
from tensortrace.diagnose.engine.leads.lines_run import builder_of
from tensortrace.diagnose.engine.origins import own_origin
from tensortrace.diagnose.engine.proposals import meant, shown_by
from tensortrace.diagnose.shape import edits, layer_sizes, state_edits
from tensortrace.diagnose.shape.edits import made_with
from tensortrace.diagnose.shape.origins import size_fact
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Op

_AS_BUILT = "the layer is built as meant"


def _new_state(context: Context, side: Side) -> Op | None:
    op = own_origin(context, side.trail)
    is_new = op is not None and (not op.inputs or op.name.startswith("new_"))
    return op if is_new and side.other is None and "hidden_size" in context.failure.layer else None


@cause("shape/recurrent-state-size", Level.LIKELY, "size")
def recurrent_state_size(context: Context, side: Side) -> Candidate | None:
    """A first state needs one entry for each layer and direction, and the layer's width.

        lstm = nn.LSTM(4, 8, bidirectional=True)
        lstm(x, (torch.zeros(1, batch, 8),) * 2)

    Make it `(layers * directions, batch, hidden_size)`, or pass none to start from zeros.
    """
    op = _new_state(context, side)
    if op is None or side.axis == 1:
        return None
    what = "the layers times the directions" if side.axis == 0 else "the layer's hidden_size"
    found = size_fact(context, side.trail).fixed_by(
        f"give dimension {side.axis} the size {side.wanted}, {what}."
    )
    is_doubled = (
        side.axis == 0 and side.wanted == 2 * side.value and context.failure.layer.get("bidirectional")
    )
    if not is_doubled and not context.can_tell(lambda program: edits.is_number(program, op, side.axis)):
        return None  # A size that is worked out may be right, and the layer built with other options.
    writer = edits.size_written(op, side.axis, "2 * {}" if is_doubled else str(side.wanted))
    effect = made_with(context, op, side.axis, side.wanted)
    # The layer after it shows what the state was made for: its width, or two directions.
    widths = {2: side.value} | (
        {0: 2 * context.failure.layer["hidden_size"]} if side.value / 2 == side.wanted else {}
    )
    is_width_in_doubt = side.axis in widths and _next_layer_takes(context) == widths[side.axis]
    # A state with too many entries shows that its author had more layers or directions in mind.
    is_plain = not is_width_in_doubt and (side.axis != 0 or side.value < side.wanted)
    found = found.proposing(effect, writer, assumes=[shown_by(is_plain, _AS_BUILT)], reading=_AS_BUILT)
    return doubted(found) if is_width_in_doubt else found


def _next_layer_takes(context: Context) -> int | None:
    built = builder_of(context, context.window.last)
    layer = built and layer_sizes.layer_of(built)
    return layer_sizes.next_takes(context, layer) if layer else None


@cause("shape/one-direction-taken", Level.CERTAIN, "size")
def one_direction_taken(context: Context, side: Side) -> Candidate | None:
    """The last entry of a bidirectional layer's state is one direction, and the next layer is built for both.

        _, state = self.gru(x)
        self.head(state[-1])

    Join the last two: `torch.cat([state[-2], state[-1]], 1)`.
    """
    if context.call.name != "linear" or len(side.tensor.shape) != 2 or side.wanted != 2 * side.value:
        return None
    op = next((op for op, _ in side.trail.hops if op.name == "getitem" and not op.site.via), None)
    if op is None or call_of(op).index not in (-1, (-1,), (-1, steps.ALL, steps.ALL)):
        return None
    first = context.trail(op.inputs[0], 0)
    if context.meaning(first.start) is not Meaning.LAYERS:
        return None
    layer = next((step for step, _ in first.hops if step.name in families.RECURRENT), None)
    if layer is None or not call_of(layer).get("bidirectional"):
        return None
    text = f"This takes one direction of a bidirectional layer's state{naming.within(op)}"
    found = candidate_at(
        side.trail, op, text, "join the last layer's two directions, as torch.cat([state[-2], state[-1]], 1)."
    )
    return found.proposing(
        Resize({op.outputs[0]: (side.tensor.shape[0], side.wanted)}),
        edits.for_one_reader(context, op, state_edits.both_directions(op)),
        assumes=[meant("both directions are meant to be used")],
    )
