"""Reads a cell as a list of steps, each with the global variables that it reads and writes. No torch."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

from tensortrace.support.quiet_compile import parse_quietly
from tensortrace.syntax.scopes import Scopes, heading_of, name_bound_by, parameters_of

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_CONVERTS = re.compile(r"to|cuda|cpu|float|double|half|bfloat16|long|int|bool|type|eval|train|requires_grad_")
_SETS_UP = re.compile(
    r"_?(init|load|freeze|unfreeze|prune|reset|set|register|resize|add|apply|fit)(_\w+)?|setattr|\w*_init"
)
_GROWS = frozenset(["append", "extend", "insert", "add", "update"])
_MODES = frozenset(["eval", "train", "zero_grad"])
_RANDOM = re.compile(
    r"rand\w*|normal|uniform|shuffle|permutation|choices?|sample|train_test_split|make_(blobs|circles|classification|moons|regression)"
)
_SEEDED = re.compile(r"(\w+_)?seed(_\w+)?=?|random_state=|generator=")
_SHOWS = frozenset(["print", "pprint", "display", "show", "plot", "imshow"])


class Change(IntEnum):
    """What a second run of a step does to a variable that it changes."""

    SETTLES = 1
    """Nothing more, as with ``model.to(device)``."""
    GROWS = 2
    """It adds its items again, or takes further ones from an iterator."""
    COMPOUNDS = 3
    """It changes it again, as with ``x /= 255``."""


class Import(NamedTuple):
    name: str
    """What it binds, or ``*``."""
    module: str
    member: str = ""


@dataclass(eq=False)
class Step:
    """A simple statement, or the heading of a block."""

    lines: range
    text: str = ""
    reads: set[str] = field(default_factory=set)
    """With ``utils.load`` beside ``utils``, since an edit to a file changes only some of its names."""
    binds: set[str] = field(default_factory=set)
    changes: dict[str, Change] = field(default_factory=dict)
    calls: set[str] = field(default_factory=set)
    """The last part of each called name, and each keyword with its ``=``."""
    handed: dict[str, set[str]] = field(default_factory=dict)
    """By a called function's name, the variables that it was given."""
    imports: list[Import] = field(default_factory=list)
    script: str = ""
    """The file of a ``%run``."""
    body: list[Step] = field(default_factory=list)
    """For a definition, what a call of it runs."""
    methods: list[Step] = field(default_factory=list)
    """For a class, what its objects run later."""
    parameters: set[str] = field(default_factory=set)
    is_definition: bool = False
    is_literal: bool = False
    shows: bool = False
    loop_line: int | None = None
    """Where the outermost loop around it begins."""

    @property
    def is_random(self) -> bool:
        return any(map(_RANDOM.fullmatch, self.calls))

    @property
    def is_seeded(self) -> bool:
        return any(map(_SEEDED.fullmatch, self.calls))


@lru_cache(maxsize=1024)
def steps_in(text: str) -> tuple[Step, ...]:
    """In the order in which they run. None for a text that is no Python."""
    tree = parse_quietly(text)
    return tuple(_Reader(tree).block(tree.body, frozenset(), {})) if tree else ()


class _Reader:
    def __init__(self, tree: ast.Module) -> None:
        self._tree, self._scopes = tree, Scopes(tree)
        self._last = tree.body[-1] if tree.body else None
        self._only_switches = all(_called(getattr(each, "value", None)) in _MODES for each in tree.body)

    def block(self, body: Sequence[Any], above: frozenset[str], parts: dict[str, set[str]]) -> Iterator[Step]:
        """``above`` is what the blocks around it read. ``parts`` has the owners of each borrowed name."""
        for node in body:
            inner = [each for name in ("body", "handlers", "cases", "orelse", "finalbody")
                     for each in _listed(getattr(node, name, None))]  # fmt: skip
            if isinstance(node, _DEFINITIONS):
                yield self._definition(node, above)
            elif magic := _magic(node):
                yield from magic
            else:
                step = self._step(node, [n for n in ast.iter_child_nodes(node) if n not in inner], parts)
                step.reads |= above
                step.lines = range(step.lines.start, _line(inner[0]) or 0) if inner else step.lines
                yield step
                for each in self.block(inner, frozenset(step.reads - step.binds), parts):
                    each.loop_line = node.lineno if isinstance(node, ast.For | ast.While) else each.loop_line
                    yield each

    def _step(self, node: Any, own: list[ast.AST], parts: dict[str, set[str]]) -> Step:
        nodes = [node, *(each for child in own for each in ast.walk(child))]
        step = Step(range(_line(node), getattr(node, "end_lineno", 0) + 1), "".join(map(ast.dump, own)))
        for each in nodes:
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load) and self._is_global(each):
                step.reads.add(each.id)
            elif (name := name_bound_by(each)) and self._is_global(each):
                step.binds.add(name)
            elif isinstance(each, ast.Attribute) and (root := _root(each)) and self._is_global(root):
                step.reads.add(f"{root.id}.{each.attr}")
            elif isinstance(each, ast.Call):
                step.calls |= {_called(each), *(f"{keyword.arg}=" for keyword in each.keywords)}
                given = (_root(item) for item in (*each.args, *(keyword.value for keyword in each.keywords)))
                step.handed.setdefault(_called(each), set()).update(name.id for name in given if name)
        if isinstance(node, ast.Import | ast.ImportFrom):
            step.imports = _imports(node)
        for target, how in self._changed(node, nodes):
            root = _root(target)
            for name in (root.id, *parts.get(root.id, ())) if root else ():
                step.changes[name] = max(how, step.changes.get(name, how))
                step.binds.discard(name)
                step.reads.update([name] if root and self._is_global(root) and name == root.id else ())
        self._note_parts(node, step, parts)
        value = getattr(node, "value", None)
        step.is_literal = isinstance(node, ast.Assign | ast.AnnAssign) and not step.calls
        is_shown = isinstance(node, ast.Expr) and node is self._last and not step.changes
        step.shows = is_shown or _called(value) in _SHOWS
        return step

    def _changed(self, node: Any, nodes: list[ast.AST]) -> Iterator[tuple[ast.expr, Change]]:
        """What a statement changes in place, and variables that it only converts."""
        if isinstance(node, ast.AugAssign):
            yield node.target, Change.COMPOUNDS
        for each in nodes:
            if isinstance(each, ast.Attribute | ast.Subscript) and not isinstance(each.ctx, ast.Load):
                written, value = ast.unparse(each), getattr(node, "value", None)
                is_read = value is not None and written in ast.unparse(value)
                yield each, Change.COMPOUNDS if is_read and not _converts(value, written) else Change.SETTLES
            elif isinstance(each, ast.Call):
                is_for_effect = isinstance(node, ast.Expr) and node.value is each and node is not self._last
                yield from self._changed_by(each, is_for_effect)
        if isinstance(node, ast.Assign) and _converts(node.value, ast.unparse(node.targets[0])):
            yield node.targets[0], Change.SETTLES

    def _changed_by(self, call: ast.Call, is_for_effect: bool) -> Iterator[tuple[ast.expr, Change]]:
        name, owner = _called(call), getattr(call.func, "value", None)
        is_in_place = name.endswith("_") and not name.endswith("__")
        if call.args and (owner is None or "init" in ast.unparse(owner).split(".")):
            if is_in_place or _SETS_UP.fullmatch(name):
                yield call.args[0], Change.SETTLES
        elif owner is None or (name in _MODES and not self._only_switches):
            return
        elif (name == "backward" and isinstance(owner, ast.Name)) or name.endswith("_hook"):
            yield owner, Change.COMPOUNDS
        elif name in _GROWS:
            yield owner, Change.GROWS
        elif _SETS_UP.fullmatch(name) or name == "requires_grad_":
            yield owner, Change.SETTLES
        elif is_in_place or any(keyword.arg == "inplace" for keyword in call.keywords):
            yield owner, Change.COMPOUNDS
        elif is_for_effect or (_CONVERTS.fullmatch(name) and call is getattr(self._last, "value", None)):
            yield owner, Change.SETTLES

    def _note_parts(self, node: Any, step: Step, parts: dict[str, set[str]]) -> None:
        """After ``for p in model.parameters()`` or ``head = model.fc``, a change of one is one of both."""
        if isinstance(node, ast.For):
            targets, sources = [node.target], list(ast.walk(node.iter))
        elif isinstance(node, ast.Assign):
            targets, sources = node.targets, [node.value] if not step.calls else []
        else:
            return
        owners = {root.id for each in sources if isinstance(each, ast.Attribute) and (root := _root(each))}
        owners |= {owner for name in owners for owner in parts.get(name, ())}
        for each in (each for target in targets for each in ast.walk(target)):
            if name := name_bound_by(each):
                parts[name] = owners

    def _definition(self, node: Any, above: frozenset[str]) -> Step:
        step = self._step(node, list(heading_of(node)), {})
        first = min(each.lineno for each in (node, *node.decorator_list))
        step.lines, step.is_definition, step.text = range(first, step.lines.stop), True, ast.dump(node)
        step.reads |= above
        if not isinstance(node, ast.ClassDef):
            step.parameters = {each.arg for each in parameters_of(node)}
            step.body = self._inside(node)
            return step
        methods = {each.name: each for each in node.body if isinstance(each, _DEFINITIONS)}
        for each in self.block(node.body, frozenset(), {}):
            step.reads |= each.reads
        building: list[str] = [name for name in ("__init__", "__post_init__") if name in methods]
        for name in building:
            used = {each.attr for each in ast.walk(methods[name]) if isinstance(each, ast.Attribute)}
            building += sorted((used & methods.keys()) - {*building})
        for name, method in methods.items():
            (step.body if name in building else step.methods).extend(self._inside(method))
        return step

    def _inside(self, function: Any) -> list[Step]:
        """Only a change of a global or of a parameter outlasts the call."""
        steps = list(self.block(function.body, frozenset(), {}))
        steps += [inner for step in steps for inner in (*step.body, *step.methods)]
        given = {each.arg for each in parameters_of(function)} if hasattr(function, "args") else set()
        for step in steps:
            step.changes = {
                name: how
                for name, how in step.changes.items()
                if name in given or self._scopes.variable_in(function, name).owner is self._tree
            }
        return steps

    def _is_global(self, node: ast.AST) -> bool:
        variable = self._scopes.variable_of.get(node)
        return variable is not None and variable.owner is self._tree


def _magic(node: Any) -> list[Step]:
    """IPython has rewritten ``%time x = f()`` as a call with two strings."""
    call = getattr(node, "value", None)
    if not isinstance(node, ast.Expr) or _called(call) != "run_line_magic":
        return []
    name, text, *_ = [*(str(getattr(each, "value", "")) for each in getattr(call, "args", ())), "", ""]
    lines = range(node.lineno, node.lineno + 1)
    if name == "time":
        return [Step(**{**vars(step), "lines": lines}) for step in steps_in(text)] or [Step(lines)]
    script = next((word for word in text.split() if word.endswith(".py")), "") if name == "run" else ""
    return [Step(lines, script=script)]


def _imports(node: ast.Import | ast.ImportFrom) -> list[Import]:
    if isinstance(node, ast.Import):
        return [Import(name_bound_by(alias) or "", alias.name) for alias in node.names]
    return [Import(alias.asname or alias.name, node.module or "", alias.name) for alias in node.names]


def _converts(value: Any, target: str) -> bool:
    """Whether a value is the target itself after calls such as ``.to(device)``."""
    while isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute):
        if not _CONVERTS.fullmatch(value.func.attr):
            return False
        if ast.unparse(value := value.func.value) == target:
            return True
    return False


def _root(node: Any) -> ast.Name | None:
    """``model`` in ``model.layers[0].weight`` and in ``model.to(device).eval``."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred | ast.Call):
        if isinstance(node, ast.Call) and not isinstance(node.func, ast.Attribute):
            return None
        node = node.func if isinstance(node, ast.Call) else node.value
    return node if isinstance(node, ast.Name) else None


def _called(node: Any) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", getattr(function, "id", "")))


def _line(node: Any) -> int:
    return int(getattr(node, "pattern", node).lineno)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
