"""An edit is written against the cells as they were last run, which share their names."""

LATEST = "get_ipython().run_line_magic('tensortrace', 'trace').findings[-1]"


def edits(kernel):
    return kernel.value(f"[(e.location.cell_id, e.location.line, e.new) for e in {LATEST}.edits]")


def test_edit_is_in_the_origins_cell_and_uses_an_import_from_another(kernel):
    made = kernel.run_clean("%config Completer.greedy = False\nx = torch.tensor(np.ones((2, 3)))")
    kernel.run("layer(x)")
    assert edits(kernel) == [(made.id, 2, "x = torch.tensor(np.ones((2, 3)), dtype=torch.float32)")]


def test_lines_of_a_timed_cell_are_counted_from_its_top(kernel):
    failed = kernel.run("%%time\nx = torch.from_numpy(np.ones((2, 3)))\nlayer(x)")
    assert edits(kernel) == [(failed.id, 2, "x = torch.from_numpy(np.ones((2, 3))).float()")]


def test_constant_is_changed_in_its_own_cell_as_that_was_last_run(kernel):
    kernel.run("HEAD_WIDTH = 7", cell_id="settings")
    kernel.run("# Sizes\nHEAD_WIDTH = 5", cell_id="settings")
    kernel.run("nn.Sequential(layer, nn.Linear(HEAD_WIDTH, 2))(torch.ones(6, 3))")
    head, layer_before_it = edits(kernel)
    assert head == ("settings", 2, "HEAD_WIDTH = 4")
    assert layer_before_it[2] == "layer = nn.Linear(3, 5)"
