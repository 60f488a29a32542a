"""A tuple, a list or a dict where one of its tensors belongs."""

from __future__ import annotations

import ast
import re
from dataclasses import replace

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine.candidates import Candidate, Level
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.diagnose.engine.reading import code_of
from tensortrace.diagnose.objects.arrivals import (
    Arrival,
    called_in,
    code_of_link,
    last_name,
    parsed,
)
from tensortrace.diagnose.objects.causes.states import EACH, KEEP_THE_TENSOR, for_each, is_state
from tensortrace.lineage.findings import Clue
from tensortrace.lineage.objects import Link
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program

_ONE_ITEM = Argued("The name then stands for one tensor of the result, and no line takes the result apart.")
_AS_TUPLE = Argued("The model gives the same values, in the order of its keys.")
_JOINED = Argued("The tensors differ in one dimension only, so no other join of them is possible.")
_SAME_ORDER = Argued("The layers run in the order of the list.")
_RECURRENT = ("LSTM", "GRU", "RNN")
_PAIRS = {
    **dict.fromkeys(_RECURRENT, ("its outputs", "its final state")),
    "LSTMCell": ("its hidden state", "its cell state"),
    "MultiheadAttention": ("its output", "its attention weights"),
}
_VALUES_AND_INDICES = ("max", "min", "topk", "sort", "median", "mode", "kthvalue", "cummax", "cummin")
_MAKE_CONTAINERS = ("tuple", "dict", "OrderedDict", "zip", "load")
_MOST_CHOICES = 3


@cause("dtype/result-not-unpacked", Level.LIKELY, "object")
def result_not_unpacked(context: Context, side: Arrival) -> Candidate | None:
    """A call gives several values, and they are used as one tensor.

        states = gru(x)
        head(states)

    Take the one that is meant.
    """
    given, maker = side.given, side.maker
    if (
        given.sort not in ("tuple", "dict")
        or given.wanted not in ("tensor", "array")
        or maker.item
        or is_state(context, side)
    ):
        return None
    if (link := _receiver(side)) is None:
        return None
    if link.how == "layer before":
        text = f"This {link.callee} gives {side.spoken}, and the Sequential hands all of it to the next layer"
        return side.at(link, text, "call it from a forward of your own, which passes on one tensor.")
    if link.calls_others:
        text = f"The {link.callee} among these layers gives {side.spoken}, which is passed on whole"
        return side.at(link, text, f"take one tensor of the result where the layer is the {link.callee}.")
    meanings, sure = _meanings(context, side, link)
    count = len(given.items) or len(meanings)
    text = f"{link.callee or called_in(link.expression) or 'This call'} gives {side.spoken}"
    text += f": {' and '.join(meanings.values())}" if len(meanings) == count == 2 else ""
    found = side.at(link, text, "take the one that is meant.")
    if link is not maker:
        found = replace(found, clues=(Clue("It is made here", maker.location),))
    chosen = [sure] if sure else list(meanings)[:_MOST_CHOICES]
    if chosen:
        part = f"{link.name}{chosen[0]}" if link.name == given.name else f"{chosen[0]} of the result"
        meaning = meanings[chosen[0]]
        which = (
            f" if you mean {meaning}"
            if not sure
            else ""
            if meaning == _item_called(chosen[0])
            else f", {meaning}"
        )
        found = found.fixed_by(f"take {part}{which}.")
    for key in chosen:
        is_meant = shown_by(sure, f"you mean {meanings[key]}")
        found = found.proposing(_ONE_ITEM, _taking(link, key, count), assumes=[is_meant])
    return found


def _receiver(side: Arrival) -> Link | None:
    """The call whose whole result was taken: the maker, or the caller of the function that made it."""
    if isinstance(side.made, ast.Tuple) and len(side.made.elts) < 2:
        return None
    if isinstance(side.made, ast.Call) and called_in(side.maker.expression) not in _MAKE_CONTAINERS:
        is_of_tensors = (
            side.maker.callee or side.tensors or side.given.value.type.startswith("torch.") or _arrays(side)
        )
        return side.maker if is_of_tensors and side.maker.callee_sort != "loader" else None
    returns = [number for number, link in enumerate(side.way) if link.how == "returned" and not link.item]
    caller = side.way[returns[-1] - 1] if returns and returns[-1] else None
    return caller if caller and not caller.item and caller.callee_sort == "own" else None


def _meanings(context: Context, side: Arrival, link: Link) -> tuple[dict[str, str], str]:
    """What to call each item that may be meant, likeliest first, and the key of one that is known to be."""
    given, callee = side.given, side.maker.callee
    if callee in _PAIRS:
        # An LSTM's state is a pair itself. That of a GRU is a tensor, and may be what is wanted.
        is_shown = callee in ("LSTM", "MultiheadAttention") or _keeps_first_axis(code_of(context, context.op))
        is_shown &= not re.search(r"hidden|state|^h[nx_]?$", link.name)
        return dict(zip(("[0]", "[1]"), _PAIRS[callee], strict=True)), "[0]" if is_shown else ""
    if given.value.type.removeprefix("torch.return_types.") in _VALUES_AND_INDICES:
        pairs = [(".values", "the values"), (".indices", "the indices")]
        is_index = given.detail in ("eq", "take", "gather") or "==" in context.op.site.expression
        return dict(pairs[::-1] if is_index else pairs), ""
    written = [last_name(ast.unparse(each)) for each in getattr(side.made, "elts", ())]
    keys = [item.key for item in given.items] or [f"[{number}]" for number in range(len(written))]
    called = dict(zip(keys, written, strict=False))
    tensors = ([item.key for item in side.tensors] or _arrays(side)) if given.items else keys
    meanings = {key: called.get(key) or _item_called(key) for key in tensors}
    same_name = [key for key in tensors if link.how == "assigned" and meanings[key] == link.name]
    metas = {item.key: item.meta for item in side.tensors}
    if len(same_name) == 1 and [*metas.values()].count(metas.get(same_name[0])) > 1 and len(keys) > 2:
        return {key: meanings[key] for key in (*same_name, *meanings)}, ""  # Another is just like it.
    if len(same_name) == 1:
        return meanings, same_name[0]
    # A loss is the one number among them, and anything else has dimensions.
    is_loss = given.detail in ("backward", "item")
    fitting = (
        [item.key for item in side.tensors if item.meta and bool(item.meta.shape) != is_loss]
        if side.tensors
        else _arrays(side)
    )
    is_alone = len(tensors) == 1 and not any(item.sort in ("tuple", "list") for item in given.items)
    is_only = len(fitting) == 1 and (given.use == "index" or is_alone)
    return {key: meanings[key] for key in (*fitting, *meanings)}, fitting[0] if is_only else ""


def _arrays(side: Arrival) -> list[str]:
    return [item.key for item in side.given.items if item.sort == "array"]


def _item_called(key: str) -> str:
    return f"item {key[1:-1]}" if key[1:-1].isdecimal() else key.strip('.[]"')


def _keeps_first_axis(code: Code | None) -> bool:
    """As ``out[:, -1]`` does. A final state has its layers there."""
    index = code.node.slice if code and isinstance(code.node, ast.Subscript) else None
    return isinstance(index, ast.Tuple) and ast.unparse(index.elts[0]) == ":"


def _taking(link: Link, key: str, count: int) -> Writer:
    """``out, _ = lstm(x)`` where there is a plain target, and else the subscript after the call."""

    def write(program: Program) -> list[Change]:
        call = code_of_link(program, link)
        required(isinstance(call.node, ast.Call))
        targets = getattr(call.parent.node, "targets", [])
        if link.how == "returned":
            required(not _is_unpacked_by_a_caller(program, call.scope))
        if len(targets) != 1:
            return call.appended(key)
        target = call.at(targets[0])
        required(not any(map(_takes_apart, program.readers(target))))
        is_free = not any(code.text == "_" and code.is_read for code in target.scope.inside(ast.Name))
        if not (is_free and key[1:-1].isdecimal() and isinstance(target.node, ast.Name)):
            return call.appended(key)
        return [target.replaced(", ".join(target.text if f"[{n}]" == key else "_" for n in range(count)))]

    return write


def _is_unpacked_by_a_caller(program: Program, function: Code) -> bool:
    """A ``forward`` is called by other names, so any unpacking of a call's result may be of it."""
    name = getattr(function.node, "name", "")
    unpacked = (
        each for each in program.everywhere(ast.Assign) if isinstance(each.node.targets[0], ast.Tuple)
    )
    return any(
        name in ("forward", called) for each in unpacked if (called := each.at(each.node.value).called)
    )


def _takes_apart(read: Code) -> bool:
    outer = read.parent.node
    is_item = isinstance(outer, ast.Subscript) and not isinstance(outer.slice, ast.Tuple)
    is_field = isinstance(outer, ast.Attribute) and outer.attr in ("values", "indices", "logits", "loss")
    return is_item or is_field or isinstance(outer, ast.Assign | ast.Return | ast.Starred | ast.For)


@cause("dtype/whole-batch", Level.LIKELY, "object")
def whole_batch(context: Context, side: Arrival) -> Candidate | None:
    """A loader's batch has several entries, and is used as one tensor.

        for images in loader:
            model(images)

    Unpack it, or take the entry that is meant.
    """
    link = next((each for each in side.way if each.callee_sort == "loader"), None)
    if link is None or link.item or not link.callee or not side.tensors or side.given.wanted != "tensor":
        return None
    keys = ", ".join(item.key for item in side.given.items[: 2 * _MOST_CHOICES])
    text = f"{link.name} is a whole batch of {link.callee}, {side.spoken} with the entries {keys}"
    if side.given.sort == "dict" and side.given.detail in KEEP_THE_TENSOR:
        found = side.at(side.way[0], text, f"call {side.given.detail} on each of its tensors.")
        return found.proposing(EACH, for_each(side)) if len(side.tensors) == len(side.given.items) else found
    return side.at(link, text, "take the entry that is meant out of it.")


@cause("dtype/not-joined", Level.LIKELY, "object")
def not_joined(context: Context, side: Arrival) -> Candidate | None:
    """A list of tensors is used as one tensor.

        parts = [branch(x) for branch in self.branches]
        return parts

    Join them, with `torch.cat` or `torch.stack`.
    """
    is_list = side.given.sort == "list" and isinstance(side.made, ast.List | ast.ListComp)
    shapes = [item.meta.shape for item in side.tensors if item.meta and item.meta.shape is not None]
    if not is_list or side.given.wanted != "tensor" or not shapes or len(shapes) < len(side.given.items):
        return None
    returned = next((link for link in reversed(side.way) if link.how == "returned" and not link.item), None)
    link = returned or side.maker
    text = f"The tensors of this list are never joined, so {side.name} is a list"
    axes = [n for n, sizes in enumerate(zip(*shapes, strict=False)) if len(set(sizes)) > 1]
    place = returned or side.way[-2:][0]  # A list may be filled after the line that makes it.
    if len(set(map(len, shapes))) > 1 or len(axes) > 1:
        return side.at(link, text)
    if not axes:
        fix = "join them: with torch.stack if they are to get a new dimension, or else with torch.cat."
        return replace(side.at(link, text, fix), fix_at=place.location)

    def write(program: Program) -> list[Change]:
        code = code_of_link(program, place)
        return code.wrapped(program.spelled(code, "torch.cat("), f", dim={axes[0]})")

    found = replace(
        side.at(link, text, f"join them with torch.cat, along dimension {axes[0]}."), fix_at=place.location
    )
    total, takes = sum(shape[axes[0]] or 0 for shape in shapes), context.failure.layer
    is_taken = total == takes.get("in_channels" if axes[0] == 1 and len(shapes[0]) > 2 else "in_features")
    return found.proposing(_JOINED, write, assumes=[shown_by(is_taken, "they are parts of one tensor")])


@cause("dtype/unpacked-into-keys", Level.LIKELY, "object")
def unpacked_into_keys(context: Context, side: Arrival) -> Candidate | None:
    """Unpacking a dict, or the output of a `transformers` model, gives its keys.

        _, pooled = bert(ids)

    Ask for a tuple with `return_dict=False`, or read the entries by name.
    """
    maker = side.maker
    if side.given.sort != "string" or not maker.item[1:2].isdecimal():
        return None
    link = next(each for each in side.way if each.item == maker.item)
    if maker.callee_sort == "dict" or isinstance(parsed(maker.expression), ast.Dict | ast.DictComp):
        text = f"Unpacking a dict gives its keys, so {side.name} is a str"
        return side.at(link, text, "keep the dict whole, and read its entries by their keys.")
    if maker.callee_sort != "transformers":
        return None

    def write(program: Program) -> list[Change]:
        call = code_of_link(program, maker)
        required(isinstance(getattr(call.parent.node, "targets", [None])[0], ast.Tuple))
        return [call.with_keyword("return_dict", "False")]

    text = f"Unpacking the output of {maker.callee} gives its keys, so {side.name} is a str"
    found = side.at(link, text).fixed_by("pass return_dict=False, to get a tuple.", maker.location)
    return found.proposing(_AS_TUPLE, write)


@cause("dtype/layers-in-plain-container", Level.LIKELY, "object")
def layers_in_plain_container(context: Context, side: Arrival) -> Candidate | None:
    """A plain list or dict of layers is used as a layer.

        layers = [nn.Linear(4, 8), nn.ReLU()]
        nn.Sequential(layers)

    Spread it with `*`, or make it an `nn.Sequential`, an `nn.ModuleList` or an `nn.ModuleDict`.
    """
    given, use = side.given, side.way[0]
    if given.sort not in ("list", "dict") or not any(item.sort == "layer" for item in given.items):
        return None
    if given.sort == "list" and context.op.site.via[:1] == ("Sequential.__init__",):
        found = side.at(
            use, "Sequential takes each layer as an argument, and got their list", "put * before it."
        )
        return found.proposing(_SAME_ORDER, lambda program: code_of_link(program, use).wrapped("*", ""))
    if side.maker.item:
        return None
    container = (
        "ModuleDict" if given.sort == "dict" else "Sequential" if given.use == "call" else "ModuleList"
    )
    return side.at(side.maker, f"These layers are in a plain {given.sort}", f"put them in an nn.{container}.")
