"""The catalogue's families as sets of recorded names, with aliases, for code that binds no call."""

from __future__ import annotations

from tensortrace.lineage.operators.description import OPERATORS, Family
from tensortrace.lineage.operators.signatures import ALIASES, canonical
from tensortrace.lineage.operators.table import operator_named


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _members(family: Family) -> frozenset[str]:
    return frozenset(name for name in (*OPERATORS, *ALIASES) if family in operator_named(name).families)


ARITHMETIC = _members(Family.ARITHMETIC)
COMPARISONS = _members(Family.COMPARISON)
BROADCASTING = _members(Family.BROADCASTING)
UNARY = _members(Family.UNARY)
OWN_DTYPE = _members(Family.OWN_DTYPE)
CASTS = _members(Family.CAST)
MOVES = _members(Family.MOVE)
TRANSPOSES = _members(Family.TRANSPOSE)
RESHAPES = _members(Family.RESHAPE)
REDUCTIONS = _members(Family.REDUCTION)
JOINS = _members(Family.JOIN)
SPLITS = _members(Family.SPLIT)
MATRIX_PRODUCTS = _members(Family.MATRIX_PRODUCT)
LAYERS = _members(Family.LAYER)
CONVOLUTIONS = _members(Family.CONVOLUTION)
POOLS = _members(Family.POOL)
RECURRENT = _members(Family.RECURRENT)
POINTWISE_LOSSES = _members(Family.POINTWISE_LOSS)
SAME_SHAPE_LOSSES = _members(Family.SAME_SHAPE_LOSS)
CLASS_LOSSES = _members(Family.CLASS_LOSS)
VIEWS = (RESHAPES | TRANSPOSES | SPLITS) | names(
    "getitem detach squeeze unsqueeze expand expand_as narrow select unbind diagonal unfold real imag "
    "as_strided contiguous"
)
"""Their results may use the first operand's memory."""
REPLACEMENTS = names("set_data set_ swap_tensors")
"""Operators after which the first tensor is, in all but identity, the second."""
BACKWARD = names("backward autograd.grad")
_NO_WRITE = REPLACEMENTS | names(
    "requires_grad_ detach_ share_memory_ squeeze_ unsqueeze_ t_ transpose_ swapaxes_ swapdims_ "
    "resize_ resize_as_ as_strided_"
)

family = canonical


def is_in_place(name: str) -> bool:
    return name == "setitem" or name.endswith("_")


def writes_in_place(name: str) -> bool:
    """Whether it changes its first operand's values, and not only how they are laid out."""
    return is_in_place(name) and name not in _NO_WRITE


def keeps_layout(name: str) -> bool:
    """Whether a result with the first operand's metadata has every dimension from that operand."""
    base = canonical(name)
    if base in TRANSPOSES or base in REPLACEMENTS:
        return False
    return is_in_place(name) or base in BROADCASTING or base in UNARY or base in CASTS
