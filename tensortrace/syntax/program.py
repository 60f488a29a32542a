"""Finds recorded lines in the source, and says what names mean there."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Protocol

from tensortrace.syntax.code import Code
from tensortrace.syntax.files import File, NoEdit, required
from tensortrace.syntax.location import Location
from tensortrace.syntax.sources import Sources

_TORCH_NAME = re.compile(r"(?<![\w.])torch(?:\.\w+)+")
_CALLED_FOR_EACH = ("__getitem__", "__iter__", "__init__", "forward", "main")


class _Site(Protocol):
    @property
    def location(self) -> Location | None: ...

    @property
    def expression(self) -> str: ...


class Ran(Protocol):
    """A recorded operation, as far as the source is concerned."""

    @property
    def site(self) -> _Site: ...


class Program:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._files: dict[str, File | None] = {}

    def _file(self, location: Location) -> File | None:
        if location.file not in self._files:
            try:
                self._files[location.file] = File(location, self._sources.text(location.file))
            except NoEdit:
                self._files[location.file] = None
        return self._files[location.file]

    def on_line(self, location: Location | None) -> list[Code]:
        """The expressions and statements that reach over a line, outermost first, if it is as it was."""
        location = required(location)
        file = required(self._file(location))
        required(
            [line.strip() for line in file.lines[location.line - 1 : location.line]] == [location.source]
        )
        nodes = (node for node in file.nodes if isinstance(node, ast.expr | ast.stmt))
        return [Code(file, node) for node in nodes if node.lineno <= location.line <= (node.end_lineno or 0)]

    def statement(self, location: Location | None) -> Code:
        return required([code for code in self.on_line(location) if isinstance(code.node, ast.stmt)])[-1]

    def expressions(self, op: Ran) -> list[Code]:
        """The code that ran an operation. A line may hold it twice, as it does an LSTM's two first states."""
        codes = (code for code in self.on_line(op.site.location) if not isinstance(code.node, ast.Expr))
        return required([code for code in codes if code.one_line == op.site.expression])

    def expression(self, op: Ran) -> Code:
        first, *others = self.expressions(op)
        required(not others)
        return first

    def modules(self, code: Code) -> list[Code]:
        """What shares its globals with some code: its file, or all of a notebook's cells."""
        cells = self._sources.cells() if code.file.location.cell is not None else ()
        others = (
            cell for cell in cells if cell.cell_id is None or cell.cell_id != code.file.location.cell_id
        )
        files = dict.fromkeys([*filter(None, map(self._file, others)), code.file])
        return [Code(file, file.tree) for file in files]

    def everything(self, code: Code, *kinds: type[ast.AST]) -> list[Code]:
        return [found for module in self.modules(code) for found in module.inside(*kinds)]

    def mentions(self, code: Code, pattern: str) -> bool:
        return any(re.search(pattern, module.file.text) for module in self.modules(code))

    def bindings(self, code: Code, name: str) -> list[Code]:
        """The targets and parameters that give a name its value, as seen from some code."""
        for scope in self._scopes(code):
            found = [each for part in scope for each in _names_in(part, name) if _binds(each, part)]
            if found:
                return found
        return []

    def uses(self, binding: Code) -> list[Code]:
        """Everywhere that the variable which this binds is read."""
        name = getattr(binding.node, "id", None) or binding.node.arg
        scopes = self.modules(binding) if isinstance(binding.scope.node, ast.Module) else [binding.scope]
        reads = (each for scope in scopes for each in _names_in(scope, name) if not _is_stored(each))
        by_scope: dict[Code, list[Code]] = defaultdict(list)
        for each in reads:
            by_scope[each.scope].append(each)
        return [
            each for group in by_scope.values() if binding in self.bindings(group[0], name) for each in group
        ]

    def _scopes(self, code: Code) -> Iterator[list[Code]]:
        while not isinstance((code := code.scope).node, ast.Module):
            yield [code]
        yield self.modules(code)

    def serves_one_purpose(self, code: Code) -> bool:
        """False in a helper or a comprehension that may make several different tensors."""
        if any(map(_goes_over_different_things, code.outward())):
            return False
        name = getattr(code.scope.node, "name", "")
        if isinstance(code.scope.node, ast.Module) or name in _CALLED_FOR_EACH:
            return True
        named = self.everything(code, ast.Name, ast.Attribute)
        calls = [
            each for each in named if name in (getattr(each.node, "id", 0), getattr(each.node, "attr", 0))
        ]
        if len(calls) != 1 or calls[0].parent.called == "map":
            return False
        return not any(map(_goes_over_different_things, calls[0].outward()))

    def has_one_reader(self, code: Code) -> bool:
        """Whether nothing else sees an expression's value, so that a change to it reaches one place."""
        statement = code.statement.node
        if isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], ast.Name):
            return len(self.readers(code.at(target))) == 1 and self.serves_one_purpose(code)
        return not isinstance(statement, ast.Assign) and self.serves_one_purpose(code)

    def readers(self, target: Code) -> list[Code]:
        """The uses of what one assignment gave a variable, up to the next one in the same block."""
        block, line = target.statement.parent, target.statement.node.end_lineno
        again = (
            each.statement
            for each in self.bindings(target, target.node.id)
            if isinstance(each.node, ast.Name)
        )
        ends = [each.node.end_lineno for each in again if each.parent == block and each.node.lineno > line]
        is_in_loop = isinstance(block.node, ast.For | ast.While)
        first = block.node.lineno if is_in_loop and not ends else line + 1
        return [
            use
            for use in self.uses(target)
            if use.scope != target.scope or first <= use.node.lineno <= min(ends, default=use.node.lineno)
        ]

    def spelled(self, code: Code, text: str) -> str:
        """Some text, with PyTorch's names as the program imported them."""
        return _TORCH_NAME.sub(lambda found: self._imported_as(code, found[0]), text)

    def _imported_as(self, code: Code, name: str) -> str:
        visible = [scope for scopes in self._scopes(code) for scope in scopes]
        spellings = []
        for statement in self.everything(code, ast.Import, ast.ImportFrom):
            for alias in statement.node.names if statement.scope in visible else ():
                module = getattr(statement.node, "module", None)
                full = f"{module}.{alias.name}" if module else alias.name
                if not (module or alias.asname):
                    full = full.partition(".")[0]
                if f"{name}.".startswith(f"{full}."):
                    spellings.append((alias.asname or full.rpartition(".")[2]) + name.removeprefix(full))
        return min(required(spellings), key=lambda spelling: spelling.count("."))


def _goes_over_different_things(code: Code) -> bool:
    """A comprehension over ``(features, labels)`` or a dict's items, and not over the rows of one thing."""
    loops = getattr(code.node, "generators", ())
    sources = (code.at(loop.iter) for loop in loops)
    return any(
        isinstance(source.node, ast.Tuple | ast.List)
        or source.called in ("items", "values", "train_test_split")
        for source in sources
    ) or (bool(loops) and isinstance(getattr(code.statement.node, "targets", [None])[0], ast.Tuple))


def _names_in(scope: Code, name: str) -> list[Code]:
    named = map(scope.at, scope.file.names.get(name, ()))
    return [code for code in named if scope in code.outward()]


def _is_stored(code: Code) -> bool:
    return isinstance(code.node, ast.arg) or not isinstance(code.node.ctx, ast.Load)


def _binds(code: Code, scope: Code) -> bool:
    return _is_stored(code) and code.scope == scope
