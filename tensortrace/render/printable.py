"""Makes users' text safe to show."""

from __future__ import annotations

import re
from unicodedata import east_asian_width

# What XML forbids, what UTF-8 cannot hold, and what a terminal would obey.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with control characters, other than tab and newline, written as Python escapes."""
    return _UNPRINTABLE.sub(lambda match: escaped(match[0]), text)


def escaped(character: str) -> str:
    return character.encode("unicode_escape").decode()


def columns_of(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def one_line(text: str, limit: int) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def by_its_end(text: str, limit: int) -> str:
    """One line whose start gives way, since the end of a module's path says the most."""
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else "…" + line[1 - limit :]


def by_its_ends(text: str, limit: int) -> str:
    """One line whose middle gives way. A location ends with its line, and a chain with its last call."""
    line = " ".join(printable(text).split())
    tail = limit // 2
    return line if len(line) <= limit else f"{line[: limit - tail - 1]}…{line[-tail:]}"


def around(text: str, part: str, limit: int) -> str:
    """One line that keeps ``part`` in sight. Of a part that is itself too long, it keeps both ends."""
    line, part = (" ".join(printable(each).split()) for each in (text, part))
    start = line.find(part) if part else -1
    if len(line) <= limit or start < 0 or len(part) > limit - 2:
        return by_its_ends(part if len(line) > limit and start >= 0 else line, limit)
    end = max(start + len(part), limit - 1)
    if end == limit - 1:
        return f"{line[:end]}…"
    return f"…{line[end - limit + 2 : end]}{'…' if end < len(line) else ''}"
