import os
import tempfile

import pytest

from skill_shell import execute, run


async def test_folders_and_sizes_are_read_from_the_environment(landlock, monkeypatch):
    monkeypatch.setenv("SKILL_SHELL_READ_ONLY", f"{landlock.shelf}/, {landlock.outside},")
    monkeypatch.setenv("SKILL_SHELL_MAX_FILE_SIZE", "2 MiB")
    done = await run(command='IFS=:; for folder in $READ_ONLY; do cat "$folder/file"; done; ulimit -f')
    assert done.value.stdout == "in shelf\nin outside\n2048\n"


async def test_exec_is_off_until_it_has_a_workspace():
    error = (await execute(command=":")).error
    assert (error.code, "SKILL_SHELL_WORKSPACE" in error.message) == ("not_configured", True)


async def test_a_workspace_that_is_also_listed_as_read_only_can_be_read_by_run(own_box):
    both = [str(own_box.workspace)]
    await own_box.exec("echo kept > file", read_only=both)
    done = await own_box.run('echo lost > "$READ_ONLY/file"; cat "$READ_ONLY/file"', read_only=both)
    assert done.stdout == "kept\n"


async def test_a_folder_may_be_named_through_a_link(own_box, folder):
    (folder / "link").symlink_to(own_box.workspace)
    await own_box.exec("touch file; chmod 700 file", workspace=str(folder / "link"))
    assert (own_box.workspace / "file").stat().st_mode & 0o777 == 0o700


async def test_configured_variables_reach_exec_alone(landlock, monkeypatch):
    monkeypatch.setenv("SKILL_SHELL_ENV", '{"STAGE": "test"}')
    monkeypatch.setenv("SKILL_SHELL_SECRETS", '{"TOKEN": "twelve-chars"}')
    command = "echo $STAGE ${#TOKEN} $TOKEN; echo $TOKEN >&2"
    done = await landlock.exec(command)
    assert (done.stdout, done.stderr) == ("test 12 ***\n", "***\n")
    assert (await landlock.run(command)).stdout == "0\n"


async def test_the_cut_in_a_long_stream_shows_no_part_of_a_secret(landlock):
    command = "printf '%s%032d%s%0500d%s%032d%s' $TOKEN 0 $TOKEN 0 $TOKEN 0 $TOKEN"
    done = await landlock.exec(command, secrets={"TOKEN": "twelve-chars"}, max_output=100)
    assert done.stdout == f"***{0:032}\n[… 524 bytes left out …]\n{0:032}***"


@pytest.mark.parametrize("setting", ["SKILL_SHELL_WORKSPACE", "SKILL_SHELL_READ_ONLY"])
async def test_the_hosts_own_state_cannot_be_handed_to_commands(setting, monkeypatch):
    monkeypatch.setenv(setting, os.environ["SKILLS_HOME"])
    assert (await run(command=":")).error.code == "not_configured"


async def test_a_folder_that_holds_other_calls_scratch_is_refused(folder, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("SKILL_SHELL_READ_ONLY", str(folder))
    assert "name a subfolder" in (await run(command=":")).error.message


async def test_a_read_only_folder_inside_the_workspace_is_refused(landlock, folder, monkeypatch):
    monkeypatch.setenv("SKILL_SHELL_WORKSPACE", str(folder))
    monkeypatch.setenv("SKILL_SHELL_READ_ONLY", str(landlock.shelf))
    assert "cannot be kept read-only" in (await run(command=":")).error.message
