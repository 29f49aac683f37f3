import pytest


@pytest.fixture(autouse=True)
def _workers_finish(settled):
    """The real hooks detach workers, which must not outlive a test."""
