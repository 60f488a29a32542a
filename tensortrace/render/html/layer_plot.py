"""Activations and gradients by layer, as a small SVG picture. It is grey on nothing, for either theme."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence

from tensortrace.lineage.verdicts import LayerScale
from tensortrace.render.printable import by_its_ends

_INK = "#7d848c"
_MOST_LABELS = 8
_LONGEST_LABEL = 26


def layer_plot(layers: Sequence[LayerScale]) -> str:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 2.3), layout="constrained")
    series = (
        ("Activation (root mean square)", [layer.activation for layer in layers], "#2b8fd0"),
        ("Gradient (norm)", [layer.gradient or 0.0 for layer in layers], "#d55e00"),
    )
    shown = min(len(layers), _MOST_LABELS)
    ticks = sorted({round(number * (len(layers) - 1) / (shown - 1)) for number in range(shown)})
    labels = [by_its_ends(layers[tick].name, _LONGEST_LABEL) for tick in ticks]
    for number, (title, values, colour) in enumerate(series, 1):
        axes = figure.add_subplot(1, 2, number)
        # Powers of ten on a plain axis: a logarithmic one overflows on the scales that a faulty model has.
        powers = [math.log10(value) if 0 < value < math.inf else math.nan for value in values]
        known = [power for power in powers if not math.isnan(power)] or [0.0]
        low, high = math.floor(min(known) - 0.2), math.ceil(max(known) + 0.2)
        marks = range(low, high + 1, -(-(high - low) // 4))
        axes.plot(powers, color=colour, marker="o", markersize=3 if len(layers) < 60 else 0, linewidth=1.2)
        axes.set(xlim=(-0.5, len(layers) - 0.5), ylim=(low, high))
        axes.set_yticks(marks, [f"{10.0**mark:g}" if abs(mark) < 4 else f"1e{mark}" for mark in marks])
        axes.set_xticks(ticks, labels, rotation=30, ha="right", rotation_mode="anchor", parse_math=False)
        axes.set_title(title, fontsize=9, loc="left", color=_INK, weight="bold")
        axes.tick_params(labelsize=8, colors=_INK)
        axes.grid(axis="y", color=_INK, alpha=0.25)
        axes.spines[["left", "bottom"]].set_color(_INK)
        axes.spines[["top", "right"]].set_visible(False)
    picture = io.StringIO()
    figure.savefig(picture, format="svg", transparent=True, metadata={"Date": None})
    return picture.getvalue()
