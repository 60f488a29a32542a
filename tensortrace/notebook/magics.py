"""``%tensortrace`` and ``%%tensortrace``."""

from __future__ import annotations

import argparse
import inspect
import re
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from IPython.display import display

from tensortrace.api import internal, settings
from tensortrace.notebook.cell_magic import run_cell
from tensortrace.notebook.check_magic import run_check
from tensortrace.notebook.traced_shell import TracedShell
from tensortrace.render.printable import one_line
from tensortrace.support.handler_choice import handler_status
from tensortrace.support.words import counted

if TYPE_CHECKING:
    from tensortrace.api.trace import Trace

_TAKE_NOTHING = ("status", "off", "clear", "findings", "explain", "memory", "trace", "help")
_LONGEST_REASON = 200
_COMMENT = re.compile(r"""("[^"]*"|'[^']*')|(?:^|\s)#.*""")
"""A comment, or a quoted text in which none begins."""


class _MagicParser(argparse.ArgumentParser):
    def __init__(self, command: str) -> None:
        super().__init__(prog=command, add_help=False)
        self.color = False  # From Python 3.14, the usage would have escape codes in it.

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. Write: {' '.join(self.format_usage().split()[1:])}")

    def read(self, text: str) -> argparse.Namespace:
        try:
            # Not POSIX rules, which would eat the backslashes of a Windows path.
            words = [
                word[1:-1] if word[0] == word[-1] and word[0] in "'\"" else word
                for word in shlex.split(text, posix=False)
            ]
        except ValueError as error:
            self.error(str(error))
        return self.parse_args(words)


@magics_class
class TraceMagics(Magics):
    def __init__(self, traced: TracedShell) -> None:
        super().__init__(traced.shell)
        self._traced, self._deferred, self._shell = traced, traced.deferred, traced.shell

    @no_var_expand
    @line_cell_magic
    def tensortrace(self, line: str, cell: str | None = None) -> Any:
        """Say where a device, dtype or shape mismatch entered.

        %tensortrace [status]              whether it is recording, how much it holds, and with which handler
        %tensortrace on [OPTIONS] | off    resume or pause. Options: --max-operations N, --ignore KIND,
                                           --user-package NAME, --check-nonfinite
        %tensortrace clear                 forget all operations and findings
        %tensortrace findings              show every finding again
        %tensortrace explain               explain the last error, even if nothing was recording
        %tensortrace fix [N]               apply the last finding's edit, or choice N, and list what to rerun
        %tensortrace why EXPR              where a tensor's device, dtype and dimensions came from. EXPR may
                                           be a dict, a tuple, a module, or a local of a function that failed
        %tensortrace shapes EXPR           a function's source with shapes beside it, or a model's table
        %tensortrace check DATA | MODEL(INPUTS) [--causal] [--against REFERENCE]
                                           run a dataset to find odd samples, or a model to find leaks
        %tensortrace memory                the bytes of living tensors, by the line that made them
        %tensortrace inspect [EXPR]        open the inspector on the latest finding, or on a tensor
        %tensortrace export PATH [--of EXPR]
                                           write the trace, or a tensor's lineage. The suffix picks the format
        %tensortrace rehearse [on | off] [--gpus N]
                                           run CUDA code on the CPU, failing where a GPU would
        %tensortrace help                  this list
        t = %tensortrace trace             the Trace, for t.graph and the rest of the Python interface
        %%tensortrace [OPTIONS]            record one cell and show its graph
        """
        line = _COMMENT.sub(r"\1", line)
        if cell is not None:
            return run_cell(self._traced, self._settings("%%tensortrace", line), cell)
        name, rest, *_ = (*line.split(maxsplit=1), "", "")
        commands: dict[str, Callable[[str], Any]] = {
            "status": self._full_status,
            "on": self._on,
            "off": self._off,
            "clear": self._clear,
            "findings": self._findings,
            "explain": lambda _: self._traced.errors.explain(),
            "fix": self._fix,
            "why": self._why,
            "shapes": self._shapes,
            "check": self._check,
            "memory": self._memory,
            "inspect": self._inspect,
            "export": self._export,
            "rehearse": self._rehearse,
            "trace": lambda _: self._deferred.required_trace(),
            "help": self._help,
        }
        if (name or "status") not in commands:
            raise UsageError(f"%tensortrace has no command {name!r}. Choose from: {', '.join(commands)}.")
        if rest.strip() and name in _TAKE_NOTHING:
            raise UsageError(f"%tensortrace {name} takes nothing more, so leave out {rest.strip()!r}.")
        return commands[name or "status"](rest.strip())

    def _status(self) -> None:
        deferred = self._deferred
        history = internal.history_of(deferred.trace) if deferred.trace else None
        operations, findings = (len(history.ops), len(history.findings)) if history else (0, 0)
        rehearsal = f" Rehearsing CUDA with {counted(deferred.gpus, 'GPU')}." if deferred.gpus else ""
        held = f"{counted(operations, 'operation')}, {counted(findings, 'finding')}"
        print(f"tensortrace is {'on' if deferred.is_on else 'off'}: {held}.{rehearsal}")

    def _full_status(self, _: str) -> None:
        self._status()
        print(handler_status())

    def _on(self, text: str) -> None:
        self._deferred.settings = self._settings("%tensortrace on", text)
        self._deferred.turn_on()
        self._status()

    def _off(self, _: str) -> None:
        self._deferred.turn_off()
        self._status()

    def _clear(self, _: str) -> None:
        self._traced.clear()
        self._status()

    def _findings(self, _: str) -> None:
        if not self._deferred.findings:
            print("No findings.")
        self._traced.show_all()

    def _fix(self, text: str) -> None:
        parser = _MagicParser("%tensortrace fix")
        parser.add_argument("choice", nargs="?", type=int, metavar="N")
        self._traced.fix(parser.read(text).choice)

    def _help(self, _: str) -> None:
        print(inspect.getdoc(vars(TraceMagics)["tensortrace"]))

    def _why(self, expression: str) -> None:
        if not expression:
            raise UsageError("name a tensor, as in: %tensortrace why x")
        answers = []
        for where, value in self._readings(expression):
            if type(value) is not str and "torch" in sys.modules:
                with suppress(TypeError):
                    answers.append(where + self._started().why(value).named(expression).text)
        if not answers:
            raise UsageError(
                f"{expression} is of type {type(value).__name__}, not a tensor, and holds none. "
                "Name a tensor, such as x or model.fc.weight."
            )
        print("\n\n".join(answers))

    def _readings(self, expression: str) -> list[tuple[str, Any]]:
        """Its value in the notebook, and in the function that failed if that has the name too."""
        last = self._traced.errors.last_error()
        try:
            value = self._evaluate(expression, "Name a tensor.")
        except UsageError:
            if last and (inside := last.look_up(expression)):
                return [inside]
            raise
        # A call is not made a second time.
        inside = (
            last.look_up(expression) if last and "(" not in expression and last.is_recent(after=0) else None
        )
        return [inside, ("In the notebook:\n", value)] if inside and inside[1] is not value else [("", value)]

    def _shapes(self, expression: str) -> None:
        if not expression:
            raise UsageError("name a model or a function, as in: %tensortrace shapes model")
        subject = self._evaluate(expression, "Name a model or a function.")
        try:
            display(internal.shape_reader(self._started()).of(subject, expression))
        except (TypeError, ValueError) as error:
            raise UsageError(str(error)) from None

    def _check(self, text: str) -> None:
        report = run_check(text, self._evaluate)
        self._traced.note_check(report)
        display(report)

    def _memory(self, _: str) -> None:
        try:
            print(self._started().memory().text)
        except ValueError as error:
            raise UsageError(str(error)) from None

    def _inspect(self, expression: str) -> Any:
        if not self._traced.cards.is_notebook:
            raise UsageError("the inspector needs a notebook. Here, write: %tensortrace export trace.html")
        focus = self._tensor(expression) if expression else None
        inspector = self._started().inspect(focus)
        if focus is None and self._traced.is_behind():
            print("This is the latest finding. Other code has run since, and may have fixed it.")
        return inspector

    def _export(self, text: str) -> None:
        text, has_focus, expression = f"{text} ".partition(" --of ")
        parser = _MagicParser("%tensortrace export")
        parser.usage = "%(prog)s PATH [--of EXPR]"
        parser.add_argument("path", metavar="PATH")
        path = parser.read(text).path
        focus = self._tensor(expression) if has_focus else None
        try:
            self._started().export(path, focus)
        except (OSError, ValueError) as error:
            raise UsageError(str(error)) from None
        print(f"Wrote {path}")

    def _rehearse(self, text: str) -> None:
        parser = _MagicParser("%tensortrace rehearse")
        parser.usage = "%(prog)s [on | off] [--gpus N]"
        parser.add_argument("switch", nargs="?", choices=["on", "off"], default="on")
        parser.add_argument("--gpus", type=int, default=self._deferred.gpus or 1, metavar="N")
        options = parser.read(text)
        if options.gpus < 1:
            raise UsageError("--gpus must be at least 1. To stop, write: %tensortrace rehearse off")
        gpus = options.gpus if options.switch == "on" else 0
        try:
            if gpus != self._deferred.gpus:
                self._traced.rehearse(gpus)
        except (RuntimeError, ValueError) as error:
            raise UsageError(str(error)) from None
        self._status()

    def _settings(self, command: str, text: str) -> settings.Settings:
        parser = _MagicParser(command)
        settings.add_arguments(parser)
        try:
            return self._deferred.settings.changed_by(parser.read(text))
        except ValueError as error:
            raise UsageError(str(error)) from None

    def _started(self) -> Trace:
        if self._deferred.trace is None or not internal.has_started(self._deferred.trace):
            raise UsageError(
                "nothing has been recorded yet. Turn recording on and run some PyTorch code first."
            )
        return self._deferred.trace

    def _evaluate(self, expression: str, advice: str) -> Any:
        try:
            return self._shell.ev(expression)
        except Exception as error:
            reason = one_line(f"{type(error).__name__}: {error}", _LONGEST_REASON)
            raise UsageError(f"cannot evaluate {expression!r} ({reason}). {advice}") from None

    def _tensor(self, expression: str) -> Any:
        if not (expression := expression.strip()):
            raise UsageError("name a tensor, as in: %tensortrace why x")
        value = self._evaluate(expression, "Name a tensor.")
        if not isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ())):
            raise UsageError(
                f"{expression} is of type {type(value).__name__}, not a tensor. "
                "Name a tensor, such as x or model.fc.weight."
            )
        return value
