import pytest

import skill_weather
from skill_core.testing import ContractTests


class TestContracts(ContractTests):
    module = skill_weather

    @pytest.fixture
    def skill_settings(self, server):
        return {"weather": server.settings}
