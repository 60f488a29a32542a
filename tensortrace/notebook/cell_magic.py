"""Runs the body of ``%%tensortrace``. Like ``%%time`` it does so itself, so that an error fails the cell."""

from __future__ import annotations

import ast
import io
import sys
import tokenize
from inspect import CO_COROUTINE
from types import CodeType
from typing import Any

from IPython.core.error import UsageError
from IPython.display import display

import tensortrace
from tensortrace.api import internal
from tensortrace.api.settings import Settings
from tensortrace.notebook.traced_shell import TracedShell
from tensortrace.support import internal_errors


def run_cell(traced: TracedShell, settings: Settings, body: str) -> Any:
    from tensortrace.render.html.bundles import graph_bundle

    shell, cell = traced.shell, traced.running.cell
    blank_lines = body[: len(body) - len(body.lstrip())].count("\n")
    # Padded, so that lines have their numbers in the cell.
    source = "\n" * (1 + blank_lines) + shell.transform_cell(body.split("\n", blank_lines)[-1])
    try:
        codes = _compile(shell, source, cell.number if cell else shell.execution_count)
    except SyntaxError as error:
        raise error.with_traceback(None) from None
    traced.errors.launcher = run_cell.__code__
    with traced.deferred.on_with(settings):
        own_part = tensortrace.Trace(settings).start()
        try:
            for code in codes:
                value = eval(code, shell.user_global_ns, shell.user_ns)
            return None if _ends_in_semicolon(source) else value
        except Exception as error:
            traced.errors.diagnose(error)  # While recording is still on.
            raise
        finally:
            own_part.stop()
            with internal_errors.contained():
                bundle = graph_bundle(internal.history_of(own_part), sys.exception())
                if shapes := internal.shape_reader(own_part).of_file(codes[0].co_filename).text:
                    bundle["text/plain"] = f"{shapes}\n\n{bundle['text/plain']}"
                display(bundle, raw=True)


def _ends_in_semicolon(source: str) -> bool:
    """That hides a cell's value. IPython 7 has no function that asks this of a given text."""
    layout = (tokenize.ENDMARKER, tokenize.NL, tokenize.NEWLINE, tokenize.COMMENT)
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    return [token.string for token in tokens if token.type not in layout][-1:] == [";"]


def _compile(shell: Any, source: str, cell_number: int) -> list[CodeType]:
    """The statements, and then the last expression if there is one."""
    file = shell.compile.cache(source, cell_number, source)
    statements = shell.transform_ast(shell.compile.ast_parse(source, file)).body
    last = statements.pop().value if statements and isinstance(statements[-1], ast.Expr) else None
    with shell.compile.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
        codes: list[CodeType] = [shell.compile(ast.Module(statements, []), file, "exec")]
        codes += [shell.compile(ast.Expression(last), file, "eval")] if last else []
    if any(code.co_flags & CO_COROUTINE for code in codes):
        raise UsageError(
            "%%tensortrace cannot run await. Remove that first line: other cells are recorded too."
        )
    return codes
