"""Tells the user's own code from libraries."""

from __future__ import annotations

import os
import sysconfig
from collections.abc import Collection
from functools import cache
from itertools import count
from types import CodeType

import torch

from tensortrace.capture.source.code_text import as_written, text_at
from tensortrace.capture.source.continuation import continuation
from tensortrace.capture.source.notebook_cells import cell_ids, cell_of, file_of, line_in_cell
from tensortrace.lineage.records import Location
from tensortrace.support.internal_errors import OWN_FOLDER

_LIBRARY_FOLDERS = (
    OWN_FOLDER,
    os.path.dirname(torch.__file__) + os.sep,
    os.path.dirname(os.__file__) + os.sep,
    sysconfig.get_path("scripts") + os.sep,
)


def is_user_code(file: str, module: str, user_packages: Collection[str] = ()) -> bool:
    if user_packages and any(
        module == package or module.startswith(f"{package}.") for package in user_packages
    ):
        return True
    if file.startswith("<"):
        return file.startswith("<ipython-input") or module == "__main__"
    return not _is_installed(file)


@cache
def _is_installed(file: str) -> bool:
    return file.startswith(_LIBRARY_FOLDERS) or not {"site-packages", "dist-packages"}.isdisjoint(
        file.split(os.sep)
    )


def location_in(code: CodeType, line: int, cell: int | None = None) -> Location:
    """A line of the file or cell that holds this code. By default, the cell is its text's latest run."""
    file = file_of(code)
    cell = cell_of(file) if cell is None else cell
    function = ".".join(part for part in as_written(code).co_qualname.split(".") if not part.startswith("<"))
    source = text_at(code, line).strip()
    cell_id = None if cell is None else cell_ids.get(cell)
    continued = continuation(text_at(code, number) for number in count(line))
    return Location(file, line_in_cell(file, line), function, source, cell, cell_id, continued)
