"""An edit has to suit the code after the failure too, or else be a choice."""

import textwrap

import pytest

HEAD = """\
import numpy as np
import torch
from torch import nn
torch.manual_seed(0)
"""


@pytest.fixture
def fix_once(runner):
    """Gives the first error's sure edits, and the exit status of the program after them."""

    def run(body, *options):
        _, (finding,), _ = runner.run(HEAD + textwrap.dedent(body), "--fix", *options)
        sure = [edit["new"].strip() for edit in finding["edits"] if not edit["condition"]]
        return sure, runner.run(runner.program_after, *options)[0]

    return run


def test_a_plain_class_makes_its_tensor_on_its_device(fix_once):
    sure, status = fix_once(
        """
        class Agent:
            def __init__(self, device):
                self.device = device
                self.net = nn.Linear(3, 4).to(self.device)
                self.offset = torch.ones(4)
            def act(self, x):
                scores = self.net(x.to(self.device))
                return scores + self.offset, scores - self.offset
        Agent("cuda").act(torch.ones(2, 3))
        """,
        "--rehearse-cuda",
    )
    assert (sure, status) == (["self.offset = torch.ones(4, device=self.device)"], 0)


def test_a_loops_layer_is_not_asked_for_its_device(fix_once):
    sure, status = fix_once(
        """
        class Flow(nn.Sequential):
            def forward(self, inputs):
                for layer in self._modules.values():
                    inputs = layer(inputs)
                return inputs
            def sample(self):
                return self.forward(torch.Tensor(2, 3).normal_())
        def main():
            device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
            Flow(nn.Linear(3, 3), nn.ReLU()).to(device).sample()
        main()
        """,
        "--rehearse-cuda",
    )
    assert not sure or status == 0


def test_one_move_serves_all_the_uses_of_a_variable(fix_once):
    sure, status = fix_once(
        """
        def error(guess, truth, table):
            scale = table["scale"]
            return (guess * scale - truth * scale).abs() / scale
        on_gpu = torch.ones(2, 3).cuda() if torch.cuda.is_available() else torch.ones(2, 3)
        error(on_gpu, on_gpu * 2, {"scale": torch.from_numpy(np.ones(3, "float32"))})
        """,
        "--rehearse-cuda",
    )
    assert sure[0].startswith("scale = scale.to(guess.device)") and status == 0


@pytest.mark.parametrize("write", ["scale += 1", "scale[0] = 2", "scale.mul_(2)"])
def test_a_variable_that_is_written_to_later_keeps_its_tensor(fix_once, write):
    sure, _ = fix_once(
        f"""
        def error(guess, table):
            scale = table["scale"]
            scaled = guess * scale
            {write}
        on_gpu = torch.ones(2, 3).cuda() if torch.cuda.is_available() else torch.ones(2, 3)
        error(on_gpu, {{"scale": torch.from_numpy(np.ones(3, "float32"))}})
        """,
        "--rehearse-cuda",
    )
    assert sure == ["scaled = guess * scale.to(guess.device)"]


@pytest.mark.parametrize(
    ("made", "step", "options"),
    [
        ("nn.Linear(3, 4)(torch.ones(3))", ".detach()", ()),
        ("torch.ones(4).cuda()", ".cpu()", ("--rehearse-cuda",)),
    ],
)
def test_later_conversions_of_the_variable_get_the_step_too(fix_once, made, step, options):
    sure, status = fix_once(
        f"""
        guess = {made}
        first = np.asarray(guess)
        second = np.asarray(guess[:2] - 1)
        label = np.asarray("%.1f" % guess[0])
        guess = [1, 2]
        third = np.asarray(guess)
        """,
        *options,
    )
    assert sure == [f"first = np.asarray(guess{step})\nsecond = np.asarray((guess[:2] - 1){step})"]
    assert status == 0


@pytest.mark.parametrize(
    ("after", "is_sure"), [("np.asarray(seen)", False), ("np.asarray(seen.cpu())", True)]
)
def test_a_move_to_the_gpu_is_a_choice_if_numpy_reads_the_result(fix_once, after, is_sure):
    sure, _ = fix_once(
        f"""
        device = "cuda"
        seen, new = torch.from_numpy(np.ones(2, "float32")), torch.ones(3).to(device)
        seen = torch.cat((seen, new))
        {after}
        """,
        "--rehearse-cuda",
    )
    assert bool(sure) == is_sure


@pytest.mark.parametrize(("dim", "is_sure"), [(0, True), (1, False)])
def test_reshape_replaces_view_only_if_the_result_has_the_dimensions_read(fix_once, dim, is_sure):
    sure, _ = fix_once(f"flat = torch.ones(2, 3, 4).transpose(1, 2).view(-1)\nflat.size({dim})\n")
    assert bool(sure) == is_sure


@pytest.mark.parametrize(("dim", "is_sure"), [(0, True), (1, False)])
def test_a_cast_is_a_choice_if_the_call_would_lack_its_dimension(fix_once, dim, is_sure):
    sure, _ = fix_once(f"counts = torch.arange(5)\ncounts.mean(dim={dim})\n")
    assert bool(sure) == is_sure


def test_a_layer_with_reversed_sizes_is_not_fed_one_feature_at_a_time(fix_once):
    sure, _ = fix_once(
        """
        def forward(x, highway):
            z = x.permute(0, 2, 1).contiguous().view(-1, 9)
            return highway(z)
        forward(torch.ones(5, 9, 8), nn.Linear(1, 9))
        """
    )
    assert sure == []


def test_a_step_that_rearranges_what_was_just_laid_out_is_a_choice(fix_once):
    sure, _ = fix_once(
        """
        votes, weights = torch.ones(7, 6, 10), torch.ones(7, 6)
        votes = (votes * weights.unsqueeze(-1)).view(-1, 10)
        (votes * weights.unsqueeze(-1)).sum(dim=1)[:, 0]
        """
    )
    assert sure == []


def test_one_move_serves_all_the_columns_of_a_variable(fix_once):
    sure, status = fix_once(
        """
        def score(table, batch):
            pairs = batch["pairs"]
            heads = torch.index_select(table, 0, pairs[:, 0])
            return heads - torch.index_select(table, 0, pairs[:, 1])
        table = torch.ones(9, 3).cuda() if torch.cuda.is_available() else torch.ones(9, 3)
        score(table, {"pairs": torch.from_numpy(np.ones((4, 2), "int64"))})
        """,
        "--rehearse-cuda",
    )
    assert sure[0].startswith("pairs = pairs.to(table.device)") and status == 0
