"""The cards under the running cell. A warning's card appears early, and is updated in place."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from IPython.display import DisplayHandle, display

from tensortrace.api import internal
from tensortrace.api.deferred_trace import DeferredTrace
from tensortrace.lineage.findings import Finding
from tensortrace.notebook.reruns.planner import Planner, key_of
from tensortrace.render.reruns import Reruns, fix_commands, listed
from tensortrace.render.text import count_line
from tensortrace.support import internal_errors
from tensortrace.support.patching import Patches


class _Card(NamedTuple):
    finding: Finding
    handle: DisplayHandle | None = None
    static: dict[str, Any] | None = None
    """Its HTML and text, which are small enough to send again after each ``clear_output``."""
    is_static: bool = False


class Cards:
    def __init__(self, shell: Any, deferred: DeferredTrace, planner: Planner, patches: Patches) -> None:
        self._shell, self._deferred, self._planner = shell, deferred, planner
        self._shown: dict[object, _Card] = {}
        self._publisher, self._thread = shell.display_pub, threading.get_ident()
        self._reruns: dict[str, dict[str, Reruns]] = {}
        """Kept while a cell runs, since a long notebook takes a while and a card is updated often."""
        self._until_next_output = Patches()
        self._is_clear_waiting = False
        clear = self._publisher.clear_output

        def clear_and_show_again(wait: bool = False) -> Any:
            result = clear(wait)
            if self._is_cells_own_output() and any(card.handle for card in self._shown.values()):
                with internal_errors.contained():
                    self._show_before_next_output() if wait else self._show_again()
            return result

        patches.set(self._publisher, "clear_output", clear_and_show_again)
        patches.on_undo(self._until_next_output.undo)

    @property
    def is_notebook(self) -> bool:
        return hasattr(self._shell, "kernel")

    def begin(self) -> None:
        self._thread, self._reruns = threading.get_ident(), {}

    def show(self, finding: Finding) -> None:
        if self.is_notebook:
            display(self._bundle(finding), raw=True)
        else:
            commands = listed(list(fix_commands(finding).values()), "or")
            print(f"\n{finding.text}" + (f"\n  To apply it: {commands}" if commands else ""))

    def take_as_shown(self, findings: Mapping[object, Finding]) -> None:
        self._shown = {key: _Card(finding) for key, finding in findings.items()} | self._shown

    def show_early(self, warnings: Mapping[object, Finding]) -> None:
        for key, finding in warnings.items() if self._is_cells_own_output() else ():
            card = self._shown.get(key)
            if card is None and not self.is_notebook:
                self.show(finding)
                self._shown[key] = _Card(finding)
            elif card is None:
                bundle = self._bundle(finding)
                self._shown[key] = _Card(finding, display(bundle, raw=True, display_id=True), _static(bundle))
            elif card.handle and card.finding != finding:
                bundle = self._bundle(finding)
                card.handle.update(_static(bundle) if card.is_static else bundle, raw=True)
                self._shown[key] = card._replace(finding=finding, static=_static(bundle))

    def finish(self, findings: Mapping[object, Finding]) -> None:
        self._until_next_output.undo()
        shown, self._shown, self._reruns = self._shown, {}, {}
        for key, card in shown.items():
            if card.handle and key not in findings:
                card.handle.update({"text/plain": ""}, raw=True)
        for key, finding in findings.items():
            if key not in shown:
                self.show(finding)
            elif shown[key].finding != finding or shown[key].is_static:
                if handle := shown[key].handle:
                    handle.update(self._bundle(finding), raw=True)
                else:
                    print(count_line(finding))

    def reruns_for(self, finding: Finding) -> dict[str, Reruns]:
        if (key := key_of(finding)) not in self._reruns:
            with internal_errors.contained():
                self._reruns[key] = self._planner.by_condition(finding)
        return self._reruns.get(key, {})

    def before_error(self) -> None:
        """A traceback is an output too, and sets off a clear that was waiting."""
        if self._is_clear_waiting:
            self._show_again()

    def _is_cells_own_output(self) -> bool:
        """Not under ``%%capture``, nor in a thread whose output may land in another cell."""
        return self._shell.display_pub is self._publisher and threading.get_ident() == self._thread

    def _show_before_next_output(self) -> None:
        """A card that came at once would set off the clear, and make the program's plot flicker."""

        def after_cards(output: Callable[..., Any]) -> Callable[..., Any]:
            def show_and_put_out(*args: Any, **kwargs: Any) -> Any:
                if self._is_clear_waiting and self._is_cells_own_output() and not kwargs.get("update"):
                    with internal_errors.contained():
                        self._show_again()
                return output(*args, **kwargs)

            return show_and_put_out

        self._until_next_output.undo()
        self._is_clear_waiting = True
        self._until_next_output.on_undo(lambda: setattr(self, "_is_clear_waiting", False))
        for owner, name in (
            (self._publisher, "publish"),
            (self._shell.displayhook, "start_displayhook"),
            (sys.stdout, "write"),
            (sys.stderr, "write"),
        ):
            if hasattr(owner, "__dict__"):
                self._until_next_output.set(owner, name, after_cards(getattr(owner, name)))

    def _show_again(self) -> None:
        self._until_next_output.undo()
        for key, card in self._shown.items():
            if card.handle:
                handle = display(card.static, raw=True, display_id=True)
                # clear_output may have cleared only a widget, and left the old card.
                card.handle.update({"text/plain": ""}, raw=True)
                self._shown[key] = card._replace(handle=handle, is_static=True)

    def _bundle(self, finding: Finding) -> dict[str, Any]:
        from tensortrace.render.html.bundles import finding_bundle

        reruns = self.reruns_for(finding)
        with internal_errors.contained():
            return finding_bundle(internal.history_of(self._deferred.required_trace()), finding, reruns)
        return {"text/plain": finding.text}


def _static(bundle: dict[str, Any]) -> dict[str, Any]:
    return {kind: data for kind, data in bundle.items() if kind.startswith("text/")}
