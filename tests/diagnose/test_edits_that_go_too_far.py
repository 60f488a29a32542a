"""Edits that fit the failing call, and would leave the program broken or wrong. `--fix` writes none."""

import pytest

HEAD = "import numpy as np\nimport torch\nfrom torch import nn\n"
LEFT_ALONE = {
    "dim written for three dimensions": "torch.log_softmax(torch.rand(5), dim=2)",
    "keepdim ahead of a reshape": """
def centres(rows):
    sums = rows.sum(dim=1)
    return sums.reshape(sums.shape[0], 1, sums.shape[-1])
centres(torch.rand(8, 8))
""",
    "loop over the first dimension": """
cell, words = nn.GRUCell(6, 7), nn.Embedding(9, 6)(torch.ones(3, 5).long())
state = torch.zeros(3, 7)
for step in range(words.shape[0]):
    state = cell(words[step], state)
""",
    "two repeats that pair each row with every other": """
h = nn.Linear(3, 4)(torch.rand(5, 3))
torch.cat([h.repeat(1, 5), h.repeat(5, 1)], dim=1)
""",
    "packing for a layer that takes the steps first": """
words = nn.Embedding(9, 6)(torch.ones(3, 2).long())
nn.GRU(6, 7)(nn.utils.rnn.pack_padded_sequence(words, [2, 2, 1]))
""",
    "state for two directions": "nn.GRU(4, 6)(torch.rand(7, 3, 4), torch.zeros(2, 3, 6))",
    "cell whose state is narrower": """
cell = nn.LSTMCell(5, 12)
state = nn.Linear(4, 6)(torch.rand(3, 4))
cell(torch.rand(3, 5), (state, state))
""",
    "norm after the wrong layer": """
net = nn.Sequential(nn.Conv1d(1, 5, 3), nn.Conv1d(5, 6, 3), nn.BatchNorm1d(5), nn.Conv1d(6, 2, 3))
net(torch.rand(4, 1, 20))
""",
    "convolution in a model with padding layers": """
pad, conv = nn.ZeroPad2d(1), nn.Conv2d(4, 4, 3)
x = torch.rand(2, 4, 8, 8)
conv(pad(x)), x + conv(x)
""",
    "row beside a column": "torch.cat([torch.rand(14, 1), torch.from_numpy(np.ones((1, 2), 'float32'))], 1)",
    "slice left out at a bare renaming": """
def step(rnn, sequence):
    last = sequence
    return rnn(last.unsqueeze(0))
step(nn.LSTM(1, 4), torch.rand(8, 5, 1))
""",
    "floats written into labels": """
labels = torch.zeros(6, dtype=torch.long)
labels[torch.tensor([1, 2])] = torch.rand(2).round()
""",
    "division that is cast to floats afterwards": """
row = (torch.rand(12).argmax() / 4).float()
torch.zeros(3)[row]
""",
    "ids in the place of scores": "nn.CrossEntropyLoss()(torch.ones(4, 3).long(), torch.ones(4).long())",
    "three results of which two are alike": """
def sample(mean):
    action = mean + torch.randn_like(mean)
    return action, action.sum(), mean
action = sample(torch.rand(1, 3))
action.detach()
""",
}


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_the_program_is_left_alone(runner, name):
    program = f"{HEAD}{LEFT_ALONE[name]}\n"
    status, findings, _ = runner.run(program, "--fix")
    assert status and findings and runner.program_after == program


def test_torch_is_not_named_where_only_a_script_s_guard_imports_it(runner):
    program = """\
import torch.nn as nn
def start(layer):
    layer.bias.zero_()
start(nn.Linear(2, 2))
if __name__ == "__main__":
    import torch
"""
    runner.run(program, "--fix")
    assert "torch.no_grad" not in runner.program_after


def test_a_move_that_is_there_is_not_written_again(runner):
    program = f"""{HEAD}\
class Net(nn.Linear):
    def to(self, device):
        return self
device = torch.device("cuda")
net = Net(3, 2).to(device)
net(torch.ones(4, 3).to(device))
"""
    runner.run(program, "--fix", "--rehearse-cuda")
    assert runner.program_after == program


def test_a_device_that_a_helper_is_given_in_vain_is_put_to_use(runner):
    right = f"""{HEAD}\
def ids_of(words, device):
    return torch.tensor(words, device=device)
table = nn.Embedding(5, 3).to("cuda")
source = ids_of([1, 2], table.weight.device)
target = ids_of([3, 4], table.weight.device)
table(source) + table(target)
"""
    runner.run(right.replace(", device=device", ""), "--fix", "--rehearse-cuda")
    assert runner.program_after == right


def test_a_tensor_that_follows_another_s_device_is_not_moved_alone(runner):
    program = f"""{HEAD}\
pose = torch.from_numpy(np.eye(3, dtype="float32"))
grid = torch.arange(4.0).to(pose)
grid / torch.ones(4).cuda()
"""
    _, findings, _ = runner.run(program, "--fix", "--rehearse-cuda")
    assert findings and runner.program_after == program


def test_the_cast_that_cut_the_fractions_off_is_blamed_and_not_what_copied_its_dtype(runner):
    right = f"""{HEAD}\
sound = torch.rand(2, 3).float()
weights = sound.new_zeros(3, 2)
torch.rand(4, 3) @ weights, sound
"""
    _, (finding,), _ = runner.run(right.replace("float()", "long()"), "--fix")
    assert finding["origin"]["line"] == 4 and "new_zeros(3, 2)\n" in runner.program_after


def test_a_copy_from_a_twin_does_not_clear_a_layer(runner):
    program = f"""{HEAD}\
def actor():
    return nn.Sequential(
        nn.Linear(3, 8),
        nn.Linear(8, 8),
        nn.Linear(4, 1),
    )
new, old = actor(), actor()
old.load_state_dict(new.state_dict())
old(torch.ones(5, 3))
"""
    _, (finding,), _ = runner.run(program)
    assert finding["code"] == "shape/layer-widths-differ"
    assert (finding["origin"] or finding["suspects"][0])["line"] == 8


def test_a_line_that_counts_from_the_end_is_mended_so(runner):
    right = f"""{HEAD}\
def log_sum_exp(x):
    top = x.max(-1)[0]
    return top + (x - top.unsqueeze(-1)).exp().sum(-1).log()
log_sum_exp(torch.rand(4, 7, 5)), log_sum_exp(torch.rand(4, 7))
"""
    _, (finding,), _ = runner.run(right.replace("unsqueeze(-1)", "unsqueeze(0)"))
    assert "top.unsqueeze(-1)" in finding["edits"][0]["new"]


def test_keepdim_is_not_offered_ahead_of_a_softmax_along_that_dimension(runner):
    program = f"""{HEAD}\\
def pool(users, items):
    weights = torch.softmax((users * items).sum(dim=-1), dim=-1)
    return (weights * items).sum(2)
pool(torch.rand(5, 1, 1, 6), torch.rand(5, 2, 3, 6))
"""
    _, (finding,), _ = runner.run(program)
    assert not any("keepdim" in edit["new"] for edit in finding["edits"])


def test_the_sizes_of_a_legacy_constructor_are_put_in_order(runner):
    right = f"{HEAD}sample = torch.Tensor(10, 1, 28, 28).zero_()\nnn.Conv2d(1, 4, 3)(sample)\n"
    _, (finding,), _ = runner.run(right.replace("10, 1, 28", "1, 10, 28"))
    assert any("Tensor(10, 1, 28, 28)" in edit["new"] for edit in finding["edits"])


def test_an_entry_that_a_layer_takes_on_the_cpu_is_not_moved_with_its_batch(runner):
    program = f"""{HEAD}\\
device = torch.device("cuda")
table, head = nn.Embedding(3, 2), nn.Linear(4, 2).to(device)
data = torch.utils.data.TensorDataset(torch.rand(6, 4), torch.arange(6) % 3)
for rows, labels in torch.utils.data.DataLoader(data, 3):
    shift = table(labels).to(device)
    head(rows) + shift
"""
    runner.run(program, "--fix", "--rehearse-cuda")
    assert runner.run(runner.program_after, "--rehearse-cuda")[0] == 0


def test_a_decoder_that_mirrors_its_encoder_has_no_crossed_names(runner):
    program = f"""{HEAD}\\
def build(input_size, output_size):
    down = nn.Conv2d(input_size, output_size * 2, 2, 2)
    up = nn.ConvTranspose2d(output_size, input_size, 2, 2)
    return nn.Sequential(down, up)
build(3, 6)(torch.rand(2, 3, 8, 8))
"""
    _, (finding,), _ = runner.run(program)
    assert "By their names" not in finding["text"]


def test_an_argument_beside_a_repeated_one_is_not_replaced(runner):
    program = f"""{HEAD}\
gate = nn.Linear(15, 10)
def cell(x, h, c):
    return gate(torch.cat([x, h], 1)) * c
def run(steps):
    h, c = torch.zeros(4, 10), torch.zeros(4, 10)
    x = steps[:, 0]
    return cell(c, h, c), h.sum()
run(torch.rand(4, 7, 5))
"""
    _, (finding,), _ = runner.run(program)
    assert not any("cell(c, x, c)" in edit["new"] for edit in finding["edits"])


def test_a_row_is_not_turned_to_follow_a_start_token(runner):
    program = f"{HEAD}ids = torch.randint(9, (1, 5))\ntorch.cat((torch.LongTensor([[1]]), ids[:, :-1]), 0)\n"
    runner.run(program, "--fix")
    assert ".T" not in runner.program_after and ".t()" not in runner.program_after
