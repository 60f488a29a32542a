import os
import sys
from pathlib import Path

import pytest

# An internal error must fail a test, here and in every process that a test starts.
os.environ["TENSORTRACE_STRICT"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="module")
def own_program(request):
    """Diagnosis reads every file of the user's that is loaded. Other test modules would sway its answers."""
    if "torch" not in sys.modules:  # Nothing is traced in this process, and the import is slow.
        yield
        return
    from tensortrace.capture.source import program_text

    files, suite = program_text._files, Path(__file__).parent

    def is_other_test(file):
        return (
            Path(file).match("test_*.py") and Path(file).is_relative_to(suite) and Path(file) != request.path
        )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(program_text, "_files", lambda names: [f for f in files(names) if not is_other_test(f)])
        yield
