"""What is known of a notebook's source in a real kernel."""

ASK = """\
from tensortrace.capture.source.program_text import running
from tensortrace.syntax.program import Program
program = Program(running(()))"""


def test_cells_magics_and_imported_files_are_one_program(new_kernel, tmp_path):
    (tmp_path / "helpers.py").write_text("from math import hypot as length\n")
    kernel = new_kernel
    kernel.run("%%time\nunseen_body = 1")
    kernel.run("import torch\n%load_ext tensortrace")
    kernel.run("edited_away = 1", cell_id="edited")
    kernel.run("from helpers import length  # in_a_comment", cell_id="edited")
    kernel.run("beside_a_magic = 1\n%time length(3, 4)", cell_id="timed")
    kernel.run_clean(ASK)
    names = ("hypot", "beside_a_magic", "edited_away", "in_a_comment", "unseen_body")
    answers = kernel.run(f"print([program.refers_to(name) for name in {names}])")
    assert answers.printed.strip() == "[True, True, False, False, None]"
