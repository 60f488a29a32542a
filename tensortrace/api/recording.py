"""What a live trace and a loaded file have in common. No torch."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tensortrace.lineage.findings import Finding
from tensortrace.lineage.graph import build_graph
from tensortrace.lineage.history import History
from tensortrace.lineage.observations import Observation
from tensortrace.lineage.records import Version
from tensortrace.support.garbage import collector_paused

if TYPE_CHECKING:
    import networkx as nx

    from tensortrace.diagnose.why import Explanation, Explanations
    from tensortrace.render.html.inspector import Inspector


class Recording:
    """Recorded operations and the findings about them.

    Where a method takes a tensor, it also takes the name of a tensor's graph node, such as ``"t12.0"``.
    """

    def __init__(self, history: History) -> None:
        self._saved = history

    @property
    def findings(self) -> list[Finding]:
        """Errors and warnings, oldest first."""
        return list(self._history().findings)

    @property
    def graph(self) -> nx.DiGraph[str]:
        """A new directed acyclic graph of the tensors and operations."""
        return build_graph(self._history().in_order())

    def lineage(self, tensor: object) -> nx.DiGraph[str]:
        """The subgraph that produced a tensor."""
        version = self._version(tensor)
        ops = self._history().ancestors([version.op])
        return build_graph((ops[op_id] for op_id in sorted(ops)), leading_to=version)

    def why(self, tensor: object) -> Explanation | Explanations:
        """Where a tensor's device, dtype and each dimension came from.

        A live trace also takes a dict, a tuple or a module, and explains the tensors in it.
        """
        from tensortrace.diagnose.why import MOST_IN_FULL, Explanations, explain

        if parts := self._parts(tensor):
            history = self._history()
            values = self._values(tensor) if len(parts) <= MOST_IN_FULL else {}
            told = {path: explain(history, version) for path, version in parts.items()}
            return Explanations("", {path: replace(told[path], values=values.get(path, "")) for path in told})
        version = self._version(tensor)
        explanation = explain(self._history(), version, self._nonfinite_story(tensor))
        return replace(explanation, values=self._values(tensor).get("", ""))

    def inspect(self, of: object = None) -> Inspector:
        """The inspector widget, opened on a finding or a tensor, or else on the latest finding."""
        from tensortrace.render.html.inspector import Inspector

        focus = self._focus(of)
        return Inspector(self._named_history(), focus, self._statistics)

    def export(self, path: str | os.PathLike[str], of: object = None) -> None:
        """Write the whole trace, one finding or one tensor's lineage. The suffix picks the format."""
        from tensortrace.render.export.by_suffix import export

        focus = self._focus(of)
        with collector_paused():
            export(self._named_history(), path, focus)

    def __repr__(self) -> str:
        history = self._history()
        return f"<{type(self).__name__}: {len(history.ops):,} operations, {len(history.findings)} findings>"

    def _history(self) -> History:
        return self._saved

    def _named_history(self) -> History:
        return self._history()

    def _nonfinite_story(self, tensor: object) -> Sequence[Observation]:
        """Where a living tensor's NaN or inf began."""
        return ()

    def _values(self, value: object) -> dict[str, str]:
        """A line about the values of each living tensor in it, by its path."""
        return {}

    def _statistics(self, version: Version) -> dict[str, Any] | None:
        """Range, NaN count and histogram of a tensor that is still alive."""
        return None

    def _parts(self, value: object) -> dict[str, Version] | None:
        """The tensors in a container, or None for anything that ``_version`` is to judge."""
        return None

    def _focus(self, of: object) -> Finding | Version | None:
        return of if of is None or isinstance(of, Finding) else self._version(of)

    def _version(self, tensor: object) -> Version:
        if not isinstance(tensor, str):
            raise TypeError(
                f"a loaded trace holds no tensors, so it cannot look up a {type(tensor).__name__}. "
                "Pass the name of a graph node, such as 't12.0'."
            )
        version = self._history().version(tensor)
        if version is None:
            raise ValueError(f"this trace has no tensor node {tensor!r}.")
        return version


def load(path: str | os.PathLike[str]) -> Recording:
    """Open a ``.ttrace.json`` file. It runs no code and does not import torch."""
    from tensortrace.lineage.file.format import read

    return Recording(read(path))
