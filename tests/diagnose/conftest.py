import contextlib

import pytest
from scoring import Runner

import tensortrace


@pytest.fixture
def failing():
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
