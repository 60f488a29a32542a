"""``%tensortrace check``."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError

if TYPE_CHECKING:
    from tensortrace.api.report import Report

_USAGE = (
    "Write: %tensortrace check DATA, or %tensortrace check MODEL(INPUTS) [--causal] [--against REFERENCE]"
)
_OPTION = re.compile(r"""("[^"]*"|'[^']*')|(?:^|\s)--([a-z][\w-]*)=?""")
"""An option, or a quoted text in which none begins."""


def run_check(text: str, evaluate: Callable[[str, str], Any]) -> Report:
    """``evaluate`` takes an expression, and the advice to give if that fails."""
    expression, options = _split(text)
    try:
        node = ast.parse(expression, mode="eval").body
    except SyntaxError:
        raise UsageError(f"name a dataset, or a model with its input. {_USAGE}") from None

    import_module("torch")  # This may start a waiting trace, which cannot use a half-imported module.
    from tensortrace.api.check import Names, check_named, is_model_call

    inputs, keywords = list[Any](), dict[str, Any]()
    names = Names(expression, (), options.get("against", ""), f"%tensortrace check {text}")
    subject = evaluate(ast.unparse(node.func) if isinstance(node, ast.Call) else expression, _USAGE)
    if isinstance(node, ast.Call):
        for argument in node.args:
            if isinstance(argument, ast.Starred):
                inputs += evaluate(f"[{ast.unparse(argument)}]", _USAGE)
            else:
                inputs.append(evaluate(ast.unparse(argument), _USAGE))
        for keyword in node.keywords:
            keywords |= evaluate(f"dict({ast.unparse(keyword)})", _USAGE)
        if options or is_model_call(subject, [inputs, keywords]):
            is_plain = not any(isinstance(each, ast.Starred) for each in node.args)
            written = list(map(ast.unparse, node.args)) if is_plain else []
            names = names._replace(subject=ast.unparse(node.func), inputs=written)
        else:
            subject, inputs, keywords = subject(*inputs, **keywords), [], {}
    against = evaluate(options["against"], _USAGE) if "against" in options else None
    try:
        return check_named(subject, inputs, keywords, "causal" in options, against, names)
    except (TypeError, ValueError) as error:
        raise UsageError(str(error)) from None


def _split(text: str) -> tuple[str, dict[str, str]]:
    """The expression, and each option with the text after it."""
    marks = [match for match in _OPTION.finditer(text) if match[2]]
    ends = [*(match.start() for match in marks), len(text)]
    options = {match[2]: text[match.end() : end].strip() for match, end in zip(marks, ends[1:], strict=True)}
    if unknown := options.keys() - {"causal", "against"}:
        raise UsageError(f"there is no option --{min(unknown)}. {_USAGE}")
    if options.get("causal"):
        raise UsageError(f"--causal takes no value, and comes after the call. {_USAGE}")
    if options.get("against") == "":
        raise UsageError(f"--against needs a model or a function. {_USAGE}")
    return text[: ends[0]].strip(), options
