import inspect

import pytest

import skill_postgres
from skill_core.testing import ContractTests


class TestContracts(ContractTests):
    module = skill_postgres
    disposable = True
    inputs = 15

    @pytest.fixture
    def skill_settings(self, scratch_url):
        return {"postgres": {"url": scratch_url, "write_url": scratch_url}}

    @pytest.fixture
    def skill_arguments(self):
        names = ["query", "explain", "execute", "list_tables", "describe_table"]
        return {f"postgres.{name}": {"database": None} for name in names}


def test_the_exports_are_the_public_names():
    public = {name for name, value in vars(skill_postgres).items() if name[0] != "_" and not inspect.ismodule(value)}
    assert sorted(public) == sorted(skill_postgres.__all__)
