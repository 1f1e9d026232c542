import inspect

import pytest

import skill_llm
from skill_core.testing import ContractTests


class TestContracts(ContractTests):
    module = skill_llm
    timeout = 30  # the first call imports an SDK

    @pytest.fixture
    def skill_settings(self, server):
        server.text = '{"number": "1042", "total": 310.5}'
        return {"llm": {"model": "openai:some-model", **server.settings}}

    @pytest.fixture
    def skill_arguments(self):
        return {name: {"model": "openai:some-model", "max_tokens": 100} for name in ("llm.complete", "llm.extract")}


def test_the_exports_are_the_public_names():
    public = {name for name, value in vars(skill_llm).items() if name[0] != "_" and not inspect.ismodule(value)}
    assert sorted(public) == sorted(skill_llm.__all__)
