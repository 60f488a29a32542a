"""What an edit does to the recorded run, in terms that the judge can check."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from tensortrace.lineage.records import Argument, Op, Shape, Version


@dataclass(frozen=True)
class Cast:
    """These operands of the failing call get another dtype."""

    tensors: tuple[Version, ...]
    dtype: str


@dataclass(frozen=True)
class Move:
    """These operands of the failing call get to another device."""

    tensors: tuple[Version, ...]
    device: str


@dataclass(frozen=True)
class Resize:
    """These tensors are made with other shapes, as the weights of a layer that is built anew are."""

    shapes: Mapping[Version, Shape]


class Added(NamedTuple):
    """An operator that an edit puts in, with the arguments that follow the tensor."""

    name: str
    args: tuple[Argument, ...] = ()


@dataclass(frozen=True)
class Relayout:
    """A step, as ``.unsqueeze(1)``, is added where ``reader`` takes these tensors, or for all readers."""

    tensors: tuple[Version, ...]
    added: Added
    reader: Op | None = None


@dataclass(frozen=True)
class NewArguments:
    """A recorded call gets other arguments, or becomes a call of the operator ``name``."""

    op: Op
    arguments: Mapping[str, Argument] = field(default_factory=dict)
    name: str = ""


@dataclass(frozen=True)
class Argued:
    """For an effect that is no metadata, as one on a graph or on a checkpoint's keys is."""

    reason: str
    """Why the edit keeps the program's meaning. The manual's list of causes prints it."""


Reshaping: TypeAlias = Resize | Relayout | NewArguments
Effect: TypeAlias = Cast | Move | Reshaping | tuple[Reshaping, ...] | Argued
