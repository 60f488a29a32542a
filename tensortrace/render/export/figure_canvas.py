"""A matplotlib figure that is addressed like a terminal, by column and line, and grows to fit."""

from __future__ import annotations

import io
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib.style
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from tensortrace.render.printable import columns_of, escaped
from tensortrace.support import own_warnings

INK = "#1c2127"

_FONT = "DejaVu Sans Mono"  # It comes with matplotlib.
_POINTS = 9
_COLUMN_INCHES = _POINTS * 0.602 / 72
_LINE_INCHES = _POINTS * 1.45 / 72
_NO_GLYPH = "Glyph .* missing|Matplotlib currently does not support"
_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tensortrace",
    "text.parse_math": False,
    "text.hinting": "no_hinting",
}


class Sheet:
    def __init__(self, image_format: Literal["svg", "png"], texts: Iterable[str]) -> None:
        self._format = image_format
        # An SVG's reader picks its own fonts.
        self._fonts, self._missing = _fonts_for(texts) if image_format == "png" else ([_FONT], set())
        self._figure = Figure()
        self.axes = self._figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()
        self.width = 0.0

    def drawable(self, text: str) -> str:
        """A character that no installed font has becomes its escape, which says more than an empty box."""
        return "".join(escaped(character) if character in self._missing else character for character in text)

    def measure(self, text: str) -> int:
        return columns_of(self.drawable(text))

    def write(self, column: float, line: float, text: str, colour: str = INK, bold: bool = False) -> float:
        """Returns the column after the text."""
        end = column + self.measure(text)
        if text:
            style: dict[str, Any] = {"color": colour, "weight": "bold" if bold else "normal", "size": _POINTS}
            self.axes.text(
                column, line + 0.25, self.drawable(text), family=[*self._fonts, "monospace"], **style
            )
            self.width = max(self.width, end)
        return end

    def save(self, lines: float) -> bytes:
        left, right, top, bottom = -3, self.width + 3, -1.5, lines + 1
        self.axes.set(xlim=(left, right), ylim=(bottom, top))
        self._figure.set_size_inches((right - left) * _COLUMN_INCHES, (bottom - top) * _LINE_INCHES)
        file = io.BytesIO()
        undated = {"Date": None} if self._format == "svg" else {}
        self._figure.savefig(file, format=self._format, dpi=160, metadata=undated)
        if self._format == "svg":
            # Chromium keeps a run of spaces only if the text's own element says so.
            return file.getvalue().replace(b"<text ", b'<text xml:space="preserve" ')
        return file.getvalue()


@contextmanager
def own_settings() -> Iterator[None]:
    """Shuts out the user's style, and puts it back."""
    font_log = logging.getLogger("matplotlib.font_manager")
    was_disabled, font_log.disabled = font_log.disabled, True  # It remarks on each font that has no bold.
    try:
        with matplotlib.style.context(["default", _SETTINGS]), own_warnings.ignored(message=_NO_GLYPH):
            yield
    finally:
        font_log.disabled = was_disabled


def _fonts_for(texts: Iterable[str]) -> tuple[list[str], set[str]]:
    """Installed fonts that cover these texts between them, and the characters that none has."""
    missing = {character for text in texts for character in text if not character.isascii()}
    installed = {font.name for font in font_manager.fontManager.ttflist if font.weight == 400}
    fonts = [_FONT]
    # Last Resort draws a placeholder for everything, and the TeX and STIX fonts are for formulas.
    others = sorted(name for name in installed if not name.startswith(("Last Resort", "cm", "STIX", _FONT)))
    for name in [_FONT, *others]:
        if not missing:
            break
        try:
            face = FT2Font(font_manager.findfont(font_manager.FontProperties(family=[name])))
        except (OSError, RuntimeError):
            continue  # Removed or damaged since matplotlib listed it.
        covered = {character for character in missing if face.get_char_index(ord(character))}
        if covered and name != _FONT:
            fonts.append(name)
        missing -= covered
    return fonts, missing
