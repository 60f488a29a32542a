"""PyTorch's own names for operators and their parameters. tools/generate_signatures.py writes the table."""

from __future__ import annotations

import json
import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

_TABLE = json.loads((files(__package__) / "signatures.json").read_bytes())
ALIASES: dict[str, str] = _TABLE["aliases"]
LEGACY_CONSTRUCTOR = re.compile(r"(Float|Double|Half|BFloat16|Long|Int|Short|Char|Byte|Bool)?Tensor")
_NUMPY_KEYWORDS = {
    "axis": "dim",
    "keepdims": "keepdim",
    "x": "input",
    "a": "input",
    "x1": "input",
    "x2": "other",
}
"""PyTorch's argument parser takes these for any operator."""


class Parameter(NamedTuple):
    keyword: str
    name: str
    """The operator's own name for it, which an alias may spell otherwise."""
    type: str
    """``tensor``, ``ints``, ``other``, ``rest`` for ``*args``, or empty in a function written in Python."""
    is_positional: bool
    is_required: bool
    default: int | None


class Binding(NamedTuple):
    """Which parameter each argument of a call belongs to."""

    parameters: tuple[Parameter, ...]
    positional: tuple[str, ...]
    keywords: tuple[str, ...]
    gathers: bool
    """The last positional parameter takes all further arguments, as in ``view(2, 3)``."""


def plain_form(name: str) -> str:
    """The out-of-place, one-tensor form of an operator: ``_foreach_add_`` is an ``add``."""
    return name if name == "set_" else name.removeprefix("_foreach_").removesuffix("_")


@cache
def canonical(name: str) -> str:
    """The one name for every way to call an operator, such as ``matmul`` for ``linalg_matmul``."""
    return ALIASES.get(plain_form(name), plain_form(name))


@cache
def overloads(name: str) -> list[tuple[Parameter, ...]]:
    table = _TABLE["signatures"]
    return [_parse(line) for line in table.get(plain_form(name)) or table.get(canonical(name), ())]


def _parse(line: str) -> tuple[Parameter, ...]:
    parameters = []
    positional, _, keywords = line.partition("*")
    for is_positional, part in ((True, positional), (False, keywords)):
        for word in part.split():
            word, is_optional, default = word.partition("=")
            word, _, kind = word.partition(":")
            keyword, _, name = word.partition(">")
            value = json.loads(default or "null")
            parameters.append(
                Parameter(keyword, name or keyword, kind, is_positional, not is_optional, value)
            )
    return tuple(parameters)


@lru_cache(maxsize=4096)
def bind(
    name: str, are_tensors: tuple[bool, ...], keywords: tuple[str, ...], is_method: bool
) -> Binding | None:
    """The overload that takes these arguments. ``are_tensors`` has the positional ones first."""
    # A function written in Python passes its options by keyword, so a call with none is to its C++ twin.
    candidates = sorted(overloads(name), key=lambda found: _is_python(found) != bool(keywords))
    count = len(are_tensors) - len(keywords)
    bindings = [
        binding for found in candidates if (binding := _try_overload(found, count, keywords, is_method))
    ]
    # A tensor may stand for a number, and a number for a tensor, so types only choose between overloads.
    return min(bindings, key=lambda binding: _misfits(binding, are_tensors), default=None)


def _is_python(parameters: tuple[Parameter, ...]) -> bool:
    return any(parameter.type in ("", "rest") for parameter in parameters)


def _try_overload(
    parameters: tuple[Parameter, ...], count: int, keywords: tuple[str, ...], is_method: bool
) -> Binding | None:
    by_keyword = {parameter.keyword: parameter.name for parameter in parameters}
    named = [
        by_keyword.get(keyword) or by_keyword.get(_NUMPY_KEYWORDS.get(keyword, "")) for keyword in keywords
    ]
    places = [parameter for parameter in parameters if parameter.is_positional]
    places.sort(key=lambda parameter: is_method and parameter.keyword != "input")  # As in x.where(mask, y).
    last = places[-1].type if places else ""
    gathers = (last == "rest" and count >= len(places)) or (last == "ints" and count > len(places))
    positional = tuple(parameter.name for parameter in places[:count])
    given = [*positional, *named]
    if (count > len(places) and not gathers) or len(set(filter(None, given))) < len(given):
        return None
    if any(parameter.is_required and parameter.name not in given for parameter in parameters):
        return None
    return Binding(parameters, positional, tuple(filter(None, named)), gathers)


def _misfits(binding: Binding, are_tensors: tuple[bool, ...]) -> int:
    types = {parameter.name: parameter.type for parameter in binding.parameters}
    given = [
        *zip(binding.positional, are_tensors, strict=False),
        *zip(reversed(binding.keywords), reversed(are_tensors), strict=False),
    ]
    return sum(types[name] in (("ints", "other") if is_tensor else ("tensor",)) for name, is_tensor in given)
