import inspect

import pytest

import skill_weather
from skill_core.testing import ContractTests


class TestContracts(ContractTests):
    module = skill_weather

    @pytest.fixture
    def skill_settings(self, server):
        return {"weather": server.settings}


def test_the_exports_are_the_public_names():
    public = {name for name, value in vars(skill_weather).items() if name[0] != "_" and not inspect.ismodule(value)}
    assert sorted(public) == sorted(skill_weather.__all__)
