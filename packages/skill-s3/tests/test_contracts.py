import inspect

import pytest

import skill_s3
from skill_core import skills_in
from skill_core.testing import ContractTests


class TestContracts(ContractTests):
    module = skill_s3
    disposable = True
    inputs = 6

    @pytest.fixture
    def skill_settings(self, moto, folder, monkeypatch):
        for name, value in moto.environment.items():
            monkeypatch.setenv(name, value)
        (folder / "q1.csv").write_text("north,12")
        return {"s3": {"allow": ["reports"], "folder": folder}}

    @pytest.fixture
    def skill_arguments(self):
        return {skill.name: {"bucket": "reports"} for skill in skills_in(skill_s3)}


def test_the_exports_are_the_public_names():
    public = {name for name, value in vars(skill_s3).items() if name[0] != "_" and not inspect.ismodule(value)}
    assert sorted(public) == sorted(skill_s3.__all__)
