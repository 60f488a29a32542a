"""The questions that can be asked of the user's source. Comments and strings never count."""

from __future__ import annotations

import ast
import builtins
from typing import Protocol

from tensortrace.syntax import purpose, spelling
from tensortrace.syntax.attributes import Attributes
from tensortrace.syntax.code import Code, calls_among
from tensortrace.syntax.files import NoEdit, required
from tensortrace.syntax.imports import Imports
from tensortrace.syntax.location import Location
from tensortrace.syntax.shelf import Shelf
from tensortrace.syntax.sources import Sources
from tensortrace.syntax.variables import Variables


class _HasSource(Protocol):
    @property
    def location(self) -> Location | None: ...

    @property
    def expression(self) -> str: ...


class Ran(Protocol):
    """A recorded operation, as far as the source is concerned."""

    @property
    def site(self) -> _HasSource: ...


_NO_OPERATION = (
    ast.Expr,
    ast.FunctionDef,
    ast.AsyncFunctionDef,
    ast.ClassDef,
    ast.If,
    ast.While,
    ast.With,
    ast.Try,
)


class Program:
    def __init__(self, sources: Sources) -> None:
        self._shelf = Shelf(sources)
        self._imports = Imports(self._shelf)
        self._variables = Variables(self._shelf, self._imports)
        self._attributes = Attributes(self._shelf, self._imports)

    @property
    def is_whole(self) -> bool:
        """Whether there is source, and all of it was read. Only then does finding nothing prove anything."""
        return not (self._shelf.is_empty or self._shelf.may_hide())

    def on_line(self, location: Location | None) -> list[Code]:
        """The expressions and statements that reach over a line, outermost first, if it is as it was."""
        location = required(location)
        file = required(self._shelf.file(location))
        required(
            [line.strip() for line in file.lines[location.line - 1 : location.line]] == [location.source]
        )
        return [Code(file, node) for node in file.by_line.get(location.line, ())]

    def statement(self, location: Location | None) -> Code:
        return required([code for code in self.on_line(location) if isinstance(code.node, ast.stmt)])[-1]

    def expressions(self, op: Ran) -> list[Code]:
        """The code that ran an operation. A line may hold it twice, as it does an LSTM's two first states."""
        codes = (code for code in self.on_line(op.site.location) if not isinstance(code.node, _NO_OPERATION))
        return required([code for code in codes if code.one_line == op.site.expression])

    def expression(self, op: Ran) -> Code:
        first, *others = self.expressions(op)
        required(not others)
        return first

    def modules(self, code: Code) -> list[Code]:
        """What shares its globals with some code: its file, or all of a notebook's cells."""
        return [Code(file, file.tree) for file in self._shelf.sharing_globals(code.file)]

    def everything(self, code: Code, *kinds: type[ast.AST]) -> list[Code]:
        return [found for module in self.modules(code) for found in module.inside(*kinds)]

    def everywhere(self, *kinds: type[ast.AST]) -> list[Code]:
        """In every file and cell."""
        return [found for file in self._shelf.holding() for found in Code(file, file.tree).inside(*kinds)]

    def last_names(self, code: Code) -> set[str]:
        """What a call's function, or a name, is called where it was defined, whatever its alias here."""
        return self._imports.last_names(code.at(code.node.func) if isinstance(code.node, ast.Call) else code)

    def calls(self, *names: str) -> list[Code]:
        """Every call of a function with one of these last names. A bare decorator is a call too."""
        return calls_among(code for name in names for code in self._imports.references(name))

    def functions(self, name: str) -> list[Code]:
        """Every function or method of the user's with this name."""
        found = (Code(file, file.tree).inside(ast.FunctionDef) for file in self._shelf.holding(f"def {name}"))
        return [code for codes in found for code in codes if code.node.name == name]

    def references(self, definition: Code) -> list[Code]:
        """The names and attributes that may stand for a function or a class of the user's."""
        return [
            code
            for code in self._imports.references(definition.node.name, definition.file)
            if not (isinstance(code.node, ast.keyword) or self._imports.is_module(code))
            and (code.file is definition.file or self._variables.may_name(code, definition))
        ]

    def refers_to(self, *names: str) -> bool | None:
        """Whether a name, an attribute or a keyword argument is one of these. None is for unknown."""
        if any(map(self._imports.references, names)):
            return True
        return None if self._shelf.is_empty or any(map(self._shelf.may_hide, names)) else False

    def enclosing(self, code: Code, *names: str) -> Code | None:
        """The innermost ``with`` item or decorator that calls one of these, within the code's function."""
        return next((each for each in code.managers() if not self.last_names(each).isdisjoint(names)), None)

    def definitions(self, use: Code) -> list[Code] | None:
        """What can have given a name, ``module.name`` or ``self.name`` its value. None is for unknown.

        They are targets, parameters, definitions, imports from libraries and calls of ``register_buffer``.
        """
        try:
            if isinstance(use.node, ast.Attribute) and not self._imports.is_module(use.at(use.node.value)):
                return self._attributes.definitions(use)
            found = self._variables.definitions(use)
        except NoEdit:
            return None
        return found if found or hasattr(builtins, getattr(use.node, "id", "")) else None

    def readers(self, definition: Code) -> list[Code]:
        """The uses that can see what one definition gave. It raises NoEdit if they cannot be known."""
        node = definition.node
        if isinstance(node, ast.Tuple | ast.List | ast.Starred):
            parts = [node.value] if isinstance(node, ast.Starred) else node.elts
            return [use for part in parts for use in self.readers(definition.at(part))]
        if isinstance(node, ast.Call):
            return self._attributes.readers(definition)
        if isinstance(node, ast.Attribute):
            modules = self._imports.modules_named(definition.at(node.value))
            inside = [Code(file, read) for file in modules for read in file.scopes.of_module(node.attr).reads]
            return inside + self._attributes.readers(definition)
        found = self._variables.readers(definition)
        is_in_class = isinstance(definition.file.scopes.variable_of[node].owner, ast.ClassDef)
        return found + self._attributes.readers(definition) if is_in_class else found

    def bindings(self, code: Code, name: str) -> list[Code]:
        """All the targets and parameters that give a name a value, as seen from some code."""
        writes = self._imports.writes(code.file, code.file.scopes.variable(code.node, name))
        return [write for write in writes if isinstance(write.node, ast.Name | ast.arg)]

    def uses(self, binding: Code) -> list[Code]:
        """Everywhere that the variable which this binds is read, whichever value it then has."""
        variable = required(binding.file.scopes.variable_of.get(binding.node))
        parts = self._imports.parts(binding.file, variable)
        found = [Code(file, read) for file, part in parts for read in part.reads]
        if variable.owner is binding.file.tree:
            for read in self._variables.reads_elsewhere(binding.file, variable.name):
                found += self.readers(read) if isinstance(read.node, ast.alias) else [read]
        return found

    def serves_one_purpose(self, code: Code) -> bool:
        """False in a helper or a comprehension that may make several different tensors."""
        return purpose.serves_one_purpose(code, self.references)

    def has_one_reader(self, code: Code) -> bool:
        """Whether nothing else sees an expression's value, so that a change to it reaches one place."""
        statement = code.statement.node
        if isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], ast.Name):
            try:
                return len(self.readers(code.at(target))) == 1 and self.serves_one_purpose(code)
            except NoEdit:
                return False
        return not isinstance(statement, ast.Assign) and self.serves_one_purpose(code)

    def spelled(self, code: Code, text: str) -> str:
        """Some text, with PyTorch's names as the program imported them."""
        return spelling.spelled(code, text, self.everything(code, ast.alias))
