import pytest

import skill_crm
from skill_core.testing import ContractTests


class TestEmbedded(ContractTests):
    module = skill_crm
    disposable = True
    inputs = 15


class OnVendor(ContractTests):
    module = skill_crm
    disposable = True
    inputs = 4


class TestHubSpot(OnVendor):
    @pytest.fixture
    def skill_settings(self, hubspot):
        return {"crm": hubspot.unlimited()}


class TestSalesforce(OnVendor):
    @pytest.fixture
    def skill_settings(self, salesforce):
        return {"crm": salesforce.settings}
