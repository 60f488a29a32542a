"""Why an edit of shapes that fits the records may still not be what is meant."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.correction_doubts import is_doubtful_correction
from tensortrace.diagnose.engine.effects import (
    Instead,
    NewArguments,
    Relayout,
    Relisted,
    Reshaping,
    Substitute,
)
from tensortrace.diagnose.engine.later_readers import MANY_USES, later_readers
from tensortrace.diagnose.engine.leads.unrecorded_lines import renamings
from tensortrace.diagnose.engine.oddities import swaps_with_itself
from tensortrace.diagnose.engine.proposals import Choice
from tensortrace.diagnose.engine.reading import read_source
from tensortrace.diagnose.engine.replay import Replay
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.axes.window import data_of
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.axes import integers
from tensortrace.lineage.operators.description import Family
from tensortrace.lineage.operators.domains import is_softmax
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.syntax.code import Code

_MOST_HOPS = 12
_FEW_FEATURES = 8
_TAKING_ANY_AXIS = ("unsqueeze", "getitem", "view", "reshape")
_ADDING_AXES = ("unsqueeze", "view", "reshape")
_SPREADING = ("expand", "expand_as", "repeat")


def doubts_about(context: Context, replay: Replay) -> Iterator[Choice]:
    effects = replay.effects
    if not replay.is_whole:
        yield Choice()
    if _alters_other_runs(context, replay):
        yield Choice("this is right for the earlier runs of that line too")
    if any(_is_done_on_a_branch(context, replay, each) for each in effects if isinstance(each, Relayout)):
        yield Choice("this tensor is meant, and not the one that has that shape already")
    if any(_is_in_shared_block(context, each) for each in effects if isinstance(each, Relayout)):
        yield Choice("the other blocks of that class need it too")
    if any(_overrules_a_step(context, each) for each in effects):
        yield Choice()
    if any(_may_mirror_pictures(context, each) for each in effects if isinstance(each, Relayout)):
        yield Choice("the rows and columns of the pictures are in order")
    if any(_interleaves_a_stack(context, each) for each in effects if isinstance(each, Relayout)):
        yield Choice("the stacked parts are meant to take turns, and not to go end to end")
    if any(_broadcasts_blindly(context, each) for each in effects if isinstance(each, Relayout)):
        yield Choice()
    if any(is_doubtful_correction(context, each) for each in effects):
        yield Choice()
    if use := next(filter(None, (_one_of_many_uses(context, each) for each in effects)), None):
        yield Choice(f"{use.text} is to have the old shape at {use.location}", True)
    if line := _bare_renaming(context, effects):
        yield Choice(f"no step is missing at {line}")
    if slip := _slip_left(context, replay):
        yield Choice(f"the {slip.name} at {slip.site.location} is as meant")
    if any(_only_lends_its_shape(each) for each in effects if isinstance(each, Substitute)):
        yield Choice()
    if any(_turns_a_softmax(op, replay) for op in map(context.window.ops.get, replay.ops) if op):
        yield Choice("the softmax that has no dim= is to work along another axis")


def _one_of_many_uses(context: Context, effect: Reshaping) -> Code | None:
    """A step at one use leaves the tensor as it is for the lines that have yet to run."""
    if not (isinstance(effect, Relayout) and effect.reader):
        return None
    uses = read_source(context, lambda _: list(later_readers(context, effect.tensors[0]))) or []
    return uses[0] if len(uses) >= MANY_USES else None


def _slip_left(context: Context, replay: Replay) -> Op | None:
    """A call on the way that looks wrong by itself. An edit after it may only make up for it."""
    window = context.window
    left = [
        op for op in window.ops.values() if op.site.location and not op.site.via and op.id not in replay.ops
    ]
    scrambling = (op for op in left if op.id in window.ancestors and context.layouts.scrambles(op))
    # A squeeze that found no size of 1 was written for a narrower tensor.
    idle = (
        op
        for op in left
        if op.name == "squeeze"
        and op.outputs[0] in context.inputs
        and op.outputs[0].shape == op.inputs[0].shape
    )
    return next(chain(filter(swaps_with_itself, left), scrambling, idle), None)


def _bare_renaming(context: Context, effects: Sequence[Reshaping]) -> Location | None:
    """``step = steps`` is where a slice may be missing, which an axis more or less further on would hide."""
    changed = (each.op.name for each in effects if isinstance(each, Instead | NewArguments))
    if not (
        context.clash and ("unsqueeze" in changed or any(isinstance(each, Relayout) for each in effects))
    ):
        return None
    trails = (
        context.trail(each.tensor, "dtype")
        for each in context.clash[:2]
        if each and not context.is_weight(each.tensor)
    )
    return next((lead.location for trail in trails for lead in renamings(context, trail)), None)


def _alters_other_runs(context: Context, replay: Replay) -> bool:
    """Whether a run of the edited code that has nothing to do with the failure would change too."""
    others = (run for run in replay.edited.values() if run.id not in context.window.ancestors)
    return any(replay.now(result).shape != result.shape for run in others for result in run.outputs)


def _is_in_shared_block(context: Context, effect: Relayout) -> bool:
    """Whether a step is added to what a block is handed, though the model has more such blocks to run."""
    tensor = effect.tensors[0]
    edited = None if effect.caller else effect.reader or context.ops.get(tensor.op)
    if not (
        (site := edited and edited.site) and site.location and site.location.function.endswith(".forward")
    ):
        return False
    maker = context.trail(tensor, "ndim").origin
    if maker and site.location.function in (line.function for line in maker.site.lines):
        return False
    block = site.location.function.removesuffix("forward")
    built = (op.site.lines for op in context.recent(frozenset({"empty"})) if op.site.location)
    return len({lines[1:] for lines in built if lines[0].function == f"{block}__init__"}) > 1


def _overrules_a_step(context: Context, effect: Reshaping) -> bool:
    """Whether an edit drops the user's transpose, or rearranges what their code has just laid out.

    Whoever wrote that step wanted its layout, and may have given it the wrong tensor.
    """
    if isinstance(effect, Instead) and effect.added.name == "clone" and not _adds_a_batch(effect.op):
        return True
    if isinstance(effect, Instead) and effect.added.name == "flatten" and len(effect.op.inputs[0].shape) == 2:
        return context.call.is_a(Family.BROADCASTING, Family.INDEXING)  # The edit would flatten nothing.
    if _was_written_for_its_spread(context, effect):
        return True
    if (
        isinstance(effect, Relayout)
        and effect.added.name == "unsqueeze"
        and context.op.name in _TAKING_ANY_AXIS
    ):
        return True
    if isinstance(effect, Relayout) and _flattens_a_column(context, effect):
        return True
    if isinstance(effect, Instead):
        return effect.op.name in families.TRANSPOSES and effect.added.name not in families.TRANSPOSES
    if not (
        isinstance(effect, Relayout) and effect.added.name in (*families.TRANSPOSES, "flatten", "squeeze")
    ):
        return False
    makers = filter(None, (context.window.ops.get(tensor.op) for tensor in effect.tensors))
    is_turning = effect.added.name != "squeeze"
    return any(
        not op.site.via and (_adds_axes(op) or (is_turning and op.name in families.TRANSPOSES))
        for op in makers
    )


def _was_written_for_its_spread(context: Context, effect: Reshaping) -> bool:
    """As the ``view`` is in ``labels.view(1, -1).expand_as(best)``, so that ``best`` may be the odd one."""
    if isinstance(effect, Relayout):
        op = context.ops.get(effect.tensors[0].op) if effect.added.name in families.TRANSPOSES else None
    else:
        op = effect.op if isinstance(effect, Instead | Relisted) else None
    is_beside = op is not None and op.name in _ADDING_AXES and op.site.location == context.location
    return is_beside and context.op.name in _SPREADING


def _flattens_a_column(context: Context, effect: Relayout) -> bool:
    """As after ``rand(n, 1)``, whose axis of size 1 is there to broadcast."""
    is_dropping = effect.added.name == "flatten" and context.call.is_a(Family.ARITHMETIC)
    return is_dropping and any(1 in tensor.shape for tensor in effect.tensors)


def _adds_a_batch(op: Op) -> bool:
    return op.name == "unsqueeze" and call_of(op).dim == 0


def _may_mirror_pictures(context: Context, effect: Relayout) -> bool:
    """The user's code has turned them once already, and may have got that wrong."""
    if context.call.name != "conv2d" or effect.added.name not in families.TRANSPOSES or not context.clash:
        return False
    hops = context.trail(context.call.input, 1).hops
    return any(hop.op.name in families.TRANSPOSES and not hop.op.site.via for hop in hops)


def _interleaves_a_stack(context: Context, effect: Relayout) -> bool:
    """A flatten after a ``stack`` gives the sizes that a ``cat`` would, with the values in another order."""
    if effect.added.name != "flatten":
        return False
    shape, start = effect.tensors[0].shape, next(iter(integers(effect.added.args)), 0)
    for op in (op for op in context.window.ancestors.values() if op.name == "stack" and not op.site.via):
        made = op.outputs[0].shape
        along = call_of(op).dim % len(made)
        if len(made) == len(shape) and along > start % len(shape) and made[:along] == shape[:along]:
            return True
    return False


def _broadcasts_blindly(context: Context, effect: Relayout) -> bool:
    """Whether more or fewer axes of size 1 would make it fit in several ways, or fit a tensor of any kind."""
    call, shape = context.call, effect.tensors[0].shape
    if call.is_a(Family.ARITHMETIC) and families.is_in_place(call.op.name) and len(shape) > 1:
        return True  # What is written to may as well lack its subscript.
    if effect.added.name in families.TRANSPOSES and call.name == "cat":
        return any(len(each.shape) == 2 and 1 in each.shape for each in call.tensors)  # Or dim= is wrong.
    if effect.added.name == "squeeze":
        return call.is_a(Family.ARITHMETIC) or (len(shape) == 1 and len(call.tensors) > 2)
    if effect.added.name not in ("unsqueeze", "getitem"):
        return False
    if call.name == "linear":  # One that takes a single feature takes any tensor so.
        return call.weight.shape[-1] == 1 and all(
            (size or 0) <= _FEW_FEATURES for size in call.input.shape[-1:]
        )
    if not call.is_a(Family.BROADCASTING):
        return False
    largest = max(call.tensors, key=lambda tensor: len(tensor.shape))
    other = largest.shape
    if call.name in ("eq", "ne"):
        return len(other) > len(shape) + 1
    # One value a row fits a table that has lost a sum or an index just as well.
    is_open = len(other) == 2 or context.is_written_to(largest)
    if len(shape) == 1 and is_open and not _is_statistic_of(context, effect.tensors[0], largest):
        return True
    # A table of pairs takes a vector along its rows as well as along its columns.
    is_square = len(other) > len(shape) > 1 and other[-1] == other[-2] == shape[-1]
    if not (is_square and call.is_a(Family.ARITHMETIC) and effect.tensors[0].meta.dtype != "bool"):
        return False
    rows, columns = map(context.layouts.meaning, context.layouts.of(largest)[-2:])
    return (rows, columns) != (Meaning.STEPS, Meaning.FEATURES)


def _only_lends_its_shape(effect: Substitute) -> bool:
    """``zeros_like`` reads no value, so giving it a tensor that goes to waste puts that to no use."""
    return effect.reader is not None and effect.reader.name.endswith("_like")


def _is_statistic_of(context: Context, vector: Version, table: Version) -> bool:
    """Whether it was reduced from a tensor of that shape, as a row's norm or a mask's count is."""
    op = context.trail(vector, "ndim").origin
    return bool(op and op.name in families.REDUCTIONS and op.inputs[0].shape[:1] == table.shape[:1])


def _turns_a_softmax(op: Op, replay: Replay) -> bool:
    """With no ``dim``, PyTorch picks the axis by the number of dimensions."""
    is_open = is_softmax(op) and call_of(op).get("dim") is None
    return is_open and len(replay.now(op.inputs[0]).shape) != len(op.inputs[0].shape)


def _adds_axes(op: Op) -> bool:
    return op.name in ("unsqueeze", "getitem") and len(op.outputs[0].shape) > len(op.inputs[0].shape)


def _is_done_on_a_branch(context: Context, replay: Replay, effect: Relayout) -> bool:
    """Whether the program gives these very values that shape elsewhere, maybe after a step that matters."""
    made = {op.outputs[0].shape[:-1] for ops in replay.ops.values() for op in ops if op.id < 0}
    sources = set(_sources(context, effect.tensors[0], through_layers=True))
    reshapes = (op for op in context.window.ops.values() if op.name in families.RESHAPES and op.outputs)
    return any(
        op.outputs[0].shape[:-1] in made
        and not _is_for_a_sibling(context, op, effect.tensors[0])
        and not sources.isdisjoint(_sources(context, op.inputs[0], through_layers=False))
        for op in reshapes
    )


def _is_for_a_sibling(context: Context, reshape: Op, tensor: Version) -> bool:
    """As in ``self.mean(x.flatten(1))``, where ``self.spread(x)`` comes next and needs the same."""
    readers = context.window.readers(reshape.outputs[0])
    is_used_at_once = any(op.name == "linear" and op.site.lines == reshape.site.lines for op in readers)
    return is_used_at_once and reshape.inputs[0] == tensor


def _sources(context: Context, tensor: Version, *, through_layers: bool) -> Iterator[Version]:
    """A tensor, and those that it was computed from with all but its last size unchanged."""
    for _ in range(_MOST_HOPS):
        yield tensor
        op = context.ops.get(tensor.op)
        if op is None or (op.name in families.LAYERS and not through_layers):
            return
        given = next(iter(data_of(op)), None)
        if given is None or given.shape[:-1] != tensor.shape[:-1]:
            return
        tensor = given
