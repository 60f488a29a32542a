"""What a trace is made of. Records hold no tensor, tensor value, frame or autograd node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from tensortrace.syntax.location import Location

Shape: TypeAlias = tuple[int | None, ...]


class Meta(NamedTuple):
    """A tensor's metadata. A ragged size is None, and so is the shape of a lazy tensor."""

    device: str
    dtype: str
    shape: Shape | None

    @property
    def shape_text(self) -> str:
        return self.named_shape(())

    def named_shape(self, axes: Sequence[str]) -> str:
        """Such as ``(B=8, T=7, 16)``."""
        if self.shape is None:
            return "(unknown)"
        return shape_with_names(["?" if size is None else str(size) for size in self.shape], axes)


def shape_with_names(sizes: Sequence[str], axes: Sequence[str]) -> str:
    if len(axes) == len(sizes):
        sizes = [f"{name}={size}" if name else size for name, size in zip(axes, sizes, strict=True)]
    return f"({', '.join(sizes)}{',' if len(sizes) == 1 else ''})"


class Version(NamedTuple):
    """One state of a tensor: output number ``output`` of operation ``op``.

    An in-place change makes a new version, which keeps the graph acyclic.
    """

    op: int
    output: int
    meta: Meta

    @property
    def node(self) -> str:
        return f"t{self.op}.{self.output}"

    @property
    def shape(self) -> Shape:
        return self.meta.shape or ()


class SizeRead(NamedTuple):
    """Such as ``x.size(0)``. With no dimension it is the whole of ``x.shape``."""

    tensor: str
    dimension: int | None


class SizeName(NamedTuple):
    """A variable that holds one size of a tensor, as ``T`` does after ``B, T, C = x.shape``."""

    name: str
    tensor: str
    dimension: int


class ModuleCall(NamedTuple):
    """A running module. Where the user's own line called it: that line, and what it assigns the result to."""

    path: str
    type: str
    location: Location | None
    target: str


@dataclass(frozen=True, slots=True)
class Site:
    """Where an operation ran."""

    location: Location | None = None
    """The innermost line of the user's own code."""
    expression: str = ""
    """The expression that was running on that line."""
    target: str = ""
    """What the line assigns that expression to."""
    discarded: bool = False
    """The expression is a statement by itself, so its result is dropped."""
    via: tuple[str, ...] = ()
    """The library functions between that line and the operator, outermost first."""
    library: Location | None = None
    """The innermost library line, when the user's line did not call the operator itself."""
    callers: tuple[Location, ...] = ()
    """The user's lines further up the stack, innermost first."""
    module: str = ""
    """The running module's path below the outermost module, such as ``layers.0.self_attn``."""
    module_type: str = ""
    model: str = ""
    """The user's name for the outermost running module, or else its class."""
    autocast: Location | None = None
    """The ``with`` line or decorator that turns autocast on around this site."""
    method: bool = False
    """The expression calls a method, so what stands before the dot is an operand and no module."""
    sizes: tuple[SizeRead, ...] = ()
    """The sizes of other tensors that the expression passes as arguments."""
    modules: tuple[ModuleCall, ...] = ()
    """Every running module, outermost first."""
    size_names: tuple[SizeName, ...] = ()
    """The variables that hold sizes of the expression's operands, as those are now."""

    @property
    def lines(self) -> tuple[Location, ...]:
        """The user's lines on the stack, innermost first."""
        return (self.location, *self.callers) if self.location else self.callers


@dataclass(frozen=True, slots=True)
class OtherArgument:
    """An argument that is no tensor, with its values left out.

    ``type`` is its class: ``dtype``, ``device``, ``ndarray``, ``list``, ``float``, ``ellipsis``...
    ``text`` names a dtype or device, or the element type of an array or list.
    """

    type: str
    text: str = ""
    shape: Shape | None = None


@dataclass(frozen=True, slots=True)
class Slice:
    start: int | None
    stop: int | None
    step: int | None


UNKNOWN_INTEGER = OtherArgument("int")
UNKNOWN_RANGE, UNKNOWN_END = OtherArgument("slice", "int:int"), OtherArgument("slice")
"""What a file has for numbers that may be data: an integer, a slice with both bounds, and any other slice."""

Argument: TypeAlias = "bool | int | str | Version | OtherArgument | Slice | tuple[Argument, ...] | None"


class Sample(NamedTuple):
    """One sample's entry under one key of a batch."""

    dataset: str
    position: int | str | None
    """The index in the underlying dataset, or the place in an iterable dataset's stream."""
    type: str
    """``Tensor``, ``ndarray``, ``float``, ``int``..."""
    meta: Meta
    tensor: Version | None


@dataclass(frozen=True, slots=True)
class Column:
    """What the samples of one batch hold under one key, before collation."""

    key: str
    """Written as a subscript: ``["target"]["boxes"]``, ``[0]``, or empty for a bare sample."""
    samples: Sequence[Sample]
    site: Site | None = None
    """The line that puts the value into the sample, read from the dataset's source.

    Its ``callers`` are the other lines that could have."""
    seen: tuple[tuple[Meta, int], ...] = ()
    """How many samples had each metadata so far, this batch's included."""

    def odd_rows(self, by: Literal["device", "dtype", "shape"] | None = None) -> list[int]:
        """The rows that differ from the majority, in one property or in any."""
        tally: dict[object, int] = {}
        for meta, count in self.seen or [(sample.meta, 1) for sample in self.samples]:
            value = getattr(meta, by) if by else meta
            tally[value] = tally.get(value, 0) + count
        usual = max(tally, key=tally.__getitem__, default=None)
        values = [getattr(sample.meta, by) if by else sample.meta for sample in self.samples]
        return [row for row, value in enumerate(values) if value != usual]


@dataclass(slots=True, unsafe_hash=True)  # Not frozen, which would make it several times as slow to build.
class Batch:
    """One batch of a DataLoader. ``number`` counts from 0 in each pass."""

    number: int
    dataset: str
    indices: tuple[int | str | None, ...]
    columns: Sequence[Column] = ()
    worker: int | None = None
    iterable: bool = False

    def column(self, key: str) -> Column | None:
        return next((column for column in self.columns if column.key == key), None)


class Route(NamedTuple):
    """Across a gap: the input that one property of one output came from."""

    output: int
    property: str | int
    """``device``, ``dtype`` or the number of a dimension."""
    source: int
    """A position in the gap's ``args``."""
    dimension: int | None = None


Role: TypeAlias = Literal["operator", "preexisting", "opaque", "gap", "collate", "collective", "setting"]
"""``preexisting`` stands for the unseen making of a tensor, ``opaque`` for a compiled or scripted region,
``gap`` for old operations that the store dropped, and ``setting`` for a call such as set_default_dtype."""

Gradient: TypeAlias = Literal["", "leaf", "computed"]


@dataclass(slots=True)
class Op:
    """One operation. Ids grow with time, so every input's ``op`` is smaller than ``id``.

    It is not changed once it is made. A frozen class would take several times as long to make.
    """

    id: int
    name: str
    site: Site
    args: tuple[Argument, ...] = ()
    kwargs: Mapping[str, Argument] = field(default_factory=dict)
    outputs: tuple[Version, ...] = ()
    role: Role = "operator"
    error: str | None = None
    """The type and first line of the exception, when the operation raised."""
    batch: Batch | None = None
    key: str = ""
    """With ``batch``: which entry of the collated batch the output is."""
    skipped: int = 0
    """For a gap: how many operations lay on the longest dropped path."""
    routes: tuple[Route, ...] = ()
    gradient: Gradient = ""
    """Whether a result required a gradient as it was made, and if so whether it was a leaf."""

    @property
    def node(self) -> str:
        return f"op{self.id}"

    @property
    def inputs(self) -> list[Version]:
        """The tensors among the arguments, in order and with repeats."""
        found: list[Version] = []
        for argument in (*self.args, *self.kwargs.values()) if self.kwargs else self.args:
            if type(argument) is Version:
                found.append(argument)
            elif type(argument) is tuple:
                found += versions_in(argument)
        return found

    def argument(self, position: int | None, name: str, default: Argument = None) -> Argument:
        if position is not None and position < len(self.args):
            return self.args[position]
        return self.kwargs.get(name, default)


def versions_in(argument: Argument) -> Iterator[Version]:
    if isinstance(argument, Version):
        yield argument
    elif isinstance(argument, tuple):
        for item in argument:
            yield from versions_in(item)
