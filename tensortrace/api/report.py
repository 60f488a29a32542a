"""The result of a check. No torch."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from tensortrace.api.recording import Recording
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.history import History
from tensortrace.lineage.verdicts import Outcome
from tensortrace.render.check_text import summary_text
from tensortrace.render.reruns import Reruns


class Report(Recording):
    """Prints as ``text``, and shows in a notebook as a summary with a card for each of its ``findings``."""

    def __init__(self, history: History, outcome: Outcome) -> None:
        super().__init__(history)
        self._outcome = outcome

    @property
    def text(self) -> str:
        """What passed, what failed and what was not checked, and then each finding."""
        return "\n\n".join([summary_text(self._outcome), *(finding.text for finding in self.findings)])

    def __repr__(self) -> str:
        return self.text

    def _ipython_display_(self, reruns_for: Callable[[Finding], Mapping[str, Reruns]] = lambda _: {}) -> None:
        from IPython.display import display

        from tensortrace.render.html.bundles import finding_bundle
        from tensortrace.render.html.check_card import summary_card

        display(
            {"text/html": summary_card(self._outcome), "text/plain": summary_text(self._outcome)}, raw=True
        )
        for finding in self.findings:
            display(finding_bundle(self._history(), finding, reruns_for(finding)), raw=True)
