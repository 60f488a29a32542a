"""What to call an axis: as the user's code does, or else by what it is."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from tensortrace.lineage.axes.layouts import Dimension, Layouts
from tensortrace.lineage.axes.meanings import Firmness, Meaning
from tensortrace.lineage.axes.size_reads import frame_of, written_sizes
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.traits import Axis
from tensortrace.lineage.records import Op, Version
from tensortrace.lineage.written import parsed_expression, written_arguments

MIXED = "mixed"
_LIST_SIZES = families.names(
    "view reshape expand zeros ones empty rand randn arange new_zeros new_ones new_empty"
)
_TAKE_A_TUPLE = families.names("full new_full randint")
_SAY_NOTHING = families.names("shape size sizes")
_ROLES = {Meaning.BATCH: "batch", Meaning.STEPS: "steps"}
_LONGEST = 16
_PATTERN_AXIS = re.compile(r"\([^)]*\)|\S+")


def measured(op: Op) -> Iterator[tuple[str, Axis]]:
    """The variables that hold sizes of a call's operands."""
    operands = (
        {name: t for t, name in written_arguments(op).items()} if _is_near(op) and op.site.size_names else {}
    )
    for name, operand, number in op.site.size_names:
        if (tensor := operands.get(operand)) and -len(tensor.shape) <= number < len(tensor.shape):
            yield name, Axis(tensor, number % len(tensor.shape))


def _is_near(op: Op) -> bool:
    """Deeper inside a library, an operator's operands are no longer those that the user's line wrote."""
    return len(op.site.via) <= 2


def sizes_written(op: Op) -> dict[int, ast.expr]:
    """By their places in the result, the expressions that the user's line gave for its sizes."""
    may_list = op.name == "unflatten" or op.name in _LIST_SIZES or op.name in _TAKE_A_TUPLE
    if not may_list or op.site.via or len(op.outputs) != 1:
        return {}
    ndim, node = len(op.outputs[0].shape), parsed_expression(op.site.expression)
    tuples = [each.elts for each in getattr(node, "args", ()) if isinstance(each, ast.Tuple | ast.List)]
    if op.name == "unflatten" and tuples and isinstance(dim := op.argument(1, "dim"), int):
        return dict(enumerate(tuples[0], dim % len(op.inputs[0].shape)))
    is_listed = op.name in _LIST_SIZES or (op.name in _TAKE_A_TUPLE and tuples)
    return dict(enumerate(written_sizes(op, ndim))) if is_listed else {}


class AxisNames:
    def __init__(self, layouts: Layouts, ops: Iterable[Op]) -> None:
        """``ops`` are in order, and ``layouts`` has taken them in."""
        self._layouts = layouts
        self._frames: dict[int, object] = {}
        self._given: dict[Dimension, dict[object, str]] = {}
        """By an axis's root, and then by the function that calls it so."""
        for op in ops:
            frame = self._frames[op.id] = frame_of(op.site)
            for name, axis in (*measured(op), *self._asked_for(op), *_in_pattern(op)):
                if len(name) <= _LONGEST and name not in _SAY_NOTHING and axis.size != 1:
                    self._given.setdefault(layouts.root(layouts.at(axis)), {}).setdefault(frame, name)

    def of(self, tensor: Version) -> tuple[str, ...]:
        """An empty name for each axis that is not known, and nothing at all if none is."""
        frame = self._frames.get(tensor.op)
        names = tuple(self.name(dimension, frame) for dimension in self._layouts.of(tensor))
        return names if any(names) else ()

    def name(self, dimension: Dimension, frame: object = None) -> str:
        if dimension.made == "scrambled":
            return MIXED
        if given := self._given.get(self._layouts.root(dimension)):
            return given.get(frame) or next(iter(given.values()))
        if dimension.made == "product":
            names = [self.name(part, frame) for part in dimension.parts]
            parts = (name or str(part.size) for name, part in zip(names, dimension.parts, strict=True))
            return "*".join(parts) if any(names) else ""
        meaning, firmness = self._layouts.known(dimension)
        return _ROLES.get(meaning, "") if firmness is Firmness.FIRM and dimension.made == "new" else ""

    def _asked_for(self, op: Op) -> Iterator[tuple[str, Axis]]:
        """A size's name is not the axis's if the reshape has put other elements there."""
        if self._layouts.misplaced.get(op.id):
            return
        for place, node in sizes_written(op).items():
            name = getattr(node, "id", "") or getattr(node, "attr", "")
            axis = Axis(op.outputs[0], place)
            if name and not (self._layouts.scrambles(op) and self._layouts.at(axis).made != "piece"):
                yield name, axis


def _in_pattern(op: Op) -> Iterator[tuple[str, Axis]]:
    """einops runs several operations for one pattern. Only one whose rank fits a side alone can be told."""
    if not (op.site.via and op.site.via[0].startswith("einops.") and len(op.outputs) == 1):
        return
    texts = (
        getattr(each, "value", "") for each in getattr(parsed_expression(op.site.expression), "args", ())
    )
    pattern = next((text for text in texts if isinstance(text, str) and text.count("->") == 1), "")
    if not pattern or "..." in pattern or "," in pattern:
        return
    given, made = (_PATTERN_AXIS.findall(side) for side in pattern.split("->"))
    if op.name in families.TRANSPOSES:
        # The one transposition is given the pattern's axes one by one, in the order of its left side.
        names, tensor = re.findall(r"[A-Za-z_]\w*", pattern.split("->")[0]), op.inputs[0]
    elif op.name in families.RESHAPES and len(given) != len(made):
        is_plain = re.findall(r"\w+", " ".join(given)) == re.findall(r"\w+", " ".join(made))
        names, tensor = made if is_plain else [], op.outputs[0]
    else:
        return
    if len(names) == len(tensor.shape):
        yield from ((name, Axis(tensor, n)) for n, name in enumerate(names) if name.isidentifier())
