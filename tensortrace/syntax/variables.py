"""Joins the reads of a variable to the writes that can reach them, across functions, cells and files."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator

from tensortrace.syntax.code import Code
from tensortrace.syntax.files import File, NoEdit, required
from tensortrace.syntax.flow import ControlFlow, Reach
from tensortrace.syntax.imports import Imports, path_of
from tensortrace.syntax.scopes import Variable
from tensortrace.syntax.shelf import Shelf

_WRITE_BY_NAME = ("exec", "globals")
_READ_BY_NAME = (*_WRITE_BY_NAME, "eval", "locals", "vars")


class Variables:
    """Its methods raise NoEdit where the answer is unknown."""

    def __init__(self, shelf: Shelf, imports: Imports) -> None:
        self._shelf, self._imports = shelf, imports

    def definitions(self, use: Code) -> list[Code]:
        """Of a name, or of ``module.name``. An import stays in the answer only if it is a library's."""
        if isinstance(use.node, ast.Attribute):
            files = required(self._imports.modules_named(use.at(use.node.value)))
            writes = [write for file in files for write in self._exported(file, use.node.attr)]
        else:
            writes = self._writes_reaching(use)
        return self._through_imports(writes)

    def may_name(self, use: Code, definition: Code) -> bool:
        """False for a use of another file's function or class that happens to have the same name."""
        try:
            found = self.definitions(use)
        except NoEdit:
            return True
        return not found or not all(
            isinstance(each.node, ast.FunctionDef | ast.ClassDef)
            and definition.file not in self._shelf.sharing_globals(each.file)
            for each in found
        )

    def readers(self, definition: Code) -> list[Code]:
        found: dict[Code, None] = {}
        queue = [definition]
        for write in queue:
            variable = required(write.file.scopes.variable_of.get(write.node))
            required(not self._is_reached_by_name(write.file, variable, _READ_BY_NAME))
            reads, is_final = self._reads_reached(write, variable)
            if is_final and variable.owner is write.file.tree:
                required(not self._shelf.may_hide(variable.name))
                reads += self.reads_elsewhere(write.file, variable.name)
            for read in reads:
                if not isinstance(read.node, ast.alias):
                    found[read] = None
                elif read not in queue:
                    queue.append(read)
        return list(found)

    def reads_elsewhere(self, file: File, name: str) -> Iterator[Code]:
        """Of a module's global: imports of it, ``module.name``, and names that an ``import *`` bound."""
        for code in self._shelf.written_as(name) if file.location.cell is None else ():
            if isinstance(code.node, ast.alias):
                is_it = isinstance(code.parent.node, ast.ImportFrom) and self._passes_on(code, file)
            elif isinstance(code.node, ast.Attribute):
                is_it = code.is_read and self._passes_on(code, file)
            else:
                variable = code.file.scopes.variable_of.get(code.node)
                is_global = variable and variable.owner is code.file.tree and code.file is not file
                is_it = bool(is_global and code.is_read and file in self._starred(code.file))
            if is_it:
                yield code

    def _passes_on(self, code: Code, file: File) -> bool:
        """Whether the module that this takes a name from is the file, or imports all of the file."""
        if isinstance(code.node, ast.alias):
            modules = self._imports.files_at(path_of(code).parent)
        else:
            modules = self._imports.modules_named(code.at(code.node.value))
        return any(module is file or file in self._starred(module) for module in modules)

    def _starred(self, file: File) -> list[File]:
        """The user's files whose globals reach this one through ``import *``."""
        files = [file]
        for each in files:
            for star in self._imports.stars(each):
                files += [
                    source for source in self._imports.files_at(path_of(star).parent) if source not in files
                ]
        return files[1:]

    def _writes_reaching(self, use: Code) -> list[Code]:
        file = use.file
        variable = required(file.scopes.variable_of.get(use.node))
        is_global = variable.owner is file.tree
        required(not (is_global and self._is_reached_by_name(file, variable, _WRITE_BY_NAME)))
        if _is_deferred(use, variable):
            writes, is_open = self._imports.writes(file, variable), True
        else:
            nodes, is_open = _flow_of(use).writes_before(use.node)
            writes = list(map(use.at, nodes))
            if is_open and is_global:
                writes += self._in_other_cells(file, variable.name, ControlFlow.last_writes, step=-1)
            writes += self._deferred(file, variable, lambda part: part.writes)
        if is_global:
            writes += self._set_elsewhere(file, variable.name)
            # An ``import *`` may also replace a default that stands above it.
            lines = [star.node.lineno for star in self._imports.stars(file)]
            if lines and (is_open or any(write.node.lineno < max(lines) for write in writes)):
                writes += self._from_stars(file, variable.name)
        return writes

    def _reads_reached(self, write: Code, variable: Variable) -> tuple[list[Code], bool]:
        """And whether its value can still be there when the module or function ends."""
        parts = self._imports.parts(write.file, variable)
        if _is_deferred(write, variable):
            return [Code(file, node) for file, part in parts for node in part.reads], True
        nodes, is_open = _flow_of(write).reads_after(write.node)
        reads = list(map(write.at, nodes))
        if is_open and variable.owner is write.file.tree:
            reads += self._in_other_cells(write.file, variable.name, ControlFlow.first_reads, step=1)
        return reads + self._deferred(write.file, variable, lambda part: part.reads), is_open

    def _deferred(
        self, file: File, variable: Variable, nodes_of: Callable[[Variable], list[ast.AST]]
    ) -> list[Code]:
        parts = self._imports.parts(file, variable)
        codes = ((Code(each, node), part) for each, part in parts for node in nodes_of(part))
        return [code for code, part in codes if _is_deferred(code, part)]

    def _in_other_cells(
        self, file: File, name: str, search: Callable[[ControlFlow, Variable], Reach], step: int
    ) -> Iterator[Code]:
        """The search goes round, since a cell that was run again now comes after the cells that it fed."""
        cells = self._shelf.sharing_globals(file)[::step]
        index = cells.index(file)
        for cell in cells[index + 1 :] + cells[:index]:
            if name in cell.text:
                nodes, is_open = search(cell.flow(cell.tree), cell.scopes.of_module(name))
                yield from (Code(cell, node) for node in nodes)
                if not is_open:
                    return

    def _last_writes(self, file: File, name: str) -> list[Code]:
        variable = file.scopes.of_module(name)
        required(not self._is_reached_by_name(file, variable, _WRITE_BY_NAME))
        writes = [Code(file, node) for node in file.flow(file.tree).last_writes(variable).nodes]
        return writes + self._deferred(file, variable, lambda part: part.writes)

    def _exported(self, file: File, name: str) -> list[Code]:
        return [
            *self._last_writes(file, name),
            *self._set_elsewhere(file, name),
            *self._from_stars(file, name),
        ]

    def _from_stars(self, file: File, name: str) -> list[Code]:
        return [write for source in self._starred(file) for write in self._last_writes(source, name)]

    def _set_elsewhere(self, file: File, name: str) -> list[Code]:
        """Each ``module.name = ...``."""
        return [
            code
            for code in self._shelf.written_as(name)
            if isinstance(code.node, ast.Attribute)
            and isinstance(code.node.ctx, ast.Store)
            and file in self._imports.modules_named(code.at(code.node.value))
        ]

    def _through_imports(self, writes: Iterable[Code]) -> list[Code]:
        found, queue = [], list(dict.fromkeys(writes))
        for write in queue:
            sources = []
            if isinstance(write.parent.node, ast.ImportFrom):
                files = self._imports.files_at(path_of(write).parent)
                sources = [each for file in files for each in self._exported(file, write.node.name)]
                if not sources and self._shelf.may_hide(write.node.name):
                    raise NoEdit
            if sources and sources != [write]:
                queue += [source for source in sources if source not in queue]
            elif not isinstance(getattr(write.node, "ctx", None), ast.Del):
                found.append(write)
        return found

    def _is_reached_by_name(self, file: File, variable: Variable, builtins: Iterable[str]) -> bool:
        """Whether a call such as ``globals()`` can get at the variable with no trace of it in the source."""
        for builtin in builtins:
            if builtin not in file.text or (function := file.scopes.of_module(builtin)).writes:
                continue
            for read in function.reads:
                scope = file.tree if builtin == "globals" else file.scopes.runs_in(read)
                is_of_object = builtin == "vars" and getattr(file.parents[read], "args", None)
                if scope is variable.owner and not is_of_object:
                    return True
        return False


def _flow_of(code: Code) -> ControlFlow:
    return code.file.flow(code.file.scopes.runs_in(code.node))


def _is_deferred(code: Code, variable: Variable) -> bool:
    """In an inner function, which may be called at any time."""
    scopes = code.file.scopes
    return scopes.runs_in(code.node) is not scopes.home_of(variable.owner)
