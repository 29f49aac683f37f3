import os

import pytest
from agents_recordings import Recording


@pytest.fixture(autouse=True)
def outside_any_agent(monkeypatch):
    """These variables would lead an adapter to the developer's own files."""
    for name in list(os.environ):
        if name.startswith(("CODEX_", "GEMINI_", "OPENCODE", "COPILOT_", "CURSOR_")):
            monkeypatch.delenv(name)


@pytest.fixture
def recording(repo, no_worker):
    """Load a client's recorded session."""
    return lambda agent, name="coding": Recording(agent, name, repo)
