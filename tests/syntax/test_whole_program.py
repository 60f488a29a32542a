"""Answers that reach across files and cells."""

import ast
import runpy
import sys

import pytest
from syntax.marked import Marked, labels

from tensortrace.capture.source.program_text import running
from tensortrace.syntax import shelf
from tensortrace.syntax.files import NoEdit
from tensortrace.syntax.program import Program
from tensortrace.syntax.sources import Sources
from tensortrace.syntax.values import argument_for, calls_of, value_of


def test_calls_are_found_under_any_alias_and_in_any_file():
    program = Marked(
        {
            "main.py": """
                import tools
                from json import loads as load
                from tools import read
                load(text)  # json
                read(path)  # passed_on
                tools.read(path)  # member
                "torch.load(path)"  # torch.load(path)
            """,
            "tools.py": "import torch\nfrom torch import load as read\ntorch.load(path)  # plain",
        }
    )
    assert labels(program.calls("load")) == "member passed_on plain"
    assert program.calls("read") == []


def test_a_decorator_is_a_call():
    program = Marked("@torch.no_grad()  # a\ndef f(): pass\n@torch.no_grad  # b\ndef g(): pass")
    assert labels(program.calls("no_grad")) == "a b"


@pytest.mark.parametrize(
    "text", ["crop", "x.crop", "f(crop=1)", "from m import crop as c\nc(x)", "f'{crop}'"]
)
def test_code_refers_to_a_name(text):
    assert Marked({"main.py": "x = 1", "other.py": text}).refers_to("pad", "crop") is True


@pytest.mark.parametrize("text", ["x = 1  # crop", "'crop'", "cropped", "from m import pad as crop\ncrop(x)"])
def test_comments_strings_and_other_names_do_not(text):
    assert Marked(text).refers_to("crop") is False


@pytest.mark.parametrize("unreadable", ["", "crop(size", "x = 1\n" * 100])
def test_finding_nothing_proves_nothing_if_a_file_is_unread(unreadable, monkeypatch):
    monkeypatch.setattr(shelf, "MOST_CHARACTERS", 500)
    program = Marked({"main.py": "size = pad(3)  # a", "other.py": unreadable})
    assert (program.is_whole, program.refers_to("crop"), program.refers_to("pad")) == (False, None, True)
    assert not program.has_one_reader(program.use("a", "pad(3)"))
    with pytest.raises(NoEdit):
        program.read("a", "size")


def test_with_no_source_everything_is_unknown():
    assert Program(Sources()).refers_to("crop") is None


def test_an_empty_package_and_a_cell_that_never_ran_leave_the_program_whole():
    assert Marked({"package/__init__.py": ""}, cells=["x = 1", "def ("]).is_whole


@pytest.mark.parametrize(
    ("imported", "written"),
    [
        ("from package.config import SIZE", "SIZE"),
        ("from package.config import SIZE as n", "n"),
        ("from package.config import *", "SIZE"),
        ("from package import config", "config.SIZE"),
        ("from package import SIZE", "SIZE"),
        ("from package import WIDTH", "WIDTH"),
        ("from .package import config as c", "c.SIZE"),
        ("import package.config", "package.config.SIZE"),
        ("import package.config as c", "c.SIZE"),
        ("import package", "package.WIDTH"),
    ],
)
def test_a_constant_is_followed_into_its_file_and_back(imported, written):
    program = Marked(
        {
            "main.py": f"{imported}\nf({written})  # use",
            "package/__init__.py": "from .config import *\nfrom .config import SIZE as WIDTH",
            "package/config.py": "SIZE = 1  # old\nSIZE = 4 * 8  # new",
            "other/config.py": "SIZE = 5  # other\nf(SIZE)  # own",
        }
    )
    assert program.defined("use", written) == "new"
    assert [program.read(label, "SIZE") for label in ("old", "new", "other")] == ["", "use", "own"]
    assert value_of(program, program.use("use", written)) == 32


def test_a_constant_may_be_set_from_another_file():
    program = Marked(
        {
            "main.py": "import config\nconfig.N = 2  # b",
            "config.py": "N = 1  # a\ndef f():\n  return N  # use",
        }
    )
    assert program.defined("use", "N") == "a b"
    assert program.read("b", "config.N") == "use"


def test_files_that_import_each_other_are_read():
    program = Marked({"a.py": "from b import x\nf(x)  # use", "b.py": "from a import x"})
    assert program.defined("use", "x") is None
    assert program.refers_to("x")


def test_cells_follow_one_another():
    program = Marked(cells=["x = 1  # a", "f(x)  # b\nx = 2  # c", "if c:\n  x = 3  # d", "f(x)  # e"])
    assert (program.defined("b", "x"), program.defined("e", "x")) == ("a", "c d")
    assert (program.read("a", "x"), program.read("c", "x")) == ("b", "e")


def test_a_cell_that_was_run_again_still_feeds_the_cells_below_it():
    program = Marked(cells=["f(x)  # use", "x = 1  # a"])
    assert (program.defined("use", "x"), program.read("a", "x")) == ("a", "use")


FAMILY = {
    "base.py": """
        class Base:
            scale = 1  # default
            def __init__(this):
                this.register_buffer("scale", ones(1))  # buffer
        class Unrelated:
            def __init__(self):
                self.scale = self.scale  # unrelated
    """,
    "main.py": """
        import numpy
        from base import Base as Parent
        class Net(Parent):
            def forward(self, x):
                return x * self.scale + self.unset  # use
        class Child(Net):
            def __init__(self):
                self.scale = 2  # child
        class Sibling(Parent):
            def __init__(self):
                self.scale = 3  # sibling
        print(model.scale)  # outside
        numpy.scale  # module
    """,
}


def test_an_attribute_is_set_by_a_class_its_bases_and_its_subclasses():
    program = Marked(FAMILY)
    assert program.defined("use", "self.scale") == "buffer child default"
    assert program.defined("use", "self.unset") is None
    assert program.defined("outside", "model.scale") is None


def test_an_attribute_is_read_wherever_the_object_may_be():
    program = Marked(FAMILY)
    assert program.read("child", "self.scale") == program.read("default", "scale") == "outside use"
    assert program.read("buffer", 'this.register_buffer("scale", ones(1))') == "outside use"
    assert program.read("sibling", "self.scale") == "outside"


def test_an_attribute_with_a_computed_name_may_be_any():
    text = "class C:\n  def f(self, key):\n    self.n = 1\n    setattr(self, key, 2)\n    self.n  # use"
    assert Marked(text).defined("use", "self.n") is None


def test_what_encloses_some_code():
    program = Marked("""
        from torch import no_grad as frozen
        with open(a), frozen(), open(b):  # with
            f(x)  # inside
            def later():
                f(x)  # later
        @torch.no_grad()  # decorator
        def g():
            f(x)  # decorated
    """)
    places = [("inside", "x"), ("with", "b"), ("decorated", "x"), ("with", "a"), ("later", "x")]
    found = [program.enclosing(program.use(*place), "no_grad") for place in places]
    assert [each and each.text for each in found] == ["frozen()", "frozen()", "torch.no_grad()", None, None]


MODEL = """
WIDTH = 8
def table(rows):
    return zeros(rows)  # helper
def shared():
    return zeros(1)  # shared
class Net:
    def __init__(self, size, depth=3):  # init
        hidden = size * WIDTH  # hidden
        self.fc = Linear(hidden, depth)  # layer
"""
MAIN = "{0}Net(4)  # built\n{0}table(2)\n{0}shared(), {0}shared()\n"
VARIANTS = {
    "one file": MODEL + MAIN.format(""),
    "comments": MODEL + MAIN.format("") + "# Net(5), table(3)\n'Net(5), table(3)'",
    "imported": {"main.py": "from model import Net, table, shared\n" + MAIN.format(""), "model.py": MODEL},
    "namesake": {"main.py": MODEL + MAIN.format(""), "b.py": "class Net: pass\ndef table(): Net()\ntable()"},
    "star": {"main.py": "from model import *\n" + MAIN.format(""), "model.py": MODEL},
    "module": {"main.py": "import table\n" + MAIN.format("table."), "table.py": MODEL},
    "alias": {
        "main.py": "from model import Net as myNet, table as mytable, shared as myshared\n"
        + MAIN.format("my"),
        "model.py": MODEL,
    },
}


@pytest.mark.parametrize("hidden", ["hidden", "n"])
@pytest.mark.parametrize("files", VARIANTS.values(), ids=VARIANTS)
def test_a_comment_a_rename_or_a_move_changes_no_answer(files, hidden):
    files = {"main.py": files} if isinstance(files, str) else files
    program = Marked({name: text.replace("hidden", hidden) for name, text in files.items()})
    size, depth, built = (
        program.target("init", "size"),
        program.target("init", "depth"),
        program.line("built"),
    )
    assert labels(calls_of(program, size.scope)) == "built"
    assert [argument_for(program, each, built).text for each in (size, depth)] == ["4", "3"]
    assert value_of(program, program.use("layer", hidden), [built]) == 32
    assert program.has_one_reader(program.use(hidden, "size * WIDTH"))
    assert program.serves_one_purpose(program.use("helper", "zeros(rows)"))
    assert not program.serves_one_purpose(program.use("shared", "zeros(1)"))


def test_the_running_program_has_the_users_files_and_no_library(tmp_path, monkeypatch):
    path = tmp_path / "own_module.py"
    path.write_text("def unheard_of(): pass\nunheard_of()\n")
    module = type(sys)("own_module")
    vars(module).update(runpy.run_path(str(path)), __file__=str(path))
    monkeypatch.setitem(sys.modules, "own_module", module)
    files = running(()).files()
    assert str(path) in files
    assert not {ast.__file__, pytest.__file__, shelf.__file__} & set(files)
    assert pytest.__file__ in running(["pytest"]).files()
