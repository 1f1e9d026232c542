import subprocess
import zipfile

import pytest
from repository import manifest


def offer(index, name, version, *requirements):
    """Put a tiny outside package on the index."""
    info = f"acme_{name}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: acme-{name}", f"Version: {version}", "Provides-Extra: more"]
    with zipfile.ZipFile(index.folder / f"acme_{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", "\n".join([*lines, *(f"Requires-Dist: {text}" for text in requirements)]))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


def lock(repo, *options):
    subprocess.run(["uv", "lock", "--quiet", "--refresh", *options], cwd=repo.root, check=True)


@pytest.fixture
def locked(repo, index):
    """s3 needs web, which needs deep. Only crm takes web's extra. core is tested with kit."""
    for name in ("deep", "fancy", "kit"):
        offer(index, name, "1.0")
    offer(index, "web", "1.0", "acme-deep", "acme-fancy; extra == 'more'")
    repo.package("s3", needs=["acme-core", "acme-web"])
    repo.package("crm", needs=["acme-web[more]"])
    repo.package("core", test=["acme-kit"])
    repo.write(".gitignore", "")
    lock(repo)
    repo.commit("build: lock")
    return repo


@pytest.mark.parametrize(("moved", "reached"), [("deep", ["app", "crm", "s3"]), ("fancy", ["crm"]), ("kit", ["core"])])
def test_a_lock_only_upgrade_affects_the_packages_that_resolve_to_it(locked, index, moved, reached):
    offer(index, moved, "2.0")
    lock(locked, "--upgrade")
    assert locked.reasons() == {name: [f"uv.lock moved: acme-{moved}"] for name in reached}


def test_a_lock_change_that_moves_no_outside_version_adds_nothing(locked):
    locked.replace(manifest("solo"), '"1.0.0"', '"1.1.0"')
    lock(locked)
    assert locked.reasons() == {"solo": [f"changed: {manifest('solo')}"]}


def test_a_deleted_lock_affects_all_that_it_pinned(locked):
    (locked.root / "uv.lock").unlink()
    assert locked.affected() == {"app", "core", "crm", "s3"}


def test_a_lock_that_is_not_kept_is_no_change(locked):
    locked.git("rm", "uv.lock")
    locked.commit("build: drop the lock")
    lock(locked)
    assert locked.affected() == set()


def test_a_lock_of_an_unknown_format_is_an_error(locked):
    locked.replace("uv.lock", "version = 1\n", "version = 2\n")
    assert "only format 1" in locked.refusal("affected", code=2)


def test_a_task_runs_again_when_an_ignored_lock_moves(locked, index):
    locked.git("rm", "--cached", "uv.lock")
    locked.write(".gitignore", "uv.lock\n")
    locked.append("pyproject.toml", "[tool.monorepo.tasks]\nlint = ['true']\n")
    assert locked.run("check", "--task=lint").out.count("passed in") == 5
    offer(index, "fancy", "2.0")
    lock(locked, "--upgrade")
    output = locked.run("check", "--task=lint").out
    assert "acme-crm lint: passed in" in output
    assert output.count("skipped") == 4


def test_a_tracked_lock_that_is_stale_fails_the_check(locked):
    locked.package("solo", needs=["acme-kit"])
    assert "uv lock" in locked.refusal("check")


def test_a_release_brings_a_tracked_lock_along(locked):
    locked.tag("core", "s3", "crm", "app", "solo")
    locked.commit("feat: more", "solo")
    assert locked.release() == {"solo": "1.1.0"}
    lock(locked, "--check")
    assert locked.git("status", "--short") == ""
