import sys

import pytest

from skill_orchestrator import Config, Orchestrator, SkillsApp
from skill_orchestrator.extras import MissingExtra


def test_an_app_that_has_only_starlette_is_told_of_the_extra_at_the_start(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(MissingExtra, match=r"skill-orchestrator\[serve\]"):
        SkillsApp(Orchestrator(), config=Config())
