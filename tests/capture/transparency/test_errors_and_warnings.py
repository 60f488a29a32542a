import traceback
import warnings
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from capture.transparency.outcomes import assert_unchanged, outcome
from torch import nn
from torch.nn import functional

import tensortrace
from tensortrace.syntax.code import code_in


def attend_to_wrong_width():
    nn.MultiheadAttention(4, 2)(torch.ones(3, 1, 4), torch.ones(3, 1, 4).double(), torch.ones(3, 1, 4))


def swap_shared_tensor():
    x = torch.ones(2)
    view = x[0]
    torch.utils.swap_tensors(x, torch.ones(2)), view


BUILT_IN = {
    "operator": (lambda: torch.ones(2) + torch.ones(3), RuntimeError),
    "query": (lambda: torch.ones(2).size(4), IndexError),
    "item": (lambda: bool(torch.ones(2)), RuntimeError),
    "from_numpy": (lambda: torch.from_numpy([1]), TypeError),
    "legacy constructor": (lambda: torch.FloatTensor("a"), TypeError),
    "set_": (lambda: torch.ones(1).set_(torch.ones(1).long()), RuntimeError),
    "missing attribute": (lambda: torch.no_such_name, AttributeError),
    "default dtype": (lambda: torch.set_default_dtype(torch.int8), TypeError),
    "unsupported operand": (lambda: torch.ones(1) + "a", TypeError),
    "swap": (swap_shared_tensor, RuntimeError),
}
WRITTEN_IN_PYTHON = {
    "function": (lambda: functional.layer_norm(torch.ones(2), (3,)), RuntimeError),
    "method": (lambda: torch.ones(2).split([1, 2]), RuntimeError),
    "reflected": (lambda: 1 - torch.ones(2).bool(), RuntimeError),
    "backward": (lambda: torch.ones(2).backward(), RuntimeError),
    "attention": (attend_to_wrong_width, RuntimeError),
}
FAILING = BUILT_IN | WRITTEN_IN_PYTHON


def frames(error):
    return [(each.filename, each.lineno, each.name) for each in traceback.extract_tb(error.__traceback__)][1:]


def caught(program):
    with pytest.raises(Exception) as raised:
        program()
    return raised.value


@pytest.mark.parametrize(("program", "kind"), FAILING.values(), ids=FAILING)
def test_the_same_exception(program, kind):
    assert_unchanged(program, raises=kind)


@pytest.mark.parametrize("program", [program for program, _ in FAILING.values()], ids=FAILING)
def test_the_same_traceback_out_of_the_block(program):
    with pytest.raises(type(untraced := caught(program))) as traced, tensortrace.trace():
        program()
    assert frames(traced.value) == frames(untraced)
    assert type(traced.value.__context__) is type(untraced.__context__)


@pytest.mark.parametrize("program", [program for program, _ in BUILT_IN.values()], ids=BUILT_IN)
def test_the_same_traceback_where_the_program_catches_it(program):
    with tensortrace.trace():
        traced = caught(program)
    assert frames(traced) == frames(caught(program))


@pytest.mark.parametrize("program", [each for each, _ in WRITTEN_IN_PYTHON.values()], ids=WRITTEN_IN_PYTHON)
def test_a_python_operator_shows_none_of_our_frames(program):
    with tensortrace.trace():
        traced = frames(caught(program))
    assert not [frame for frame in traced if "tensortrace" in frame[2] or "/tensortrace/capture/" in frame[0]]
    assert traced[-1] == frames(caught(program))[-1]


def test_operators_still_defer_to_the_other_operand():
    class Other:
        def __radd__(self, tensor):
            return "radd"

        def __rpow__(self, tensor):
            return "rpow"

    x = torch.ones(2)
    assert_unchanged(lambda: (x + Other(), x ** Other(), x == Other(), x != "a", x * np.ones(2), 1 in x))


WARNING = {
    "from C++": lambda: torch.add(torch.ones(2), 1, out=torch.ones(3)),
    "from a constructor": lambda: torch.tensor(torch.ones(2)),
    "from an attribute": lambda: (torch.ones(1, requires_grad=True) * 2).grad,
    "from a function in Python": lambda: functional.mse_loss(torch.ones(2, 1), torch.ones(2)),
    "from a module": lambda: nn.MSELoss()(torch.ones(2, 1), torch.ones(2)),
    "from a deprecated name": lambda: torch.has_cuda,
    "three frames up": lambda: functional.softmax(torch.ones(2)),
    "five frames up": lambda: nn.LogSoftmax()(torch.ones(2)),
    "from a collate function": lambda: list(
        torch.utils.data.DataLoader([1], collate_fn=lambda rows: warnings.warn("odd", stacklevel=2))
    ),
    "inside attention": lambda: functional.multi_head_attention_forward(
        *[torch.ones(1, 1, 2)] * 3,
        *(2, 1, torch.ones(6, 2), None, None, None, False, 0.0, torch.ones(2, 2), None),
        key_padding_mask=torch.zeros(1, 1).bool(),
        attn_mask=torch.zeros(1, 1),
    ),
}


@pytest.mark.parametrize("program", WARNING.values(), ids=WARNING)
def test_a_warning_keeps_its_place(program):
    assert outcome(program)["warnings"]
    assert_unchanged(program)


def test_warnings_repeat_by_line_as_before():
    def shown():
        with warnings.catch_warnings(record=True, action="default") as seen:
            for _ in range(3):
                torch.tensor(torch.ones(2))
                torch.tensor(torch.ones(2))
        return [warning.lineno for warning in seen]

    with tensortrace.trace():
        traced = shown()
    assert traced == shown()
    assert len(traced) == 2


def test_a_filter_by_module_still_applies():
    with warnings.catch_warnings(action="ignore"), tensortrace.trace():
        warnings.filterwarnings("error", module=__name__)
        with pytest.raises(UserWarning, match="copy construct"):
            torch.tensor(torch.ones(2))


def test_the_callers_globals_gain_nothing():
    namespace = {"x": torch.ones(1)}
    with tensortrace.trace():
        exec("x + 1", namespace)
    assert set(namespace) == {"x", "__builtins__"}


def test_reading_source_does_not_repeat_a_warning_that_is_shown_once():
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("default")
        for _ in range(2):
            warnings.warn("once", stacklevel=1)
            assert code_in("x is 1, '\\d'").node.body
    assert [str(warning.message) for warning in shown] == ["once"]


def test_an_exception_that_cannot_be_changed_passes_through():
    @dataclass(frozen=True)
    class BadSampleError(Exception):
        index: int

    class Broken:
        def __len__(self):
            return 1

        def __getitem__(self, index):
            raise BadSampleError(index)

    with tensortrace.trace(), pytest.raises(BadSampleError):
        list(torch.utils.data.DataLoader(Broken()))


def test_the_tracers_warning_about_len_keeps_its_line():
    assert_unchanged(lambda: torch.jit.trace(lambda x: x * len(x), torch.ones(3))(torch.ones(3)))
