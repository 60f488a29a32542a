"""Walks long chains of packed records without unpacking them. Each agrees with ``inheritance.source_of``."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

from tensortrace.lineage.operators import families
from tensortrace.lineage.store.packing import DETAILS, KEYWORDS, NAME, SEQUENCE, VALUES, Packed, Record

_KEEP_ROWS = families.LAYERS - families.RECURRENT | {"matmul", "mm", "bmm"}
_NEVER_PASS = families.REPLACEMENTS | families.OWN_DTYPE
keeps_layout = cache(families.keeps_layout)


def skip_unchanged(records: Mapping[int, Record], version: Packed, floor: int = 0) -> tuple[Packed, int]:
    """Pass operations that change no metadata at all, such as an optimizer's updates, down to an id."""
    steps = 0
    while (
        version[0] >= floor
        and type(record := records.get(version[0])) is tuple
        and _has_plain_operand(record)
    ):
        first = record[VALUES]
        if type(first) is not tuple or not keeps_layout(record[NAME]):
            break
        if version[1] == 1 and record[KEYWORDS][-1:] == ("base",):  # It was written through a view.
            first = record[-1]
        elif first[0] == SEQUENCE and len(first) > version[1] + 1:
            first = first[version[1] + 1]
        elif version[1]:
            break
        if type(first) is not tuple or type(first[0]) is not int or first[2] != version[2]:
            break
        version, steps = first, steps + 1
    return version, steps


def skip_passing(records: Mapping[int, Record], version: Packed, name: str | int) -> tuple[Packed, int]:
    """Pass operations whose first operand hands on one property: ``device``, ``dtype`` or a dimension."""
    steps = 0
    while type(record := records.get(version[0])) is tuple and _has_plain_operand(record):
        first, meta = record[VALUES], version[2]
        if record[NAME] in families.JOINS and name in ("device", "dtype"):
            first = _first_part(first)
        if version[1] or type(first) is not tuple or type(first[0]) is not int or record[NAME] in _NEVER_PASS:
            break
        if name == "device":
            passes = first[2][0] == meta[0]
        elif name == "dtype":
            passes = (
                first[2][1] == meta[1] and (first[2][2] or not meta[2]) and record[NAME] != "autograd.grad"
            )
        elif first[2][2] == meta[2] and keeps_layout(record[NAME]):
            passes = True
        else:
            before, after = first[2][2] or [], meta[2] or []
            same_rows = len(before) == len(after) > 1 and before[0] == after[0]
            passes = (
                name in (0, "ndim")
                and same_rows
                and record[NAME] in _KEEP_ROWS
                and "conv" not in record[NAME]
            )
        if not passes:
            break
        version, steps = first, steps + 1
    return version, steps


def _first_part(parts: Any) -> Any:
    """Of a join. An empty or 0-dim one only follows the others."""
    first = parts[1] if type(parts) is tuple and parts[0] == SEQUENCE and len(parts) > 1 else None
    return first if type(first) is tuple and type(first[0]) is int and all(first[2][2] or (0,)) else None


def _has_plain_operand(record: Packed) -> bool:
    return record[DETAILS] is None and len(record) > VALUES + len(record[KEYWORDS])
