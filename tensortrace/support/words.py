"""Small turns of phrase that several layers need."""

from __future__ import annotations


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def and_more(text: str, more: int) -> str:
    """For a list that was cut short by this many items."""
    return f"{text} and {more:,} more" if more > 0 else text
