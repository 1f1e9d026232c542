"""Generated calls stay away from real state and real services."""

import os
import socket

import pytest

from skill_core.testing._isolation import isolate

pytest_plugins = ["pytester"]

DROP = '''
@skill("people.drop", effect=Effect.DESTRUCTIVE)
async def drop(id: int) -> None:
    """Remove one."""
    print("DROPPED")
'''


@pytest.fixture
def wire(monkeypatch):
    """Stands in for the network, so that nothing could leave even if the guard failed."""
    sent = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: sent.append(host))
    for method in "connect", "connect_ex", "sendto":
        monkeypatch.setattr(socket.socket, method, lambda *args: sent.append(args[-1]))
    return sent


@pytest.mark.parametrize(
    ("option", "outcomes", "called"),
    [
        ("", {"errors": 2}, False),
        ("not_called = {'people.drop': 'There is no test directory.'}", {"passed": 2}, False),
        ("disposable = True", {"passed": 2}, True),
    ],
)
def test_a_skill_that_writes_is_called_only_on_disposable_data(project, option, outcomes, called):
    project.skills(DROP)
    project.suite(option)
    result = project.run("-s", "-k", "inputs")
    result.assert_outcomes(**outcomes)
    assert ("DROPPED" in result.stdout.str()) == called


def test_reaching_out_fails_even_when_the_skill_handles_the_refusal(project, wire):
    project.skills('''
        import socket

        @skill("people.get", effect=Effect.READ, raises={OSError: Busy})
        async def get() -> None:
            """Fetch one."""
            socket.getaddrinfo("people.invalid", 443)
    ''')
    project.suite()
    project.run("-k", "test_valid").stdout.fnmatch_lines(["*tried to reach people.invalid*", "*1 failed*"])
    assert wire == []


def test_only_loopback_and_unix_sockets_are_let_through(wire, tmp_path):
    local = [("127.0.0.1", 80), ("::1", 80, 0, 0), (b"localhost", 80), "server.sock"]
    with pytest.MonkeyPatch.context() as patch, socket.socket() as plug:
        refused = isolate(patch, {}, tmp_path)
        for address in local:
            plug.connect(address)
        for send in plug.connect, plug.connect_ex, lambda address: plug.sendto(b"", address):
            with pytest.raises(ConnectionRefusedError):
                send(("192.0.2.1", 80))
    assert (wire, refused) == (local, ["192.0.2.1"] * 3)


def test_the_shells_home_and_settings_are_hidden_but_those_of_fixtures_are_kept(project, monkeypatch, tmp_path):
    monkeypatch.setenv("SKILLS_HOME", str(tmp_path))
    monkeypatch.setenv("SKILL_PEOPLE_KEY", "real")
    project.skills('''
        class PeopleSettings(Settings):
            key: str = "unset"
            team: str

        @skill("people.get", effect=Effect.READ)
        async def get(settings: PeopleSettings) -> None:
            """Fetch one."""
            (skills_home() / "state").touch()
            assert (settings.key, settings.team) == ("unset", "red")
    ''')
    project.write(
        "tests/conftest.py",
        "import pytest\n@pytest.fixture(autouse=True)",
        "def team(monkeypatch):\n    monkeypatch.setenv('SKILL_PEOPLE_TEAM', 'red')",
    )
    project.suite()
    project.run("-k", "inputs").assert_outcomes(passed=2)
    assert list(tmp_path.iterdir()) == []
    assert (os.environ["SKILLS_HOME"], os.environ["SKILL_PEOPLE_KEY"]) == (str(tmp_path), "real")
