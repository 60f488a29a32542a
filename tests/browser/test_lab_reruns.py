"""A day in a real JupyterLab: loading after the error, and then editing and running cells again."""

import pytest
from browser.lab import running_lab
from playwright.sync_api import expect
from training_cells import BROADCAST, CELLS, DOUBLE_INPUT
from training_cells import NET as MODEL

NET = """\
class Net(nn.Module):
    def forward(self, x):
        return layer(x.{}())"""


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with running_lab(browser, tmp_path_factory.mktemp("lab")) as lab:
        lab.write_notebook("day.ipynb", [""])
        lab.open_notebook("day.ipynb")
        lab.run("import numpy as np, torch\nfrom torch import nn")
        yield lab


@pytest.fixture
def bare_lab(server):
    server.errors.clear()
    server.run("%unload_ext tensortrace\nlayer = nn.Linear(3, 1)")
    yield server
    assert (server.errors, server.outside) == ([], [])


@pytest.fixture
def lab(bare_lab):
    bare_lab.run("%load_ext tensortrace\nlayer = nn.Linear(3, 1)")
    return bare_lab


def retype(lab, cell, source):
    cell.locator(".cm-content").click()
    lab.page.keyboard.press("ControlOrMeta+a")
    lab.page.keyboard.insert_text(source)
    assert lab.source_of(cell) == source
    lab.rerun(cell)


def test_loading_after_the_error_gives_a_card_that_jumps_to_the_assignment(bare_lab):
    bare_lab.run("features = torch.from_numpy(np.ones((8, 3)))")
    expect(bare_lab.run("layer(features / 2)")).to_contain_text("RuntimeError")
    card = bare_lab.run("%load_ext tensortrace").locator(".card")
    expect(card).to_contain_text("read from the source")
    card.locator(".cause .link").click()
    bare_lab.expect_selected("features = torch.from_numpy(np.ones((8, 3)))")


def test_each_cell_has_the_card_of_its_latest_run(lab):
    lab.run("X, Y = torch.ones(9, 3), torch.ones(9)")
    first = lab.run("for _ in range(4): loss = ((layer(X) - Y) ** 2).mean()")
    expect(first.locator(".card")).to_contain_text("4 times")
    second = lab.run("loss = ((layer(X[:5]) - Y[:5]) ** 2).mean()")
    retype(lab, first, "loss = ((layer(X)[:, 0] - Y) ** 2).mean()")
    lab.rerun(second)
    expect(second.locator(".card")).to_contain_text("(5, 5)")
    lab.rerun(first)
    expect(first.locator(".card")).to_have_count(0)


def test_a_warning_shows_while_its_cell_is_still_running(lab):
    cell = lab.run("pass")
    fault = "((layer(torch.ones(4, 3)) - torch.ones(4)) ** 2).mean()"
    cell.locator(".cm-content").click()
    lab.page.keyboard.press("ControlOrMeta+a")
    lab.page.keyboard.insert_text(f"for turn in range(3):\n    {fault}\n    turn or input()")
    lab.page.keyboard.press("Control+Enter")
    expect(cell.locator(".card")).to_contain_text("(4, 4)")
    cell.locator(".jp-Stdin-input").press("Enter")
    expect(cell.locator(".card")).to_contain_text("3 times")


def test_an_edited_class_names_the_cell_to_rerun_and_the_inspector_moves_on(lab):
    defined = lab.run(NET.format("double"))
    made = lab.run("net = Net()")
    call = lab.run("net(torch.ones(3))")
    retype(lab, defined, NET.format("float"))
    lab.rerun(call)
    expect(call.locator(".card")).to_contain_text("net was made before that and still runs the old code")
    lab.rerun(made)
    lab.rerun(call)
    expect(call.locator(".card")).to_have_count(0)
    inspector = lab.run("%tensortrace inspect").locator(".inspector")
    expect(inspector.get_by_role("searchbox")).to_be_visible()
    expect(inspector).not_to_contain_text("float64 met float32")


def button(holder, name):
    return holder.get_by_role("button", name=name, exact=True).first


def counts(lab, cells):
    """By name. A cell that is out of sight has no prompt on the page."""
    by_id = lab.page.evaluate(
        """Object.fromEntries(jupyterapp.shell.currentWidget.content.widgets
            .map(({ model }) => [model.id, model.executionCount]))"""
    )
    return {name: by_id[cell_id] for name, cell_id in cells.items()}


def run_named(lab, sources):
    """The cells' ids by name, and the last cell."""
    ids = {}
    for name, source in sources.items():
        last = lab.run(source)
        ids[name] = last.get_attribute("data-test-cell")
    return ids, last


def rerun_by_button(lab, ids, card, name="Apply and rerun"):
    """The names of the cells that ran, in their order."""
    before = counts(lab, ids)
    button(card, name).click()
    expect(card.locator(".card")).to_have_count(0)
    expect(lab.run("print(((model(X)[:, 0] - y) ** 2).mean().item() < 0.01)")).to_contain_text("True")
    after = counts(lab, ids)
    return sorted((name for name in ids if after[name] != before[name]), key=after.get)


def test_apply_and_rerun_runs_just_the_cells_that_it_names(lab):
    lab.run("%reset -f")
    lab.run("import numpy as np, torch\nfrom torch import nn")
    net = MODEL.format(f"x if len(x) > 1 else {DOUBLE_INPUT}")
    ids, score = run_named(lab, CELLS | {"net": net, "score": BROADCAST})
    assert rerun_by_button(lab, ids, score) == ["score"]

    more, single = run_named(lab, {"single": "model(X[:1])"})
    expect(single.get_by_role("status")).to_contain_text("That discards the training of model")
    needed = ["net", "model", "move", "optimizer", "train", "score", "single"]
    expect(single.get_by_role("status").locator(".link")).to_have_count(len(needed))
    assert rerun_by_button(lab, ids | more, single) == needed


def test_an_imported_file_is_edited_and_imported_anew(lab):
    lab.run("%reset -f")
    lab.run("import numpy as np, torch\nfrom torch import nn")
    (lab.folder / "nets.py").write_text(
        f"import numpy as np, torch\nfrom torch import nn\n{MODEL.format(DOUBLE_INPUT)}\n"
    )
    ids, train = run_named(lab, CELLS | {"net": "from nets import Net"})
    button(train, "Apply").click()
    expect(train.get_by_role("status")).to_contain_text("Applied and saved. Rerun In[")
    lab.command("docmanager:open", path="day.ipynb")
    assert rerun_by_button(lab, ids, train, "Rerun") == ["net", "model", "move", "optimizer", "train"]


def test_a_double_click_applies_once_and_undo_survives_a_reload(lab):
    source = "rows = torch.from_numpy(np.ones(3))\nlayer(rows)"
    cell = lab.run(source)
    button(cell, "Apply").dblclick(delay=50)
    expect(cell.get_by_role("status")).to_contain_text("Applied. Rerun")
    assert ".float()" in lab.source_of(cell)

    lab.command("docmanager:save")
    lab.load()
    lab.open_notebook("day.ipynb")
    last = "jupyterapp.shell.currentWidget.content.widgets.at(-1)"
    lab.page.evaluate(f"jupyterapp.shell.currentWidget.content.scrollToCell({last})")
    lab.page.get_by_role("button", name="Undo", exact=True).last.click()
    expect(lab.page.get_by_text("Undone.")).to_be_visible()
    assert lab.page.evaluate(f"{last}.model.sharedModel.getSource()") == source


def test_undo_survives_the_updates_of_a_running_cell(lab):
    lab.run("X, Y = torch.ones(4, 3), torch.ones(4)")
    cell = lab.run("pass")
    source = "for turn in range(3):\n    ((layer(X) - Y) ** 2).mean()\n    turn or input()"
    cell.locator(".cm-content").click()
    lab.page.keyboard.press("ControlOrMeta+a")
    lab.page.keyboard.insert_text(source)
    lab.page.keyboard.press("Control+Enter")
    button(cell, "Apply").click()
    expect(button(cell, "Undo")).to_be_visible()
    cell.locator(".jp-Stdin-input").press("Enter")
    expect(cell.locator(".card")).to_contain_text("3 times")
    button(cell, "Undo").click()
    expect(cell).to_contain_text("Undone.")
    assert lab.source_of(cell) == source


def test_apply_refuses_when_its_cell_is_gone(lab):
    source = "gone = torch.from_numpy(np.ones(3))"
    twin, _ = lab.run(source), lab.run(source)
    lab.command("notebook:delete-cell")
    failed = lab.run("layer(gone)")
    button(failed, "Apply").click()
    expect(failed).to_contain_text("that cell is no longer here")
    assert lab.source_of(twin) == source


def test_a_line_with_a_credential_is_edited_and_keeps_it(lab):
    source = 'rows = torch.from_numpy(np.ones(3 * len(dict(token="open-sesame"))))'
    cell = lab.run(f"{source}\nlayer(rows)")
    expect(cell.locator(".diff")).to_contain_text('token="***"')
    button(cell, "Apply").click()
    expect(button(cell, "Undo")).to_be_visible()
    assert lab.source_of(cell) == f"{source}.float()\nlayer(rows)"
    button(cell, "Undo").click()
    expect(cell).to_contain_text("Undone.")
    assert lab.source_of(cell) == f"{source}\nlayer(rows)"


def test_the_data_that_a_cell_scales_is_loaded_again(lab):
    lab.run("%reset -f")
    lab.run("import numpy as np, torch\nfrom torch import nn")
    cells = {"load": "pix = np.full((4, 3), 255.0)", "scale": "pix = torch.as_tensor(pix) / 255"}
    _, use = run_named(lab, cells | {"use": "nn.Linear(3, 1)(pix)"})
    button(use, "Apply and rerun").click()
    expect(use.locator(".card")).to_have_count(0)
    expect(lab.run("print('most:', pix.max().item())")).to_contain_text("most: 1.0")
