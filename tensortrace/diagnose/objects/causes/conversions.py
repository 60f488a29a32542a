"""Data that is no tensor yet, or no longer: an array, a list of numbers, a picture, a text or a number."""

from __future__ import annotations

import ast
from dataclasses import replace

from tensortrace.diagnose.dtype import edits
from tensortrace.diagnose.engine.candidates import Candidate, Level, doubted
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.dtypes import is_float
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.reading import code_of
from tensortrace.diagnose.objects.arrivals import Arrival, called_in
from tensortrace.lineage.findings import Clue
from tensortrace.lineage.objects import Link
from tensortrace.lineage.operators.description import Family

_LAYER_SIZES = frozenset({"in_features", "in_channels", "input_size"})
_SAME_NUMBERS = Argued("The tensor has the array's numbers, in the dtype that the call takes.")
_OF_ARRAYS = {"astype": "to(dtype)", "copy": "clone()"}
_TABLES = ("DataFrame", "Series")
_OUT_OF_TORCH = ("numpy", "tolist", "item")


@cause("dtype/not-a-tensor", Level.LIKELY, "object")
def not_a_tensor(context: Context, side: Arrival) -> Candidate | None:
    """An array, a list of numbers or a picture is used as a tensor.

        features = scaler.transform(rows)
        model(features)

    Convert it.
    """
    given, name = side.given, side.given.name
    value = given.value
    if given.wanted != "tensor" or (value.type in _TABLES and given.use == "index"):
        return None
    if given.sort == "array" and given.detail in ("numpy", "cpu", "detach"):
        fix = f"leave out .{given.detail}(), if an array is what you want."
    elif given.sort == "array" and given.detail == "size()":
        fix = "read its .shape, if an array is what you want. An array's size is its number of elements."
    elif given.sort == "array":
        fix = f"convert it: torch.from_numpy({name}){'.float()' if value.text == 'float64' else ''}."
    elif value.type in _TABLES:
        fix = f"convert it: torch.tensor({name}.to_numpy()), with the dtype that is needed."
    elif given.sort == "picture":
        fix = "convert it, with the transforms that the model was trained with."
    elif given.sort == "list" and (value.text in ("int", "float") or "numpy" in value.text):
        fix = f"convert it: torch.tensor({name})."
    else:
        return None
    link = side.maker if _leaves_torch(side) else _made_for_this(side)
    text = f"{side.name} is {side.spoken}. By the source, it comes from here"
    found = Candidate(side.trail, text, None, link.location, fix, context.location)
    # Through a list or a collate function, the source is not followed to the line that made each item.
    found = doubted(found) if name.endswith("]") and not side.made else found
    cast = _cast_of_array(context, value.text) if given.sort == "array" else None
    return found if cast is None else found.proposing(_SAME_NUMBERS, edits.from_array(context.op, name, cast))


def _leaves_torch(side: Arrival) -> str:
    called = called_in(side.maker.expression) if side.made else ""
    return called if called in _OUT_OF_TORCH else ""


def _made_for_this(side: Arrival) -> Link:
    """A helper that works on arrays is right to return one, so the way ends at its call."""
    return next((link for link in side.way if link.callee_sort == "own"), side.maker)


def _cast_of_array(context: Context, dtype: str) -> str | None:
    """What an array needs once it is a tensor, or None if the failing call does not show that."""
    is_in_layer = context.call.is_a(Family.LAYER) or not _LAYER_SIZES.isdisjoint(context.failure.layer)
    call = code_of(context, context.op)
    if is_in_layer and is_float(dtype):
        weights = {
            tensor.meta.dtype for tensor, slot in context.failure.slots.items() if slot.kind == "parameter"
        }
        return "" if weights == {dtype} else ".float()" if weights <= {"float32"} else None
    if context.call.is_a(Family.CLASS_LOSS) and "int" in dtype:
        return "" if dtype == "int64" else ".long()"
    is_moved = call is not None and isinstance(call.node, ast.Attribute) and call.node.attr in ("to", "cuda")
    return "" if is_moved and dtype in ("float32", "int64") else None


@cause("dtype/plain-number", Level.LIKELY, "object")
def plain_number(context: Context, side: Arrival) -> Candidate | None:
    """`.item()` made a Python number, which is then used as a tensor.

        loss = criterion(scores, labels).item()
        loss.backward()

    Keep the tensor, and take the number where it is printed or added up.
    """
    if side.given.sort != "number" or side.given.wanted != "tensor" or _leaves_torch(side) != "item":
        return None
    text = f".item() makes {side.name} a plain {side.given.value.type}"
    if side.given.detail == "item":
        return Candidate(side.trail, text, None, side.maker.location, "use it as it is.", context.location)
    return side.at(side.maker, text, "keep the tensor, and call .item() only where a number is needed.")


@cause("dtype/strings-in-batch", Level.LIKELY, "object")
def strings_in_batch(context: Context, side: Arrival) -> Candidate | None:
    """A dataset gives strings, which the loader leaves in a tuple or a list.

        def __getitem__(self, index):
            return self.images[index], "cat"

    Turn each into a number.
    """
    value = side.given.value
    if side.maker.how != "sampled" or value.text != "str" or side.given.wanted != "tensor":
        return None
    text = f"The samples get a string here, and the loader leaves strings in a {value.type}"
    return side.at(side.maker, text, "turn it into a number, such as the index of its class.")


@cause("dtype/tensor-used-as-array", Level.LIKELY, "object")
def tensor_used_as_array(context: Context, side: Arrival) -> Candidate | None:
    """A tensor is asked for a method that only NumPy's arrays have.

        pixels = images.astype("float32")

    Use the tensor's own method, or convert it with `.numpy()`.
    """
    method = side.given.detail
    if side.given.sort != "tensor" or side.given.use != "attribute" or method not in _OF_ARRAYS:
        return None
    fix = f"use .{_OF_ARRAYS[method]}, if a tensor is what you want, or else call .numpy() first."
    return side.at(side.way[0], f".{method} is a method of NumPy's arrays", fix)


@cause("dtype/not-an-array", Level.LIKELY, "object")
def not_an_array(context: Context, side: Arrival) -> Candidate | None:
    """`torch.from_numpy` is given a table, a list or something that is a tensor already.

        torch.from_numpy(frame["price"])

    Take the table's array, or use `torch.as_tensor`.
    """
    given = side.given
    if given.wanted != "array" or not (given.value.type in _TABLES or given.sort in ("list", "tensor")):
        return None
    fix = f"pass {given.name}.to_numpy()." if given.value.type in _TABLES else "use torch.as_tensor."
    found = side.at(side.way[0], f"{side.name} is {side.spoken}, and from_numpy takes only an array", fix)
    if given.sort != "list" or side.maker.location == found.location:
        return found
    return replace(found, clues=(Clue("The list is made here", side.maker.location),))
