"""Says which variable each name in a syntax tree is, by Python's rules of scope."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(eq=False)
class Variable:
    name: str
    owner: ast.AST
    """The module, class, function or comprehension that it belongs to."""
    reads: list[ast.AST] = field(default_factory=list)
    writes: list[ast.AST] = field(default_factory=list)
    """Targets, parameters, imports, definitions and ``del``."""


def name_bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
            return name
        case ast.alias(imported, alias):
            return alias or imported.partition(".")[0]
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
            return node.name
        case ast.MatchMapping():
            return node.rest
    return None


def parameters_of(function: Any) -> list[ast.arg]:
    given = function.args
    every = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
    return [parameter for parameter in every if parameter]


def heading_of(definition: Any) -> list[ast.expr]:
    """What a function's or a class's definition evaluates in the scope around it."""
    parts = [*getattr(definition, "decorator_list", ())]
    if isinstance(definition, ast.ClassDef):
        return [*parts, *definition.bases, *(keyword.value for keyword in definition.keywords)]
    parts += [*definition.args.defaults, *definition.args.kw_defaults, getattr(definition, "returns", None)]
    parts += [parameter.annotation for parameter in parameters_of(definition)]
    return [part for part in parts if part]


def body_of(scope: Any) -> list[ast.AST]:
    return [scope.body] if isinstance(scope, ast.Lambda) else scope.body


def position(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


class Scopes:
    def __init__(self, module: ast.Module) -> None:
        self._module = module
        self._scope_of: dict[ast.AST, ast.AST] = {}
        self._declared: dict[tuple[ast.AST, str], ast.AST] = {}
        self._variables: dict[tuple[ast.AST, str], Variable] = {}
        self.variable_of: dict[ast.AST, Variable] = {}
        self.in_class: dict[str, list[Variable]] = defaultdict(list)
        """What the bodies of classes bind, by name."""
        reads, writes = self._place_nodes()
        for node, name in writes:
            if (key := (self._scope_of[node], name)) not in self._declared and key not in self._variables:
                self._variables[key] = Variable(name, key[0])
                if isinstance(key[0], ast.ClassDef):
                    self.in_class[name].append(self._variables[key])
        for node, name in sorted(writes, key=lambda write: position(write[0])):
            self.variable_of[node] = self.variable(node, name)
            self.variable_of[node].writes.append(node)
        for read in sorted(reads, key=position):
            self.variable_of[read] = self._variable_read_by(read)
            self.variable_of[read].reads.append(read)

    def variable(self, node: ast.AST, name: str) -> Variable:
        """What a name would mean if it were written at a node."""
        return self.variable_in(self._scope_of.get(node, self._module), name)

    def variable_in(self, scope: ast.AST, name: str) -> Variable:
        start = scope
        while scope is not self._module and not isinstance(self._declared.get((scope, name)), ast.Global):
            is_visible = scope is start or not isinstance(scope, ast.ClassDef)
            if is_visible and (scope, name) in self._variables:
                return self._variables[scope, name]
            scope = self._scope_of[scope]
        return self.of_module(name)

    def of_module(self, name: str) -> Variable:
        return self._variables.setdefault((self._module, name), Variable(name, self._module))

    def runs_in(self, node: ast.AST) -> ast.AST:
        """The function or module that evaluates a node. A class or a comprehension runs where it stands."""
        return self.home_of(self._scope_of[node])

    def home_of(self, scope: ast.AST) -> ast.AST:
        while not isinstance(scope, (*FUNCTIONS, ast.Module)):
            scope = self._scope_of[scope]
        return scope

    def _variable_read_by(self, read: ast.Name) -> Variable:
        variable = self.variable(read, read.id)
        # In a class, ``size = size`` reads the size from outside.
        is_early = isinstance(variable.owner, ast.ClassDef) and position(variable.writes[0])[0] >= read.lineno
        return self.of_module(read.id) if is_early and isinstance(read.ctx, ast.Load) else variable

    def _place_nodes(self) -> tuple[list[ast.Name], list[tuple[ast.AST, str]]]:
        reads: list[ast.Name] = []
        writes: list[tuple[ast.AST, str]] = []
        queue: list[tuple[ast.AST, ast.AST]] = [(node, self._module) for node in self._module.body]
        for node, scope in queue:
            self._scope_of[node] = scope
            queue += self._children(node, scope)
            if name := name_bound_by(node):
                writes.append((node, name))
            elif isinstance(node, ast.Name):
                reads.append(node)
            elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                reads.append(node.target)
            elif isinstance(node, ast.Global | ast.Nonlocal):
                self._declared.update({(scope, name): node for name in node.names})
        return reads, writes

    def _children(self, node: ast.AST, scope: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each with the scope that it is evaluated in."""
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            parameters = [] if isinstance(node, ast.ClassDef) else parameters_of(node)
            yield from ((part, scope) for part in heading_of(node))
            yield from ((part, node) for part in (*parameters, *body_of(node)))
        elif isinstance(node, COMPREHENSIONS):
            for child in ast.iter_child_nodes(node):
                for part in ast.iter_child_nodes(child) if isinstance(child, ast.comprehension) else [child]:
                    yield part, scope if part is node.generators[0].iter else node
        elif isinstance(node, ast.NamedExpr):
            yield node.value, scope
            while isinstance(scope, COMPREHENSIONS):
                scope = self._scope_of[scope]
            yield node.target, scope
        elif isinstance(node, ast.AnnAssign) and not node.value and not isinstance(scope, ast.ClassDef):
            yield node.annotation, scope
        elif not isinstance(node, ast.arg | ast.Name):
            yield from ((child, scope) for child in ast.iter_child_nodes(node))
