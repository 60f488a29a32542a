"""The summary of a check, as a static card."""

from __future__ import annotations

from html import escape

from tensortrace.lineage.verdicts import Outcome, Verdict
from tensortrace.render.check_text import HEADINGS, headline, in_order, key_rows
from tensortrace.render.html.layer_plot import layer_plot
from tensortrace.render.html.markup import MONOSPACE, block, card, image, row, table

_COLOURS = {"failed": "#d55e00", "passed": "#009e73", "note": "#c98500", "unchecked": "#8a8a8a"}


def summary_card(outcome: Outcome) -> str:
    parts = [block(f"<b>{escape(headline(outcome))}</b>")]
    if outcome.keys:
        keys = (row(map(escape, cells), MONOSPACE) for cells in key_rows(outcome))
        parts.append(table([row(HEADINGS, tag="th"), *keys]))
    parts.append(table(map(_verdict, in_order(outcome))))
    if len(outcome.layers) > 1:
        parts.append(image(layer_plot(outcome.layers), "Activations and gradients by layer"))
    return card(parts, _COLOURS["failed" if outcome.findings else "passed"])


def _verdict(verdict: Verdict) -> str:
    return row([f'<b style="color:{_COLOURS[verdict.status]}">{verdict.status}</b>', escape(verdict.text)])
