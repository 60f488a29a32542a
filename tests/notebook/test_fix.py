"""``%tensortrace fix`` and its list of cells. Each test runs exactly those cells, and checks the numbers."""

import re

import pytest
from training_cells import BROADCAST, CELLS, DATA, DOUBLE_INPUT, DOUBLE_ROWS, NET, TRAIN

from tensortrace.render.html.bundles import MIME_TYPE


class Notebook:
    """Named cells in a kernel, as a person keeps them."""

    def __init__(self, kernel):
        self.kernel, self.sources, self.runs, self.has_ids = kernel, {}, {}, True
        self.said = ""

    def run(self, **sources):
        for name, source in sources.items():
            self.sources[name] = source
            self.runs[name] = last = self.kernel.run(source, cell_id=name if self.has_ids else "")
        return last

    def named_in(self, text):
        listed = re.search(r"[Rr]erun (In\[.*?)\.(?: |$)", " ".join(text.split()))[1]
        names = {run.count: name for name, run in self.runs.items()}
        return [names[int(count)] for count in re.findall(r"In\[(\d+)\]", listed)]

    def rerun(self, names):
        for name in names:
            cell = self.run(**{name: self.sources[name]})
            assert not cell.failed and not cell.findings, (self.said, cell.findings)

    def fix(self, choice=""):
        """Follows the advice, and gives the cells that it named."""
        cell = self.kernel.run_clean(f"%tensortrace fix {choice}")
        self.said, names = cell.printed, self.named_in(cell.printed)
        for count in re.findall(r"# In\[(\d+)\], corrected", cell.printed):
            (edited,) = [name for name in names if self.runs[name].count == int(count)]
            self.sources[edited] = cell.next_input
        self.rerun(names)
        return names

    def has_learned(self):
        return self.kernel.value("((model(X)[:, 0] - y) ** 2).mean().item()") < 0.01


@pytest.fixture
def book(bare_kernel):
    bare_kernel.run_clean("%reset -f")
    book = Notebook(bare_kernel)
    book.run(imports="%load_ext tensortrace\nimport numpy as np, torch\nfrom torch import nn")
    yield book
    bare_kernel.run_clean("%reset -f")


@pytest.mark.parametrize("has_ids", [True, False])
def test_an_edit_after_training_keeps_the_weights(book, has_ids):
    book.has_ids = has_ids
    (card,) = book.run(**CELLS, score=f"model.eval()\n{BROADCAST}").displays
    assert [cell["cell"] for cell in card[MIME_TYPE]["reruns"][0]["cells"]] == [book.runs["score"].count]
    assert book.named_in(card["text/html"].replace("<", " ")) == ["score"]
    assert book.fix(1) == ["score"] and "discards" not in book.said
    assert book.kernel.value("error.item()") < 0.01


@pytest.mark.parametrize("has_ids", [True, False])
def test_an_edited_model_is_moved_and_gets_a_new_optimizer(book, has_ids):
    book.has_ids = has_ids
    book.run(**CELLS | {"net": NET.format(DOUBLE_INPUT)})
    assert book.fix() == ["net", "model", "move", "optimizer", "train"]
    assert book.has_learned() and "discards" not in book.said


def test_an_edited_dataset_gets_a_new_loader_and_keeps_the_model(book):
    book.run(**CELLS | {"rows": DOUBLE_ROWS})
    assert book.fix() == ["rows", "dataset", "loader", "train"]
    assert book.has_learned()


def test_a_subclass_is_defined_again(book):
    first = {"net": NET.format(DOUBLE_INPUT), "wide": "class Wide(Net):\n    pass"}
    book.run(**first | CELLS | first | {"model": "model = Wide()"})
    assert book.fix() == ["net", "wide", "model", "move", "optimizer", "train"]
    assert book.has_learned()


def test_an_edited_helper_needs_no_new_model(book):
    book.run(
        helper="def prepare(x):\n    return nn.functional.linear(x, torch.from_numpy(np.eye(3)))",
        **CELLS | {"net": NET.format("prepare(x)")},
    )
    assert book.fix() == ["helper", "train"]
    assert book.has_learned()


def test_an_optimizer_that_the_failed_cell_does_not_read_is_rebuilt_too(book):
    cells = CELLS | {"net": NET.format(DOUBLE_INPUT)}
    del cells["train"]
    book.run(**cells, check="model(X).shape")
    assert book.fix() == ["net", "model", "move", "optimizer", "check"]
    book.run(train=TRAIN)
    assert book.has_learned()


def test_it_says_when_training_is_discarded(book):
    book.run(**CELLS | {"net": NET.format(f"x if self.training else {DOUBLE_INPUT}")})
    trained = book.runs["train"].count
    book.run(score="model.eval()\nscores = model(X)")
    assert book.fix() == ["net", "model", "move", "optimizer", "train", "score"]
    assert f"That discards the training of model in In[{trained}]." in book.said
    assert book.has_learned()


@pytest.mark.parametrize(
    "scaling", ["pix = torch.as_tensor(pix) / 255", "pix /= 255\npix = torch.as_tensor(pix)"]
)
def test_data_is_not_scaled_twice(book, scaling):
    book.run(load="pix = np.full((4, 3), 255.0)", layer="fc = nn.Linear(3, 1)", scale=scaling, use="fc(pix)")
    assert book.fix() == ["load", "scale", "use"]
    assert book.kernel.value("pix.max().item()") == 1


def test_a_remade_variable_gets_its_later_changes_again(book):
    book.run(
        load="a = torch.from_numpy(np.ones((2, 3)))\nb = torch.full((2, 3), 4.0)\nRATE = 0.1",
        halve="b = b / 2",
        layer="fc = nn.Linear(3, 1)\noptimizer = torch.optim.SGD(fc.parameters(), RATE)",
        use="fc(a)",
    )
    assert book.fix() == ["load", "halve", "use"]
    assert book.kernel.value("b.max().item()") == 2


def test_frozen_weights_are_frozen_again(book):
    freeze = "for weight in model.fc.parameters():\n    weight.requires_grad = False"
    book.run(data=DATA, net=NET.format(DOUBLE_INPUT), model="model = Net()", freeze=freeze, use="model(X)")
    assert book.fix() == ["net", "model", "freeze", "use"]
    assert not book.kernel.value("model.fc.weight.requires_grad")


@pytest.mark.parametrize(("seed", "needed"), [("torch.manual_seed(0)\n", []), ("", ["train"])])
def test_only_new_random_data_needs_new_training(book, seed, needed):
    data = DATA.replace("torch.manual_seed(0)\n", seed) + "\nheld = torch.from_numpy(np.ones((2, 3)))"
    book.run(**CELLS | {"data": data}, score="model(held)")
    assert book.fix() == ["data", *needed, "score"]


@pytest.mark.parametrize(
    ("importing", "making"),
    [
        ("from {0} import Net", "Net()"),
        ("import {0} as nets", "nets.Net()"),
        ("from {0}_all import *", "Net()"),
        ("%run {0}.py", "Net()"),
    ],
)
def test_a_file_is_written_and_imported_anew(book, importing, making):
    name = f"nets{len(list(book.kernel.folder.glob('nets*.py')))}"
    path = book.kernel.folder / f"{name}.py"
    path.write_text(f"import numpy as np, torch\nfrom torch import nn\n{NET.format(DOUBLE_INPUT)}\n")
    path.with_stem(f"{name}_all").write_text(f"from {name} import Net\n")
    book.kernel.run_clean("__import__('importlib').invalidate_caches()")
    book.run(**CELLS | {"net": importing.format(name), "model": f"model = {making}"})
    assert book.fix() == ["net", "model", "move", "optimizer", "train"]
    assert ".float()" in path.read_text() and book.has_learned()


def test_a_file_that_was_edited_by_hand_is_imported_anew(book):
    path = book.kernel.folder / "by_hand.py"
    path.write_text(f"import numpy as np, torch\nfrom torch import nn\n{NET.format(DOUBLE_INPUT)}\n")
    book.run(**CELLS | {"net": "__import__('importlib').invalidate_caches()\nfrom by_hand import Net"})
    path.write_text(path.read_text().replace(DOUBLE_INPUT, "x"))
    (text,) = book.run(train=TRAIN).findings
    assert book.named_in(text) == book.fix() == ["net", "model", "move", "optimizer", "train"]
    assert book.has_learned()


@pytest.mark.parametrize("has_ids", [True, False])
def test_an_old_dataset_is_named_whichever_holder_was_made_again(book, has_ids):
    book.has_ids = has_ids
    book.run(**CELLS | {"rows": DOUBLE_ROWS})
    (text,) = book.run(rows=CELLS["rows"], loader=CELLS["loader"], train=TRAIN).findings
    assert "which makes dataset" in " ".join(text.split())
    assert book.named_in(text) == ["dataset", "loader", "train"]
    (text,) = book.run(dataset=CELLS["dataset"], train=TRAIN).findings
    assert book.named_in(text) == ["loader", "train"]
    book.rerun(["loader", "train"])
    assert book.has_learned()


def test_several_choices_need_a_number(book):
    book.run(
        body="body = nn.Linear(8, 32)", head="head = nn.Linear(24, 2)", use="head(body(torch.ones(4, 8)))"
    )
    listing = book.kernel.run_clean("%tensortrace fix")
    assert "%tensortrace fix 2" in listing.printed and listing.next_input is None
    for wrong in ("9", "0", "two"):
        assert "UsageError" in book.kernel.run(f"%tensortrace fix {wrong}").printed
    assert book.fix(2) in (["body", "use"], ["head", "use"])
    assert "no finding to fix" in book.kernel.run("%tensortrace fix").printed


def test_a_corrected_cell_that_is_run_as_a_new_one_takes_the_old_ones_place(book):
    book.run(made="\n\na = torch.from_numpy(np.ones(3))\nb = torch.from_numpy(np.ones(3))")
    book.run(layer="fc = nn.Linear(3, 1)", use="fc(a)")
    book.run(copy=book.kernel.run_clean("%tensortrace fix").next_input, other="fc(b)")
    assert book.fix() == ["copy", "other"]


STEPS = """\
for step in range({}):
    loss = ((model(X * 1000)[:, 0] - y) ** 2).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()"""
SGD = "optimizer = torch.optim.SGD(model.parameters(), lr={})"


def test_weights_that_hold_nan_are_named_in_place_of_the_old_code(book):
    cells = {"data": DATA, "model": "model = nn.Linear(3, 1)", "optimizer": SGD.format(0.5)}
    (text,) = book.run(**cells, train=STEPS.format(30)).findings
    assert "rate is 0.5" in text and book.named_in(text) == ["model", "optimizer", "train"]
    spoiled = book.runs["train"].count
    (text,) = book.run(optimizer=SGD.format(0.25), train=STEPS.format(30)).findings
    assert (
        f"spoiled when In[{spoiled}] ran" in text
        and "hold NaN" in text
        and "0.5" not in text
        and "discards" not in text
    )
    assert book.named_in(text) == ["model", "optimizer", "train"]
    (text,) = book.run(model=cells["model"], optimizer=SGD.format(0.25), train=STEPS.format(30)).findings
    assert "rate is 0.25" in text
    book.sources["optimizer"] = SGD.format(1e-7)
    book.rerun(book.named_in(text))
    assert book.kernel.value("loss.isfinite().item()")


def test_the_edit_for_a_nan_rebuilds_the_weights(book):
    train = STEPS.format(3).replace("X * 1000", "(flat - flat.mean(0)) / flat.std(0)")
    book.run(data=DATA, flat="flat = X * torch.tensor([1.0, 1.0, 0.0])", model="model = nn.Linear(3, 1)")
    book.run(optimizer=SGD.format(0.1), train=train)
    assert book.fix(1) == ["model", "optimizer", "train"] and "discards" not in book.said
    assert book.kernel.value("loss.isfinite().item()")


def test_a_loss_that_ends_as_inf_gets_a_card(book):
    book.run(data=DATA, model="model = nn.Linear(3, 1)", optimizer=SGD.format(0.5))
    (text,) = book.run(train=STEPS.format(5)).findings
    assert book.kernel.value("loss.isinf().item() and model.weight.isfinite().all().item()")
    assert "loss is inf" in text and "rate is 0.5" in text


def test_a_list_of_faulty_items_is_emptied_and_the_training_is_kept(book):
    train = TRAIN + "\n    curve.append(loss)"
    book.run(**{"curve": "curve = []"} | CELLS | {"train": train}, plot="np.asarray(curve)")
    assert book.fix(1) == ["curve", "train", "plot"] and "discards" not in book.said
    assert book.kernel.value("len(curve)") == 8


def test_a_hook_in_the_edited_cell_is_no_reason_to_discard_training(book):
    book.run(**CELLS, score=f"model.fc.register_forward_hook(lambda *_: None)\n{BROADCAST}")
    assert book.fix(1) == ["score"]


def test_a_deleted_cell_is_not_listed(book):
    book.run(**CELLS | {"net": NET.format(DOUBLE_INPUT)})
    book.kernel.run("pass", deleted=["move"])
    assert book.fix() == ["net", "model", "optimizer", "train"]


def test_after_a_late_load_the_full_story_costs_no_training(book):
    book.run(
        off="%unload_ext tensortrace", **CELLS, held="held = torch.from_numpy(np.ones(3))", use="model(held)"
    )
    (text,) = book.run(on="%load_ext tensortrace").findings
    assert book.named_in(text) == ["held", "use"]


def test_a_shuffled_loader_and_a_repeated_setting_cost_no_training(book):
    setting = "device = torch.device('cpu')\n"
    loader = f"{setting}{CELLS['loader'][:-1]}, shuffle=True)\nheld = torch.from_numpy(np.ones(3))"
    book.run(**CELLS | {"loader": loader, "model": setting + CELLS["model"]}, score="model(held.to(device))")
    assert book.fix() == ["loader", "score"]


def test_a_second_backward_gets_its_forward_pass_again(book):
    book.run(data=DATA, model="model = nn.Linear(3, 1)", forward="out = model(X).tanh()")
    book.run(loss="model.zero_grad()\n((out - y) ** 2).mean().backward()")
    assert book.fix(1) == ["forward", "loss"]


def test_a_loop_that_failed_in_a_later_turn_starts_its_counters_again(book):
    loop = "for rows in (X, torch.from_numpy(np.ones((2, 3)))):\n    last = model(rows) + last\n    seen += 1"
    book.run(data=DATA.replace("64", "2"), model="model = nn.Linear(3, 1)", seen="seen = 0", last="last = 0")
    book.run(loop=loop)
    assert book.fix() == ["seen", "last", "loop"]
    assert book.kernel.value("seen") == 2


def test_an_iterator_that_the_failed_cell_read_is_made_again(book):
    book.run(rows="rows = iter(np.ones((4, 3)))", layer="fc = nn.Linear(3, 1)")
    book.run(use="scores = [fc(torch.from_numpy(row)) for row in rows]")
    assert book.fix() == ["rows", "use"]
    assert book.kernel.value("len(scores)") == 4


def test_a_model_that_is_built_again_gets_an_empty_curve(book):
    net = NET.format(f"x if self.training else {DOUBLE_INPUT}")
    book.run(
        **{"curve": "curve = []"} | CELLS | {"net": net, "train": TRAIN + "\n    curve.append(loss.item())"}
    )
    book.run(score="model.eval()\nscores = model(X)")
    assert "curve" in book.fix() and book.kernel.value("len(curve)") == 8


def test_it_says_when_training_goes_on_and_leaves_a_teacher_out(book):
    train = TRAIN.replace("targets) **", "teacher(rows)[:, 0].detach()) **")
    book.run(**{"teacher": "teacher = nn.Linear(3, 1)"} | CELLS | {"train": train})
    assert book.fix(1) == ["train"]
    assert "Training goes on from the present weights of model." in book.said


def test_faulty_items_that_share_a_cell_with_the_model_are_left_to_the_user(book):
    cells = CELLS | {"model": "model, curve = Net(), []", "train": TRAIN + "\n    curve.append(loss)"}
    book.run(**cells, plot="np.asarray(curve)")
    said = book.kernel.run_clean("%tensortrace fix 1").printed
    assert book.named_in(said) == ["train", "plot"] and "added to curve, so reset that first" in said


@pytest.mark.parametrize("asking", ["%tensortrace check fc(x)", "__import__('tensortrace').check(fc, x)"])
def test_a_finding_of_a_check_is_the_last_one(book, asking):
    book.run(layer="fc = nn.Linear(3, 1)", older="fc(torch.from_numpy(np.ones(3)))")
    _, card = book.run(made="x = torch.from_numpy(np.ones((4, 3)))", check=asking).displays
    assert len(card[MIME_TYPE]["reruns"][0]["cells"]) == 2
    assert book.fix() == ["made", "check"]


def test_a_credential_in_an_edited_file_stays_there_and_is_not_printed(book):
    path = book.kernel.folder / "fetching.py"
    line = 'rows = torch.from_numpy(np.ones(len(dict(token="open-sesame"))))'
    path.write_text(f"import numpy as np, torch\n{line}\n")
    book.run(load="__import__('importlib').invalidate_caches()\nfrom fetching import rows")
    book.run(use="nn.Linear(1, 1)(rows)")
    assert book.fix() == ["load", "use"]
    assert "sesame" not in book.said and f"{line}.float()" in path.read_text()
