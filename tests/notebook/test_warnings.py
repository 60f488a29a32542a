import pytest

LOSS = "def loss():\n    return ((torch.ones(4, 1) - torch.ones(4)) ** 2).mean()"
LOOP = "for _ in range(5):\n    loss()"


def test_each_cell_gets_one_card_with_its_own_count(kernel):
    defined = kernel.run_clean(LOSS)
    (text,) = kernel.run_clean(LOOP).findings
    assert "5 times" in text
    assert defined.at(2) in text
    (text,) = kernel.run_clean("loss();").findings
    assert "times" not in text
    (text,) = kernel.run_clean("%tensortrace findings").findings
    assert "6 times" in text


def test_running_its_cell_again_brings_a_warning_back_only_if_the_fault_remains(kernel):
    kernel.run_clean(LOSS)
    assert len(kernel.run(LOOP, cell_id="loop").findings) == 1
    (text,) = kernel.run(LOOP, cell_id="loop").findings
    assert "5 times" in text
    assert kernel.run("torch.ones(4) - torch.ones(4);", cell_id="loop").findings == []
    assert kernel.run_clean("%tensortrace findings").printed == "No findings.\n"


def test_a_loop_without_a_step_gets_its_card_once(kernel):
    loop = (
        "unstepped = nn.Linear(2, 1)\nidle = torch.optim.SGD(unstepped.parameters(), 0.1)\n"
        "for _ in range(1):\n    idle.zero_grad()\n    unstepped(torch.ones(3, 2)).mean().backward()"
    )
    assert len(kernel.run_clean(loop).findings) == 1
    assert kernel.run_clean("torch.ones(1);").findings == []
    kernel.run_clean("del unstepped, idle")


def test_a_warning_appears_when_it_happens_and_its_count_is_updated_in_place(kernel):
    kernel.run_clean(LOSS)
    cell = kernel.run_clean(f"loss()\nprint('later')\n{LOOP}")
    assert [output.output_type for output in cell.outputs] == ["display_data", "stream"]
    assert cell.updates >= 1
    assert "6 times" in cell.findings[0]


def test_a_warning_that_could_be_repaired_appears_once_it_has_stood(kernel):
    cell = kernel.run_clean(
        "import time\nnothing = torch.ones(0).mean()\n"
        "for _ in range(120):\n    torch.ones(1), time.sleep(0.02)\nprint('later')"
    )
    assert [output.output_type for output in cell.outputs] == ["display_data", "stream"]


def test_values_that_the_program_repairs_never_get_a_card(kernel):
    assert kernel.run_clean("for _ in range(500):\n    torch.ones(0).mean().nan_to_num()").outputs == []


def test_a_repair_in_the_next_cell_withdraws_the_finding(kernel):
    assert len(kernel.run_clean("nothing = torch.ones(0).mean()").findings) == 1
    assert kernel.run_clean("nothing.nan_to_num()\n%tensortrace findings").printed == "No findings.\n"


def test_clear_output_does_not_swallow_a_warning(kernel):
    kernel.run_clean(f"{LOSS}\nfrom IPython.display import clear_output")
    (text,) = kernel.run_clean(f"{LOOP}\n    clear_output()").findings
    assert "5 times" in text


@pytest.mark.parametrize(
    "turn", ["clear_output(wait=True); {}", "{}; clear_output(wait=True)", "clear_output(); {}"]
)
@pytest.mark.parametrize("plot", ["print('plot')", "display('plot')"])
def test_a_card_stays_beside_a_live_plot(kernel, turn, plot):
    kernel.run_clean(f"{LOSS}\nfrom IPython.display import clear_output")
    cell = kernel.run_clean(f"{LOOP}\n    {turn.format(plot)}")
    assert all(any("tensortrace" in text for text in texts) for texts in cell.cleared) and cell.cleared
    (text,) = cell.findings
    assert "5 times" in text and "plot" in str(cell.outputs[-1])


def test_capture_does_not_swallow_a_warning(kernel):
    kernel.run_clean(LOSS)
    assert len(kernel.run_clean(f"%%capture\n{LOOP}").findings) == 1


def test_ignore_silences_a_kind(kernel):
    kernel.run_clean(f"%tensortrace on --ignore shape\n{LOSS}")
    assert kernel.run_clean(LOOP).findings == []


def test_the_options_of_the_cell_magic_last_for_one_cell(kernel):
    checked = kernel.run_clean("%%tensortrace --check-nonfinite\nbad = torch.tensor([-1.0]).log()")
    assert [checked.at(2) in text for text in checked.findings] == [True]
    assert kernel.run_clean("worse = torch.tensor([-2.0]).sqrt()").findings == []
    assert kernel.run_clean(f"%%tensortrace --ignore broadcast\n{LOSS}\n{LOOP}").findings == []
    assert len(kernel.run_clean(f"{LOSS}\n{LOOP}").findings) == 1


def test_a_warning_that_one_cell_ignored_shows_in_the_next(kernel):
    kernel.run_clean("mixed = torch.utils.data.DataLoader([torch.ones(2), torch.ones(2).double()], 2)")
    assert kernel.run_clean("%%tensortrace --ignore dtype  # it's known\nlist(mixed);").findings == []
    assert len(kernel.run_clean("list(mixed);").findings) == 1
