"""``%tensortrace check`` in a real kernel."""

import pytest

DATASET = """\
class Clips(torch.utils.data.Dataset):
    def __len__(self):
        return 40

    def __getitem__(self, index):
        clip = np.ones(7 if index == 13 else 9, dtype="float32")
        if len(clip) < 9:
            clip = np.concatenate([clip, np.zeros(9 - len(clip))])
        return {"<b>": torch.from_numpy(clip)}

clips = Clips()"""

MODEL = """\
class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(3, 8), nn.Linear(8, 3)

    def forward(self, x, scale=1):
        h = self.first(x * scale)
        h = h - h.mean(1, keepdim=True)
        return self.second(h)

tagger, x = Tagger(), torch.randn(4, 5, 3)"""


def summary_of(cell):
    (summary,) = [data for data in cell.displays if data["text/plain"].startswith("tensortrace checked")]
    return summary


@pytest.mark.parametrize(
    "code",
    [
        "%tensortrace check clips",
        "from torch.utils.data import DataLoader\n"
        "%tensortrace check DataLoader(clips, 4, num_workers=2, multiprocessing_context='fork')",
        "import tensortrace\ntensortrace.check(clips)",
    ],
)
def test_a_dataset(kernel, code):
    defined = kernel.run_clean(DATASET)
    cell = kernel.run_clean(code)
    (finding,) = cell.findings
    assert "sample 13" in finding
    assert defined.at(8) in finding
    assert "&lt;b&gt;" in summary_of(cell)["text/html"]


def test_a_model(kernel):
    defined = kernel.run_clean(MODEL)
    sound = kernel.run_clean("%tensortrace check tagger(x, scale=2)")
    assert not sound.findings
    assert "tagger(x, scale): no finding" in summary_of(sound)["text/plain"]
    assert "gradients by layer" in summary_of(sound)["text/html"]
    (leak,) = kernel.run_clean("%tensortrace check tagger(x) --causal").findings
    assert defined.at(8) in leak
    line = "%tensortrace check tagger(x) --against lambda x: tagger.second(tagger.first(x))"
    (difference,) = kernel.run_clean(line).findings
    assert defined.at(8) in difference


def test_a_model_that_raises_gets_one_card(kernel):
    (finding,) = kernel.run_clean("%tensortrace check layer(torch.ones(2, 5))").findings
    assert "takes 3 features" in finding


def test_an_interrupt_gives_what_was_seen(kernel):
    kernel.run_clean(
        f"{DATASET}\n"
        "class Stuck(Clips):\n"
        "    def __getitem__(self, index):\n"
        "        if index == 30:\n"
        "            print('stuck', flush=True)\n"
        "            while True:\n"
        "                pass\n"
        "        return super().__getitem__(index)"
    )
    cell = kernel.run("%tensortrace check Stuck()", interrupt_on="stuck")
    assert "interrupted" in summary_of(cell)["text/plain"]
    assert "sample 13" in cell.findings[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "name a dataset"),
        ("layer", "on an input"),
        ("3", "not int"),
        ("never_defined_anywhere", "cannot evaluate"),
        ("layer(torch.ones(3)) --casual", "no option --casual"),
        ("layer(torch.ones(3)) --against", "--against needs"),
    ],
)
def test_misuse(kernel, line, message):
    cell = kernel.run(f"%tensortrace check {line}")
    assert cell.failed
    assert message in cell.printed


def test_why_gives_the_values(kernel):
    kernel.run_clean(
        "w = torch.tensor([3.0, -1.0, torch.nan, torch.inf], requires_grad=True)\nw.sum().backward()"
    )
    printed = kernel.run_clean("%tensortrace why w").printed
    assert "-1 to 3, mean 1, 1 NaN, 1 inf, gradient norm 2" in printed
