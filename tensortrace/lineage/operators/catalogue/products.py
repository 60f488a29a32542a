"""Matrix products and linear algebra."""

from __future__ import annotations

from tensortrace.lineage.operators.axes import (
    einsum_labels,
)
from tensortrace.lineage.operators.description import Call, Clash, Family, Role, describe
from tensortrace.lineage.operators.rules import (
    broadcast,
    equal,
    first_of,
    has_ndim,
    has_ndim_from,
)
from tensortrace.lineage.operators.traits import NEW, Derivation, Trait, axis_of, taken_from
from tensortrace.lineage.records import Version

_FACTORS: dict[str, tuple[str, str]] = {}


def factors_of(call: Call) -> tuple[Version, Version]:
    left, right = _FACTORS[call.name]
    return call.get(left), call.get(right)


def _describe_product(name: str, left: str, right: str, ndims: tuple[int, int] | None = None) -> None:
    _FACTORS[name] = left, right

    def axes(call: Call, result: Version, dimension: int) -> Derivation:
        first, second = factors_of(call)
        tail = [(factor, n) for factor, n in ((first, -2), (second, -1)) if len(factor.shape) > 1]
        from_end = dimension - len(result.shape)
        if -from_end <= len(tail):
            return taken_from(*tail[from_end], result, dimension)
        batch = from_end + len(tail) - 2
        matches = len(first.shape) >= -batch and first.shape[batch] == result.shape[dimension]
        return taken_from(first if matches else second, batch, result, dimension)

    def demands(call: Call) -> Clash | None:
        first, second = factors_of(call)
        if ndims and (clash := has_ndim(first, ndims[0]) or has_ndim(second, ndims[1])):
            return clash
        batch = equal(first, 0, second, 0) if ndims == (3, 3) else broadcast(first, second, skip=2)
        return equal(first, -1, second, -min(2, len(second.shape))) or batch

    describe(name, Family.MATRIX_PRODUCT, roles={right: Role.RIGHT_FACTOR}, axes=axes, demands=demands)


_describe_product("matmul", "input", "other")
_describe_product("mm", "input", "mat2", (2, 2))
_describe_product("bmm", "input", "mat2", (3, 3))
_describe_product("mv", "input", "vec", (2, 1))
_describe_product("dot", "input", "tensor", (1, 1))
_describe_product("addmm", "mat1", "mat2", (2, 2))
_describe_product("baddbmm", "batch1", "batch2", (3, 3))
_describe_product("addmv", "mat", "vec", (2, 1))


def equation_of(call: Call) -> str:
    equation = call.input if isinstance(call.input, str) else call.input[0]
    if not isinstance(equation, str):
        raise ValueError("no equation")
    return equation.replace(" ", "")


def _summed(call: Call, result: Version, dimension: int) -> Derivation:
    inputs, output = einsum_labels(equation_of(call), call.tensors)
    for operand, labels in zip(call.tensors, inputs, strict=True):
        if output[dimension] in labels:
            derivation = taken_from(operand, labels.index(output[dimension]), result, dimension)
            if derivation.how == "same":
                return derivation
    return NEW


def _labels_agree(call: Call) -> Clash | None:
    equation, tensors = equation_of(call), call.tensors
    terms = zip(tensors, equation.partition("->")[0].split(","), strict=True)
    if clash := first_of(has_ndim(tensor, len(term)) for tensor, term in terms if "." not in term):
        return clash
    seen: dict[str, Trait] = {}
    for tensor, labels in zip(tensors, einsum_labels(equation, tensors)[0], strict=True):
        for number, label in enumerate(labels):
            axis = Trait(tensor, number)
            if axis.value != 1 and seen.setdefault(label, axis).value != axis.value:
                return Clash(seen[label], axis)
    return None


def _square(call: Call) -> Clash | None:
    matrix = call.input
    if (clash := has_ndim_from(matrix, 2)) or matrix.shape[-1] == matrix.shape[-2]:
        return clash
    return Clash(axis_of(matrix, -1), None, matrix.shape[-2], "a square matrix", matrix.meta.shape_text)


def _solvable(call: Call) -> Clash | None:
    matrix, values = call.input, call.B
    if (clash := _square(call)) or not call.left:
        return clash
    are_vectors = len(values.shape) == 1 or values.shape == matrix.shape[:-1]
    return equal(matrix, -1, values, -1 if are_vectors else -2)


def _pairs_of_rows(call: Call, result: Version, dimension: int) -> Derivation:
    from_end = dimension - len(result.shape)
    if from_end >= -2:
        return taken_from(call.x1 if from_end == -2 else call.x2, -2, result, dimension)
    matches = len(call.x1.shape) >= -from_end and call.x1.shape[from_end] == result.shape[dimension]
    return taken_from(call.x1 if matches else call.x2, from_end, result, dimension)


def _same_width(call: Call) -> Clash | None:
    first, second = call.x1, call.x2
    ndims = has_ndim_from(first, 2) or has_ndim_from(second, 2)
    return ndims or equal(first, -1, second, -1) or broadcast(first, second, skip=2)


describe("cdist", axes=_pairs_of_rows, demands=_same_width)
describe("einsum", axes=_summed, demands=_labels_agree)
describe(
    "logdet cholesky linalg_inv linalg_det linalg_slogdet linalg_cholesky "
    "linalg_eig linalg_eigh linalg_eigvals linalg_eigvalsh linalg_matrix_exp linalg_matrix_power",
    demands=_square,
)
describe("linalg_solve linalg_solve_triangular", demands=_solvable)
