"""Programs written as text. A test points at a line by the comment that ends it."""

import ast
from textwrap import dedent

from tensortrace.syntax.location import Location
from tensortrace.syntax.program import Program
from tensortrace.syntax.sources import Sources


class Marked(Program):
    def __init__(self, files=None, cells=()):
        files = {"main.py": files} if isinstance(files, str) else files or {}
        self.texts = {f"/project/{name}": dedent(text) for name, text in files.items()}
        paths = list(self.texts)
        self.cells = [Location(f"<cell {n}>", 1, cell=n, cell_id=str(n)) for n in range(1, len(cells) + 1)]
        self.texts |= {cell.file: dedent(text) for cell, text in zip(self.cells, cells, strict=True)}
        super().__init__(Sources(self.texts.__getitem__, lambda: self.cells, lambda: paths))

    def at(self, label, text, kinds=(ast.expr,)):
        found = (code for code in self.everywhere(*kinds) if label_of(code) == label and code.text == text)
        return sorted(found, key=lambda code: code.node.col_offset)

    def use(self, label, text):
        return self.at(label, text)[-1]

    def target(self, label, text):
        return self.at(label, text, (ast.expr, ast.arg))[0]

    def line(self, label):
        code = next(code for code in self.everywhere(ast.stmt) if label_of(code) == label)
        return code.file.location_at(code.node.lineno)

    def defined(self, label, text):
        found = self.definitions(self.use(label, text))
        return found if found is None else labels(found)

    def read(self, label, text):
        return labels(self.readers(self.target(label, text)))


def label_of(code):
    return code.file.lines[code.node.lineno - 1].partition("  # ")[2]


def labels(codes):
    return " ".join(sorted(map(label_of, codes)))
