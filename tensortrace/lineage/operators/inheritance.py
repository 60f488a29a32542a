"""One step of a tensor's history: the input that gave a result its device, dtype, rank or a size."""

from __future__ import annotations

from contextlib import suppress

from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.table import UNKNOWN_FORM, call_of, operator_named
from tensortrace.lineage.operators.traits import NEW, Derivation, Property, Trait, aligned
from tensortrace.lineage.records import Op, Version, versions_in


def traits_of(tensor: Version) -> list[Trait]:
    properties: list[Property] = ["device", "dtype", *range(len(tensor.shape))]
    return [Trait(tensor, name) for name in properties]


def operands_of(op: Op, result: Version) -> list[Version]:
    """The inputs that may have shaped one result, the likeliest first."""
    base = op.kwargs.get("base")
    if result.output and isinstance(base, Version):
        return [base]
    if op.name.startswith("_foreach_") or op.name == "autograd.grad":
        columns = [list(versions_in(arg)) for arg in op.args[op.name == "autograd.grad" :]]
        return [column[result.output] for column in columns if len(column) > result.output]
    operands = list(versions_in(op.args))
    if any(versions_in(tuple(op.kwargs.values()))):
        operands = call_of(op).tensors  # Keywords come in any order.
    if op.name in families.REPLACEMENTS:
        return operands[1 - result.output : 2 - result.output]
    if op.name == "broadcast_tensors":
        return [*operands[result.output : result.output + 1], *operands]
    return operands[:1] if families.is_in_place(op.name) else operands


def derivation(op: Op, trait: Trait) -> Derivation:
    """How an operation made one dimension of its result."""
    if not isinstance(trait.property, int) or op.role == "gap":
        return NEW
    operands = operands_of(op, trait.tensor)
    if not operands or op.name.startswith("new_"):
        return NEW
    if op.name == "set_data" and (before := op.inputs[0]).shape == trait.tensor.shape:
        return aligned([before], trait.tensor, trait.property)  # New values for a weight leave it its sizes.
    rule = operator_named(op.name).axes
    # A write through a view leaves its base's layout alone.
    is_base = trait.tensor.output and "base" in op.kwargs
    if rule and not is_base and not op.name.startswith("_foreach_"):
        with suppress(*UNKNOWN_FORM):
            return rule(call_of(op), trait.tensor, trait.property)
    return aligned(operands, trait.tensor, trait.property)


def source_of(op: Op, trait: Trait) -> Trait | None:
    """Where ``op`` took a trait of its result from, or None when the trait began there."""
    if op.role == "gap":
        return _across_gap(op, trait)
    if isinstance(trait.property, int):
        how, sources = derivation(op, trait)
        return Trait(*sources[0]) if how == "same" else None
    operands = operands_of(op, trait.tensor)
    name = families.family(op.name)
    if trait.property == "ndim":
        if name == "embedding" or (name == "stack" and operands):
            return Trait(operands[0], "ndim")  # These always add one, so the rank was settled earlier.
        if op.name.startswith("new_"):
            return None
        if name not in families.BROADCASTING and name not in families.MATRIX_PRODUCTS:
            operands = operands[:1]
    elif trait.property == "dtype":
        if name in families.OWN_DTYPE:
            return None
        if name == "embedding":
            operands = operands[1:]  # Its table decides, even where the ids have the same dtype.
        # A tensor with dimensions outranks a 0-dim one in promotion.
        operands = sorted(operands, key=lambda operand: not operand.shape)
    if name in families.JOINS:
        operands = sorted(
            operands, key=lambda operand: 0 in operand.shape
        )  # An empty seed only follows suit.
    candidates = (Trait(operand, trait.property) for operand in operands)
    return next((candidate for candidate in candidates if candidate.value == trait.value), None)


def _across_gap(gap: Op, trait: Trait) -> Trait | None:
    for route in gap.routes:
        if (route.output, route.property) == (trait.tensor.output, trait.property):
            source = gap.args[route.source]
            if isinstance(source, Version):
                return Trait(source, trait.property if route.dimension is None else route.dimension)
    return None
