"""One change of layout that the search tries, and what a cause is told about the one that it found."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from tensortrace.diagnose.engine.candidates import Side
from tensortrace.diagnose.engine.proposals import Proposal
from tensortrace.lineage.operators.signatures import canonical
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.lineage.written import parsed_expression


class Kind(Enum):
    REORDERED = auto()
    """A transpose is added, or one that is there is corrected."""
    SQUEEZED = auto()
    UNSQUEEZED = auto()
    FLATTENED = auto()
    SELECTED = auto()
    """One step or layer is taken, or the mean of all."""
    DIMENSION = auto()
    """A call works along another one."""
    KEEPDIM = auto()
    JOIN = auto()
    """``cat`` for ``stack``, or the reverse."""
    BATCH_KEPT = auto()
    """A flatten that keeps the batch, in place of a reshape."""
    SIZES = auto()
    """The sizes that a call lists are in another order."""
    SIZE_READ = auto()
    BATCH_FIRST = auto()
    PRODUCT = auto()
    SWAPPED = auto()
    OTHER_TENSOR = auto()


class Prior(IntEnum):
    """It orders the choices, and makes none of them sure."""

    LIKELY = auto()
    PLAIN = auto()
    UNLIKELY = auto()


@dataclass(frozen=True)
class Option:
    kind: Kind
    op: Op
    """The call that is changed, or that takes the tensor to which a step is added."""
    tensor: Version | None
    advice: str
    place: Location | None
    proposal: Proposal
    prior: Prior = Prior.PLAIN


@dataclass(frozen=True, kw_only=True)
class Found(Side):
    option: Option

    @property
    def op(self) -> Op:
        return self.option.op

    def is_a(self, *kinds: Kind) -> bool:
        return self.option.kind in kinds


def is_users_call(op: Op) -> bool:
    """Whether the user's line spells the operator out, so that its arguments can be changed there."""
    node, name = parsed_expression(op.site.expression), canonical(op.name)
    if op.site.via[:1] == (f"{op.site.module_type}.forward",):
        return False  # A layer may be kept under its operator's name, as ``self.flatten`` is.
    if isinstance(node, ast.Call):
        return (
            canonical(getattr(node.func, "attr", "") or getattr(node.func, "id", "")) == name
            or not op.site.via
        )
    return node is not None and not op.site.via
