import os

import pytest
from offered_skills import EVERYDAY, events

from skill_orchestrator import Orchestrator

os.environ.update(HF_HUB_OFFLINE="1", LANGSMITH_TRACING="false", OPENAI_AGENTS_DISABLE_TRACING="1")


@pytest.fixture
async def skills():
    events.clear()
    async with Orchestrator(EVERYDAY) as skills:
        yield skills
