import pytest
from histories import Story


@pytest.fixture
def story(home):
    return Story(home)
