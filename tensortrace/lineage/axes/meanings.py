"""What an axis is, and what each operator takes the axes of its tensors for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from tensortrace.lineage.operators.axes import index_items, is_mask
from tensortrace.lineage.operators.description import Call, Family, Role
from tensortrace.lineage.operators.traits import Axis
from tensortrace.lineage.records import UNKNOWN_END, UNKNOWN_INTEGER, Op, Slice, Version


class Meaning(Enum):
    """The value is what a finding calls it."""

    BATCH = "batch"
    STEPS = "steps"
    SPACE = "rows or columns"
    """What a convolution or a pool slides along."""
    FEATURES = "features"
    """Also channels: a layer's width."""
    CLASSES = "classes"
    HEADS = "heads"
    LAYERS = "layers"
    """The first dimension of a recurrent layer's state."""
    UNKNOWN = ""

    def suits(self, other: Meaning) -> bool:
        """A picture's patches become steps, and a layer's features are scores for classes."""
        return self is other or any({self, other} <= alike for alike in _ALIKE)


_ALIKE = ({Meaning.STEPS, Meaning.SPACE}, {Meaning.FEATURES, Meaning.CLASSES, Meaning.HEADS})


class Firmness(IntEnum):
    GUESS = auto()
    """The operator works whatever the axis is. Most programs have this there."""
    USUAL = auto()
    """Something else there is odd, and can be right."""
    FIRM = auto()
    """Something else there is a fault."""


class Expectation(NamedTuple):
    axis: Axis
    meaning: Meaning
    firmness: Firmness = Firmness.FIRM


def expectations(call: Call) -> Iterator[Expectation]:
    """Of its operands first, and then of its results."""
    op = call.op
    if op.batch:
        yield from _of_batch(op)
    elif call.is_a(Family.CONVOLUTION, Family.POOL):
        yield from _of_maps(call)
    elif call.is_a(Family.RECURRENT):
        yield from _of_sequences(call)
    elif call.is_a(Family.CELL):
        for tensor in (call.input, *call.in_role(Role.STATE), *op.outputs):
            yield from _at(tensor, Firmness.FIRM, {-1: Meaning.FEATURES})
            yield from _at(tensor, Firmness.USUAL, {-2: Meaning.BATCH})
    elif call.name in ("linear", "embedding"):
        yield from _of_rows(call)
    elif call.is_a(Family.NORM):
        is_last = call.name in ("layer_norm", "rms_norm")
        place = -1 if is_last else 1
        if not is_last or len(call.normalized_shape) == 1:
            yield from _at(call.input, Firmness.USUAL, {place: Meaning.FEATURES})
    elif call.name == "scaled_dot_product_attention":
        for tensor in (call.query, call.key, call.value):
            yield from _at(tensor, Firmness.FIRM, {-2: Meaning.STEPS, -1: Meaning.FEATURES})
    elif call.name == "multi_head_attention_forward" and len(call.query.shape) == 3:
        for tensor in (call.query, call.key, call.value):
            yield from _at(tensor, Firmness.FIRM, {0: Meaning.STEPS, 1: Meaning.BATCH, 2: Meaning.FEATURES})
    elif call.name == "pad_sequence":
        steps = int(bool(call.batch_first))
        for result in op.outputs:
            yield from _at(result, Firmness.FIRM, {steps: Meaning.STEPS, 1 - steps: Meaning.BATCH})
    elif call.name == "_pack_padded_sequence":
        steps = int(bool(call.batch_first))
        yield from _at(call.input, Firmness.FIRM, {steps: Meaning.STEPS, 1 - steps: Meaning.BATCH})
    elif call.name == "ctc_loss":
        yield from _at(call.log_probs, Firmness.FIRM, {0: Meaning.STEPS, 1: Meaning.BATCH})
    elif call.is_a(Family.CLASS_LOSS) and len(call.input.shape) > 1:
        yield from _at(call.input, Firmness.USUAL, {0: Meaning.BATCH})
        # A contrastive loss has the samples of the batch for its classes.
        is_square = call.input.shape[0] == call.input.shape[1]
        yield from _at(call.input, Firmness.GUESS if is_square else Firmness.USUAL, {1: Meaning.CLASSES})
    elif call.in_role(Role.TARGET):
        yield from _at(call.input, Firmness.GUESS, {0: Meaning.BATCH})
    elif takes_a_batch(call):
        for piece in op.outputs:
            yield from _at(piece, Firmness.GUESS, {0: Meaning.BATCH})


def takes_a_batch(call: Call) -> bool:
    """Whether code outside a model takes some of a tensor's rows, as a training loop with no loader does."""
    site = call.op.site
    if call.name != "getitem" or site.module_type:
        return call.is_a(Family.SPLIT) and not site.module_type and call.get("dim", 0) == 0
    rows = index_items(call.input, call.index)[0][0]
    if isinstance(rows, Slice):
        return rows.start is not None and (rows.stop or 0) > 0
    return (
        not is_mask(rows) and not isinstance(rows, int | None) and rows not in (UNKNOWN_INTEGER, UNKNOWN_END)
    )


def _at(tensor: Version, firmness: Firmness, meanings: dict[int, Meaning]) -> Iterator[Expectation]:
    ndim = len(tensor.shape)
    for number, meaning in meanings.items():
        if -ndim <= number < ndim:
            yield Expectation(Axis(tensor, number % ndim), meaning, firmness)


def _of_batch(op: Op) -> Iterator[Expectation]:
    """A collate function of the user's may put the samples anywhere, so only their count shows where."""
    assert op.batch is not None
    (tensor,), count = op.outputs, len(op.batch.indices)
    if op.batch.column(op.key) and tensor.shape[:1] == (count,):
        yield Expectation(Axis(tensor, 0), Meaning.BATCH)
    elif count in tensor.shape:
        yield Expectation(Axis(tensor, tensor.shape.index(count)), Meaning.BATCH, Firmness.GUESS)


def _of_maps(call: Call) -> Iterator[Expectation]:
    sides = int(re.findall(r"(\d)d", call.name)[0])
    # People pool along any axis, and over features too.
    firmness = Firmness.FIRM if call.is_a(Family.CONVOLUTION) else Firmness.GUESS
    for tensor in (call.input, *call.op.outputs):
        yield from _at(tensor, firmness, {-sides - 1: Meaning.FEATURES})
        yield from _at(tensor, min(firmness, Firmness.USUAL), {-sides - 2: Meaning.BATCH})
        yield from _at(tensor, firmness, dict.fromkeys(range(-sides, 0), Meaning.SPACE))


def _of_sequences(call: Call) -> Iterator[Expectation]:
    for tensor in (call.input, *call.op.outputs[:1]):
        yield from _at(tensor, Firmness.FIRM, {-1: Meaning.FEATURES})
        if len(tensor.shape) == 3:
            steps = int(bool(call.batch_first))
            yield from _at(tensor, Firmness.FIRM, {steps: Meaning.STEPS, 1 - steps: Meaning.BATCH})
    for state in (*call.in_role(Role.STATE), *call.op.outputs[1:]):
        yield from _at(state, Firmness.FIRM, {0: Meaning.LAYERS, 1: Meaning.BATCH, 2: Meaning.FEATURES})


def _of_rows(call: Call) -> Iterator[Expectation]:
    if call.name == "linear":
        yield from _at(call.input, Firmness.FIRM, {-1: Meaning.FEATURES})
    for result in call.op.outputs:
        yield from _at(result, Firmness.FIRM, {-1: Meaning.FEATURES})
        leading = (Meaning.BATCH, Meaning.STEPS) if len(result.shape) == 3 else (Meaning.BATCH,)
        yield from _at(result, Firmness.GUESS, dict(enumerate(leading[: len(result.shape) - 1])))
