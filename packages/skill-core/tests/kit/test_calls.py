"""What generated calls find."""

import pytest

pytest_plugins = ["pytester"]

FUZZ = ["-k", "inputs"]
DIRECTORY = '''
class PeopleSettings(Settings):
    team: str

@resource
def directory():
    raise AssertionError("The real directory was opened.")

@skill("people.get", effect=Effect.READ, errors=Busy)
async def get(id: int, people: Annotated[dict, Use(directory)], settings: PeopleSettings) -> str:
    """Fetch one."""
    if id > 0:
        raise Busy()
    return people[settings.team]
'''


def one_skill(signature, body, options="effect=Effect.READ"):
    return f'@skill("people.get", {options})\nasync def get{signature}:\n    """Fetch one."""\n    {body}\n'


def test_fakes_and_settings_reach_the_skill(project):
    project.skills(DIRECTORY)
    project.suite("""
        @pytest.fixture
        def skill_settings(self):
            return {"people": {"team": "red"}}

        @pytest.fixture
        def skill_resources(self):
            return {people.directory: {"red": "Ada"}}
    """)
    project.run("-k", "not json").assert_outcomes(passed=5)


def test_a_missing_setting_is_named(project):
    project.skills(DIRECTORY)
    project.suite()
    result = project.run(*FUZZ)
    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(
        ["*cannot run: Ask the operator to set SKILL_PEOPLE_TEAM.", "*Override skill_settings*"]
    )


@pytest.mark.parametrize(
    ("signature", "body", "report"),
    [
        ("(n: int) -> float", "return 1 / n", "*people.get with {'n': 0} gave internal*ZeroDivisionError*"),
        ("(n: int) -> int", "return 'many'", "*gave invalid_output*"),
        ("(n: int) -> int", "raise NotFound()", "*Raise an error that it declares*NotFound*"),
        ("() -> Annotated[int, Field(json_schema_extra={'maximum': 1})]", "return 2", "*its output schema refuses*"),
        ("() -> int", "raise NotConfigured()", "*gave not_configured, so nothing was tested*"),
    ],
)
def test_a_broken_contract_fails_with_the_input_and_the_cause(project, signature, body, report):
    project.skills(one_skill(signature, body))
    project.suite()
    result = project.run("-k", "test_valid")
    result.assert_outcomes(failed=1)
    pytest.LineMatcher([" ".join(result.outlines)]).fnmatch_lines([report])


@pytest.mark.parametrize("opt_out", ["", "not_called = {'people.get': 'It costs money.'}"])
def test_invalid_inputs_find_a_validator_that_trusts_its_input(project, opt_out):
    signature = "(name: Annotated[str, BeforeValidator(str.strip)]) -> str"
    project.skills("from pydantic import BeforeValidator\n" + one_skill(signature, "return name"))
    project.suite(f"inputs = 50\n{opt_out}")
    result = project.run(*FUZZ)
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*_ TestPeople.test_invalid_inputs*", "*TypeError*"])


@pytest.mark.parametrize(
    ("example", "report"),
    [({"id": 0}, "*is refused*greater than 0*"), ({"id": "7"}, "*does not fit its schema*")],
)
def test_a_wrong_example_fails(project, example, report):
    options = f"effect=Effect.READ, examples=[{{'id': 1}}, {example}]"
    project.skills(one_skill("(id: Annotated[int, Field(gt=0)]) -> int", "return id", options))
    project.suite()
    result = project.run("-k", "examples")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines([report])


def test_the_same_seed_gives_the_same_calls_and_pinned_arguments_stay(project):
    project.skills(one_skill("(team: str, n: int) -> int", "print('CALL', team, n); return n"))
    runs = []
    for seed in 1, 1, 2:
        project.suite(f"""
            seed = {seed}

            @pytest.fixture
            def skill_arguments(self):
                return {{"people.get": {{"team": "red"}}}}
        """)
        runs.append([line.partition("CALL ")[2] for line in project.run("-s", *FUZZ).outlines if "CALL" in line])
    assert runs[0] == runs[1] != runs[2]
    assert {call.split()[0] for call in runs[0]} == {"red"}


def test_a_skill_from_elsewhere_can_be_called_by_name(project):
    body = "return (await context.call('teams.size')).unwrap()"
    project.skills(
        one_skill(
            "(context: Context) -> int", f"print('SIZE', {body[7:]}); return 1", "effect=Effect.READ, uses='teams.size'"
        )
    )
    project.suite('''
        @people.skill("teams.size", effect="read")
        async def size() -> int:
            """A stand-in."""
            return 7

        beside = [size]
    ''')
    project.run("-s", "-k", "test_valid").stdout.fnmatch_lines(["*SIZE 7", "*1 passed*"])


def test_it_leaves_the_loop_of_pytest_asyncio_alone(project):
    project.skills(one_skill("(n: int) -> int", "return n"))
    project.suite()
    uses_loop = """
import asyncio, people, pytest

@pytest.mark.asyncio(loop_scope="session")
async def test_call():
    assert (await people.get(n=1)).ok
    assert vars(people).setdefault("loop", asyncio.get_running_loop()) is asyncio.get_running_loop()
"""
    project.write("tests/test_a.py", uses_loop)
    project.write("tests/test_z.py", uses_loop)
    plugin = ["-p", "pytest_asyncio.plugin", "-o", "asyncio_default_fixture_loop_scope=function"]
    project.run(*plugin, "-o", "asyncio_mode=auto", "-k", "not json").assert_outcomes(passed=7)
