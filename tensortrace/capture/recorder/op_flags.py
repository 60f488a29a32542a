"""What the recorder has to know about each function, worked out once."""

from __future__ import annotations

import copy
import types
from functools import cache
from typing import Any

from torch import Tensor

from tensortrace.capture.mode import originals
from tensortrace.lineage.operators import families

_QUERIES = families.names(
    "shape size dim ndim ndimension numel nelement dtype device layout requires_grad stride hash "
    "storage_offset element_size itemsize nbytes data_ptr get_device grad_fn output_nr retains_grad names "
    "is_cuda is_cpu is_meta is_mps is_xpu is_xla is_sparse is_sparse_csr is_nested is_quantized is_mkldnn "
    "is_leaf is_contiguous is_complex is_floating_point is_inference is_conj is_neg _version _cdata _base "
    "_is_view _set_grad_enabled set_grad _backward_hooks "
    "_record_function_enter_new _record_function_exit _has_compatible_shallow_copy_type"
)
_TAKES_DATA = families.names("tensor as_tensor asarray new_tensor new getitem setitem sparse_coo_tensor")
_IN_PLACE_DUNDERS = families.names(
    "iadd isub imul idiv itruediv ifloordiv imod ipow iand ior ixor ilshift irshift"
)
_WRITES_VALUES = families.names("setitem copy_ fill_ masked_fill masked_fill_ index_fill_ full_like new_full")
_PURE_VIEWS = families.names("view reshape transpose permute unsqueeze contiguous")
_OPENED = "multi_head_attention_forward"
_FOLDS = families.REDUCTIONS | families.POINTWISE_LOSSES | families.SAME_SHAPE_LOSSES | families.CLASS_LOSSES
_MOST_NAMES = 4096
_expects_empty = False


class OpFlags:
    __slots__ = (
        "broadcasts",
        "changes_first",
        "folds",
        "indexes",
        "is_checked",
        "is_plain",
        "is_watched",
        "looks_inside",
        "may_do_nothing",
        "may_write",
        "moves",
        "name",
        "needs_preparing",
        "never_warns",
        "only_adopts",
        "runs_backward",
        "splits_evenly",
        "subtracts",
        "takes_data",
        "unchecked",
        "writes",
        "writes_values",
    )

    def __init__(self, name: str) -> None:
        family = families.family(name)
        self.name = name
        self.changes_first = families.is_in_place(name) or name == "set_data"
        self.writes = families.writes_in_place(name)
        self.writes_values = name in _WRITES_VALUES
        self.may_write = self.writes or self.writes_values
        self.takes_data = name in _TAKES_DATA
        self.indexes = name in ("getitem", "setitem")
        self.subtracts = family in ("sub", "subtract", "diff")
        """The silent checks get it if its result is bytes."""
        self.broadcasts = (
            name in families.ARITHMETIC
            or name in ("eq", "ne")
            or family in families.POINTWISE_LOSSES
            or self.subtracts
        )
        """The silent checks get it if its operands may make an outer product."""
        self.folds = family in _FOLDS or family.endswith("_loss")
        """It can make a number out of an empty tensor."""
        self.splits_evenly = name in ("unbind", "chunk", "split")
        """Unless it is given a list of sizes."""
        self.moves = name in ("to", "cuda", "tensor", "as_tensor")
        """It can take its first argument's values to a GPU."""
        self.is_watched = name in ("backward", "item", "float", "format", "repr")
        """It returns no tensor, and the watchers of training are told of it."""
        self.looks_inside = name == _OPENED
        self.never_warns = name in _PURE_VIEWS
        self.may_do_nothing = name in ("contiguous", "dropout")
        """When it hands back its argument untouched, there is nothing to record."""
        self.only_adopts = name in ("grad", _OPENED)
        """It hands out tensors that were made elsewhere, so only one that we have not seen is recorded."""
        self.runs_backward = name in families.BACKWARD
        self.needs_preparing = (
            (self.changes_first and not self.writes) or self.looks_inside or self.runs_backward
        )
        self.is_checked = self.broadcasts or self.writes_values or self.folds
        """A silent check may look at it, whatever its operands are."""
        self.is_plain = not (self.only_adopts or self.writes_values or (self.folds and _expects_empty))
        """The compiled handler can record it."""
        self.unchecked: OpFlags = copy.copy(self) if self.writes_values else self
        """For a write that cannot have cut off a fraction."""
        if self.writes_values:
            self.unchecked.is_plain, self.unchecked.writes_values, self.unchecked.may_write = (
                True,
                False,
                False,
            )


QUERY = OpFlags("query")
"""Reads metadata and never warns, so it is passed straight through."""

OVERRIDDEN = OpFlags("torch_function")
"""A tensor-like class runs the call, and the operators that it calls are recorded in its place."""
OVERRIDDEN.only_adopts, OVERRIDDEN.is_plain = True, False

known: dict[Any, OpFlags] = {}
_by_name: dict[str, OpFlags] = {}


def flags_for(function: Any) -> OpFlags:
    flags = _named(name_of(function))
    if _is_pytorchs(function):  # A bound method or a closure of the user's could keep tensors alive.
        known[function] = flags
    return flags


def _named(name: str) -> OpFlags:
    if (flags := _by_name.get(name)) is None:
        flags = QUERY if name in _QUERIES else OpFlags(name)
        if len(_by_name) < _MOST_NAMES:
            _by_name[name] = flags
    return flags


def expect_empty_tensors(expects: bool) -> None:
    """Until the first is met, no fold's operands need looking at."""
    global _expects_empty
    if _expects_empty != expects:
        _expects_empty = expects
        for flags in list(_by_name.values()):
            if flags.folds:
                flags.is_plain = not expects


@cache
def constructor(name: str) -> OpFlags:
    """For one that no mode sees. Its lists are data."""
    flags = OpFlags("tensor")
    flags.name, flags.moves = name, False
    return flags


def _is_pytorchs(function: Any) -> bool:
    if isinstance(function, types.FunctionType):
        return originals.is_operator(function)
    if issubclass(type(getattr(function, "__self__", None)), Tensor) or type(function) is types.MethodType:
        return False
    return type(function).__module__ in ("builtins", "torch._ops")


def name_of(function: Any) -> str:
    name = str(getattr(function, "__name__", type(function).__name__))
    if name in ("__get__", "__set__"):
        descriptor = getattr(function, "__self__", None)
        attribute = getattr(getattr(descriptor, "fget", descriptor), "__name__", "property")
        if (name, attribute) == ("__set__", "requires_grad"):
            return "requires_grad_"
        return f"set_{attribute}" if name == "__set__" else str(attribute)
    if name == "grad":
        return "autograd.grad"
    if name == "__rand__":
        return "and"  # Not torch.rand.
    if name.startswith("__") and name.endswith("__"):
        name = name[2:-2]
        return f"{name[1:]}_" if name in _IN_PLACE_DUNDERS else name
    return name.partition(".")[0]
