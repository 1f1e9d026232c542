import json


def test_a_dump_is_stable_and_a_diff_exits_1_only_when_it_breaks(cli, write, one_skill):
    def dump(name, parameters):
        one_skill("a.py", "a.get", parameters=parameters)
        return write(name, cli("--load", "a.py", "contract", "dump").stdout)

    old, wider, broken = dump("old", "n: int"), dump("wider", "n: int, m: int = 1"), dump("broken", "n: int, m: int")
    assert dump("again", "n: int ").read_text() == old.read_text()
    assert cli("contract", "diff", old, old).json["bump"] == "none"
    assert (cli("contract", "diff", old, wider).json["bump"], cli("contract", "diff", old, wider).exit_code) == (
        "minor",
        0,
    )
    result = cli("contract", "diff", old, broken)
    assert (result.exit_code, result.json["changes"][0]["path"]) == (1, "input.m")
    assert "Bump: major" in cli("contract", "diff", old, broken, terminal=True).stdout
    assert cli("contract", "diff", old, "absent").exit_code == 2


def test_a_dump_never_leaves_a_broken_file_out_in_silence(cli, write):
    result = cli("--load", write("a.py", "def ("), "contract", "dump")
    assert (result.exit_code, result.stdout) == (1, "")


def test_a_workflow_in_another_namespace_is_dumped_locked_and_switched_off_with_it(cli, write, one_skill):
    write("skills.toml", 'load = ["skills"]')
    one_skill("skills/a.py", "a.get")
    write("skills/flow.yaml", "name: a.flow\nsteps: {only: {skill: a.get}}")
    assert [one["name"] for one in cli("contract", "dump", "a").json["skills"]] == ["a.flow", "a.get"]
    assert cli("lock", "a.flow").exit_code == 0
    assert cli("lock", "--check").json["bump"] == "none"
    assert cli("disable", "a.flow").json == {"disabled": ["a.flow"]}


def test_a_lock_that_cannot_be_written_names_the_file(cli, one_skill, project):
    (project / "skills.lock.new").mkdir()
    result = cli("--load", one_skill("a.py", "a.get"), "lock")
    assert (result.exit_code, "skills.lock.new: Is a directory." in result.stderr) == (1, True)


def test_a_lock_holds_a_consumer_on_its_major_until_it_moves(cli, write, one_skill, project):
    write("skills.toml", 'load = ["skills"]')
    one_skill("skills/first.py", "a.get", "'one'")
    one_skill("skills/other.py", "a.other")
    assert cli("lock", "--check").exit_code == 2
    assert cli("lock", "a.get").json == {"locked": {"a.get": "1.0.0"}}
    assert json.loads((project / "skills.lock").read_text())["format"] == 1

    one_skill("skills/second.py", "a.get", "'two'", "n: int", 'version="2.0.0"')
    assert cli("lock", "--check").exit_code == 0
    assert cli("lock").json == {"locked": {"a.get": "1.0.0"}}
    assert cli("call", "a.get").json["value"] == "one"

    (project / "skills/first.py").unlink()
    result = cli("lock", "--check")
    assert result.exit_code == 1
    assert "input.n" in [change["path"] for change in result.json["changes"]]
    assert "would break" in cli("lock", "--check", terminal=True).stdout
    assert cli("call", "a.get", "n=1").json["error"]["code"] == "unknown_skill"

    assert cli("lock", "a.get@2").json == {"locked": {"a.get": "2.0.0"}}
    assert cli("call", "a.get", "n=1").json["value"] == "two"
    write("skills.lock", "<<<<<<< HEAD")
    assert cli("lock").exit_code == cli("call", "a.get").exit_code == 2
