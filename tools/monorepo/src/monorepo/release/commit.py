"""Make a planned release. All is done in a second work tree, so a failure or a kill leaves the real one as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from monorepo.documents import decode
from monorepo.errors import Stop
from monorepo.git import Git
from monorepo.parallel import in_parallel
from monorepo.process import run
from monorepo.release import changelog
from monorepo.release.config import Config
from monorepo.release.lowest import Verifier
from monorepo.release.plan import Plan
from monorepo.release.ranges import rewrite_manifest
from monorepo.workspace import LOCK, Workspace


def require_clean(workspace: Workspace) -> None:
    """A release is planned from the work tree and built from the commit, so the two must agree."""
    git = workspace.git
    edited = git.paths("diff", "--name-only", "--relative", "--cached") + git.paths("diff", "--name-only", "--relative")
    if dirty := sorted({*edited, *filter(workspace.owner, workspace.untracked)}):
        raise Stop("Commit or stash these before a release:\n  " + "\n  ".join(dirty))


@contextmanager
def checked_out(git: Git, commit: str) -> Iterator[tuple[Path, Path]]:
    """The workspace's root in a temporary work tree, and an empty folder."""
    with TemporaryDirectory() as name:
        tree, temp = Path(name).resolve() / "tree", Path(name).resolve() / "temp"
        temp.mkdir()
        git("worktree", "add", "--quiet", "--detach", str(tree), commit)
        try:
            yield tree / git("rev-parse", "--show-prefix"), temp
        finally:
            git("worktree", "remove", "--force", str(tree))


def commit_release(workspace: Workspace, config: Config, plan: Plan) -> None:
    git = workspace.git
    start = git("rev-parse", "HEAD")
    git("var", "GIT_COMMITTER_IDENT")  # Without a name to commit under, fail before the tests and not after.
    with checked_out(git, start) as (root, temp):
        copy = Git(root)
        copy("add", "--", *_edit(workspace, plan, root))
        summary = ", ".join(f"{name} {release.version}" for name, release in plan.releases.items())
        message = config.semantic_release.commit_message.replace("{releases}", summary)
        copy("commit", "--quiet", "--allow-empty", "--file=-", feed=message)
        commit = copy("rev-parse", "HEAD")

        verifier = Verifier(Workspace(root), config, plan, temp)
        in_parallel(partial(verifier.verify, name) for name in plan.releases)

        if git("rev-parse", "HEAD") != start:
            raise Stop("HEAD moved while the release was being tested. Nothing was released; run it again.")
        _land(git, commit, plan)


def _edit(workspace: Workspace, plan: Plan, root: Path) -> list[str]:
    """Write versions, ranges and changelogs below `root`, and return the files' paths."""
    edits = {}
    for name, package in workspace.packages.items():
        release = plan.releases.get(name)
        if release or plan.moves[name]:
            text = decode(workspace.read(package.source), package.source)
            version = str(release.version) if release else None
            edits[package.source] = rewrite_manifest(text, package.source, version, plan.moves[name])
        if release:
            path = package.prefix + changelog.FILE
            text = decode(workspace.read(path), path)
            edits[path] = changelog.with_release(text, release.version, release.entries, datetime.now(UTC).date())
    for path, text in edits.items():
        (root / path).write_bytes(text.encode())
    if not workspace.tracks_lock:
        return [*edits]
    run(["uv", "lock", "--quiet"], root)
    return [*edits, LOCK]


def _land(git: Git, commit: str, plan: Plan) -> None:
    """Tag the commit and move the branch to it: all, or none."""
    made = []
    try:
        for name, release in plan.releases.items():
            git("tag", "--annotate", f"--message={name} {release.version}", "--", release.tag, commit)
            made.append(release.tag)
        git("merge", "--quiet", "--ff-only", commit)
    except BaseException:
        git("tag", "--delete", "--", *made)
        raise
