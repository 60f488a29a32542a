"""What capture finds out after a failure, for the kinds of error that the operations alone do not explain."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from tensortrace.lineage.records import Location, Meta, Shape, Version


@dataclass(frozen=True, slots=True)
class SavedTensor:
    """A tensor that an operation kept for ``backward``."""

    op: int
    slot: str
    """Autograd's name for it, such as ``result`` or ``weight``."""


@dataclass(frozen=True, slots=True)
class GraphEvidence:
    """For an error of autograd's. Each number is an operation's id."""

    earlier: tuple[int, ...] = ()
    """The calls of ``backward`` and ``autograd.grad`` before the one that failed, newest first."""
    freed: tuple[int, ...] = ()
    """Operations behind the failing call whose saved tensors are gone."""
    overwritten: SavedTensor | None = None
    optimized: tuple[Version, ...] = ()
    """The parameters of the optimizers in reach."""
    switched_off: Mapping[int, Location] = field(default_factory=dict)
    """The line that turned gradients off for an operation."""
    left_graph: Mapping[int, Location] = field(default_factory=dict)
    """For a tensor that was made from numbers: the line that had made those numbers of a tensor."""
    collected: Location | None = None
    """The line that put the failing call's tensor into a list."""


Use: TypeAlias = Literal["class", "row", "position", "probability", "target", "parameter"]


@dataclass(frozen=True, slots=True)
class Limit:
    """The values that an operation takes in one operand, with both ends included."""

    tensor: Version
    use: Use
    low: float | None
    high: float | None
    table: Version | None = None
    """The operand whose size sets the limit."""
    axis: int = 0
    ignored: int | None = None


@dataclass(frozen=True, slots=True)
class Spread:
    """Values of which at least one is beyond a limit. ``low`` and ``high`` leave out NaN and infinity."""

    value: str
    """The one that is furthest out."""
    low: float
    high: float
    distinct: int = 0
    """How many different values there are, or 0 if they were not counted."""
    distinct_beyond: int = 0


@dataclass(frozen=True, slots=True)
class Tokenizer:
    size: int
    added: Location | None = None
    """The line that added tokens to it."""


@dataclass(frozen=True, slots=True)
class ValueEvidence:
    """For a value out of range. It is the only record that holds any of a tensor's values."""

    op: int
    """The operation that refused the value. On a GPU, it ran before the one that raised."""
    limit: Limit
    spread: Spread
    path: tuple[Version, ...] = ()
    """The tensors that held the value, from the operand back to the first."""
    is_whole: bool = True
    """Whether ``spread`` is of all the data, and not of one batch."""
    row: int | None = None
    """The value's row in the batch on its path."""
    is_constant: bool = False
    """Whether the operation that made the first tensor was given the value as an argument."""
    suspects: tuple[int, ...] = ()
    """The operations that can have made a NaN, or have written another value through another view."""
    tokenizer: Tokenizer | None = None
    lone_sample: Spread | None = None
    """The values of the sample in ``row``, if no other sample of its batch is beyond the limit."""
    has_lost_write: bool = False
    """Whether a tensor on the path was written to by an operation that folding has dropped."""


@dataclass(frozen=True, slots=True)
class CheckpointEvidence:
    """For a state that could not be loaded. Each mapping is of keys to shapes, in their own order."""

    missing: Mapping[str, Shape | None] = field(default_factory=dict)
    unexpected: Mapping[str, Shape | None] = field(default_factory=dict)
    resized: Mapping[str, tuple[Shape, Shape]] = field(default_factory=dict)
    """The model's shape, and the saved one."""
    fitting: tuple[str, ...] = ()
    last_layer: str = ""
    nested: tuple[str, ...] = ()
    """The entries of the saved dict that are themselves dicts with the model's keys."""
    groups: tuple[tuple[int, ...], tuple[int, ...]] | None = None
    """For an optimizer: how many parameters each of its groups has, and each saved one."""
    wrong_type: str = ""
    """The class of a model that was loaded as a state, or of a state that was used as a model."""
    built: Location | None = None
    """The line that built the optimizer."""
    loaded: Location | None = None


@dataclass(frozen=True, slots=True)
class Transform:
    """One step of a ``Compose``."""

    name: str
    location: Location | None = None
    size: tuple[int, ...] = ()
    """Its ``size``, or for ``Normalize`` the number of its means."""


@dataclass(frozen=True, slots=True)
class Uncollatable:
    """Something in a sample that collate cannot make a tensor of."""

    key: str
    type: str
    row: int
    is_in_all: bool
    location: Location | None = None
    others: tuple[Location, ...] = ()
    """The lines that can have run in place of that one."""


@dataclass(frozen=True, slots=True)
class PipelineEvidence:
    """What the live objects and the source say of the steps that made a batch."""

    transforms: tuple[Transform, ...] = ()
    composed: Location | None = None
    running: int | None = None
    """The step that raised."""
    files: Mapping[int, str] = field(default_factory=dict)
    """By position in the dataset: the folder and the name of a sample's file."""
    key: str = ""
    """The entry on which a library's collator failed."""
    uncollatable: Uncollatable | None = None


@dataclass(frozen=True, slots=True)
class SampleEvidence:
    """The sample that a dataset's ``__getitem__`` was making."""

    dataset: str
    position: int | str | None
    files: tuple[str, ...] = ()
    """The folder and the name of each file that it had in hand."""
    follows_others: bool = False
    """Whether the same batch has had a sample from the dataset already."""
    is_users: bool = True
    """Whether a line of the user's was running under ``__getitem__``."""


Refuser: TypeAlias = Literal[
    "forward", "operator", "optimizer", "picture", "dict", "library", "shape", "parameter"
]


@dataclass(frozen=True, slots=True)
class RefusedCall:
    """A line that failed before any operator ran.

    It gave a ``forward`` or an ``operator`` other arguments than it takes, an ``optimizer`` no parameters,
    a plot a ``picture`` of another layout, a ``library`` tensors that it cannot use or a ``dict`` a tensor
    for a key. Or it put a plain tensor in the place of a ``parameter``, or asked a ``shape`` for a size that
    it lacks.
    """

    by: Refuser
    name: str = ""
    """The class of the layer or of the optimizer's model, or else the function that was called."""
    defined: Location | None = None
    """The ``forward`` or the model's class, if it is the user's."""
    given: str = ""
    """The expression for the parameters, the picture or the key."""
    meta: Meta | None = None
    """Of the picture. An array's device is ``numpy``."""
    parameters: tuple[str, ...] = ()
    """Those of the ``forward``, with its ``self``."""
    weights: int | None = None
    """How many parameters the optimizer's model has, if it is still alive."""
    trainable: int = 0
