import contextlib

import pytest
from scoring import Runner

import tensortrace
from tensortrace.capture.source import program_text


@pytest.fixture
def own_program(request, monkeypatch):
    """Diagnosis reads every file of the user's that is loaded, and here that would be the whole suite."""
    files = program_text._files
    others = set(files(())) - {str(request.path)}
    monkeypatch.setattr(program_text, "_files", lambda names: [f for f in files(names) if f not in others])


@pytest.fixture
def failing(own_program):
    """A trace around a block that must raise."""

    @contextlib.contextmanager
    def manager(error=Exception, **settings):
        with pytest.raises(error), tensortrace.trace(**settings) as recording:
            yield recording

    return manager


@pytest.fixture(scope="module")
def runner():
    with Runner() as running:
        yield running
