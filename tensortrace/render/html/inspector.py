"""The inspector widget. The browser gets a small first view and asks for the rest as the user unfolds it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from tensortrace.lineage.findings import Finding
from tensortrace.lineage.history import History, op_id_of
from tensortrace.lineage.records import Version
from tensortrace.render.html.card import finding_card, graph_card
from tensortrace.render.html.viewer_assets import script
from tensortrace.render.html.viewer_input import excerpt, only, view, with_overview
from tensortrace.render.html.viewer_names import dumps_with_names
from tensortrace.render.html.viewer_search import ViewerSearch
from tensortrace.render.overview import latest_pass
from tensortrace.render.selection import Focus

# A finding draws only its path at first. Any other view draws all that it is sent.
FINDING_BUDGET = 200
GRAPH_BUDGET = 1000
OVERVIEW_BUDGET = 4000


class Inspector(anywidget.AnyWidget):
    """An interactive graph of a trace, opened on a finding or a tensor.

    ``selection`` is the selected graph node, such as ``"t12.0"`` or ``"op12"``, or None. Setting it
    shows that node.
    """

    _esm = script("widget")
    # ipywidgets 7 defines this, and IPython would then leave out _repr_mimebundle_ and its static card.
    _ipython_display_ = None
    _opening = traitlets.Dict().tag(sync=True)
    selection = traitlets.Unicode(None, allow_none=True).tag(sync=True)

    def __init__(
        self, history: History, focus: Focus, statistics: Callable[[Version], dict[str, Any] | None]
    ) -> None:
        self._history = history
        self._statistics = statistics
        self._search = ViewerSearch(history)
        self._findings = list(history.findings)
        if focus is None and self._findings:
            focus = self._findings[-1]
        position = None
        if isinstance(focus, Finding):
            if focus not in self._findings:
                self._findings.append(focus)
            position = self._findings.index(focus)
        self._focus = focus
        self._first = excerpt(history, focus, GRAPH_BUDGET if position is None else FINDING_BUDGET)
        if focus is None:
            self._first = with_overview(history, self._first, OVERVIEW_BUDGET)
        # Read now, since nothing keeps a tensor such as ``model(x)`` alive once this call returns.
        self._focus_values = statistics(focus) if isinstance(focus, Version) else None
        counts = {"total": len(history.ops), "findingCount": len(self._findings), "findingIndex": position}
        super().__init__(
            _opening={**view(self._first, history, focus), **counts},
            selection=focus.node if isinstance(focus, Version) else None,
        )
        self.on_msg(self._reply)

    def __repr__(self) -> str:
        return f"<Inspector: {len(self._history.ops):,} operations, selection {self.selection!r}>"

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The widget, with a static card for viewers that cannot run it."""
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        if isinstance(self._focus, Finding):
            data["text/html"] = finding_card(self._history, self._focus)
            data["text/plain"] = self._focus.text
        else:
            data["text/html"] = graph_card(self._first, "tensortrace inspector", self._focus)
        return data, metadata

    @traitlets.validate("selection")
    def _known_node(self, proposal: dict[str, Any]) -> str | None:
        node: str | None = proposal["value"]
        if node is None:
            return None
        op = self._history.ops.get(op_id_of(node))
        if op is None or node not in (op.node, *(output.node for output in op.outputs)):
            raise ValueError(f"this trace has no node {node!r}.")
        return node

    def _reply(self, widget: object, request: dict[str, Any], buffers: object) -> None:
        try:
            self.send({"id": request["id"], "answer": self._answer(request)})
        except Exception as error:
            # An error in a message handler shows in no cell, and the browser would wait for ever.
            self.send({"id": request["id"], "error": f"{type(error).__name__}: {error}"})

    def _answer(self, request: dict[str, Any]) -> object:
        history = self._history
        match request:
            case {"ops": list(op_ids)}:
                return dumps_with_names(only(history, op_ids), history)
            case {"finding": int(position)}:
                return dumps_with_names(excerpt(history, self._findings[position], FINDING_BUDGET), history)
            case {"overview": int() | None as until}:
                return dumps_with_names(only(history, latest_pass(history, OVERVIEW_BUDGET, until)), history)
            case {"newest": True}:
                return dumps_with_names(excerpt(history, None, GRAPH_BUDGET), history)
            case {"search": str(query), "limit": int(limit)}:
                return dumps_with_names(only(history, self._search.best(query, limit)), history)
            case {"statistics": str(node)}:
                version = history.version(node)
                values = self._statistics(version) if version else None
                return values or (self._focus_values if version == self._focus else None)
        raise ValueError(f"unknown request {sorted(request)}. Reload the page.")
