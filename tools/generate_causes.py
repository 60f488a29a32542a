"""Writes docs/causes.md from the register of causes and their docstrings.

python tools/generate_causes.py
"""

import inspect
import textwrap
from itertools import groupby
from pathlib import Path

import tensortrace.compare.rank_differences
import tensortrace.diagnose.dispatch  # noqa: F401  These two register every cause.
from tensortrace.diagnose.engine.causes import CAUSES
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.signs import Sign

PAGE = Path(__file__).resolve().parents[1] / "docs" / "causes.md"
HEAD = """\
# Reference: causes

A finding ends with the code of its cause, which is also `Finding.code`. Search this page for it.
`tools/generate_causes.py` writes this page.

| Level | Meaning |
|---|---|
| certain | The records show the slip itself. |
| likely | The records fit a known slip, and undoing it would make the operands agree. |
| plausible | Its repair would fit, as a new size for a layer does. Other signs must bear it out. |
| possible | Another line could as well be the wrong one. It is never more than a suspect. |

With [suspects](findings.md#suspects), the code is that of the first. A code that ends in `/unproved` has
no cause and no fix. One that begins with `run/` can explain a fault of any kind.
"""
SIGNS = """\
## Signs

Each line that had a part in a fault gets the points of the signs that hold for it.
Three points double its odds.

| Points | Sign |
|---|---|
"""


def parts_of(cause):
    """The summary, the example and the advice."""
    summary, example, advice = inspect.cleandoc(cause.function.__doc__).split("\n\n")
    return summary, textwrap.dedent(example), advice


def reasons_of(function, seen=()):
    """The reasons that a cause argues for its edits: constants that it, or a helper in its module, names."""
    codes, reasons = [function.__code__], []
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        for value in map(function.__globals__.get, code.co_names):
            if isinstance(value, Argued):
                reasons.append(value.reason)
            elif inspect.isfunction(value) and value.__module__ == function.__module__ and value not in seen:
                reasons += reasons_of(value, (*seen, value))
    return list(dict.fromkeys(reasons))


def page_text():
    sections = [HEAD]
    for family, codes in groupby(sorted(CAUSES), lambda code: code.partition("/")[0]):
        sections.append(f"## {family}\n")
        for code in codes:
            summary, example, advice = parts_of(CAUSES[code])
            level = CAUSES[code].level.name.capitalize()
            sections.append(f"### {code}\n\n*{level}.* {summary}\n\n```python\n{example}\n```\n\n{advice}\n")
            if reasons := reasons_of(CAUSES[code].function):
                sections.append(f"Why its edit keeps the meaning: {' '.join(reasons)}\n")
    return "\n".join([*sections, SIGNS + "".join(f"| {sign.points} | {sign.meaning} |\n" for sign in Sign)])


if __name__ == "__main__":
    PAGE.write_text(page_text())
