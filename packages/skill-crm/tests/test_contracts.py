import inspect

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


def test_the_exports_are_the_public_names():
    public = {name for name, value in vars(skill_crm).items() if name[0] != "_" and not inspect.ismodule(value)}
    assert sorted(public) == sorted(skill_crm.__all__)
