"""What the commits since its baseline say about each package. One `git log` serves them all."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from semantic_release import LevelBump
from semantic_release.commit_parser.conventional import ConventionalCommitParser

from monorepo.git import Git
from monorepo.package import TESTS
from monorepo.release.config import OTHER_TYPE
from monorepo.workspace import Workspace, innermost

REVERTS = re.compile(r"^This reverts commit ([0-9a-f]{7,})", re.MULTILINE)
TYPE = re.compile(r"\A\w+(?=(\([^\n]*\))?!?: )")


class Commit(NamedTuple):
    id: str
    parents: list[str]
    message: str
    files: list[str]


class Entry(NamedTuple):
    """One reason to release a package, and its line in the changelog."""

    level: LevelBump
    text: str


class History:
    """The commits that HEAD has and any of the baselines lacks, newest first."""

    def __init__(
        self, workspace: Workspace, parser: ConventionalCommitParser, baselines: set[str], moved: Mapping[str, str]
    ) -> None:
        self._workspace, self._parser = workspace, parser
        self._said = cache(self._parse)
        self._commits = {commit.id: commit for commit in _log(workspace.git, baselines)}

        # One pass gives each commit a bit for every baseline that holds it.
        self._bits = {commit: 1 << number for number, commit in enumerate(baselines)}
        self._held: dict[str, int] = defaultdict(int, self._bits)
        for commit in self._commits.values():
            for parent in commit.parents:
                self._held[parent] |= self._held[commit.id]

        self._scopes: dict[str, set[str]] = defaultdict(set)
        for name, package in workspace.packages.items():
            for scope in (name, name.partition("-")[2], package.path.rpartition("/")[2].lower()):
                self._scopes[scope].add(name)
        self._scopes.pop("", None)

        old_homes = {folder: (name, f"{folder}/") for folder, name in moved.items()}
        self._touched: dict[str, dict[str, bool]] = {}
        self._by_package: dict[str, list[Commit]] = defaultdict(list)
        for commit in self._commits.values():
            touched = self._touched[commit.id] = {}
            for file in commit.files:
                owner = workspace.owner(file)
                if home := innermost(old_homes, file) or (owner and (owner.name, owner.prefix)):
                    touched[home[0]] = touched.get(home[0]) or not TESTS.match(file.removeprefix(home[1]))
            if not commit.files:
                # An empty commit speaks for the packages that it names.
                touched.update({name: False for _, names in self._said(commit.id) for name in names})
            for name in touched:
                self._by_package[name].append(commit)

    def entries(self, name: str, baseline: str) -> list[Entry]:
        """The package's releasable changes since a baseline, oldest first."""
        commits = [commit for commit in self._by_package[name] if not self._held[commit.id] & self._bits[baseline]]
        cancelled: set[str] = set()
        entries: list[Entry] = []
        for commit in commits:
            if commit.id in cancelled:
                continue
            targets = tuple(REVERTS.findall(commit.message))
            undone = [other.id for other in commits if other.id.startswith(targets)] if targets else []
            cancelled.update(undone)
            if not targets or len(undone) < len(targets):
                entries += self._entries(commit, name)
        return entries[::-1]

    def _entries(self, commit: Commit, name: str) -> Iterator[Entry]:
        touched = self._touched[commit.id]
        for entry, names in reversed(self._said(commit.id)):
            if name in names:
                yield entry
            elif touched[name]:
                # `feat(s3)!` speaks of s3 alone. Whatever else it touched gets a patch, unless its interface says more.
                yield entry if names.isdisjoint(touched) else entry._replace(level=LevelBump.PATCH)

    def _parse(self, commit_id: str) -> list[tuple[Entry, set[str]]]:
        """Each change in a message (a squashed one has several), with the packages that its scope names."""
        commit = self._commits[commit_id]
        if len(commit.parents) > 1:
            return []
        if commit.message.startswith(('Revert "', 'Reapply "')):
            return [(Entry(LevelBump.PATCH, commit.message.partition("\n")[0]), set())]
        said = []
        for message in self._parser.unsquash_commit_message(TYPE.sub(self._known, commit.message)):
            parsed = self._parser.parse_message(message)
            if parsed and parsed.bump > LevelBump.NO_RELEASE:
                scopes = re.split(r"[\s,/]+", parsed.scope.lower().replace("_", "-"))
                text = ": ".join([*parsed.descriptions[:1], *parsed.breaking_descriptions])
                names = {name for scope in scopes for name in self._scopes.get(scope, ())}
                said.append((Entry(parsed.bump, text), names))
        return said

    def _known(self, found: re.Match[str]) -> str:
        """A type as the parser knows it. In Conventional Commits its case does not count, and any type may break."""
        types = self._parser.options.allowed_tags
        return next((type for type in types if type.lower() == found[0].lower()), OTHER_TYPE)


def _log(git: Git, baselines: set[str]) -> Iterator[Commit]:
    if not baselines:
        return
    known = git.ask("merge-base", "--octopus", *baselines)
    options = ["--topo-order", "--root", "--name-only", "--no-renames", "--relative", "--no-show-signature"]
    output = git("log", "-z", *options, "--format=%x00%H %P%x00%B", "HEAD", *([f"^{known}"] if known else []), "--")
    fields = iter(output.split("\0")[1:])
    for header in fields:
        commit_id, *parents = header.split()
        message = next(fields).encode(errors="replace").decode()
        yield Commit(commit_id, parents, message, [file.removeprefix("\n") for file in iter(fields.__next__, "")])
