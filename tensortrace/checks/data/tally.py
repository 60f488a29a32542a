"""Surveys a few hundred samples at once. Where they are alike, that takes a few calls for each key."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from operator import attrgetter, countOf, itemgetter
from typing import Any

import numpy
import torch
from numpy.typing import NDArray
from torch import Tensor

from tensortrace.checks.data.survey import MOST_EXAMPLES, MOST_GROUPS, Column, Group, Groups, Sort, Survey
from tensortrace.checks.data.values import MOST_KEYS, Form, leaves, numbers_in, parts_of, read

IGNORED = -100
"""The label that PyTorch's losses skip."""
_VOID = 255
_GLANCE = 8
_LARGEST_JOINED = 1 << 14
_dtype_of, _shape_of = attrgetter("dtype"), attrgetter("shape")


def tally(
    survey: Survey,
    indices: Sequence[Any],
    samples: Sequence[Any],
    note_error: Callable[[Any, Exception], None],
) -> None:
    columns: dict[str, tuple[Any, Any]] = {}
    if samples and (alike := _columns_of_alike(samples, "")) is not None:
        columns = {key: (indices, values) for key, values in alike.items()}
        survey.layouts.note(tuple(columns), Group.of(indices))
    else:
        for index, sample in zip(indices, samples, strict=True):
            held = dict(leaves(sample))
            survey.layouts.note(tuple(held), Group.of([index]))
            for key, value in held.items():
                rows, values = columns.setdefault(key, ([], []))
                rows.append(index)
                values.append(value)
    _tally_columns(survey, columns, note_error)


def tally_rows(
    survey: Survey,
    indices: Sequence[Any],
    tables: Sequence[Tensor],
    note_error: Callable[[Any, Exception], None],
) -> None:
    """For samples that are tuples of the rows of some tensors."""
    columns = {f"[{number}]": (indices, table) for number, table in enumerate(tables)}
    survey.layouts.note(tuple(columns), Group.of(indices))
    _tally_columns(survey, columns, note_error)


def _tally_columns(
    survey: Survey, columns: Mapping[str, tuple[Any, Any]], note_error: Callable[[Any, Exception], None]
) -> None:
    for key, (rows, values) in columns.items():
        column = survey.columns.setdefault(key, Column())
        survey.bytes += _all_at_once(column, rows, values) or _one_by_one(column, rows, values, note_error)


def _columns_of_alike(values: Sequence[Any], key: str) -> dict[str, Sequence[Any]] | None:
    """What ``leaves`` would find, if all are plain tuples or dicts with the same keys."""
    if not _are_all(type, values):
        return None
    kind = type(values[0])
    if not (parts := parts_of(values[0], is_whole=not key)):
        is_container = issubclass(kind, tuple | list | dict) or hasattr(kind, "keys")
        return None if is_container and any(parts_of(value, not key) for value in values) else {key: values}
    if (
        kind not in (tuple, dict)
        or (key and kind is tuple)
        or not _are_all(len, values)
        or len(parts) > MOST_KEYS
    ):
        return None
    try:
        inner = [
            list(map(itemgetter(name), values)) for name in (values[0] if kind is dict else range(len(parts)))
        ]
    except KeyError:
        return None
    columns: dict[str, Sequence[Any]] = {}
    for (subscript, _), column in zip(parts, inner, strict=True):
        if key.count("[") > 3 or (found := _columns_of_alike(column, key + subscript)) is None:
            return None
        columns |= found
    return columns


def _all_at_once(column: Column, rows: Sequence[Any], values: Sequence[Any]) -> int:
    """For small values of one type and dtype that differ at most in length. Gives their bytes, or 0."""
    kind = type(values[0])
    is_number = kind in (int, float, bool) or issubclass(kind, numpy.number)
    if isinstance(values, Tensor):
        joined, lengths = numbers_in(values), None
    elif _are_all(type, values) and (is_number or _can_be_joined(values)):
        joined, lengths = _joined(values, is_tensor=kind is Tensor)
    else:
        return 0
    if joined is None or not joined.size or joined.dtype.kind not in "fiub":
        return 0
    form = read(values[0])[0]
    if lengths is None:
        _note_form(column, form, Group.of(rows))
        table = joined.reshape(len(values), -1)
        # NumPy is slow along short rows.
        table, axis = (numpy.ascontiguousarray(table.T), 0) if table.shape[1] < 64 else (table, 1)
        lows, highs, is_many = table.min(axis), table.max(axis), joined.size > len(values)
    else:
        _note_form(column, form, Group.of(rows), first_dim=1)
        _note_lengths(column, len(form.shape), rows, lengths.tolist())
        starts = (lengths.cumsum() - lengths) * (joined.size // len(joined))
        lows, highs = (extreme.reduceat(joined.ravel(), starts) for extreme in (numpy.minimum, numpy.maximum))
        is_many = True
    _note_values(column, rows, lows, highs, joined.dtype.kind == "i" and is_many)
    return joined.nbytes


def _are_all(of: Callable[[Any], Any], values: Sequence[Any]) -> bool:
    """Whether a function gives the same for each."""
    return countOf(map(of, values), of(values[0])) == len(values)


def _can_be_joined(values: Sequence[Any]) -> bool:
    if type(first := values[0]) not in (Tensor, numpy.ndarray):
        return False
    size = first.numel() if isinstance(first, Tensor) else first.size
    return size <= _LARGEST_JOINED and _are_all(_dtype_of, values)


def _joined(values: Sequence[Any], is_tensor: bool) -> tuple[NDArray[Any] | None, NDArray[Any] | None]:
    """Their numbers in one array, with their lengths if these differ."""
    with suppress(RuntimeError, ValueError):
        if not is_tensor:
            return numpy.array(values), None
        if _are_all(_shape_of, values[:_GLANCE]):  # A stack that fails is costly.
            return numbers_in(torch.stack(list(values))), None
    with suppress(RuntimeError, ValueError, IndexError):
        lengths = numpy.array(list(map(itemgetter(0), map(_shape_of, values))))
        if lengths.all():
            return numbers_in(torch.cat(list(values))) if is_tensor else numpy.concatenate(values), lengths
    return None, None


def _one_by_one(
    column: Column, rows: Sequence[Any], values: Sequence[Any], note_error: Callable[[Any, Exception], None]
) -> int:
    """Gives the bytes that they hold."""
    by_form: dict[Form, list[Any]] = {}
    extremes: dict[bool, list[tuple[Any, Any, Any]]] = {}
    size = 0
    for index, value in zip(rows, values, strict=True):
        try:
            form, numbers = read(value)
        except Exception as error:
            note_error(index, error)
            continue
        by_form.setdefault(form, []).append(index)
        if numbers is not None and numbers.size:
            is_labels = numbers.dtype.kind == "i" and numbers.size > 1
            extremes.setdefault(is_labels, []).append((index, numbers.min(), numbers.max()))
            size += numbers.nbytes
        elif isinstance(value, str | bytes):
            size += len(value)
    for form, indices in by_form.items():
        _note_form(column, form, Group.of(indices))
    for is_labels, found in extremes.items():
        indices, lows, highs = map(list, zip(*found, strict=True))
        _note_values(column, indices, numpy.array(lows, float), numpy.array(highs, float), is_labels)
    return size


def _note_lengths(column: Column, rank: int, rows: Sequence[Any], lengths: list[int]) -> None:
    sizes, examples = column.sizes.setdefault((rank, 0), Groups()), dict[int, list[Any]]()
    for index, length in zip(rows, lengths, strict=True):
        examples.setdefault(length, []).append(index)
    for length, indices in list(examples.items())[:MOST_GROUPS]:
        sizes.note(length, Group.of(indices))
    column.extents.setdefault((rank, 0), Group()).add(Group(len(rows), [], min(examples), max(examples)))


def _note_form(column: Column, form: Form, group: Group, first_dim: int = 0) -> None:
    if 0 in form.shape:
        column.marked.note("empty", group)
        return
    rank = len(form.shape)
    column.sorts.note(Sort(form.type, form.dtype, rank), group)
    for dim, size in enumerate(form.shape[first_dim:], first_dim):
        if (rank, dim) not in column.sizes:
            column.sizes[rank, dim], column.extents[rank, dim] = Groups(), Group()
        column.sizes[rank, dim].note(size, group)
        column.extents[rank, dim].add(Group(group.count, [], size, size))


def _note_values(
    column: Column, indices: Sequence[Any], lows: NDArray[Any], highs: NDArray[Any], is_labels: bool
) -> None:
    """A NaN anywhere in a sample makes both of its extremes NaN."""
    lows, highs = lows.astype(float), highs.astype(float)
    marks = {"NaN": numpy.isnan(highs), "inf": highs == numpy.inf, "-inf": lows == -numpy.inf}
    if is_labels:
        marks["ignored"] = (lows == highs) & ((highs == IGNORED) | (highs == _VOID))
    for name, flags in marks.items():
        if flags.any():
            column.marked.note(name, _group(indices, flags.nonzero()[0], highs))
    for groups, values in ((column.lows, lows), (column.highs, highs)):
        rows = numpy.isfinite(values).nonzero()[0]
        # Powers of four keep the groups few.
        orders = (numpy.sign(values[rows]) * ((numpy.frexp(values[rows])[1].clip(-8, 64) + 10) // 2)).astype(
            int
        )
        lowest = int(orders.min(initial=0))
        for order in (numpy.bincount(orders - lowest).nonzero()[0] + lowest).tolist():
            groups.note(order, _group(indices, rows[orders == order], values))


def _group(indices: Sequence[Any], rows: NDArray[Any], values: NDArray[Any]) -> Group:
    chosen = values[rows]
    return Group(
        len(rows),
        [indices[row] for row in rows[:MOST_EXAMPLES].tolist()],
        float(chosen.min()),
        float(chosen.max()),
    )
