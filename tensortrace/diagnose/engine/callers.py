"""The library calls under which an operation ran."""

from __future__ import annotations

import re

from tensortrace.lineage.records import Location, Op

_LOADERS = ("torch.load", "safetensors", "_rebuild", "_load_from_bytes", "from_pretrained")
_FROM_DATA = ("tensor", "as_tensor", "from_numpy", "stack")
_FORWARDING = re.compile(r"\(\*\w+, \*\*\w+\)$")


def passed_through(op: Op, *words: str) -> bool:
    return any(word in name for name in op.site.via for word in words)


def is_loaded(op: Op) -> bool:
    return passed_through(op, *_LOADERS) or "get_tensor(" in op.site.expression


def is_module_conversion(op: Op) -> bool:
    """Part of ``model.to(...)``, ``model.cuda()`` or ``model.half()``."""
    return passed_through(op, "Module._apply")


def is_optimizer_step(op: Op) -> bool:
    return any(name.endswith(".step") for name in op.site.via)


def builds_layer(op: Op) -> bool:
    via = op.site.via
    # A tokenizer's result makes its tensors in a constructor too.
    is_data = op.name in _FROM_DATA and not (via and via[0].endswith((".__init__", "from_pretrained")))
    return not is_data and any(name.endswith(".__init__") for name in via)


def is_forwarded(op: Op) -> bool:
    """Whether the user's line only hands on ``*args, **kwargs``, so that its caller chose them."""
    return bool(op.site.callers and _FORWARDING.search(op.site.expression))


def is_built_by_library(op: Op) -> bool:
    """A layer inside a ready-made model, whose sizes the user's line does not spell out."""
    built = op.site.via[-1].partition(".")[0] if op.site.via else ""
    is_direct = built.startswith("_") or built.endswith("Base")  # Conv2d and LSTM leave the work to a base.
    return passed_through(op, "from_pretrained") or (
        builds_layer(op) and len(op.site.via) > 1 + 2 * is_direct
    )


def is_in_pipeline(op: Op) -> bool:
    """A library's dataset or collate function ran it, with no line of the user's below the DataLoader."""
    return passed_through(op, ".__getitem__", "Fetcher.fetch", "DataLoaderIter", "_worker_loop")


def is_in_constructor(op: Op) -> bool:
    return any(line.function.endswith("__init__") for line in op.site.lines)


def line_beside(op: Op, here: Location | None) -> Location | None:
    """The line that led to an operation, in the function of ``here`` if it was run from there."""
    return next((line for line in op.site.lines if here and line.function == here.function), op.site.location)
