import re
import socket
import subprocess

import pytest
from repository import code, manifest

CHANGELOG = "packages/solo/CHANGELOG.md"


def destination(index):
    return f"--publish-url={index.url}", f"--check-url={index.simple_url}"


def published(index):
    return sorted(file.name.removesuffix("-py3-none-any.whl") for file in index.folder.glob("acme_*"))


def test_a_release_is_one_commit_with_a_changelog_and_a_tag_for_each_package(released):
    released.commit("feat(solo): walk (#12)", "solo")
    released.commit("fix(crm): page", "crm")
    assert released.release() == {"crm": "1.0.1", "solo": "1.1.0"}
    assert released.git("show", "--name-only", "--format=%s").splitlines() == [
        "chore(release): acme-crm 1.0.1, acme-solo 1.1.0",
        "",
        "packages/crm/CHANGELOG.md",
        manifest("crm"),
        CHANGELOG,
        manifest("solo"),
    ]
    assert released.git("tag", "--points-at=HEAD").split() == ["acme-crm-v1.0.1", "acme-solo-v1.1.0"]
    assert 'version = "1.1.0"  # a release sets this' in released.read(manifest("solo"))
    assert re.fullmatch(
        r"# Changelog\n\n## 1.1.0 \(\d{4}-\d\d-\d\d\)\n\n- First release.\n\n### Features\n\n- walk\n",
        released.read(CHANGELOG),
    )
    after = released.state()
    assert after[1] == ""
    assert released.run("release").out == "Nothing to release.\n"
    assert released.state() == after


def test_a_commits_words_stay_text_and_windows_line_ends_stay(released):
    released.write(CHANGELOG, "# Changelog\r\n\r\n## 1.0.0\r\n\r\n- Old.\r\n")
    released.commit("fix!: é <b> `a<b` $(x) {releases}\n\nBREAKING CHANGE: one\n## 9.9.9", "solo")
    released.release()
    assert "\r\n- é &lt;b> `a<b` $(x) {releases}: one ## 9.9.9\r\n\r\n## 1.0.0\r\n" in released.read(CHANGELOG)
    assert released.plan() == {}


def test_a_package_without_a_changelog_gets_one(empty):
    empty.package("solo")
    (empty.root / CHANGELOG).unlink()
    empty.commit("feat: start")
    empty.release()
    assert re.fullmatch(r"# Changelog\n\n## 1.0.0 \(.*\)\n\n- First release.\n", empty.read(CHANGELOG))


def test_staged_or_unsaved_work_is_never_swept_into_a_release(released):
    released.commit("fix: it", "solo")
    released.write("secret.txt", "x")
    released.git("add", "secret.txt")
    released.write(code("solo", "draft.py"), "")
    before = released.state()
    assert released.refusal("release").splitlines()[1:] == [f"  {code('solo', 'draft.py')}", "  secret.txt"]
    assert released.state() == before


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        (manifest("solo"), "[tool.uv.build-backend]\nmodule-name = 'absent'\n", "uv build"),
        (code("solo"), "raise SystemExit('at import')\n", "at import"),
        ("packages/solo/tests/test_it.py", "def test_it():\n    assert 1 == 2\n", "assert 1 == 2"),
    ],
)
def test_a_failed_build_or_test_leaves_the_tree_as_it_was(released, path, content, message):
    released.append(path, content)
    released.commit("fix: both", "crm", "solo")
    before = released.state()
    assert message in released.refusal("release")
    assert released.state() == before


def test_a_package_that_imports_an_undeclared_sibling_is_not_released(released):
    released.append(code("solo"), "def later():\n    import acme_core\n")
    released.commit("fix: use core")
    assert "imports acme-core, which acme-solo does not declare" in released.refusal("release")


def test_a_failure_at_the_last_step_takes_the_tags_back(released):
    released.git("rm", CHANGELOG)
    released.commit("fix: both", "crm", "solo")
    (released.root / ".git/index.lock").touch()
    before = released.state()
    assert "index.lock" in released.refusal("release")
    assert released.state() == before


def test_a_commit_made_during_the_tests_stops_the_release(released):
    commit = ["git", "-C", str(released.root), "commit", "--allow-empty", "--message=meanwhile"]
    released.write("release.config.toml", f"[verify]\ntest = {commit}\n")
    released.write("packages/solo/tests/test_it.py", "")
    released.commit("fix: it", "solo")
    assert "HEAD moved" in released.refusal("release")
    assert released.git("tag", "--list", "*1.0.1") == ""


def test_nothing_is_released_for_publishing_until_an_index_is_named(released):
    released.commit("fix: it", "solo")
    before = released.state()
    assert "Name the index" in released.refusal("release", "--publish", code=2)
    assert released.state() == before


def test_a_release_is_published_to_the_configured_index_siblings_first(repo, index, tmp_path):
    repo.write("release.config.toml", f"[publish]\nurl = '{index.url}'\ncheck_url = '{index.simple_url}'\n")
    assert "no release to publish" in repo.refusal("publish")
    repo.commit("build: name the index")
    order = re.findall(r"acme-(\w+)-v1.0.0 is published", repo.run("release", "--publish").err)
    assert order.index("core") < order.index("s3") < order.index("app")
    subprocess.run(["uv", "pip", "install", "--quiet", "--target=site", "acme-app"], cwd=tmp_path, check=True)
    assert sorted(path.name for path in tmp_path.glob("site/acme_*/") if "-" not in path.name) == [
        "acme_app",
        "acme_core",
        "acme_s3",
    ]


def test_a_second_run_completes_a_half_finished_publish(released, index):
    released.commit("fix: both", "crm", "solo")
    released.release("--publish", *destination(index))
    whole = published(index)
    assert whole == ["acme_crm-1.0.1", "acme_crm-1.0.1.tar.gz", "acme_solo-1.0.1", "acme_solo-1.0.1.tar.gz"]
    for file in [*index.folder.glob("acme_solo*"), *index.folder.glob("acme_crm*.tar.gz")]:
        file.unlink()
    before = released.state()
    assert released.release("--publish", *destination(index)) == {}
    assert published(index) == whole
    assert released.state() == before


def test_an_upload_that_failed_is_completed_even_after_a_later_release(released, index, monkeypatch):
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    released.commit("fix: it", "solo")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"--publish-url=http://user:CANARY@127.0.0.1:{closed.getsockname()[1]}/"
        error = released.refusal("release", "--publish", down, destination(index)[1])
    assert "acme-solo-v1.0.1 is not published" in error
    assert "CANARY" not in error
    released.commit("fix: another", "crm")
    released.release("--publish", *destination(index))
    assert {"acme_crm-1.0.1", "acme_solo-1.0.1"} <= set(published(index))


def test_a_tag_publishes_its_own_package_as_it_was_then(released, index, monkeypatch):
    monkeypatch.setenv("UV_PUBLISH_URL", index.url)
    monkeypatch.setenv("UV_PUBLISH_CHECK_URL", index.simple_url)
    released.write(code("solo"), "broken(")
    released.replace(manifest("solo"), "1.0.0", "3.0.0")
    assert released.run("publish", "acme-solo-v1.0.0").code == 0
    assert published(index) == ["acme_solo-1.0.0", "acme_solo-1.0.0.tar.gz"]


def test_a_tag_that_does_not_match_its_commit_publishes_nothing(released, index):
    released.tag("solo", "gone", version="2.0.0")
    before = released.state()
    assert "has version 1.0.0" in released.refusal("publish", "acme-solo-v2.0.0", *destination(index))
    assert "names no package" in released.refusal("publish", "acme-gone-v2.0.0", *destination(index))
    assert "not the tag of a release" in released.refusal("publish", "v1", *destination(index), code=2)
    assert (published(index), released.state()) == ([], before)
