"""A verdict rests on what a program does: not on its comments, its names or its division into files."""

import ast
import builtins
import random
import re
from collections import Counter
from functools import cache
from itertools import groupby

import pytest
import replay
from scoring import case_files, read_case

LOADED_WORDS = (
    "crop, Resize(28), F.interpolate(x), model.load_state_dict(torch.load(path)), with torch.no_grad(), "
    "model.eval(), loss.backward(), autocast, .double(), .cuda(), .numpy(), batch_first=True, drop_last"
)
KINDS = ("shape", "device", "dtype", "autograd")
EACH = 2
"""For each variant and kind: how many cases with a sure edit are drawn, and how many with a choice."""


def nodes(tree, *kinds):
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def commented(program, folder):
    tree, lines = ast.parse(program), program.split("\n")
    for node in sorted(nodes(tree, ast.stmt), key=lambda node: node.lineno, reverse=True):
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1
        indent = lines[first][: node.col_offset]
        if not indent.strip():
            is_first = any(node is each.body[0] for each in nodes(tree, ast.FunctionDef, ast.ClassDef))
            above = [f"{indent}# {LOADED_WORDS}", *([f'{indent}"""{LOADED_WORDS}"""'] if is_first else [])]
            lines[first:first] = above
    return "\n".join([f'"""{LOADED_WORDS}"""', *lines]), {}


def renamed(program, folder):
    """A name stays if anything but a variable goes by it, as a keyword argument or a class's field does."""
    tree, lines = ast.parse(program), program.split("\n")
    uses = [(node, getattr(node, "id", None) or node.arg) for node in nodes(tree, ast.Name, ast.arg)]
    bound = {name for node, name in uses if not isinstance(getattr(node, "ctx", None), ast.Load)}
    fields = (each for node in nodes(tree, ast.ClassDef) for each in node.body if not hasattr(each, "body"))
    kept = {
        *("self", "cls", *dir(builtins)),
        *(node.id for field in fields for node in nodes(field, ast.Name)),
        *(node.arg for node in nodes(tree, ast.keyword)),
        *(node.value for node in nodes(tree, ast.Constant)),
        *(node.name for node in nodes(tree, ast.FunctionDef, ast.ClassDef, ast.ExceptHandler)),
        *(node.asname or node.name for node in nodes(tree, ast.alias)),
        *(name for node in nodes(tree, ast.Global, ast.Nonlocal) for name in node.names),
    }
    names = {
        name: f"{'ITEM' if name.isupper() else 'item'}{number:02}"
        for number, name in enumerate(sorted(bound - kept))
    }
    for node, name in sorted(uses, key=lambda use: use[0].col_offset, reverse=True):
        line, start = lines[node.lineno - 1], node.col_offset
        lines[node.lineno - 1] = line[:start] + names.get(name, name) + line[start + len(name) :]
    return ("\n".join(lines), {new: old for old, new in names.items()}) if names else None


def moved(program, folder):
    """The classes go to a module, with the functions and the constants that they use."""
    tree, lines = ast.parse(program), program.split("\n")
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    leaving = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    for node in leaving:
        needed = {each.id for each in nodes(node, ast.Name)} - bound_within(node)
        for other in (each for each in tree.body if needed & defined_by(each) and each not in leaving):
            if not isinstance(other, ast.FunctionDef | ast.Assign) or is_computed(other):
                return None
            leaving.append(other)
    if not leaving:
        return None

    def span(node):
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        return range(first - 1, node.end_lineno)

    def text(statements):
        return "".join(f"{lines[n]}\n" for node in tree.body if node in statements for n in span(node))

    (folder / "parts.py").write_text(text([*imports, *leaving]))
    names = ", ".join(sorted(name for node in leaving for name in defined_by(node)))
    head = f"import sys\nsys.path.insert(0, {str(folder)!r})\nfrom parts import {names}\n"
    return head + text([node for node in tree.body if node not in leaving]), {}


def bound_within(node):
    stored = (each.id for each in nodes(node, ast.Name) if isinstance(each.ctx, ast.Store))
    return {*stored, *(each.arg for each in nodes(node, ast.arg))}


def defined_by(statement):
    is_definition = isinstance(statement, ast.FunctionDef | ast.ClassDef)
    return {statement.name} if is_definition else bound_within(statement)


def is_computed(statement):
    return isinstance(statement, ast.Assign) and bool(nodes(statement.value, ast.Call))


def verdicts(runner, case, program, old_names):
    """Each finding's code, and for each of its edits whether it is sure and which lines go and come."""

    def code_in(edits, side):
        text = "\n".join(edit[side] for edit in edits)
        text = re.sub(r"item\d\d", lambda match: old_names.get(match[0], match[0]), text, flags=re.I)
        return Counter(line.strip() for line in text.split("\n") if line.strip() and LOADED_WORDS not in line)

    def change(condition, edits):
        old, new = code_in(edits, "old"), code_in(edits, "new")
        return "choice" if condition else "sure", sorted(old - new), sorted(new - old)

    return [
        (
            finding["code"],
            [change(key, [*edits]) for key, edits in groupby(finding["edits"], lambda e: e["condition"])],
        )
        for finding in runner.run(program, *case.options)[1]
    ]


def cases_with_edits(kind, *, are_choices):
    for path in replay.faulty(case_files(replay.CASES / kind)):
        text = replay.snapshot_file(path).read_text()
        if "\n    + " in text and ("\n    If " in text) == are_choices:
            yield path


@cache
def verdicts_as_written(runner, path):
    case = read_case(path)
    return verdicts(runner, case, case.program, {})


@pytest.mark.parametrize("are_choices", [False, True], ids=["sure", "choice"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("vary", [commented, renamed, moved])
def test_a_variant_gets_the_same_verdict(runner, tmp_path, vary, kind, are_choices):
    # Each case draws its own lot, so that a new case leaves the rest of the sample as it is.
    paths = sorted(
        cases_with_edits(kind, are_choices=are_choices), key=lambda p: random.Random(p.stem).random()
    )
    compared = 0
    for path in paths:
        case, folder = read_case(path), tmp_path / path.stem
        folder.mkdir()
        if compared < EACH and not case.missing_libraries() and (variant := vary(case.program, folder)):
            assert verdicts(runner, case, *variant) == verdicts_as_written(runner, path), variant[0]
            compared += 1
    assert compared
