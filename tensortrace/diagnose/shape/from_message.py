"""Finds a shape clash with the help of the error's message, for the checks that no description covers.

A number from the message counts only if it is a recorded size of an operand.
"""

from __future__ import annotations

import re
from itertools import combinations

from tensortrace.diagnose.engine.context import Context
from tensortrace.lineage.operators.description import Clash, Family
from tensortrace.lineage.operators.traits import Trait, axis_of
from tensortrace.lineage.records import (
    Shape,
    Version,
)
from tensortrace.support.words import counted

_SHAPE = re.compile(r"[(\[]((?:\d+, ?)+\d*|\d+)[)\]]")
_AXIS_READ = re.compile(r"\.(?:shape\[|size\()(-?\d+)[])]")
_SIZE_TEST = re.compile(rf"[\w.]+{_AXIS_READ.pattern} *[=!]= *(\d+)")
_ABOUT_NDIM = re.compile(
    r"dimension out of range|values to unpack|\b\d-?D\b|\d-dimensional|number of dimensions"
    r"|spatial dimensions|too many indices|tuple index out of range|<= \d dimensions|has no dimensions"
    r"|0-dim tensor|at least \d dim|or (more|fewer) dimensions|dimension should be|\d or \d dim"
    r"|expected a matrix|must be a matrix|\.dim\(\)|\.ndim|len\(\S*\.(shape|size)",
    re.I,
)
_ABOUT_ONE_NUMBER = re.compile(
    r"only for scalar outputs|"
    "cannot be converted to Scalar|more than one value is ambiguous|only one element tensors"
)


def clash_in_message(context: Context) -> Clash | None:
    tensors = [tensor for tensor in context.inputs if not context.is_weight(tensor)] or context.inputs
    message, test = context.failure.message, str(context.op.kwargs.get("test", ""))
    if not tensors:
        return None
    if clash := _unpacked(context, tensors[0], test) or _einops(context, tensors[0]):
        return clash
    if _ABOUT_ONE_NUMBER.search(message):
        shape = f"the shape {tensors[0].meta.shape_text}"
        return Clash(Trait(tensors[0], "ndim"), None, 0, "a single number", shape, "one number")
    if _ABOUT_NDIM.search(f"{message} {test}"):
        return _wrong_ndim(tensors, f"{message} {test}")
    return (
        _named_dimension(message, tensors)
        or _size_in_test(tensors, test)
        or _two_shapes(message, tensors)
        or _two_tensors(tensors, test)
        or _two_numbers(context, tensors, test)
        or _nearly_alike(tensors)
    )


def _shapes_in(text: str) -> list[Shape]:
    return [tuple(map(int, re.findall(r"\d+", found))) for found in _SHAPE.findall(text)]


def _differing(first: Shape, second: Shape) -> list[int]:
    """The axes at which two shapes of one length differ."""
    return [n for n, size in enumerate(first) if size != second[n]] if len(first) == len(second) else []


def _unpacked(context: Context, tensor: Version, test: str) -> Clash | None:
    """``a, b = tensor`` or ``q, k, v = x.split(...)`` with another number of pieces."""
    call, count = context.call, re.search(r"values to unpack \(expected (\d+)", context.failure.message)
    if not count or not tensor.shape:
        return None
    pieces = int(count[1])
    if test.startswith("iter("):
        return Clash(Trait(tensor, 0), None, pieces, f"{pieces} rows to unpack", topic="rows")
    if not call.is_a(Family.SPLIT) and call.name != "unbind":
        return None
    each = 1 if call.name == "unbind" else call.get("split_size", call.get("split_size_or_sections"))
    wanted = pieces * each if type(each) is int else None
    demand = f"size {wanted} to give {pieces} pieces" if wanted else f"to give {pieces} pieces"
    return Clash(axis_of(tensor, call.get("dim", 0)), None, wanted, demand, topic="pieces", pieces=pieces)


def _einops(context: Context, tensor: Version) -> Clash | None:
    """Its message also prints the pattern and the whole shape, whose numbers are beside the point."""
    message = context.failure.message if "EinopsError" in context.failure.types else ""
    if wrong := re.search(r"expected (\d+) dims", message):
        return Clash(Trait(tensor, "ndim"), None, int(wrong[1]), counted(int(wrong[1]), "dimension"))
    sizes = re.search(r"length (\d+) in chunks of (\d+)|mismatch, (\d+) != (\d+)", message)
    got = int(sizes[1] or sizes[3]) if sizes else None
    if sizes is None or got not in tensor.shape:
        return None
    axis = Trait(tensor, max(n for n, size in enumerate(tensor.shape) if size == got))
    if sizes[2]:
        return Clash(axis, None, None, f"a multiple of {sizes[2]}")
    return Clash(axis, None, int(sizes[4]), f"size {sizes[4]}")


def _wrong_ndim(tensors: list[Version], text: str) -> Clash:
    found = re.findall(r"expected (?:at least )?(\d)\b|\b(\d)-?D\b|[=!]= *(\d)\b", text, re.I)
    numbers = [int(number) for match in found for number in match if number]
    # The last number that a message gives is usually the one that it got.
    got = re.findall(r"(?:got|found|received) (?:a )?(\d)-?D", text)
    tensor = next((t for t in tensors if got and len(t.shape) == int(got[0])), tensors[0])
    others = [t for t in tensors if len(t.shape) != len(tensor.shape)]
    if others and re.search("same (number of )?dimension", text):
        return Clash(Trait(tensor, "ndim"), Trait(others[0], "ndim"))
    wanted = max((number for number in numbers if number != len(tensor.shape)), default=None)
    demand = counted(wanted, "dimension") if wanted else "another number of dimensions"
    return Clash(Trait(tensor, "ndim"), None, wanted, demand)


def _named_dimension(message: str, tensors: list[Version]) -> Clash | None:
    """Such as "at dimension 1 of input [1, 19]"."""
    found = re.search(r"dimension (\d+) of input " + _SHAPE.pattern, message)
    tensor = next((t for t in tensors if found and [t.shape] == _shapes_in(found[0])), None)
    if not found or not tensor or int(found[1]) >= len(tensor.shape):
        return None
    return Clash(Trait(tensor, int(found[1])), None, None, "a larger size")


def _two_shapes(message: str, tensors: list[Version]) -> Clash | None:
    shapes = _shapes_in(message)
    for tensor in tensors:
        for wanted in shapes if tensor.shape in shapes else ():
            for axis in _differing(tensor.shape, wanted):
                other = next((Trait(t, axis) for t in tensors if t.shape == wanted), None)
                return Clash(
                    Trait(tensor, axis), other, wanted[axis], f"the shape {wanted}", tensor.meta.shape_text
                )
    return None


def _two_tensors(tensors: list[Version], test: str) -> Clash | None:
    """A test such as ``a.shape == b.shape`` or ``a.size(0) == b.size(0)``."""
    if len(tensors) != 2 or not test:
        return None
    first, second = tensors
    axes = [int(n) for n in _AXIS_READ.findall(test)]
    if len(axes) == 2 and all(-len(t.shape) <= n < len(t.shape) for t, n in zip(tensors, axes, strict=True)):
        pair = axis_of(first, axes[0]), axis_of(second, axes[1])
        return Clash(*pair) if pair[0].value != pair[1].value else None
    if len(first.shape) != len(second.shape):
        return Clash(Trait(first, "ndim"), Trait(second, "ndim"))
    return next(
        (Clash(Trait(first, n), Trait(second, n)) for n in _differing(first.shape, second.shape)), None
    )


def _size_in_test(tensors: list[Version], test: str) -> Clash | None:
    """``x.shape[1] == 3`` says what is wanted, whatever other numbers the message prints."""
    found = _SIZE_TEST.fullmatch(test)
    if not found or len(tensors) != 1 or not -len(tensors[0].shape) <= int(found[1]) < len(tensors[0].shape):
        return None
    axis, wanted = axis_of(tensors[0], int(found[1])), int(found[2])
    return Clash(axis, None, wanted, f"size {wanted}") if axis.value != wanted else None


def _two_numbers(context: Context, tensors: list[Version], test: str) -> Clash | None:
    text = re.sub(r"(dim(ension)?|argument|size\(|#|entry|number) ?-?\d\b", "", context.failure.message)
    numbers = list(dict.fromkeys(map(int, re.findall(r"(?<![\w.])\d+(?![\w])|(?<=x)\d+|\d+(?=x)", text))))
    asked = _AXIS_READ.search(test)
    if asked:  # The tensor's other sizes, in a shape that the message prints, are not what is wanted.
        own = [str(kind(tensors[0].shape)) for kind in (list, tuple)]
        rest = re.sub("|".join(map(re.escape, own)), "", text)
        numbers = [n for n in numbers if re.search(rf"(?<!\d){n}(?!\d)", rest)]
    axes = [Trait(t, n) for t in tensors for n in reversed(range(len(t.shape))) if t.shape[n] in numbers]
    if asked and -len(tensors[0].shape) <= int(asked[1]) < len(tensors[0].shape):
        axes = [axis_of(tensors[0], int(asked[1]))]
    elif got := re.search(r"\bgot:? (\d+)", text):
        axes.sort(key=lambda axis: axis.value != int(got[1]))
    if not axes:
        return None
    first = axes[0]
    others = [n for n in numbers if n != first.value]
    partners = (
        Trait(t, n) for t in context.inputs if t != first.tensor for n in reversed(range(len(t.shape)))
    )
    second = next((trait for trait in partners if trait.value in others), None)
    wanted = others[0] if len(others) == 1 else None
    if wanted and re.search("divisible by|multiple of", text):
        return Clash(first, None, None, f"a multiple of {wanted}")
    if (expected := re.search(r"(?<![\w.])(\d+),? but got", text)) and int(expected[1]) in others:
        wanted = int(expected[1])
    return Clash(first, second, None if second else wanted, f"size {wanted}" if wanted else "another size")


def _nearly_alike(tensors: list[Version]) -> Clash | None:
    """The message gives no sizes, and two operands have the same shape but for one."""
    for first, second in combinations(tensors, 2):
        if len(wrong := _differing(first.shape, second.shape)) == 1:
            return Clash(Trait(first, wrong[0]), Trait(second, wrong[0]))
    return None
