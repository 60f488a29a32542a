"""What is legal, and seldom meant. An edit that does it is never sure, and yields to a plainer one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from tensortrace.lineage.axes.facts import Facts
from tensortrace.lineage.axes.layouts import Layouts
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.operators.catalogue.products import factors_of
from tensortrace.lineage.operators.description import Call, Family, Role
from tensortrace.lineage.records import Op

_ONE_NUMBER_TWICE = re.compile(r"[(, ](-?\d), ?\1\)$")


def oddities(
    layouts: Layouts, edited: Sequence[Facts], changed: Sequence[Facts], failed: Call
) -> Iterator[bool]:
    """``changed`` are the calls that would differ, up to the one that ``failed``. Some are ``edited``."""
    last = changed[-1]
    for facts in edited:
        call = facts.call
        along = [layouts.meaning(layouts.at(axis)) for axis in facts.along]
        yield call.is_a(Family.JOIN) and _is_odd_join(layouts, facts)
        yield call.name == "getitem" and call.op.id >= 0 and _cuts_the_batch(layouts, facts, last)
        # A model treats each sample by itself.
        yield (
            call.is_a(Family.REDUCTION)
            and Meaning.BATCH in along
            and bool(call.op.site.module_type)
            and not call.get("keepdim")
        )
        if call.is_a(Family.TRANSPOSE) and call.op.id < 0:
            yield from _odd_moves(layouts, call, changed)
    for facts in changed:
        yield _hides_queries(layouts, facts.call)
    yield _masks_features(layouts, last)
    # No step makes a picture of a single number.
    is_added = any(facts.call.op.id < 0 for facts in edited)
    yield is_added and failed.is_a(Family.CONVOLUTION) and not failed.input.shape
    yield is_added and last.call.is_a(Family.CLASS_LOSS) and last.call.input.shape[1:2] == (1,)  # One class.
    yield failed.is_a(Family.JOIN) and _are_row_and_column(failed)
    if last.call.name == "linear" and last.call.input.shape != failed.input.shape:
        yield 1 in last.call.input.shape[1:-1]
        # Features are not fed to a layer one by one.
        *_, before_last, width = None, *layouts.of(last.call.input)
        # Rows that have several values more likely meet a layer that was built too narrow.
        yield width.size == 1 and len(failed.input.shape) > 1
        yield width.size == 1 and before_last is not None and layouts.meaning(before_last) is Meaning.FEATURES
    if last.call.is_a(Family.BROADCASTING, Family.MATRIX_PRODUCT):
        # One operand is brought to the other's dimensions, and not both to more.
        most = max(len(each.shape) for each in failed.tensors)
        yield most > 1 and any(len(each.shape) > most for each in last.call.op.outputs)
        # Operands with equally many dimensions were lined up on purpose, and dropping one shifts the others.
        was_lined_up = most > 2 and all(len(each.shape) == most for each in failed.tensors)
        yield was_lined_up and len({len(each.shape) for each in last.call.tensors}) > 1
    if last.call.is_a(Family.MATRIX_PRODUCT):
        yield from _odd_products(layouts, last.call, failed)


def _are_row_and_column(call: Call) -> bool:
    """Either may be the one to turn."""
    shapes = [tensor.shape for tensor in call.tensors]
    ones = {tuple(size == 1 for size in shape) for shape in shapes}
    return len(shapes) == 2 and ones == {(True, False), (False, True)}


def _cuts_the_batch(layouts: Layouts, facts: Facts, last: Facts) -> bool:
    batches = [layouts.at(each.axis) for each in last.expects if each.meaning is Meaning.BATCH]
    sources = {part for batch in batches for part in (batch, *batch.parts)}
    cut = [layouts.at(axis) for axis in facts.along]
    return any(layouts.meaning(each) is Meaning.BATCH or each in sources for each in cut)


def _is_odd_join(layouts: Layouts, facts: Facts) -> bool:
    """Pictures are seldom put side by side, and a model adds no samples to its batch."""
    call = facts.call
    alike = (tensor for tensor in call.tensors if len(tensor.shape) == len(call.tensors[0].shape))
    along = {layouts.meaning(layouts.of(tensor)[axis.number]) for tensor in alike for axis in facts.along}
    is_first = any(axis.number == 0 for axis in facts.along) and along <= {Meaning.BATCH, Meaning.UNKNOWN}
    return Meaning.SPACE in along or (is_first and bool(call.op.site.module_type))


def _masks_features(layouts: Layouts, facts: Facts) -> bool:
    """A mask is for samples, steps or places, unless it was made from the features."""
    pairs = (each for pair in facts.meets for each in (pair, pair[::-1]))
    return any(
        mask.tensor.meta.dtype == "bool"
        and mask.size != 1
        and layouts.meaning(layouts.at(data)) is Meaning.FEATURES
        and layouts.meaning(layouts.at(mask)) is not Meaning.FEATURES
        for mask, data in pairs
    )


def _odd_moves(layouts: Layouts, call: Call, changed: Sequence[Facts]) -> Iterator[bool]:
    """The batch stays first and the features last, unless a call wants them elsewhere."""
    given, made = (layouts.of(tensor) for tensor in (call.input, call.op.outputs[0]))
    if [each for each in given if each.size != 1] == [each for each in made if each.size != 1]:
        return
    expected = {(each.meaning, each.axis.number) for facts in changed for each in facts.expects}
    is_product = any(
        facts.call.is_a(Family.MATRIX_PRODUCT) or facts.call.name == "einsum" for facts in changed
    )
    first = layouts.meaning(given[0])
    is_batch = (
        first is Meaning.BATCH and not is_product
        if len(given) == 2
        else first in (Meaning.BATCH, Meaning.UNKNOWN)
    )
    is_wanted = (Meaning.STEPS, 0) in expected or layouts.meaning(made[0]) is Meaning.BATCH
    yield is_batch and made[0] is not given[0] and not is_wanted
    is_wanted = (
        is_product
        or not expected.isdisjoint({(Meaning.FEATURES, 1), (Meaning.CLASSES, 1)})
        or bool(changed[-1].meets)
    )
    yield layouts.meaning(given[-1]) is Meaning.FEATURES and made[-1] is not given[-1] and not is_wanted
    yield call.name == "transpose" and abs(call.dim0 - call.dim1) > 1


def _hides_queries(layouts: Layouts, call: Call) -> bool:
    """Of the two like axes of attention's scores, a mask with only one hides keys, which come last."""
    masks = (
        call.in_role(Role.MASK, Role.ATTENTION_MASK)
        if call.is_a(Family.BROADCASTING) or "dot" in call.name
        else ()
    )
    if not any(len(mask.shape) > 2 and mask.shape[-1] == 1 != mask.shape[-2] for mask in masks):
        return False
    if "dot" in call.name:
        return True
    axes = layouts.of(call.input)[-2:]
    return len(axes) == 2 and layouts.are_one(*axes)


def _odd_products(layouts: Layouts, call: Call, failed: Call) -> Iterator[bool]:
    """Batches of sequences are multiplied along their features, each head by itself."""
    (left, right), old = factors_of(call), factors_of(failed)[0]
    meanings = [layouts.meaning(each) for tensor in (left, right) for each in layouts.of(tensor)[-2:]]
    yield len(left.shape) > 3 and Meaning.HEADS in meanings
    is_turned = len(left.shape) > 2 and left.shape[-2:] == old.shape[:-3:-1] != old.shape[-2:]
    yield is_turned and len(set(failed.tensors)) > 1 and not meanings[1].suits(Meaning.FEATURES)


def swaps_with_itself(op: Op) -> bool:
    """As ``x.transpose(1, 1)`` does. ``x.transpose(dim, -1)`` may rightly do nothing for some ``dim``."""
    return op.name == "transpose" and not op.site.via and bool(_ONE_NUMBER_TWICE.search(op.site.expression))
