import inspect

import pytest

import skill_shell
from skill_core.testing import ContractTests


class TestShell(ContractTests):
    module = skill_shell
    disposable = True

    @pytest.fixture
    def skill_settings(self, folder):
        return {"shell": {"workspace": str(folder)}}


def test_the_exports_are_the_public_names():
    public = {name for name, value in vars(skill_shell).items() if name[0] != "_" and not inspect.ismodule(value)}
    assert sorted(public) == sorted(skill_shell.__all__)
