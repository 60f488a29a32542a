"""Writes a trace, a finding or a tensor's lineage in the format that the file's suffix names."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from tensortrace.lineage.file import format
from tensortrace.lineage.history import History
from tensortrace.render.export.atomic_write import write_atomically
from tensortrace.render.export.dot import dot
from tensortrace.render.export.graphml import graphml
from tensortrace.render.export.mermaid import mermaid
from tensortrace.render.html.viewer_names import dumps_with_names
from tensortrace.render.selection import Focus, select


def export(history: History, path: str | os.PathLike[str], focus: Focus = None) -> None:
    check_path(path)
    write_atomically(path, _WRITERS[suffix_of(path)](history, focus))


def check_path(path: str | os.PathLike[str]) -> None:
    """Raises ValueError for an unknown suffix, and OSError for a place that cannot be written."""
    suffix_of(path)
    target = Path(path).expanduser()
    problem = f"cannot write {os.fspath(path)}"
    if target.is_dir():
        raise IsADirectoryError(f"{problem}: it is a folder.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{problem}: there is no folder {target.parent}.")
    if not os.access(target.resolve().parent, os.W_OK | os.X_OK):
        raise PermissionError(f"{problem}: its folder is not writable.")


def suffix_of(path: str | os.PathLike[str]) -> str:
    name = os.fspath(path)
    for suffix in _WRITERS:
        if name.lower().endswith(suffix):
            return suffix
    raise ValueError(f"cannot tell the format of {name!r}. End the name with one of {', '.join(_WRITERS)}.")


def _trace_file(history: History, focus: Focus) -> str:
    text = dumps_with_names(select(history, focus), history)
    if len(text) > format.MAX_BYTES:
        raise ValueError(
            f"this trace is over {format.MAX_BYTES // 2**20} MiB, too large to load again. "
            "Export one finding or one tensor, or keep fewer operations."
        )
    return text


def _page(history: History, focus: Focus) -> str:
    from tensortrace.render.html.page import html

    return html(history, focus)


def _picture(image_format: Literal["svg", "png"], history: History, focus: Focus) -> bytes:
    from tensortrace.render.export.figure import picture

    return picture(history, focus, image_format)


_WRITERS: dict[str, Callable[[History, Focus], str | bytes]] = {
    format.SUFFIX: _trace_file,
    ".html": _page,
    ".svg": partial(_picture, "svg"),
    ".png": partial(_picture, "png"),
    ".graphml": graphml,
    ".dot": dot,
    ".mmd": mermaid,
}
