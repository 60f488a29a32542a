"""Arguments that bear each other's parameters' names: ``Net(hidden, width)`` for ``(width, hidden)``."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice, takewhile

from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, lead_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.leads.lines_run import datasets_behind, lines_run, lines_that_built
from tensortrace.diagnose.engine.leads.reach import can_bear_on_fault
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.diagnose.engine.signs import Sign
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.records import Location, Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit

_MOST_LINES = 80
_CLOSE = 2
_BY_THEIR_NAMES = Argued("Each argument goes to the parameter whose name it bears.")
_OF_LIBRARY = {
    r"Linear|Conv(Transpose)?\dd": ("in", "out"),
    r"(LSTM|GRU|RNN)(Cell)?": ("input", "hidden"),
    r"Embedding": ("vocab num", "embedding"),
    r"TensorDataset": ("x input image feat", "y label target"),
}
_SYNONYMS = {"input": "in", "output": "out", "emb": "embedding", "embed": "embedding", "embd": "embedding"}
_EMPTY_WORDS = frozenset({"n", "num", "size", "dim", "dims", "features", "channels", "tensor"})


def _words(name: str) -> set[str]:
    words = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    return {_SYNONYMS.get(word, word).removesuffix("s") for word in words if word not in _EMPTY_WORDS}


def _name(argument: Code) -> str:
    """The last name of ``width``, ``args.width`` or ``config["width"]``."""
    match argument.node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
            return name
    return ""


def bears_name(argument: Code, parameter: str) -> bool:
    """As ``args.hidden`` does for ``hidden_size``."""
    return bool(_words(_name(argument)) & _words(parameter))


def _parameters(context: Context, call: Code, op: Op, line: Location) -> Sequence[str]:
    """Of the user's function that this call entered, or else of a library's layer."""
    lines = op.site.lines
    if depth := line in lines and lines.index(line):
        function = context.program.statement(lines[depth - 1]).scope
        name = getattr(function.node, "name", "")
        is_layer = any(
            each.location == line and call.called in each.path.split(".")[-1:] for each in op.site.modules
        )
        is_model = call.at(call.node.func).text == op.site.model
        is_class = name == "__init__" and getattr(function.parent.node, "name", "") == call.called
        if name == call.called or is_class or (name == "forward" and (is_layer or is_model)):
            given = function.node.args
            return [each.arg for each in (*given.posonlyargs, *given.args)][_is_bound(function, call) :]
    return next((names for kind, names in _OF_LIBRARY.items() if re.fullmatch(kind, call.called)), ())


def _is_bound(function: Code, call: Code) -> bool:
    """Whether Python fills in the first parameter, whatever its name. ``Net.forward(net, x)`` passes it."""
    marks = {ast.unparse(each) for each in function.node.decorator_list}
    if not isinstance(function.parent.node, ast.ClassDef) or "staticmethod" in marks:
        return False
    owner = getattr(getattr(call.node.func, "value", None), "id", "")
    is_unbound = owner == function.parent.node.name and call.called == function.node.name
    return "classmethod" in marks or not is_unbound


def crossings(context: Context, trail: Trail) -> Iterator[Candidate]:
    """Those that can bear on the fault."""
    return (each for each in all_crossings(context, trail) if Sign.NAMES_CROSSED_APART not in each.signs)


def all_crossings(context: Context, trail: Trail) -> Iterator[Candidate]:
    lines = [*islice(reversed(lines_run(context).items()), _MOST_LINES), *lines_that_built(context).items()]
    lines += [(call.location, op) for call, op in datasets_behind(context)]
    for line, op in lines:
        with suppress(NoEdit):
            calls = (code for code in context.program.on_line(line) if isinstance(code.node, ast.Call))
            for call in (call for call in calls if len(call.node.args) > 1 and call.node.lineno == line.line):
                placed = takewhile(lambda node: not isinstance(node, ast.Starred), call.node.args)
                pairs = zip(map(call.at, placed), _parameters(context, call, op, line), strict=False)
                yield from _crossed(context, trail, op, line, list(pairs))


def _crossed(
    context: Context, trail: Trail, op: Op, line: Location, pairs: list[tuple[Code, str]]
) -> Iterator[Candidate]:
    for (first, first_place), (second, second_place) in combinations(pairs, 2):
        one, two = _words(_name(first)), _words(_name(second))
        places = _words(first_place) - _words(second_place), _words(second_place) - _words(first_place)
        if one & places[0] or two & places[1] or not (one & places[1] or two & places[0]):
            continue
        if _is_done_both_ways(first, second) or _undoes_a_convolution(first, second):
            continue
        is_both = bool(one & places[1] and two & places[0])
        text = f"By their names, {first.one_line} and {second.one_line} are in each other's places"
        if line in op.site.lines and not can_bear_on_fault(
            context, trail, line, f"{first_place} {second_place}"
        ):
            if is_both:
                yield lead_at(trail, op, line, text, Sign.NAMES_CROSSED_APART)
            continue
        found = lead_at(
            trail, op, line, text, Sign.NAMES_CROSSED if is_both else Sign.NAME_OF_OTHER_PARAMETER
        )
        yield _swapping(found, first, second, is_plain=is_both and _cannot_be_meant(context, first, second))


def _is_done_both_ways(first: Code, second: Code) -> bool:
    """As a symmetric loss does: ``compare(view1, view2)``, and close by ``compare(view2, view1)``."""
    call, mirrored = first.parent, [second.one_line, first.one_line]
    if first.text[:-1] != second.text[:-1] or len(first.text) < 2:
        return False
    near = (
        each for each in call.scope.inside(ast.Call) if abs(each.node.lineno - call.node.lineno) <= _CLOSE
    )
    given = ([*map(ast.unparse, each.node.args)] for each in near if each.called == call.called)
    return any([name for name in names if name in mirrored] == mirrored for names in given)


def _undoes_a_convolution(first: Code, second: Code) -> bool:
    """As ``ConvTranspose2d(output_size, input_size)`` does beside ``Conv2d(input_size, output_size)``."""
    call = first.parent
    if not call.called.startswith("ConvTranspose"):
        return False
    down = (each for each in call.scope.inside(ast.Call) if re.fullmatch(r"Conv\dd", each.called))
    return any(first.words | second.words <= each.words for each in down)


def _cannot_be_meant(context: Context, first: Code, second: Code) -> bool:
    """A decoder is rightly built as its encoder's mirror, from a library's layers or from the same class."""
    call, pair = first.parent, {first.one_line, second.one_line}
    is_librarys = any(re.fullmatch(kind, call.called) for kind in _OF_LIBRARY)
    is_repeated = any(isinstance(each.node, ast.For | ast.While) for each in call.outward_in_scope())
    if is_librarys or (is_repeated and context.earlier_calls) or not context.program.is_whole:
        return False
    others = (each for each in context.program.calls(call.called) if each != call and each.called)
    is_mirrored = any(pair <= set(map(ast.unparse, each.node.args)) for each in others)
    is_building = call.location.function.endswith("__init__") or call.called[:1].isupper()
    return not (is_mirrored and is_building)


def _swapping(found: Candidate, first: Code, second: Code, *, is_plain: bool) -> Candidate:
    reading = f"{first.one_line} and {second.one_line} are what their names say"
    return found.fixed_by("swap the two.").proposing(
        _BY_THEIR_NAMES,
        lambda program: [first.replaced(second.text), second.replaced(first.text)],
        assumes=[shown_by(is_plain, reading)],
        reading=reading,
    )


@cause("run/arguments-crossed", Level.LIKELY, "lead", "order")
def arguments_crossed(context: Context, side: Side) -> Candidate | None:
    """Two arguments of a call on the way to the failure each bear the name of the other's parameter.

        model = Net(hidden_size, input_size)  # Net takes (input_size, hidden_size)

    Swap them.
    """
    return next((each for each in crossings(context, side.trail) if Sign.NAMES_CROSSED in each.signs), None)
