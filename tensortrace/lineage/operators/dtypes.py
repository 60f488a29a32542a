"""What operators demand of their operands' dtypes. The tests hold each demand against real calls."""

from __future__ import annotations

from typing import NamedTuple

from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Call, Family, Role
from tensortrace.lineage.records import Version

_INTEGERS = ("int64", "int32")
_HALVES = frozenset({"float16", "bfloat16"})
BY_ROLE = {
    Role.INDEX: _INTEGERS,
    Role.COUNTS: _INTEGERS,
    Role.LENGTHS: _INTEGERS,
    Role.SUBSCRIPT: (*_INTEGERS, "bool", "uint8"),
    Role.CLASSES: ("int64", "uint8"),
    Role.MASK: ("bool",),
    Role.ATTENTION_MASK: ("bool", "float16", "bfloat16", "float32", "float64"),
}
"""The first is the one to convert to."""
_ATTENTION = families.names("scaled_dot_product_attention multi_head_attention_forward")
_ONE_DTYPE = _ATTENTION | families.names(
    "binary_cross_entropy cdist grid_sample index_add index_copy index_put masked_scatter "
    "scatter scatter_add scatter_reduce"
)
_FLOATS_ONLY = _ATTENTION | families.names(
    "softmax log_softmax mean std var norm linalg_norm linalg_vector_norm cdist grid_sample"
)


class WrongDtype(NamedTuple):
    tensor: Version
    wanted: str


def misfit_of(call: Call) -> WrongDtype | None:
    """The first operand whose dtype the call is known to refuse."""
    return misfit_for_role(call) or _wrong_kind(call) or _differing(call) or _too_narrow_to_write(call)


def misfit_for_role(call: Call) -> WrongDtype | None:
    for tensor in call.tensors:
        taken = BY_ROLE.get(call.role_of(tensor), ())
        if taken and tensor.meta.dtype not in taken:
            return WrongDtype(tensor, taken[0])
    return None


def holds_values(call: Call, tensor: Version) -> bool:
    """Whether the call computes with it. Indices, labels and masks only say where."""
    role = call.role_of(tensor)
    return role not in BY_ROLE or (role is Role.ATTENTION_MASK and tensor.meta.dtype != "bool")


def is_whole(dtype: str) -> bool:
    return "int" in dtype or dtype == "bool"


def _values(call: Call) -> list[Version]:
    return [tensor for tensor in call.tensors if call.role_of(tensor) not in BY_ROLE]


def _wrong_kind(call: Call) -> WrongDtype | None:
    values = _values(call)
    if call.is_a(Family.LOGIC) and call.is_a(Family.WHOLE_NUMBERS):
        return next(
            (WrongDtype(tensor, "bool") for tensor in values if not is_whole(tensor.meta.dtype)), None
        )
    if call.name in ("sub", "neg"):
        return next((WrongDtype(tensor, "float32") for tensor in values if tensor.meta.dtype == "bool"), None)
    is_loss = call.is_a(Family.CLASS_LOSS, Family.SAME_SHAPE_LOSS)
    if (is_loss or call.is_a(Family.NORM) or call.name in _FLOATS_ONLY) and not call.get("dtype"):
        return next((WrongDtype(tensor, "float32") for tensor in values if is_whole(tensor.meta.dtype)), None)
    return None


def _differing(call: Call) -> WrongDtype | None:
    if not (call.is_a(Family.LAYER, Family.MATRIX_PRODUCT) or call.name in _ONE_DTYPE):
        return None
    values = _values(call)
    dtypes = {tensor.meta.dtype for tensor in values}
    # Autocast converts these itself, and a norm takes half-precision data with float32 weights.
    if len(dtypes) < 2 or (
        dtypes <= _HALVES | {"float32"} and (call.op.site.autocast or call.is_a(Family.NORM))
    ):
        return None
    wanted = (call.in_role(Role.WEIGHT) or values)[0].meta.dtype
    return next(WrongDtype(tensor, wanted) for tensor in values if tensor.meta.dtype != wanted)


def _too_narrow_to_write(call: Call) -> WrongDtype | None:
    """Arithmetic in place cannot put fractions into integers."""
    if not (call.is_a(Family.ARITHMETIC) and families.is_in_place(call.op.name)):
        return None
    has_fractions = call.name == "div" and not call.get("rounding_mode")
    has_fractions |= not all(is_whole(tensor.meta.dtype) for tensor in call.tensors)
    return WrongDtype(call.input, "float32") if has_fractions and is_whole(call.input.meta.dtype) else None
