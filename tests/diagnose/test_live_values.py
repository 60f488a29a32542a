import asyncio
import runpy

import pytest
import torch
from torch import nn


def test_dictionary_from_locals_is_not_emptied(failing):
    rate = 0.1
    settings = locals()
    with failing(RuntimeError):
        torch.ones(2) @ torch.ones(3)
    assert settings["rate"] == rate


@pytest.mark.parametrize("error", [LookupError, KeyError])
def test_arguments_of_an_error_are_not_shown(failing, error):
    shown = []

    class Payload:
        def __repr__(self):
            shown.append(self)
            return "payload"

    with failing(error):
        raise error(Payload())
    assert shown == []


def test_private_attribute_goes_by_its_name_in_the_source(failing):
    class Layer(nn.Module):
        def __init__(self):
            super().__init__()
            self.__table = torch.ones(3, 3)

        def forward(self, x):
            return x @ self.__table

    with failing(RuntimeError) as recording:
        Layer()(torch.ones(2, 4))
    assert [operand.name for operand in recording.findings[0].operands] == ["x", "self.__table"]


def test_float64_of_unknown_origin_is_likelier_than_the_default(failing):
    earlier = torch.ones(2).double()
    with failing(RuntimeError) as recording:
        earlier @ torch.ones(2)
    (finding,) = recording.findings
    assert finding.origin is None
    assert [operand.name for operand in finding.operands if operand.odd] == ["earlier"]


def test_finding_says_that_the_other_side_is_unknown(failing):
    earlier = torch.ones(2).half()
    with failing(RuntimeError) as recording:
        earlier @ torch.ones(2)
    assert "The origin of the other side, earlier, is not known." in recording.findings[0].text


def test_error_in_a_task_group_is_explained(failing):
    async def multiply():
        precise = torch.ones(2).double()
        return precise @ torch.ones(2)

    async def main():
        async with asyncio.TaskGroup() as group:
            group.create_task(multiply())

    with failing(ExceptionGroup) as recording:
        asyncio.run(main())
    assert recording.findings[0].origin.source == "precise = torch.ones(2).double()"


@pytest.mark.parametrize("test", ["x.shape[1] == 3", "x.size(-1) == 3", "x.shape[1] == width"])
def test_an_assert_on_a_size_names_the_tensor_and_the_size_that_it_tests(failing, tmp_path, test):
    program = tmp_path / "program.py"
    program.write_text(
        f"import torch\nx, width = torch.ones(1, 2), 3\nassert {test}, f'a shape of {{x.shape}}'"
    )
    with failing(AssertionError) as recording:
        runpy.run_path(str(program))
    (finding,) = recording.findings
    wanted = "size 3" if "3" in test else "another size"
    assert finding.title == f"this line needs {wanted}, and x has 2 in dimension 1"
    assert "].T" not in finding.text
    assert "this this" not in finding.text
