"""An exception's message as a trace keeps it: without the tensor values that some messages print."""

from __future__ import annotations

import re

_LONGEST_MESSAGE = 2_000
_LONGEST_SUMMARY = 300
_LEFT_OUT = "..."
_VALUES = re.compile(
    "|".join(
        (
            # A printed tensor or array, which the length limit may have cut short.
            r"(?:(?<=\btensor\()|(?<=\barray\())[^()]*(?:\([^()]*\)[^()]*)*",
            # A shape is one short list, so a nested or a long one is data.
            r"\[\s*\[[-+\w\s.,\[\]]*\]\s*\]|(?<=\[)-?\d+(?:,?\s+-?\d+){8,}",
            r"(?<![\w.])-?\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]?\d+)(?!\w|\.\d)",
            r"(?:(?<=[Ii]ndex )|(?<=Target ))-?\d+(?= (?:is )?out of)",
        )
    )
)
_WORD = re.compile(r"\w+")
_SIZE_OR_WORD = re.compile(r"torch\.Size\(\[[\d, ]*\]\)|torch\.\w+|(\w+)")


def message_of(error: BaseException, written: str | None = None) -> str:
    """``written`` is the program's own ``assert`` or ``raise``. What it fills in may be anybody's data."""
    message = str(error).strip()[:_LONGEST_MESSAGE]
    if written is not None:
        words = {None, *_WORD.findall(written)}
        message = _SIZE_OR_WORD.sub(lambda found: found[0] if found[1] in words else _LEFT_OUT, message)
    return _VALUES.sub(_LEFT_OUT, message)


def summary_of(error: BaseException, written: str | None = None) -> str:
    first_line = message_of(error, written).partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:_LONGEST_SUMMARY]}"
