"""The error came first, and tensortrace was loaded afterwards."""

import pytest

NET = """\
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(3, 1)

    def forward(self, x):
        hidden = x * 2
        x = x[0]
        return self.fc(hidden)"""


def words(text):
    return " ".join(text.split())


def test_loading_explains_the_error_from_the_source(bare_kernel):
    run = bare_kernel.run
    data = run("table = np.ones((8, 3))\nfeatures = torch.from_numpy(table)")
    scaled = run("%%time\nscaled = (features - 1) / 2")
    defined = run(NET)
    model = run("model = Net()")
    failed = run("model(scaled)", cell_id="call")
    (text,) = run("%load_ext tensortrace").findings
    assert defined.at(9) in text.splitlines()[0]
    assert "hidden float64 cpu (8, 3) <- the odd one self.fc.weight float32 cpu (1, 3)" in words(text)
    assert f"probably got its dtype float64 here {data.at(2)} features = torch.from_numpy" in words(text)
    assert "read from the source" in text and "Fix" not in text
    cells = [f"In[{cell.count}]" for cell in (data, scaled, model, failed)]
    assert f"rerun {', '.join(cells[:3])} and {cells[3]}." in words(text)
    assert run("%tensortrace explain").findings == [text]
    assert run("%reload_ext tensortrace").outputs == []


@pytest.mark.parametrize(
    ("failing", "expected"),
    [
        ("a @ b", "a has 4 in dimension 1 and b has 5 rows"),
        ("a @ b.T", "a float32 cpu (3, 4) b float32 cpu (5, 6)"),
        ("torch.cat([a, b])", "b float32 cpu (5, 6)"),
        ("nn.functional.cross_entropy(a, labels)", "labels probably got its dtype float32"),
        ("layer(batch['x'])", "probably got its dtype float64"),
        ("a + elsewhere", "elsewhere probably got its device meta"),
    ],
)
def test_explain_reads_an_error_from_while_recording_was_off(kernel, failing, expected):
    kernel.run_clean(
        "%tensortrace off\na, b, labels = torch.ones(3, 4), torch.ones(5, 6), torch.ones(3)\n"
        "batch, elsewhere = {'x': torch.ones(3).double()}, torch.ones(3, 4, device='meta')"
    )
    assert kernel.run(failing).findings == []
    (text,) = kernel.run_clean("%tensortrace explain").findings
    assert expected in words(text)
    assert "is off" in kernel.run_clean("%tensortrace").printed


def test_explain_repeats_a_recorded_finding(kernel):
    failed = kernel.run("layer(torch.ones(3).double())")
    assert kernel.run_clean("%tensortrace explain").findings == failed.findings != []


def test_an_error_that_is_not_about_tensors_gets_no_card(bare_kernel):
    bare_kernel.run("x = torch.ones(3)\nx + {}['key']")
    assert bare_kernel.run_clean("%load_ext tensortrace").outputs == []
    assert "no finding for the last error (KeyError" in bare_kernel.run_clean("%tensortrace explain").printed


def test_an_operand_that_was_assigned_since_is_not_read(bare_kernel):
    bare_kernel.run("x, y = torch.ones(3), torch.ones(4)\nx + y")
    changed = bare_kernel.run_clean("y = torch.ones(5)")
    assert bare_kernel.run_clean("%load_ext tensortrace").outputs == []
    assert f"y was assigned again at {changed.at(1)}" in bare_kernel.run_clean("%tensortrace explain").printed


def test_loading_is_quiet_about_an_error_whose_cell_has_since_passed(bare_kernel):
    for dtype in ("double", "float"):
        bare_kernel.run_clean(f"x = torch.ones(3).{dtype}()")
        bare_kernel.run("layer(x) # twice")
    assert bare_kernel.run_clean("%load_ext tensortrace").outputs == []


def test_why_reaches_the_locals_of_the_function_that_failed(kernel):
    defined = kernel.run_clean(f"{NET}\nx = torch.ones(8, 3).double()")
    kernel.run("Net()(x)")
    hidden = kernel.run_clean("%tensortrace why hidden").printed
    assert f"when it failed at {defined.at(9)}:\nhidden: float64  cpu  (8, 3)" in hidden
    inside, outside = kernel.run_clean("%tensortrace why x").printed.split("In the notebook:")
    assert "x: float64  cpu  (3,)" in inside and "x: float64  cpu  (8, 3)" in outside


def test_why_takes_a_dict_a_tuple_or_a_module(kernel):
    kernel.run_clean(
        "batch = {'x': torch.ones(2), 'more': (1, torch.ones(3).long())}\n"
        "deep = nn.Sequential(*[nn.Linear(2, 2) for _ in range(5)])\ndeep[3].half();"
    )
    batch = kernel.run_clean("%tensortrace why batch").printed
    assert 'batch["x"]: float32' in batch and 'batch["more"][1]: int64' in batch
    heading, odd, _ = kernel.run_clean("%tensortrace why deep").printed.split("\n\n")
    assert heading == "deep holds 10 tensors: 8 float32 on cpu, 2 float16 on cpu"
    assert odd.startswith("deep[3].weight and 1 more: float16") and "deep[3].half()" in odd
    assert "holds none" in kernel.run("%tensortrace why {'x': 1}").printed


def test_help_lists_every_command(kernel):
    commands = (
        kernel.run("%tensortrace nothing").printed.partition("Choose from: ")[2].strip(".\n").split(", ")
    )
    text = kernel.run_clean("%tensortrace help").printed
    assert "explain" in commands and [name for name in commands if name not in text] == []


@pytest.mark.parametrize(
    "slip", ["%tensortrace explian", "%tensortrac explain", "%tensortrace why never_defined"]
)
def test_a_mistyped_magic_does_not_hide_the_last_error(kernel, slip):
    (text,) = kernel.run("layer(torch.ones(3).double())").findings
    assert kernel.run(slip).failed
    assert kernel.run_clean("%tensortrace explain").findings == [text]
