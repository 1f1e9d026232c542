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
