"""An edit is written as the user would write it, and is not offered where it could change the meaning."""

import contextlib
import linecache
import runpy
import textwrap
import warnings

import pytest

import tensortrace
from tensortrace.capture.source import program_text

IMPORTS = "import numpy as np\nimport torch\nfrom torch import nn\n"


@pytest.fixture
def edits_of(tmp_path, failing, monkeypatch):
    # The other tests in this process would count as part of the program, and some of them load weights.
    monkeypatch.setattr(program_text, "_files", lambda packages: [str(tmp_path / "job.py")])

    def run(program, imports=IMPORTS):
        (path := tmp_path / "job.py").write_text(imports + textwrap.dedent(program))
        linecache.checkcache()
        rehearsal = tensortrace.rehearse_cuda() if "cuda" in program else contextlib.nullcontext()
        with warnings.catch_warnings(action="ignore"), rehearsal, failing() as recording:
            runpy.run_path(str(path), run_name="__main__")
        (finding,) = recording.findings
        return finding.edits

    return run


def sure(edits):
    return [textwrap.dedent(edit.new) for edit in edits if not edit.condition]


@pytest.mark.parametrize(
    ("imports", "maker", "dtype"),
    [
        ("import torch as th", "th.tensor", "th.float32"),
        ("from torch import float32, tensor", "tensor", "float32"),
        ("import torch.nn", "torch.tensor", "torch.float32"),
    ],
)
def test_names_are_the_programs_imports(edits_of, imports, maker, dtype):
    program = f"x = {maker}(numpy.ones((2, 3)))\nLinear(3, 1)(x)"
    edits = edits_of(program, f"{imports}\nimport numpy\nfrom torch.nn import Linear\n")
    assert sure(edits) == [f"x = {maker}(numpy.ones((2, 3)), dtype={dtype})"]


def test_statement_of_several_lines_keeps_its_comments_and_its_layout(edits_of):
    (edit,) = edits_of("""
        größe = torch.tensor(  # é (
            np.ones((2, 3)),  # the rows, )
        )
        nn.Linear(3, 1)(größe)
    """)
    assert edit.new == "    np.ones((2, 3)),  # the rows, )\n    dtype=torch.float32,"


def test_one_fix_covers_both_states_of_an_lstm(edits_of):
    edits = edits_of("""
        def run(lstm, x):
            h = torch.zeros(1, x.size(1), 4)
            c = torch.zeros(1, x.size(1), 4)
            return lstm(x, (h, c))
        run(nn.LSTM(3, 4).cuda(), torch.ones(5, 2, 3).cuda())
    """)
    assert sure(edits) == ["\n".join(f"{n} = torch.zeros(1, x.size(1), 4, device=x.device)" for n in "hc")]


def test_every_entry_of_a_batch_is_moved_with_the_programs_variable(edits_of):
    edits = edits_of("""
        where = "cuda" if torch.cuda.is_available() else "cpu"
        model = nn.Linear(3, 2).to(where)
        for x, y, name in torch.utils.data.DataLoader([(torch.ones(3), 1, "a")] * 4, batch_size=2):
            loss = nn.functional.cross_entropy(model(x), y)
    """)
    assert sure(edits)[0].splitlines()[0] == "x, y = x.to(where), y.to(where)"


@pytest.mark.parametrize(
    "ending",
    [
        "x = torch.ones(3)\nif torch.cuda.is_available():\n    x = x.cuda()",
        "device = 'cuda' if torch.cuda.is_available() else 'cpu'\nx = torch.ones(3).to(device)",
    ],
    ids=["guarded literal", "variable that is set later"],
)
def test_model_is_not_moved_by_a_name_that_does_not_hold_at_its_line(edits_of, ending):
    new = "".join(sure(edits_of(f"model = nn.Linear(3, 2)\n{ending}\nmodel(x)")))
    assert "cuda" not in new
    assert "nn.Linear(3, 2).to(device)" not in new


NET = """
    {constant}
    class Net(nn.Module):
        def __init__(self{parameter}):
            super().__init__()
            self.conv = nn.Conv2d(1, 16, 5, stride=6)
            self.out = nn.Linear({size}, 2)
        def forward(self, x):
            return self.out(self.conv(x).flatten(1))
    Net({argument})(torch.ones(3, 1, 28, 28))
    {ending}
"""


@pytest.mark.parametrize(
    ("written", "new"),
    [
        ({"size": "16 * 5 * 5"}, "self.out = nn.Linear(16 * 4 * 4, 2)"),
        ({"size": "in_features=400, out_features"}, None),
        ({"size": "FLAT", "constant": "FLAT = 400"}, "FLAT = 256"),
        ({"size": "C * 5 * 5", "constant": "C = 16"}, "self.out = nn.Linear(C * 4 * 4, 2)"),
        ({"size": "flat", "parameter": ", flat", "argument": "400"}, "Net(256)(torch.ones(3, 1, 28, 28))"),
        ({"size": "flat", "parameter": ", flat=400"}, "def __init__(self, flat=256):"),
    ],
)
def test_size_is_changed_where_it_is_written(edits_of, written, new):
    blank = dict.fromkeys(("constant", "parameter", "argument", "ending"), "")
    program = NET.format(**blank | written).replace("out_features, 2", "out_features=2")
    assert sure(edits_of(program)) == [new or "self.out = nn.Linear(in_features=256, out_features=2)"]


@pytest.mark.parametrize(
    "written",
    [
        {"size": "FLAT", "constant": "FLAT = 400", "ending": "print(FLAT)"},
        {"size": "400", "ending": "Net().load_state_dict(torch.load('trained.pt'))"},
        {"size": "16 * 2 * 2"},
        {"size": "16 * 6 * 6"},
    ],
    ids=["constant with another use", "trained weights", "a pool may be missing", "for no usual picture"],
)
def test_size_is_not_changed_unasked(edits_of, written):
    blank = dict.fromkeys(("constant", "parameter", "argument", "ending"), "")
    assert sure(edits_of(NET.format(**blank | written))) == []


def test_layer_that_is_never_called_is_not_hidden_by_a_new_width(edits_of):
    edits = edits_of("""
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.first = nn.Linear(3, 16)
                self.middle = nn.Linear(16, 8)
                self.last = nn.Linear(8, 2)
            def forward(self, x):
                return self.last(self.first(x))
        Net()(torch.ones(4, 3))
    """)
    assert not edits


def test_pictures_get_the_scaling_that_the_others_got(edits_of):
    edits = edits_of("""
        pixels = np.full((2, 3, 8, 8), 200, dtype=np.uint8)
        conv = nn.Conv2d(3, 4, 3)
        train = torch.from_numpy(pixels).float() / 127.5 - 1
        test = torch.from_numpy(pixels)
        for images in (train, test):
            conv(images)
    """)
    assert sure(edits) == ["test = torch.from_numpy(pixels).float().div(127.5).sub(1)"]


def test_scaling_is_a_choice_in_a_program_that_knows_another(edits_of):
    (edit,) = edits_of("""
        def prepare(x):
            return x / 127.5 - 1
        nn.Conv2d(3, 4, 3)(torch.randint(0, 256, (2, 3, 8, 8), dtype=torch.uint8))
    """)
    assert "0..1" in edit.condition


def test_large_numbers_are_cast_only_after_they_are_subtracted(edits_of):
    edits = edits_of("""
        times = torch.from_numpy(1.7e9 + np.arange(4.0)[:, None])
        since = times - times[0]
        nn.Linear(1, 2)(since)
    """)
    assert sure(edits) == ["nn.Linear(1, 2)(since.float())"]


def test_helper_that_also_makes_the_features_is_not_changed_for_the_labels(edits_of):
    edits = edits_of("""
        def convert(rows):
            return torch.Tensor(rows)
        x, y = convert([[0.5, 1.5]] * 2), convert([0, 1])
        nn.functional.cross_entropy(x, y)
    """)
    assert sure(edits) == ["nn.functional.cross_entropy(x, y.long())"]


def test_labels_that_were_divided_are_not_cut_to_integers_unasked(edits_of):
    (edit,) = edits_of("""
        labels = torch.tensor([0, 1]).float() / 255
        nn.functional.cross_entropy(torch.ones(2, 3), labels)
    """)
    assert edit.condition == "the values are whole numbers"


def test_mask_with_two_readings_gets_both(edits_of):
    edits = edits_of("mask = torch.tensor([1, 0])\ntorch.ones(2).masked_fill(mask, -1e9)")
    assert {edit.condition: edit.new for edit in edits} == {
        "1 marks what to fill": "torch.ones(2).masked_fill(mask.bool(), -1e9)",
        "0 marks what to fill": "torch.ones(2).masked_fill(mask.eq(0), -1e9)",
    }


def test_no_edit_where_the_call_would_still_refuse(edits_of):
    assert edits_of("x = torch.from_numpy(np.ones((2, 5)))\ntorch.mm(x, torch.ones(3, 2))") == ()


def test_line_that_also_serves_right_shapes_is_not_changed(edits_of):
    edits = edits_of("""
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.conv = nn.Conv2d(3, 4, 3)
            def forward(self, x):
                return self.conv(x)
        net = Net()
        net(torch.ones(2, 3, 8, 9))
        photo = torch.from_numpy(np.ones((2, 8, 9, 3), dtype="float32"))
        net(photo)
    """)
    assert sure(edits) == ["net(photo.permute(0, 3, 1, 2))"]


NORMED = """
    model = nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6))
    for _ in range(2):
        {first}
        model(torch.ones(8, 4)).sum().backward()
        with torch.no_grad():
            model(torch.ones(1, 4))
"""
RECURRENT = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.gru, self.kept = nn.GRU(4, 9, batch_first=True), None
        def state(self, n=8):
            return {state}
        def forward(self, x):
            return self.gru(x, self.state({size}))
    Net()(torch.ones(5, 7, 4))
"""
FLATTENED = """
    SIDE = {side}
    conv, head = nn.Conv2d(1, 4, 3), nn.Linear({size}, 2)
    head(conv(torch.ones(3, 1, 10, 10)).flatten(1))
"""
HEADS = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            heads = {{key: nn.Linear(4, 2) for key in {keys}}}
            self.heads = heads
        def forward(self, x):
            return [head(x) for head in self.heads.values()]
    Net().cuda()(torch.ones(2, 4).cuda())
"""
LABELS = """
    labels = torch.zeros(8, 1)
    {change}
    for x in torch.utils.data.DataLoader(torch.ones(13, 1), batch_size=8):
        nn.functional.binary_cross_entropy(x, labels)
"""
RESIDUAL = "x = torch.ones(2, 4, 10)\nx + nn.Conv1d(4, 4, 3{padding})(x)"
BINARY = "nn.functional.binary_cross_entropy_with_logits(torch.ones(6), {labels})"


@pytest.mark.parametrize(
    ("program", "plain", "new", "doubtful"),
    [
        (NORMED, {"first": "model.train()"}, "model.eval()", {"first": "pass"}),
        (
            RECURRENT,
            {"state": "torch.zeros(1, 8, 9)", "size": ""},
            "return self.gru(x)",
            {"state": "torch.zeros(1, 8, 9) if self.kept is None else self.kept"},
        ),
        (RECURRENT, {"state": "torch.ones(1, n, 9)", "size": "8"}, "self.state(x.size(0))", {"size": ""}),
        (FLATTENED, {"side": 10, "size": "4 * SIDE**2"}, "nn.Linear(4 * 8 * 8, 2)", {"side": 12}),
        (HEADS, {"keys": "('age', 'mood')"}, "self.heads = nn.ModuleDict(heads)", {"keys": "range(2)"}),
        (LABELS, {"change": "labels += 0.1"}, "labels[: x.size(0)]", {"change": "labels[4:] = 1"}),
        (RESIDUAL, {"padding": ""}, 'padding="same"', {"padding": ", padding=2"}),
        (
            BINARY,
            {"labels": "torch.randint(2, (6,))"},
            "float",
            {"labels": "torch.randint(2, (6,), dtype=torch.uint8) * 255"},
        ),
    ],
    ids=["eval", "zero state", "state helper", "formula", "dict", "labels", "causal padding", "mask of 255"],
)
def test_edit_holds_back_where_it_could_change_the_meaning(edits_of, program, plain, new, doubtful):
    assert new in "".join(sure(edits_of(program.format(**plain))))
    assert sure(edits_of(program.format(**plain | doubtful))) == []


def test_constant_that_a_view_and_a_layer_share_is_changed(edits_of):
    edits = edits_of("""
        FLAT = 4 * 5 * 5
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.conv, self.out = nn.Conv2d(1, 4, 3, 6), nn.Linear(FLAT, 2)
            def forward(self, x):
                return self.out(self.conv(x).view(-1, FLAT))
        Net()(torch.ones(3, 1, 36, 36))
    """)
    assert sure(edits) == ["FLAT = 4 * 6 * 6", "return self.out(self.conv(x).flatten(1))"]


def test_joined_width_is_added_by_its_name(edits_of):
    edits = edits_of("""
        class Critic(nn.Module):
            def __init__(self, states, actions):
                super().__init__()
                self.first = nn.Linear(states, 16)
            def forward(self, state, action):
                return self.first(torch.cat([state, action], 1))
        Critic(5, 2)(torch.ones(8, 5), torch.ones(8, 2))
    """)
    assert sure(edits) == ["self.first = nn.Linear(states + actions, 16)"]


def test_model_of_a_plain_class_is_moved_inside_it(edits_of):
    edits = edits_of("""
        class Agent:
            def __init__(self):
                self.target = nn.Linear(4, 2)
        agent = Agent()
        agent.target(torch.ones(3, 4).cuda())
    """)
    assert sure(edits) == ["self.target = nn.Linear(4, 2).cuda()"]


def test_keepdim_is_not_passed_ahead_of_a_layer(edits_of):
    edits = edits_of("""
        maps = torch.ones(2, 6, 5, 5)
        gates = nn.Linear(6, 6)(maps.mean((2, 3)))
        maps * gates
    """)
    assert sure(edits) == ["maps * gates[:, :, None, None]"]


def test_labels_are_cast_after_they_are_resized(edits_of):
    edits = edits_of("""
        labels = nn.functional.interpolate(torch.randint(3, (2, 1, 8, 8)).float(), size=4)
        nn.functional.one_hot(labels)
    """)
    assert sure(edits) == ["nn.functional.one_hot(labels.long())"]


@pytest.mark.parametrize(
    ("made", "call", "mended"),
    [
        ("torch.from_numpy(np.zeros((2, 2)))", "mm", "torch.from_numpy(np.zeros((2, 2))).float()"),
        ("torch.zeros(2, 2, dtype=torch.long)", "add", "torch.zeros(2, 2, dtype=torch.float32)"),
    ],
)
def test_tensor_given_as_out_is_mended_where_it_is_made(edits_of, made, call, mended):
    edits = edits_of(f"result = {made}\nx = torch.rand(2, 2)\ntorch.{call}(x, x, out=result)")
    assert sure(edits) == [f"result = {mended}"]


@pytest.mark.parametrize(
    "use",
    [
        "scores.append(score(model(x)))",
        "out = model(x)\nscores.append(out)\nscore(out)",
        "scores.append(run())",
    ],
)
def test_list_that_does_not_go_to_numpy_is_not_blamed(edits_of, use):
    functions = "def score(t):\n    return t.numpy().mean()\ndef run():\n    return score(model(x))\n"
    edits = edits_of(f"{functions}model, x, scores = nn.Linear(3, 1), torch.ones(2, 3), []\n{use}")
    assert sure(edits) == ["return t.detach().numpy().mean()"]


def test_list_of_losses_is_known_under_another_name(edits_of):
    edits = edits_of("""
        class Run:
            def fit(self):
                self.losses = []
                for _ in range(2):
                    loss = nn.Linear(3, 1)(torch.ones(2, 3)).sum()
                    self.losses.append(loss)
        run = Run()
        run.fit()
        np.array(run.losses)
    """)
    assert sure(edits) == ["self.losses.append(loss.item())"]


SEQUENCES = """
for ids in torch.utils.data.DataLoader(torch.randint(9, (4, 6)), batch_size=4):
    x = nn.Embedding(9, 8)(ids)
"""


@pytest.mark.parametrize(
    ("later", "new"),
    [("[0].mean(1)", "batch_first=True"), ("[0].mean(0)", "x.transpose(0, 1)")],
)
def test_code_after_a_layer_decides_between_batch_first_and_a_transpose(edits_of, later, new):
    layer = "attend = nn.MultiheadAttention(8, 2)\n"
    call = f"attend(x, x, x, key_padding_mask=ids == 0){later}\n"
    assert new in "".join(sure(edits_of(SEQUENCES + layer + call)))


@pytest.mark.parametrize(("later", "is_sure"), [("h.relu()", True), ("h.transpose(1, 2)", False)])
def test_result_of_a_norm_is_turned_back_unless_the_program_does_that(edits_of, later, is_sure):
    edits = edits_of(f"{SEQUENCES}norm = nn.BatchNorm1d(8)\nh = norm(x)\n{later}\n")
    assert edits[0].new == "h = norm(x.transpose(1, 2)).transpose(1, 2)"
    assert bool(sure(edits)) == is_sure


def test_two_choices_never_share_a_condition(edits_of):
    edits = edits_of("a = torch.ones(4, 3)\nb = torch.ones(5, 3)\na @ b\n")
    assert edits[0].new == "a @ b.T"
    assert len({edit.condition for edit in edits}) == len(edits)


def test_either_of_two_layers_may_have_the_wrong_width(edits_of):
    edits = edits_of("""
        net = nn.Sequential(
            nn.Linear(3, 16),
            nn.Linear(32, 2),
        )
        net(torch.ones(4, 3))
    """)
    assert not sure(edits)
    assert {edit.new.strip() for edit in edits} == {"nn.Linear(3, 32),", "nn.Linear(16, 2),"}


def test_double_in_forward_may_be_meant(edits_of):
    edits = edits_of("""
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.out = nn.Linear(4, 1)
            def forward(self, x):
                return self.out(x.double())
        Net()(torch.ones(3, 4))
    """)
    assert edits and not sure(edits)


@pytest.mark.parametrize(("then", "is_sure"), [("layer.reset_parameters()", True), ("layer.eval()", False)])
def test_layers_that_are_frozen_may_be_in_a_plain_list_on_purpose(edits_of, then, is_sure):
    edits = edits_of(f"""
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.layers = [nn.Linear(4, 4) for _ in range(2)]
                for layer in self.layers:
                    {then}
            def forward(self, x):
                return self.layers[0](x)
        Net().cuda()(torch.ones(3, 4).cuda())
    """)
    assert edits and bool(sure(edits)) == is_sure


RESIDUAL = "conv = nn.Conv2d(4, 4, {})\nx = torch.ones(2, 4, 9, 9)\nx + conv(x)\n"


@pytest.mark.parametrize(("window", "is_sure"), [("3", True), ("2", False), ("5, padding=1", False)])
def test_padding_is_sure_only_if_the_kernel_is_not_in_doubt(edits_of, window, is_sure):
    edits = edits_of(RESIDUAL.format(window))
    assert '"same"' in edits[0].new and bool(sure(edits)) == is_sure


def test_join_inside_a_model_is_not_moved_to_the_batch(edits_of):
    edits = edits_of("""
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.down = nn.Conv2d(3, 8, 1)
                self.out = nn.Conv2d(8, 3, 1)
            def forward(self, x):
                x = self.down(x)
                return self.out(torch.cat((x.relu(), x), 1))
        Net()(torch.ones(2, 3, 5, 5))
    """)
    assert edits and not any("cat" in line for line in sure(edits))


def test_labels_are_not_broadcast_against_pictures(edits_of):
    edits = edits_of("""
        pictures = torch.rand(6, 3, 4, 4)
        guesses = nn.Linear(48, 10)(pictures.flatten(1)).argmax(1)
        guesses.eq(pictures)
    """)
    assert not sure(edits)


def test_next_layer_vouches_for_a_norm_only_if_they_were_built_in_a_row(edits_of):
    edits = edits_of("""
        first = nn.Linear(3, 16)
        second = nn.Linear(16, 8)
        first_norm = nn.BatchNorm1d(8)
        second_norm = nn.BatchNorm1d(8)
        second_norm(second(first_norm(first(torch.ones(4, 3)))))
    """)
    assert edits and not sure(edits)


def test_swap_that_may_be_in_a_block_or_in_its_call_is_a_choice(edits_of):
    edits = edits_of("""
        class Embed(nn.Module):
            def __init__(self, channels, width):
                super().__init__()
                self.patches = nn.Conv2d(channels, width, 2, 2)
                self.token = nn.Parameter(torch.zeros(1, 1, width))
            def forward(self, x):
                return self.patches(x)
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.embed = Embed(12, 3)
                self.mix = nn.Conv2d(12, 5, 1)
            def forward(self, x):
                return self.mix(self.embed(x))
        Net()(torch.ones(2, 3, 4, 4))
    """)
    assert edits and not sure(edits)


def test_view_is_not_made_a_reshape_if_the_next_call_would_fail(edits_of):
    program = "torch.ones(2, 3, 4).transpose(0, 1).view({}).transpose(1, 2)\n"
    assert sure(edits_of(program.format("6, 2, 2")))
    assert not edits_of(program.format("-1"))


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(
            """
            def block(stride):
                return nn.Conv2d(4, 4, 3, stride=stride)
            x = torch.ones(2, 4, 9, 9)
            x + block(1)(x)
            """,
            id="same padding with a stride",
        ),
        pytest.param(
            """
            x = torch.ones(2, 4, 17)
            net = nn.Sequential(nn.Conv1d(4, 4, 3, padding=2), nn.Conv1d(4, 4, 3, padding=2))
            out = net(x)
            out + x
            """,
            id="stretching what was never halved",
        ),
        pytest.param(
            """
            words = nn.Embedding(9, 24)(torch.randint(9, (7, 15)))
            words + torch.ones(1, 20, 24)[:, :7]
            """,
            id="a result with more dimensions than either operand",
        ),
        pytest.param(
            """
            model = nn.Sequential(nn.Linear(3, 1))
            x, y = torch.ones(6, 3), torch.ones(6)
            nn.functional.binary_cross_entropy_with_logits(model(x), y)
            print((model(x).round() == y).float().mean())
            """,
            id="one of a model's two calls",
        ),
        pytest.param(
            """
            x = torch.ones(3).cuda()
            for scale in (0.5, torch.ones(3)):
                x = scale * x
            """,
            id="a move of what was a number at first",
        ),
        pytest.param(
            """
            class Norm(nn.Module):
                def forward(self, x):
                    return x - x.mean(-1, keepdim=True)
            nn.Sequential(Norm())(torch.randint(9, (7, 15)))
            """,
            id="a cast of ids inside a model",
        ),
        pytest.param(
            """
            x, positions = torch.ones(7, 5, 16), torch.ones(50, 1, 16)
            x + positions[: x.size(1)]
            """,
            id="a squeeze that shifts what was lined up",
        ),
    ],
)
def test_edit_that_only_gets_past_the_failing_call_is_not_sure(edits_of, program):
    assert not sure(edits_of(program))


@pytest.mark.parametrize(("order", "is_sure"), [("0, 2, 3, 1", True), ("0, 3, 2, 1", False)])
def test_reshape_is_not_sure_of_maps_whose_rows_and_columns_were_swapped(edits_of, order, is_sure):
    edits = edits_of(f"""
        maps = nn.Conv2d(3, 8, 3)(torch.ones(2, 3, 6, 7)).permute({order})
        maps.view(-1, 8)
    """)
    assert edits and bool(sure(edits)) == is_sure


@pytest.mark.parametrize(("turns", "is_sure"), [(1, True), (300, False)])
def test_nothing_is_sure_if_the_search_runs_out_of_budget(edits_of, turns, is_sure):
    edits = edits_of(f"""
        x = nn.Linear(3, 1)(torch.ones(4, 3))
        for _ in range({turns}):
            x = x.clone().flip(0) + x.roll(1, 0)
        nn.functional.binary_cross_entropy_with_logits(x, torch.ones(4))
    """)
    assert edits and bool(sure(edits)) == is_sure


@pytest.mark.parametrize(
    "program",
    [
        "parts = [torch.ones(3, n) for n in (8, 8, 7, 8)]\ntorch.stack(parts)",
        "scores = torch.ones(2, 6)\ntorch.softmax(scores.view(-1), dim=2)",
        "state = torch.ones(4, 1)\nnn.Linear(4, 2)(state)",
        "x = torch.ones(2, 16, 3)\ngrid = x.view(2, 4, 4, 3) * 2\nx + grid.roll(1, 1).view(2, 16, 3) + grid",
        "nearest = torch.ones(4, 3).argmin(dim=1)\nnearest.mean()",
        "width = 4\nnn.Parameter(torch.tensor(width))",
    ],
)
def test_an_edit_that_would_fit_whatever_the_slip_is_a_choice(edits_of, program):
    edits = edits_of(f"{program}\n")
    assert edits and all(edit.condition for edit in edits)


def test_a_parameter_of_one_written_number_gets_its_cast(edits_of):
    (edit,) = edits_of("nn.Parameter(torch.tensor(4))\n")
    assert (edit.new, edit.condition) == ("nn.Parameter(torch.tensor(4).float())", "")


def test_a_slice_is_not_moved_to_where_it_takes_everything(edits_of):
    edits = edits_of("both = torch.ones(6, 1, 4)\nfirst = both[:3]\nfirst - both\n")
    assert not any("[:, :3]" in edit.new for edit in edits)


def test_no_edit_is_sure_under_a_call_that_passes_one_tensor_twice(edits_of):
    program = """
        def weigh(ids, values):
            return torch.ones(4, 6) * values
        ids, others = torch.ones(6, 1), torch.ones(6, 1)
        print(others)
        weigh(ids, {})
    """
    assert not any(not edit.condition for edit in edits_of(program.format("ids")))
