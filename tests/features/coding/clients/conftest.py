import pytest

from tests.fleets import Observer
from tests.transcripts import Transcript


@pytest.fixture
def seen(tmp_path):
    folders = dict.fromkeys(("claude_config_dir", "codex_home", "gemini_dir"), tmp_path)
    with Observer(tmp_path / "state", **folders) as observer:
        yield observer


@pytest.fixture
def lead(tmp_path):
    return Transcript(tmp_path)
