"""Variables that are set on the way to the failure, and that no code reads. Another was used instead."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import NamedTuple

from tensortrace.diagnose.engine.arguments import assigned_value
from tensortrace.diagnose.engine.callers import builds_layer
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.holders import holders
from tensortrace.diagnose.engine.leads.lines_run import lines_run
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit, required

_MOST_RESULTS = 12
_MOST_LINES = 60
_MOST_ASKED = 80
_MOST_ABOVE = 20
_LOOPS = (ast.For, ast.While)


class Unread(NamedTuple):
    variable: Code
    tensor: Version | None
    """What it holds, if the records tell."""

    @property
    def is_computed(self) -> bool:
        """Whether it has an expression of its own. Of values that come together, some are often spare."""
        return assigned_value(self.variable) is not None

    @property
    def comes_first(self) -> bool:
        return getattr(self.variable.parent.node, "elts", [None])[0] is self.variable.node

    @property
    def siblings(self) -> set[str]:
        """The names that one unpacking sets beside it."""
        group = self.variable.parent
        names = {each.text for each in group.inside(ast.Name)} if isinstance(group.node, ast.Tuple) else set()
        return names - {self.variable.text}


def unread_variables(context: Context) -> list[Unread]:
    """Those that the records show first, newest first, and then those that only the source does."""
    found: dict[Code, Unread] = {}
    for each in (*_by_records(context), *_by_source(context)):
        found.setdefault(each.variable, each)
    return list(found.values())


def _by_records(context: Context) -> Iterator[Unread]:
    window = context.window
    made = (op for op in reversed(window.ops.values()) if op.role == "operator" and not builds_layer(op))
    # A single number that is never read is a figure for a report, and no step on the way.
    single = (op for op in made if len(op.outputs) == 1 and op.outputs[0].shape)
    unread = (op for op in single if not (op.site.discarded or window.readers(op.outputs[0])))
    for op in islice(unread, _MOST_RESULTS):
        with suppress(NoEdit):
            for variable in list(holders(context, op.outputs[0]))[-1:]:
                if isinstance(variable.node, ast.Name) and _is_unread(context, variable):
                    yield Unread(variable, op.outputs[0])


def _by_source(context: Context) -> Iterator[Unread]:
    named = {name: tensor for tensor, name in context.failure.names.items()}
    made = {(op.site.location, op.site.expression): op for op in context.window.ops.values() if op.outputs}
    for variable in islice(_set_near_the_way(context), _MOST_ASKED):
        with suppress(NoEdit):
            # Most variables that go unread hold no tensor.
            if value := assigned_value(variable):
                op = made.get((value.location, value.one_line))
                each = Unread(
                    variable, op.outputs[0] if op else required(_held_now(context, variable, named))
                )
            else:
                each = Unread(variable, _held_now(context, variable, named))
                required(each.tensor or each.siblings)
            if _is_unread(context, variable) and not _is_spare(context, each):
                yield each


def _set_near_the_way(context: Context) -> Iterator[Code]:
    """The last few names that are assigned above each line on the way, in its function. Nearest first."""
    met, targets = set[Code](), cache(_targets_in)
    for line in islice(reversed(lines_run(context)), _MOST_LINES):
        with suppress(NoEdit):
            own = targets(context.program.statement(line).scope)
            end = bisect_left(own, line.line, key=lambda code: code.node.lineno)
            for code in reversed(own[max(end - _MOST_ABOVE, 0) : end]):
                if code not in met:
                    met.add(code)
                    yield code


def _targets_in(scope: Code) -> list[Code]:
    """In the order of their lines. A comprehension's variables are its own."""
    names = (each for each in scope.inside(ast.Name) if isinstance(each.node.ctx, ast.Store))
    own = (each for each in names if each.scope == scope)
    plain = (
        each for each in own if not any(isinstance(outer.node, ast.comprehension) for outer in each.outward())
    )
    return sorted(plain, key=lambda code: code.node.lineno)


def _is_unread(context: Context, variable: Code) -> bool:
    # A cell that has yet to run may read a notebook's global, though seldom one that a loop sets.
    is_open = variable.location.cell is not None and isinstance(variable.scope.node, ast.Module)
    is_open = is_open and not any(isinstance(each.node, _LOOPS) for each in variable.outward())
    is_target = isinstance(variable.statement.node, ast.Assign | ast.For) and variable.text != "_"
    return is_target and not (is_open or context.program.readers(variable))


def _held_now(context: Context, variable: Code, named: Mapping[str, Version]) -> Version | None:
    """Known if its function was running, and no line since has assigned the name again."""
    here = variable.location
    running = (
        each for each in context.op.site.lines if (each.file, each.function) == (here.file, here.function)
    )
    if (line := next(running, None)) is None:
        return None
    between = range(here.line + 1, line.line)
    is_set_again = any(
        each.node.lineno in between for each in context.program.bindings(variable, variable.text)
    )
    return None if is_set_again else named.get(variable.text)


def _is_spare(context: Context, unread: Unread) -> bool:
    """A loop's counter, a size, a single number, or a recurrent layer's state."""
    statement = unread.variable.statement
    source = statement.at(getattr(statement.node, "iter", None) or statement.node.value)
    if source.called == "enumerate":
        return unread.variable.parent.node is statement.node.target
    maker = unread.tensor and context.ops.get(unread.tensor.op)
    is_recurrent = bool(maker and maker.name in families.RECURRENT)
    is_size = source.called == "size" or getattr(source.node, "attr", "") == "shape"
    return is_size or is_recurrent or bool(unread.tensor and not unread.tensor.shape and unread.is_computed)
