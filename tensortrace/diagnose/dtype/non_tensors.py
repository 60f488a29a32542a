"""An array, list or tuple in the place of a tensor."""

from __future__ import annotations

import ast

from tensortrace.diagnose.dtype import edits
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.dtypes import is_float
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.diagnose.engine.reading import code_of
from tensortrace.diagnose.engine.trail import trail_without_history
from tensortrace.lineage.findings import Finding, Operand
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family
from tensortrace.lineage.records import (
    Meta,
    OtherArgument,
)
from tensortrace.syntax.code import Code

_LAYER_SIZES = frozenset({"in_features", "in_channels", "input_size"})
_OUTPUTS = Argued("The name then stands for the tensor in the tuple, and no line takes the tuple apart.")
_SAME_NUMBERS = Argued("The tensor has the array's numbers, in the dtype that the call takes.")


def diagnose_non_tensor(context: Context) -> Finding | None:
    given = context.failure.non_tensor
    if given is None:
        return None
    value = given.value
    meta = Meta("numpy" if value.type == "ndarray" else value.type, value.text, value.shape)
    side = Side(trail_without_history(meta))
    best = explain(context, side, "non-tensor", Candidate(side.trail, f"{given.name} is no tensor"))
    title = f"{naming.place_name(context.op)} needs a tensor, and got {_spoken(value)}"
    return build_finding(context, "dtype", title, [Operand(given.name, meta, odd=True)], best)


def _spoken(value: OtherArgument) -> str:
    if value.type.endswith(("Image", "ImageFile")):
        return "a PIL Image"
    of_texts = " of strings" if value.text == "str" else ""
    return {"ndarray": "a NumPy ndarray", "NoneType": "None"}.get(value.type, f"a {value.type}{of_texts}")


@cause("dtype/not-a-tensor", Level.CERTAIN, "non-tensor")
def not_a_tensor(context: Context, side: Side) -> Candidate | None:
    """An array, a list, a picture or None was passed as a tensor. Its origin is read from the source.

        states = gru(x)
        head(states)

    Convert it, or take the tensor that is meant out of it.
    """
    if not (given := context.failure.non_tensor):
        return None
    name, value = given.name, given.value
    known = "By the source, it comes from here" if given.assigned else "Where it was made is not known."
    if value.type == "ndarray":
        fix = f"convert it: torch.from_numpy({name}){'.float()' if value.text == 'float64' else ''}."
    elif value.type == "NoneType":
        text = f"{name} is None. {known}"
        return Candidate(
            side.trail, text, None, given.assigned, "give it a tensor. A function with no return gives None."
        )
    elif value.text == "str":
        text = f"The samples get a string here, and the loader leaves strings in a {value.type}"
        return Candidate(
            side.trail, text, None, given.assigned, "turn it into a number, such as the index of its class."
        )
    elif _spoken(value) == "a PIL Image":
        fix = "convert it, with the transforms that the model was trained with."
    elif value.text == "Tensor":
        fix = f"take the tensor that you mean, such as {name}[0], or join them with torch.stack({name})."
    else:
        fix = f"convert it: torch.tensor({name})."
    text = f"{name} is {_spoken(value)}, which has no lineage. {known}"
    found = Candidate(side.trail, text, None, given.assigned, fix, context.location)
    if value.type == "tuple" and given.assigned and (unpacked := _unpacked(context, found, name)):
        return unpacked
    cast = _cast_of_array(context, value.text) if value.type == "ndarray" else None
    return found if cast is None else found.proposing(_SAME_NUMBERS, edits.from_array(context.op, name, cast))


def _unpacked(context: Context, found: Candidate, name: str) -> Candidate | None:
    """For the pair that a recurrent layer or a model of the user's returns."""
    recurrent = next(context.recent(families.RECURRENT), None)
    if recurrent and recurrent.site.target == name:
        fix = f"unpack it: a recurrent layer returns its outputs, {name}[0], and its final state."
        # An LSTM's state is a pair itself. That of a GRU is a tensor, and may be what is wanted.
        is_shown = recurrent.name == "lstm" or _keeps_first_axis(code_of(context, context.op))
        outputs = shown_by(is_shown, "the outputs are meant, and not the final state")
        return found.fixed_by(fix).proposing(
            _OUTPUTS, edits.unpacked(context.op, name, 0, 2), assumes=[outputs]
        )
    length = (context.failure.non_tensor.value.shape or (0,))[0] if context.failure.non_tensor else 0
    items = {known: tensor for tensor, known in context.failure.names.items()}
    places = [n for n in range(length or 0) if (tensor := items.get(f"{name}[{n}]")) and tensor.shape]
    if len(places) != 1 or not length or length < 2:
        return None
    found = found.fixed_by(f"unpack it: only {name}[{places[0]}] is a tensor with dimensions.")
    is_indexed = isinstance(getattr(code_of(context, context.op), "node", None), ast.Subscript)
    that_one = shown_by(is_indexed, f"{name}[{places[0]}] is meant")
    return found.proposing(_OUTPUTS, edits.unpacked(context.op, name, places[0], length), assumes=[that_one])


def _keeps_first_axis(code: Code | None) -> bool:
    """As ``out[:, -1]`` does. A final state has its layers there."""
    index = code.node.slice if code and isinstance(code.node, ast.Subscript) else None
    return isinstance(index, ast.Tuple) and ast.unparse(index.elts[0]) == ":"


def _cast_of_array(context: Context, dtype: str) -> str | None:
    """What an array needs once it is a tensor, or None if the failing call does not show that."""
    is_in_layer = context.call.is_a(Family.LAYER) or not _LAYER_SIZES.isdisjoint(context.failure.layer)
    if is_in_layer and is_float(dtype):
        weights = {
            tensor.meta.dtype for tensor, slot in context.failure.slots.items() if slot.kind == "parameter"
        }
        return "" if weights == {dtype} else ".float()" if weights <= {"float32"} else None
    if context.call.is_a(Family.CLASS_LOSS) and "int" in dtype:
        return "" if dtype == "int64" else ".long()"
    call = code_of(context, context.op)
    is_moved = call is not None and isinstance(call.node, ast.Attribute) and call.node.attr in ("to", "cuda")
    return "" if is_moved and dtype in ("float32", "int64") else None
