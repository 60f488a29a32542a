"""Follows imports: which of the user's files a name stands for, and what an alias was called at first."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from tensortrace.syntax.code import Code
from tensortrace.syntax.files import File
from tensortrace.syntax.location import Location
from tensortrace.syntax.scopes import Variable
from tensortrace.syntax.shelf import Shelf


class Path(NamedTuple):
    """What an import names: ``from ..a import b`` is the parts a and b, two levels up from its file."""

    importer: File
    level: int
    parts: tuple[str, ...]

    def joined(self, name: str) -> Path:
        return self._replace(parts=(*self.parts, name))

    @property
    def parent(self) -> Path:
        return self._replace(parts=self.parts[:-1])


def path_of(alias: Code) -> Path:
    """What an import binds its name to."""
    statement, parts = alias.parent.node, tuple(alias.node.name.split("."))
    if isinstance(statement, ast.Import):
        return Path(alias.file, 0, parts if alias.node.asname else parts[:1])
    module = statement.module.split(".") if statement.module else []
    return Path(alias.file, statement.level, (*module, *parts))


class Imports:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._files: dict[Path, list[File]] = {}
        self._origins: dict[Variable, set[Path | None]] = {}

    def files_at(self, path: Path) -> list[File]:
        """The user's file for a module. If two are as likely, it may be either."""
        if path not in self._files:
            found = (self._shelf.file(Location(each, 1)) for each in self._likeliest(path))
            self._files[path] = list(filter(None, found))
        return self._files[path]

    @cached_property
    def _packages(self) -> set[PurePath]:
        return {PurePath(each).parent for each in self._shelf.paths if each.endswith("__init__.py")}

    def _likeliest(self, path: Path) -> list[str]:
        """An import starts from a folder that is no package itself, most often one above the importer."""
        folders = PurePath(path.importer.location.file).parents
        ranks = {}
        for each in self._shelf.paths:
            if not all(part in each for part in path.parts):
                continue
            parts = PurePath(each.removesuffix(".py").removesuffix("__init__")).parts
            start = len(parts) - len(path.parts)
            root = PurePath(*parts[:start])
            if parts[start:] == path.parts and (
                not path.level or root in folders[path.level - 1 : path.level]
            ):
                ranks[each] = (root in self._packages, root not in folders)
        return [each for each, rank in ranks.items() if rank == min(ranks.values())]

    def modules_named(self, code: Code) -> list[File]:
        """The user's files that ``models`` or ``package.models`` stands for."""
        return [file for path in self._paths(code) if path for file in self.files_at(path)]

    def is_module(self, code: Code) -> bool:
        """Whether it is a name for a module: one of the user's, or any that a plain ``import`` bound."""
        if not isinstance(code.node, ast.Name) or not (variable := _variable(code)):
            return bool(self.modules_named(code))
        writes = self.writes(code.file, variable)
        return bool(self.modules_named(code)) or (
            bool(writes) and all(isinstance(write.parent.node, ast.Import) for write in writes)
        )

    def last_names(self, code: Code) -> set[str]:
        """``load`` for ``torch.load``, and for ``l`` after ``from torch import load as l``."""
        written = (
            getattr(code.node, "id", "") or getattr(code.node, "attr", "") or getattr(code.node, "arg", "")
        )
        return {path.parts[-1] if path else written for path in self._paths(code)}

    def references(self, name: str, near: File | None = None) -> list[Code]:
        """The names, attributes and keyword arguments that stand for a name, under any alias."""
        found, words = [], [name]
        for word in words:
            for code in self._shelf.written_as(word, near):
                if not isinstance(code.node, ast.alias):
                    found.append(code)
                elif code.node.asname and code.node.asname not in words:
                    words.append(code.node.asname)
        return [code for code in found if name in self.last_names(code)]

    def writes(self, file: File, variable: Variable) -> list[Code]:
        """All that binds a variable. A notebook's global may be bound in any cell."""
        return [Code(each, node) for each, part in self.parts(file, variable) for node in part.writes]

    def parts(self, file: File, variable: Variable) -> list[tuple[File, Variable]]:
        if variable.owner is not file.tree:
            return [(file, variable)]
        sharing = (each for each in self._shelf.sharing_globals(file) if variable.name in each.text)
        return [(each, each.scopes.of_module(variable.name)) for each in sharing]

    def stars(self, file: File) -> Iterator[Code]:
        """Each ``from module import *`` that binds the file's globals."""
        return (
            Code(each, node) for each in self._shelf.sharing_globals(file) for node in each.written_as("*")
        )

    def _paths(self, code: Code) -> set[Path | None]:
        """What an expression was imported as. None stands for a value that was not imported."""
        if isinstance(code.node, ast.Attribute):
            owners = self._paths(code.at(code.node.value))
            return {
                path
                for owner in owners
                for path in (self._member(owner, code.node.attr) if owner else [None])
            }
        variable = _variable(code) if isinstance(code.node, ast.Name) else None
        return self._origins_of(code.file, variable) if variable else {None}

    def _origins_of(self, file: File, variable: Variable) -> set[Path | None]:
        if variable not in self._origins:
            self._origins[variable] = {None}  # Two files may import it from each other.
            found: set[Path | None] = set()
            writes = self.writes(file, variable)
            for write in writes:
                path = path_of(write) if isinstance(write.node, ast.alias) else None
                found |= self._member(path.parent, path.parts[-1]) if path else {None}
            for star in () if writes else self.stars(file):
                for source in self.files_at(path_of(star).parent):
                    found |= self._origins_of(source, source.scopes.of_module(variable.name)) - {None}
            self._origins[variable] = found or {None}
        return self._origins[variable]

    def _member(self, owner: Path, name: str) -> set[Path | None]:
        """A module of the user's may only pass on what it has imported itself."""
        files = self.files_at(owner) if owner.parts or owner.level else []
        origins = {path for file in files for path in self._origins_of(file, file.scopes.of_module(name))}
        return {path or owner.joined(name) for path in origins or [None]}


def _variable(name: Code) -> Variable | None:
    return name.file.scopes.variable_of.get(name.node)
