import pytest

import skill_shell
from skill_core.testing import ContractTests


class TestShell(ContractTests):
    module = skill_shell
    disposable = True

    @pytest.fixture
    def skill_settings(self, folder):
        return {"shell": {"workspace": str(folder)}}
