"""The steps that may be missing on a tensor's way, and the places where each could go."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterator
from itertools import combinations, permutations
from typing import NamedTuple

from tensortrace.diagnose.edits.repairs import Writer, append
from tensortrace.diagnose.engine import naming, steps
from tensortrace.diagnose.engine.assumptions import NO_WEIGHTS_LOADED
from tensortrace.diagnose.engine.callers import is_built_by_library, is_in_pipeline
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.dtypes import is_float
from tensortrace.diagnose.engine.effects import Added, Effect, parts_of
from tensortrace.diagnose.engine.handovers import (
    Handover,
    Passing,
    Stretch,
    code_at,
    is_in_users_hands,
    passings,
)
from tensortrace.diagnose.engine.later_readers import keeps_layout
from tensortrace.diagnose.engine.operand_names import receiver
from tensortrace.diagnose.engine.proposals import Assumption, Proposal, meant
from tensortrace.diagnose.engine.reading import read_source
from tensortrace.diagnose.engine.steps import Step
from tensortrace.diagnose.shape import edits
from tensortrace.diagnose.shape.search import code_to_come
from tensortrace.diagnose.shape.search.options import Kind, Option, Prior, is_users_call
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.axes.window import data_of
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.catalogue.products import factors_of
from tensortrace.lineage.operators.description import Call, Family, Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.operators.traits import Axis
from tensortrace.lineage.records import Location, Op, Shape, Version
from tensortrace.lineage.written import written_arguments
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_MOST_DIMENSIONS = 5
_SAME_TWICE = ("flatten", "squeeze")


class Guess(NamedTuple):
    kind: Kind
    step: Step
    reading: str
    is_design: bool = False
    """It drops values, and which to keep is for the user to say."""


def options_for(context: Context, stretch: Stretch, fits: Callable[[Kind, Effect], bool]) -> Iterator[Option]:
    """For each step that helps at all, an option for each place."""
    tensor, reader = stretch[0]
    # A line that has served other tensors may fit them as it is, and then only its caller can be changed.
    callers = [each.line for each in passings(context, stretch[0])] if context.same_code(reader) else []
    for guess in _guesses(context, stretch) if len(tensor.shape) <= _MOST_DIMENSIONS else ():
        assert guess.step.added is not None
        effects = (guess.step.effect(tensor, reader), *(guess.step.effect(tensor, caller=c) for c in callers))
        if any(fits(guess.kind, effect) for effect in effects):
            # A step inside a function also meets what its other callers pass, which may be right already.
            is_safe_inside = guess.step.added.name in _SAME_TWICE
            places = sorted(
                _places(context, stretch), key=lambda place: bool(place.passing) == is_safe_inside
            )
            options = (_option(context, guess, place) for place in places)
            yield from (option for option in options if fits(guess.kind, option.proposal.effect))
            yield from _in_sequential(context, stretch, guess)
        elif (option := _on_twins(context, stretch[0], guess)) and fits(guess.kind, option.proposal.effect):
            yield option


def _guesses(context: Context, stretch: Stretch) -> Iterator[Guess]:
    handover = stretch[0]
    shape, ndim = handover.tensor.shape, len(handover.tensor.shape)
    for n in (n for n in reversed(range(ndim)) if shape[n] == 1):
        yield Guess(Kind.SQUEEZED, steps.calling("squeeze", n), f"dimension {n} is one too many")
    # Where nothing shows which is missing, it is most often the batch.
    places = range(ndim + 1) if context.window.last.name == "check" else reversed(range(ndim + 1))
    # Packing takes any number of dimensions, so one more would only shift the batch into place.
    for n in () if context.window.last.name == "_pack_padded_sequence" else places:
        yield Guess(
            Kind.UNSQUEEZED, steps.calling("unsqueeze", n), f"{_spoken(shape, [n])} is the shape meant"
        )
    # Several at once are for a tensor that has to line up with another.
    for more in {len(other.shape) - ndim for other in handover.reader.inputs} - {1}:
        for new in combinations(range(ndim + more), more) if 0 < more < _MOST_DIMENSIONS else ():
            index = [None if n in new else steps.ALL for n in range(ndim + more)]
            yield Guess(Kind.UNSQUEEZED, steps.indexing(*index), f"{_spoken(shape, new)} is the shape meant")
    for first, last in sorted(combinations(range(ndim), 2), key=lambda pair: (-pair[1], abs(pair[0] - 1))):
        if last == first + 1 and _is_stacked_along(context, handover.tensor, first):
            continue  # That comes to a cat, which is tried in the stack's place.
        step = steps.calling("flatten", *((first, last) if last < ndim - 1 else (first,) if first else ()))
        yield Guess(Kind.FLATTENED, step, f"dimensions {first} to {last} are meant to be one")
    maker = context.ops.get(stretch[-1].tensor.op)
    # A tensor that was just made from its sizes is put right there, and a second ``.T`` only drops the first.
    is_turned = maker and ndim == 2 and maker.name in families.TRANSPOSES and is_users_call(maker)
    if not (is_turned or (maker and not maker.inputs and maker.site.sizes)):
        for order in orders(ndim):
            yield Guess(
                Kind.REORDERED, _reordering(order), f"{tuple(shape[n] for n in order)} is the order meant"
            )
    yield from _selections(context, handover.tensor)


def _is_stacked_along(context: Context, tensor: Version, number: int) -> bool:
    made = context.trail(tensor, number).origin
    if made is None or made.name != "stack" or not is_users_call(made):
        return False
    return made.outputs[0].shape[call_of(made).dim :][:2] == tensor.shape[number : number + 2]


def orders(ndim: int) -> list[tuple[int, ...]]:
    """Those in which one dimension has moved, or two have changed places."""
    found: dict[tuple[int, ...], None] = {}
    for first, second in permutations(reversed(range(ndim)), 2):
        moved, swapped = list(range(ndim)), list(range(ndim))
        moved.insert(second, moved.pop(first))
        swapped[first], swapped[second] = second, first
        found |= dict.fromkeys((tuple(moved), tuple(swapped)))
    return list(found)


def _reordering(order: tuple[int, ...]) -> Step:
    ndim = len(order)
    if order != (*range(ndim - 2), ndim - 1, ndim - 2) or ndim == 3:
        return steps.reordering(order)
    return steps.reshaping(".T", "T") if ndim == 2 else steps.calling("transpose", -2, -1)


def _spoken(shape: Shape, new: Collection[int]) -> str:
    sizes = iter(shape)
    return str(tuple(1 if n in new else next(sizes) for n in range(len(shape) + len(new))))


def _selections(context: Context, tensor: Version) -> Iterator[Guess]:
    meanings = [context.meaning(Axis(tensor, n)) for n in range(len(tensor.shape))]
    if meanings[:1] == [Meaning.LAYERS] and tensor.shape[0] != 1:
        layer = recurrent_behind(context, tensor, 0)
        is_one_way = layer is not None and not call_of(layer).get("bidirectional")
        yield Guess(
            Kind.SELECTED, steps.indexing(-1), "the last entry of the state is enough", not is_one_way
        )
    # The program has its own use for axes that it goes on to reshape.
    is_reshaped = any(
        op.id > tensor.op and op.name in families.RESHAPES for op in context.window.ancestors.values()
    )
    if meanings[-2:] == [Meaning.SPACE] * 2 and tensor.shape[-2:] != (1, 1):
        if is_reshaped and not context.call.is_a(Family.LAYER):
            return
        sides = len(meanings) - 2, len(meanings) - 1
        yield Guess(Kind.SELECTED, steps.calling("mean", sides), "one result for each picture is meant", True)
    elif len(meanings) == 3 and Meaning.STEPS in meanings[:2] and 1 not in tensor.shape[1:2]:
        n = meanings.index(Meaning.STEPS)
        before = [steps.ALL] * n
        if recurrent_behind(context, tensor, n):
            yield Guess(
                Kind.SELECTED, steps.indexing(*before, -1), "the last step stands for the sequence", True
            )
        elif is_reshaped:
            return
        else:
            yield Guess(
                Kind.SELECTED, steps.indexing(*before, 0), "the first position is a class token", True
            )
        yield Guess(Kind.SELECTED, steps.calling("mean", n), "all positions count alike", True)
    elif meanings[1:] in ([Meaning.FEATURES, Meaning.STEPS], [Meaning.FEATURES, Meaning.SPACE]):
        yield Guess(Kind.SELECTED, steps.calling("mean", 2), "all positions count alike", True)


def recurrent_behind(context: Context, tensor: Version, number: int) -> Op | None:
    return next((op for op, _ in context.trail(tensor, number).hops if op.name in families.RECURRENT), None)


class _Place(NamedTuple):
    """Where the reader takes the tensor, where it is passed in, or else where it is made."""

    handover: Handover
    passing: Passing | None = None
    maker: Op | None = None


def _places(context: Context, stretch: Stretch) -> Iterator[_Place]:
    own = [handover for handover in stretch if is_in_users_hands(context, handover)]
    for handover in own:
        yield _Place(handover)
        yield from (_Place(handover, passing) for passing in passings(context, handover))
    for handover in own[-1:]:
        maker = context.window.ops.get(handover.tensor.op)
        if maker and maker.role == "operator" and len(maker.outputs) == 1 and not is_in_pipeline(maker):
            yield _Place(handover, maker=maker)


def _option(context: Context, guess: Guess, place: _Place) -> Option:
    (tensor, reader), step = place.handover, guess.step
    line: Location | None
    if passing := place.passing:
        effect, line = step.effect(tensor, caller=passing.line), passing.line
        advice = f"add {step.text} to what is passed to {passing.call.at(passing.call.node.func).text}"
        writer: Writer = lambda program: passing.argument.appended(step.text)  # noqa: E731
    elif maker := place.maker:
        effect, line, writer = step.effect(tensor), maker.site.location, _at_maker(maker, step)
        advice = f"add {step.text} to the result of {naming.shortened(maker.site.expression)}"
    else:
        effect, line, writer = (
            step.effect(tensor, reader),
            reader.site.location,
            _at_use(context, place.handover, step),
        )
        name = read_source(context, lambda program: code_at(program, context, place.handover)[0].one_line)
        name = naming.shortened(name or written_arguments(reader).get(tensor, ""))
        advice = (
            f"write {receiver(name)}{step.text} in place of {name}"
            if name
            else f"add {step.text} to the tensor"
        )
    writers, assumes = [writer], list(_assumptions(context, guess, place))
    if guess.kind is Kind.REORDERED and call_of(reader).is_a(Family.NORM) and reader.id == context.op.id:
        assumes.append(code_to_come.result_keeps_its_layout(call_of(reader)))
        back = _undoing(step)
        is_here = not (place.passing or place.maker) and "Sequential.forward" not in reader.site.via
        writers = [writer, append(reader, back.text)] if is_here else []
        advice += f", and add {back.text} to the result"
    return Option(
        guess.kind,
        reader,
        tensor,
        advice,
        line,
        Proposal(effect, tuple(writers), tuple(assumes), guess.reading),
        _prior(context, guess, place.handover),
    )


def _assumptions(context: Context, guess: Guess, place: _Place) -> Iterator[Assumption]:
    handover = place.handover
    if guess.is_design:
        yield meant(guess.reading)
    if guess.kind is Kind.UNSQUEEZED and _may_be_labels(context, handover.tensor):
        yield meant("its one value a row is meant for every column")
    # To bring the targets to the result's shape leaves that shape as it is, as a step outside the model does.
    last = call_of(context.window.last)
    result = Handover(last.input, last.op) if last.in_role(Role.TARGET) else handover
    if maker := _model_that_gave(context, result):
        edited = (place.maker or handover.reader).site
        is_inside = (
            edited.model == maker.site.model and bool(edited.module or not edited.via) and not place.passing
        )
        yield code_to_come.other_calls_are_served(maker, is_inside=is_inside)
    batch_first = code_to_come.batch_first_of(context, last)
    if guess.kind is Kind.REORDERED and batch_first is not None and _is_sequence(handover.tensor, last):
        yield code_to_come.result_is_read_with(batch_first=batch_first)


def _model_that_gave(context: Context, handover: Handover) -> Op | None:
    """The operation of a model that gave this tensor, if the failure lies outside that model."""
    model, maker = context.op.site.model, context.window.ops.get(handover.tensor.op)
    while maker and not maker.site.model and maker.inputs and keeps_layout(maker, maker.outputs[0]):
        maker = context.window.ops.get(maker.inputs[0].op)
    return maker if maker and maker.site.model not in ("", model) else None


def _is_sequence(tensor: Version, call: Call) -> bool:
    """Whether its batch and steps are in the order of those that the call was given."""
    return tensor.shape[:2] == call.tensors[0].shape[:2] and tensor.meta.dtype != "bool"


def _may_be_labels(context: Context, tensor: Version) -> bool:
    """One value a row that is set against a row of outputs, which may lack an argmax or be too many."""
    call = context.call
    if call.name in ("eq", "ne") and len({is_float(each.meta.dtype) for each in call.tensors}) > 1:
        return True  # Labels are compared with labels.
    if (
        len(tensor.shape) != 1
        or not call.is_a(Family.BROADCASTING)
        or max(len(each.shape) for each in call.tensors) != 2
    ):
        return False
    is_statistic = any(
        op.name in families.REDUCTIONS - {"argmax", "argmin"} for op, _ in context.trail(tensor, "ndim").hops
    )
    return not is_statistic and (
        call.is_a(Family.COMPARISON) or call.name == "sub" or "int" in tensor.meta.dtype
    )


def _prior(context: Context, guess: Guess, handover: Handover) -> Prior:
    tensor, reader = handover
    if guess.kind is Kind.REORDERED:
        is_mask = tensor.meta.dtype == "bool" or call_of(reader).role_of(tensor) is Role.ATTENTION_MASK
        # With data that was padded sequence first, it is the mask that is out of step.
        is_padded = any(op.name == "pad_sequence" for op, _ in context.trail(tensor, 0).hops)
        is_factor = call_of(reader).is_a(Family.MATRIX_PRODUCT) and tensor == factors_of(call_of(reader))[1]
        is_likely = is_factor or (is_mask and is_padded) or _is_way_back(context, tensor, guess.step)
        return Prior.LIKELY if is_likely else Prior.PLAIN
    if guess.kind is Kind.SELECTED:  # Inside the model, it serves all who call that.
        return Prior.PLAIN if reader.name in families.LAYERS else Prior.UNLIKELY
    # To drop an axis of size 1 is plainer than to add one to the other side.
    return Prior.UNLIKELY if guess.kind is Kind.UNSQUEEZED else Prior.PLAIN


def _is_way_back(context: Context, tensor: Version, step: Step) -> bool:
    """Somebody who has transposed a tensor for one layer tends to forget to transpose its result."""
    shaping = [
        call_of(op) for op, _ in context.trail(tensor, "ndim").hops if not families.keeps_layout(op.name)
    ]
    if len(shaping) < 2 or not shaping[0].is_a(Family.LAYER) or shaping[1].name != "transpose":
        return False
    return step.added == Added("transpose", (shaping[1].dim0, shaping[1].dim1))


def _undoing(step: Step) -> Step:
    assert step.added is not None
    order = step.added.args
    return (
        steps.reordering([order.index(n) for n in range(len(order))])
        if step.added.name == "permute"
        else step
    )


def _at_use(context: Context, handover: Handover, step: Step) -> Writer:
    return lambda program: [
        c for code in code_at(program, context, handover) for c in code.appended(step.text)
    ]


def _at_maker(maker: Op, step: Step) -> Writer:
    def write(program: Program) -> list[Change]:
        code = program.expression(maker)
        # The other items of a row may have the same fault, and were not reached.
        required(not isinstance(code.parent.node, ast.List) and program.serves_one_purpose(code))
        return code.appended(step.text)

    return write


def _on_twins(context: Context, handover: Handover, guess: Guess) -> Option | None:
    """Operands of one shape may all need the step, as the columns of a table and an LSTM's two states do."""
    reader = handover.reader
    twins = [tensor for tensor in dict.fromkeys(data_of(reader)) if tensor.shape == handover.tensor.shape]
    is_pair = call_of(reader).is_a(Family.JOIN, Family.RECURRENT, Family.CELL)
    if (
        is_pair
        and twins[:1] == [handover.tensor]
        and 1 < len(twins) <= _MOST_DIMENSIONS
        and not guess.is_design
    ):
        effect = tuple(part for twin in twins for part in parts_of(guess.step.effect(twin, reader)))
        writers = tuple(_at_use(context, Handover(twin, reader), guess.step) for twin in twins)
        advice = f"add {guess.step.text} to each operand of the shape {twins[0].meta.shape_text}"
        proposal = Proposal(effect, writers, reading=guess.reading)
        return Option(guess.kind, reader, twins[0], advice, reader.site.location, proposal)
    return None


def _in_sequential(context: Context, stretch: Stretch, guess: Guess) -> Iterator[Option]:
    """Between the layers of a Sequential, the one step that has a layer of its own can be put in."""
    tensor, reader = stretch[0]
    if (
        guess.step.added != steps.FLATTEN.added
        or reader.name != "linear"
        or is_in_users_hands(context, stretch[0])
    ):
        return
    built = context.trail(call_of(reader).weight, 0).origin
    is_own = built is not None and built.role == "operator" and not is_built_by_library(built)
    writers = (edits.flatten_before(built),) if built and is_own else ()
    proposal = Proposal(guess.step.effect(tensor, reader), writers, (NO_WEIGHTS_RENUMBERED,), guess.reading)
    line = built.site.location if built and is_own else reader.site.location
    yield Option(
        guess.kind,
        reader,
        tensor,
        f"put nn.Flatten() before {naming.module_name(reader.site)}",
        line,
        proposal,
    )


NO_WEIGHTS_RENUMBERED = NO_WEIGHTS_LOADED._replace(words="no saved weights go by the layers' present numbers")
