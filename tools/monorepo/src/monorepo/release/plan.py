"""Decide each package's next version from its commits, its interface and its siblings' ranges."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from semantic_release import LevelBump, Version

from monorepo.documents import decode
from monorepo.errors import BadInput
from monorepo.package import Package, name_in
from monorepo.release import changelog
from monorepo.release.config import FILE, Config
from monorepo.release.contracts import Finding
from monorepo.release.history import Entry, History
from monorepo.release.interface import compare_interface
from monorepo.release.ranges import admits, floor, moved, parse_requirement
from monorepo.release.tags import Tag, as_they_were, final, read_tags, tag_name, to_python, to_semver
from monorepo.workspace import Workspace

EXEMPT = "it has no baseline, so it is exempt from the contract and API checks"


class Release(NamedTuple):
    version: Version
    tag: str
    entries: list[Entry]


@dataclass
class Plan:
    """`moves` maps a package's old requirements to their new forms. With any problem, nothing may be released."""

    tags: dict[str, list[Tag]]
    releases: dict[str, Release] = field(default_factory=dict)
    moves: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    problems: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def describe(self, name: str) -> str:
        version = self.releases[name].version if name in self.releases else "no release"
        notes = ["blocked"] if self.problems.get(name) else self.notes[name]
        return f"{name}: {version}" + (f" ({'; '.join(notes)})" if notes else "")


def plan_release(workspace: Workspace, config: Config, *, dry_run: bool) -> Plan:
    """What a release from the current branch would be."""
    workspace.git.require_history()
    if workspace.git.commit("HEAD") is None:
        raise BadInput("This repository has no commit yet.")
    name = workspace.git("branch", "--show-current")
    if not dry_run and (not name or config.branch(name) is None):
        branches = ", ".join(branch.match.pattern for branch in config.semantic_release.branches.values())
        raise BadInput(f"{name or 'A detached HEAD'} is not a release branch ({FILE} has: {branches}). Try --dry-run.")
    return _Planner(workspace, config, None).plan


def preview(workspace: Workspace, config: Config, fork: str) -> Plan:
    """What this work would release. A package with no tag yet is compared with the merge base."""
    return _Planner(workspace, config, fork).plan


def _changes(workspace: Workspace, baselines: dict[str, str]) -> dict[str, list[str]]:
    """Each package's files that differ from its baseline. Packages that were released together share one `git diff`."""
    folders: dict[str, list[str]] = defaultdict(list)
    for name, commit in baselines.items():
        folders[commit].append(workspace.packages[name].path or ".")
    changes = defaultdict(list)
    for commit in folders:
        for path in workspace.changes(commit, folders[commit]):
            if (owner := workspace.owner(path)) and baselines.get(owner.name) == commit:
                changes[owner.name].append(path.removeprefix(owner.prefix))
    return changes


class _Planner:
    def __init__(self, workspace: Workspace, config: Config, fork: str | None) -> None:
        self.workspace, self.config, self.previewing = workspace, config, fork is not None
        self.tag_format = config.semantic_release.tag_format
        branch = config.branch(workspace.git("branch", "--show-current"))
        self.token = branch.prerelease_token if branch and branch.prerelease else None
        self.plan = Plan(read_tags(workspace.git, self.tag_format))
        self.public = {name: package for name, package in workspace.packages.items() if self._is_releasable(package)}
        self.merged = {name: [tag for tag in self.plan.tags[name] if tag.merged] for name in self.public}
        self.stable = {name: tag for name, tags in self.merged.items() for tag in tags if not tag.version.is_prerelease}

        baselines = (dict.fromkeys(self.public, fork) if fork else {}) | {n: t.commit for n, t in self.stable.items()}
        pairs = [(commit, self.public[name]) for name, commit in baselines.items()]
        olds = dict(zip(baselines, as_they_were(workspace.git, pairs), strict=True))
        homes = {old.path: name for name, old in olds.items() if old and old.path != self.public[name].path}
        starts = {*baselines.values(), *(tags[-1].commit for tags in self.merged.values() if tags)}
        parser = config.semantic_release.commit_parser_options.parser()
        self.history = History(workspace, parser, starts, homes)
        changes = _changes(workspace, baselines)

        self.entries: dict[str, list[Entry]] = defaultdict(list)
        for name, package in self.public.items():
            self._check_changelog(package)
            if name in baselines:
                self.entries[name] = self.history.entries(name, baselines[name])
            if old := olds.get(name):
                self._check_interface(baselines[name], old, package, changes[name])
            else:
                self.plan.notes[name].append(EXEMPT)
            if self._is_due(name):
                self._release(name)
        self._settle_ranges()
        for name, release in self.plan.releases.items():
            self._check_tag(name, release)

    def _is_releasable(self, package: Package) -> bool:
        if package.private:
            self.plan.notes[package.name].append("never published")
            return False
        try:
            to_semver(str(package.version))
        except ValueError:
            fault = f'{package.source} needs a plain version, such as `version = "1.0.0"`, to be released.'
            (self.plan.notes if self.previewing else self.plan.problems)[package.name].append(fault)
            return False
        return True

    def _check_changelog(self, package: Package) -> None:
        path = package.prefix + changelog.FILE
        known = {str(tag.version) for tag in self.plan.tags[package.name]}
        recorded = changelog.recorded_versions(decode(self.workspace.read(path), path))
        if missing := [version for version in recorded if version not in known]:
            self.plan.problems[package.name].append(
                f"{path} records {missing[0]}, but the tag {tag_name(self.tag_format, package.name, missing[0])} "
                "is missing. Run `git fetch --tags`, or put that tag on the commit that was released."
            )

    def _check_interface(self, commit: str, old: Package, package: Package, changes: list[str]) -> None:
        name = package.name
        findings = compare_interface(self.workspace, self.config.contracts, commit, old, package, changes)
        said = self._level(name)
        self.plan.problems[name] += [f"{name}: {finding.text}" for finding in findings if finding.blocks]
        beyond = [finding for finding in findings if finding.level > said and not finding.blocks]
        if breaks := [finding for finding in beyond if finding.level is LevelBump.MAJOR]:
            self.plan.problems[name].append(self._undeclared_break(name, breaks))
        self.entries[name] += [Entry(finding.level, finding.text) for finding in beyond]
        if beyond and name in self.stable:
            self.plan.notes[name].append(f"raised because {max(beyond).text}")

    def _undeclared_break(self, name: str, breaks: list[Finding]) -> str:
        since = self.stable[name].name if name in self.stable else "the merge base"
        return "\n".join(
            [
                f"{name} has a breaking change since {since} that no commit declares:",
                *(f"  {finding.text}" for finding in breaks),
                "Undo it, or declare it for a major release with `!` or a BREAKING CHANGE footer:",
                f"  git commit --allow-empty -m 'feat({name})!: what callers must change'",
            ]
        )

    def _level(self, name: str) -> LevelBump:
        return max((entry.level for entry in self.entries[name]), default=LevelBump.NO_RELEASE)

    def _is_due(self, name: str) -> bool:
        if not self.merged[name]:
            return True
        last = self.merged[name][-1]
        if not last.version.is_prerelease:
            # A squashed merge of a prerelease branch brings its version and not its tag.
            return bool(self.entries[name]) or to_semver(str(self.public[name].version)).is_prerelease
        outgrown = self._target(name) > final(last.version)
        return self.token != last.version.prerelease_token or outgrown or bool(self.history.entries(name, last.commit))

    def _target(self, name: str) -> Version:
        """The stable version that the package is heading for. A prerelease is a promise that is never taken back."""
        declared = to_semver(str(self.public[name].version))
        candidates = [tag.version for tag in self.merged[name][-1:]]
        if declared.is_prerelease or name not in self.stable:
            candidates.append(declared)
        if name in self.stable:
            last, level = self.stable[name].version, max(self._level(name), LevelBump.PATCH)
            if last.major == 0 and not self.config.semantic_release.major_on_zero:
                level = min(level, LevelBump.MINOR)
            candidates.append(last.bump(level))
        return max(final(version) for version in candidates)

    def _release(self, name: str) -> None:
        version = self._target(name)
        if self.token:
            earlier = [tag.version for tag in self.plan.tags[name] if final(tag.version) == version]
            numbers = [other.prerelease_revision or 0 for other in earlier if other.prerelease_token == self.token]
            version = version.to_prerelease(self.token, max(numbers, default=0) + 1)
        entries = self.entries[name]
        if self.merged[name] and not entries:
            entries = [Entry(LevelBump.PATCH, f"Follows {self.merged[name][-1].version}.")]
        self.plan.releases[name] = Release(version, tag_name(self.tag_format, name, version), entries)

    def _settle_ranges(self) -> None:
        """Move the ranges that shut out a sibling's version. That releases their package, which may move others."""
        before = None
        while before != (now := {name: release.version for name, release in self.plan.releases.items()}):
            before = now
            for package in self.workspace.packages.values():
                for text in dict.fromkeys([*package.requires, *package.dev_requires]):
                    if name_in(text) in self.workspace.packages and name_in(text) != package.name:
                        self._settle(package, text)

    def _settle(self, package: Package, text: str) -> None:
        name, sibling = package.name, self.workspace.packages[name_in(text)]
        ships = name in self.public and text in package.requires
        if sibling.name not in self.public:
            if ships and sibling.private:
                fault = f"{name} depends on {sibling.name}, which is never published. Move it to a dependency group."
                self._report(name, fault, only_for_release=True)
            return
        due = self.plan.releases.get(sibling.name)
        version = to_python(due.version if due else self.merged[sibling.name][-1].version)
        requirement = parse_requirement(text, package.source)
        if floor(requirement).release > version.release and not admits(requirement, version):
            self._report(
                name, f"{package.source} asks for {text}, but {sibling.name} will be {version}. Lower the range."
            )
            return
        graduates = floor(requirement).is_prerelease and not version.is_prerelease and name in self.plan.releases
        if (graduates or not admits(requirement, version)) and text not in self.plan.moves[name]:
            self.plan.moves[name][text] = wanted = moved(requirement, version)
            if ships:
                self.entries[name].append(Entry(LevelBump.PATCH, f"Now requires `{wanted}`, as {sibling.name} moved."))
                self.plan.notes[name].append(f"now requires {wanted}")
                self._release(name)

    def _report(self, name: str, fault: str, *, only_for_release: bool = False) -> None:
        found = (self.plan.notes if only_for_release and self.previewing else self.plan.problems)[name]
        if fault not in found:
            found.append(fault)

    def _check_tag(self, name: str, release: Release) -> None:
        for tag in self.plan.tags[name]:
            if str(tag.version) in (str(release.version), str(final(release.version))):
                fault = f"{tag.name} was released from another branch. Merge that branch first."
                self._report(name, fault, only_for_release=True)
