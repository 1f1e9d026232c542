import pytest

HEADER = "from skill_core import *\nfrom typing import Annotated\n"


@pytest.fixture
def one_skill(write):
    """Write a file that holds one skill."""

    def one_skill(file, name, answer="'ok'", parameters="", options="", returns="str"):
        definition = f'@skill("{name}", effect=Effect.READ, {options})\nasync def one({parameters}) -> {returns}:\n'
        return write(file, f'{HEADER}{definition}    """Give an answer."""\n    return {answer}\n')

    return one_skill
