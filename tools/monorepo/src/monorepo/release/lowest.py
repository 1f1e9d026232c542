"""Build a release, and test its wheel beside the lowest sibling versions that it declares."""

import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

from monorepo.errors import Stop
from monorepo.package import Package, name_in
from monorepo.process import run, skipped_tests
from monorepo.release.config import Config, with_python
from monorepo.release.plan import Plan
from monorepo.release.ranges import admits, parse_requirement
from monorepo.release.tags import as_they_were, to_python
from monorepo.workspace import Workspace


class Candidate(NamedTuple):
    """A released version of a sibling, or with no `commit` the one that is being released."""

    version: Version
    package: Package
    commit: str | None


def build(source: Path, out: Path, workspace_root: Path) -> Path:
    """Build an sdist, and from it the wheel that is returned."""
    run(["uv", "build", "--quiet", "--no-sources", "--out-dir", out, source], workspace_root)
    return next(out.glob("*.whl"))


class Verifier:
    """`workspace` is a copy that already has the new versions."""

    def __init__(self, workspace: Workspace, config: Config, plan: Plan, temp: Path) -> None:
        self.workspace, self.config, self.plan, self.temp = workspace, config, plan, temp
        self._candidates = cache(self._find_candidates)
        self._exporting = Lock()
        root = workspace.root
        self._wheels = {
            name: build(root / workspace.packages[name].path, temp / "dist" / name, root) for name in plan.releases
        }

    def verify(self, name: str) -> None:
        """Say what was tested, or stop."""
        package, root = self.workspace.packages[name], self.workspace.root
        itself = Candidate(to_python(self.plan.releases[name].version), package, None)
        chosen = next(self._choices({name: itself}, [*self._needs(package, {"*"})]), None)
        if chosen is None:
            raise Stop(f"No released versions of its siblings fit all the ranges of {name} together.")
        beside = ", ".join(f"{other} {chosen[other].version}" for other in sorted(chosen) if other != name)

        # Every sibling gets an address, so that none can come from an index that has a stranger's of that name.
        places = {other: root / sibling.path for other, sibling in self.workspace.packages.items()} | self._wheels
        places |= {other: self._exported(candidate) for other, candidate in chosen.items() if candidate.commit}
        constraints = self.temp / f"{name}.txt"
        constraints.write_text("".join(f"{other} @ {place.as_uri()}\n" for other, place in places.items()))
        python = self.temp / "env" / name / "bin/python"
        wanted = [f"{name}[{','.join(package.extras)}]"]
        checks = [["python", "-I", "-c", f"__import__({module!r})"] for module in package.modules]
        if package.has_tests:
            wanted += ["pytest", *package.dev_requires]
            checks = [self.config.verify.test]
        try:
            run(["uv", "venv", "--quiet", "--no-project", "--python", sys.executable, python.parents[1]], root)
            install = ["uv", "pip", "install", "--quiet", "--no-sources", f"--python={python}"]
            run([*install, "--constraints", constraints.as_uri(), *wanted], root)
            skipped = "".join(skipped_tests(run(with_python(check, python), root / package.path)) for check in checks)
        except Stop as failure:
            advice = (
                f" beside {beside}. If it needs a newer sibling, raise that range in {package.source}" if beside else ""
            )
            raise Stop(f"{name} {itself.version} fails{advice}. Nothing was released.\n{failure}") from failure
        sys.stderr.write(f"{name} {itself.version} passes" + (f" beside {beside}" if beside else "") + f"{skipped}\n")

    def _needs(self, package: Package, extras: set[str]) -> Iterator[Requirement]:
        project = package.manifest["project"]
        optional = project.get("optional-dependencies", {})
        lists = [project.get("dependencies", []), *(optional[extra] for extra in optional if {extra, "*"} & extras)]
        for text in (text for texts in lists for text in texts):
            if name_in(text) in self.workspace.packages and name_in(text) != package.name:
                yield parse_requirement(text, package.source)

    def _choices(self, chosen: dict[str, Candidate], needs: list[Requirement]) -> Iterator[dict[str, Candidate]]:
        """Sets of versions that fit together, lowest first. An old sibling may shut out another's new major."""
        if any(not admits(need, chosen[name_in(need.name)].version) for need in needs if name_in(need.name) in chosen):
            return
        name = next((name_in(need.name) for need in needs if name_in(need.name) not in chosen), None)
        if name is None:
            yield chosen
            return
        own = [need for need in needs if name_in(need.name) == name]
        extras = {extra for need in own for extra in need.extras}
        prereleases = any(need.specifier.prereleases for need in own)
        for candidate in self._candidates(name):
            if prereleases or not (candidate.commit and candidate.version.is_prerelease):
                yield from self._choices({**chosen, name: candidate}, [*needs, *self._needs(candidate.package, extras)])

    def _find_candidates(self, name: str) -> list[Candidate]:
        package, tags = self.workspace.packages[name], self.plan.tags[name]
        olds = as_they_were(self.workspace.git, [(tag.commit, package) for tag in tags])
        found = [Candidate(to_python(tag.version), old, tag.commit) for tag, old in zip(tags, olds, strict=True) if old]
        if name in self.plan.releases:
            found.append(Candidate(to_python(self.plan.releases[name].version), package, None))
        return sorted(found, key=lambda candidate: candidate.version)

    def _exported(self, candidate: Candidate) -> Path:
        folder = self.temp / "old" / f"{candidate.package.name}-{candidate.version}"
        with self._exporting:
            if not folder.exists():
                source = self.workspace.git.export(str(candidate.commit), candidate.package.path, folder)
                build(source, folder / "dist", self.workspace.root)
        return next(folder.glob("dist/*.whl"))
