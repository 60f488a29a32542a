"""Which writes reach which reads, within a file."""

import ast
import sys
from itertools import count

import pytest
from syntax.marked import Marked

from tensortrace.syntax.files import NoEdit

# Each has a read of x on the line "use", and the lines whose x can reach it.
FLOWS = {
    "straight": ("x = 1  # a\nx = 2  # b\nf(x)  # use\nx = 3  # c", "b"),
    "one branch": ("x = 1  # a\nif c:\n  x = 2  # b\nf(x)  # use", "a b"),
    "both branches": ("x = 1  # a\nif c:\n  x = 2  # b\nelse:\n  x = 3  # c\nf(x)  # use", "b c"),
    "other branch": ("x = 1  # a\nif c:\n  x = 2  # b\nelse:\n  f(x)  # use", "a"),
    "back edge": ("x = 1  # a\nfor i in r:\n  f(x)  # use\n  x = 2  # b", "a b"),
    "own result": ("x = 1  # a\nwhile c:\n  x = f(x)  # use", "a use"),
    "break": ("x = 1  # a\nfor i in r:\n  f(x)  # use\n  x = 2  # b\n  break", "a"),
    "continue": ("for i in r:\n  x = 1  # a\n  if c:\n    x = 2  # b\n    continue\n  f(x)  # use", "a"),
    "endless": ("x = 1  # a\nwhile True:\n  x = 2  # b\n  if c: break\nf(x)  # use", "b"),
    "loop's else": ("for x in r:  # a\n  if c: break\nelse:\n  x = 2  # b\nf(x)  # use", "a b"),
    "return": ("def g(x):  # a\n  if c:\n    x = 2  # b\n    return x\n  f(x)  # use", "a"),
    "raise": ("x = 1  # a\nif c:\n  x = 2  # b\n  raise E\nf(x)  # use", "a"),
    "except": ("x = 1  # a\ntry:\n  x = g()  # b\n  x = g()  # c\nexcept E:\n  f(x)  # use", "a b c"),
    "after finally": ("x = 1  # a\ntry:\n  x = g()  # b\nfinally:\n  h()\nf(x)  # use", "b"),
    "in finally": ("x = 1  # a\ntry:\n  x = g()  # b\nfinally:\n  f(x)  # use", "a b"),
    "finally and break": ("while True:\n  try:\n    break\n  finally:\n    x = 1  # a\nf(x)  # use", "a"),
    "with": ("x = 1  # a\nwith g() as x:  # b\n  pass\nf(x)  # use", "b"),
    "tuple": ("x = 1  # a\ny, (z, *x) = g()  # b\nf(x)  # use", "b"),
    "augmented": ("x = 1  # a\nx += 1  # b\nf(x)  # use", "b"),
    "augmented reads": ("x = 1  # a\nx += 1  # use", "a"),
    "annotation alone": ("x = 1  # a\nx: int\nf(x)  # use", "a"),
    "walrus": ("x = 1  # a\nc and (x := 2)  # b\nf(x)  # use", "a b"),
    "match": ("x = 1  # a\nmatch c:\n  case [x]:  # b\n    pass\nf(x)  # use", "a b"),
    "comprehension's own": ("x = 1  # a\n[x for x in r]  # b\nf(x)  # use", "a"),
    "comprehension's source": ("x = 1  # a\n[0 for x in x]  # use\nx = 2  # b", "a"),
    "local": ("x = 1  # a\ndef g():\n  x = 2  # b\n  f(x)  # use", "b"),
    "closure": ("def g():\n  x = 1  # a\n  h = lambda: x  # use\n  x = 2  # b", "a b"),
    "global": ("x = 1  # a\ndef g():\n  global x\n  x = 2  # b\nf(x)  # use", "a b"),
    "nonlocal": ("def g(x):  # a\n  def h():\n    nonlocal x\n    x = 2  # b\n  f(x)  # use", "a b"),
    "default": ("x = 1  # a\ndef g(x=x):  # use\n  pass\nx = 2  # b", "a"),
    "class": ("x = 1  # a\nclass C:\n  x = 2  # b\n  def g(self):\n    f(x)  # use", "a"),
    "class copies": ("x = 1  # a\nclass C:\n  x = x  # use", "a"),
    "function": ("x = 1  # a\ndef x():  # b\n  pass\nf(x)  # use", "b"),
    "library": ("from torch import nn as x  # a\nf(x)  # use", "a"),
}


@pytest.mark.parametrize(("text", "expected"), FLOWS.values(), ids=FLOWS)
def test_definitions_follow_the_flow_and_readers_are_their_inverse(text, expected):
    program = Marked(text)
    use = program.use("use", "x")
    assert program.defined("use", "x") == expected
    for write in map(use.at, use.file.scopes.variable_of[use.node].writes):
        assert (use in program.readers(write)) == (write in program.definitions(use))


def test_statements_on_one_line_keep_their_order():
    program = Marked("x = f(x); y = g(x); x = h(y); k(x)  # all")
    assert [use.parent.text for use in program.readers(program.target("all", "x"))] == ["g(x)"]


def test_a_whole_tuple_is_read_through_its_parts():
    program = Marked("a, *b = f()  # made\ng(a)  # first\ng(b)  # rest")
    assert program.read("made", "a, *b") == "first rest"


def test_a_builtin_has_no_definition_and_a_stray_name_is_unknown():
    program = Marked("len(stray)  # use")
    assert program.defined("use", "len") == ""
    assert program.defined("use", "stray") is None


def test_a_variable_that_is_reached_by_its_name_is_unknown():
    program = Marked("size = 3  # a\nexec(settings)\nf(size)  # use\ndef g(x):  # b\n  return h(**locals())")
    assert program.defined("use", "size") is None
    with pytest.raises(NoEdit):
        program.read("b", "x")


def test_a_function_of_the_users_named_eval_hides_nothing():
    assert Marked("def eval(x): pass\nx = 1  # a\neval(x)  # use").read("a", "x") == "use"


def test_the_readers_of_an_item_are_unknown():
    with pytest.raises(NoEdit):
        Marked("batch['x'] = 1  # a").read("a", "batch['x']")


def test_the_work_grows_with_the_file_and_not_with_its_square():
    def calls_made(steps):
        middle = "".join(f"if c:\n  x = f(x, y)\nv{n} = g(x)\n" for n in range(steps))
        program = Marked(f"from m import f\nx = y = 0\n{middle}")
        made = count()
        sys.setprofile(lambda *event: next(made))
        names = [code for code in program.everywhere(ast.Name) if code.node.id == "y"]
        assert len(program.readers(names[0])) == len(program.calls("f")) == steps
        assert program.definitions(names[-1]) == names[:1]
        assert len(program.definitions(program.calls("g")[-1].argument(0))) == steps + 1
        return next(made)

    try:
        assert calls_made(400) < 5 * calls_made(100)
    finally:
        sys.setprofile(None)
