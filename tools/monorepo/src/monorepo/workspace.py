"""Find a uv workspace, its packages, and the owner of each file."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from os.path import normpath, relpath
from pathlib import Path
from typing import TypeVar

from monorepo.documents import Table, parse, strings, table
from monorepo.errors import BadInput
from monorepo.git import Git
from monorepo.package import DOCS, TESTS, Package, is_within

MANIFEST = "pyproject.toml"
LOCK = "uv.lock"
# pytest loads the root's conftest.py for the tests of every package below it.
ROOT_TESTS = re.compile(rf"(?!conftest\.py$){TESTS.pattern}")

T = TypeVar("T")


def innermost(folders: Mapping[str, T], path: str) -> T | None:
    """The value of the deepest folder that holds a path."""
    while path and path not in folders:
        path = path.rpartition("/")[0]
    return folders.get(path)


class Workspace:
    """The workspace around a folder, as it is in the work tree."""

    def __init__(self, start: Path) -> None:
        self.root, self.manifest = _find(start.resolve())
        self.git = Git(self.root)
        self.settings = table(self.manifest, "tool.monorepo", MANIFEST, {"api", "ignore", "tags", "tasks"})
        self._ignored = strings(self.settings, "ignore", MANIFEST)
        if self.git.ask("rev-parse", "--is-inside-work-tree") != "true":
            raise BadInput(f"git finds no repository that it can use at {self.root}. `git status` there says why.")
        listed = self.git.paths("ls-files", "-t", "--cached", "--others", "--exclude-standard")
        self.untracked = [entry[2:] for entry in listed if entry[0] == "?"]
        self.tracks_lock = f"H {LOCK}" in listed

        self._folders = {
            path: Package(path, parse(self.read(f"{path}/{MANIFEST}"), f"{path}/{MANIFEST}"))
            for path in self._members()
        }
        self.loose: list[str] = []
        for file in dict.fromkeys(entry[2:] for entry in listed):
            if package := innermost(self._folders, file):
                package.files.append(file[len(package.prefix) :])
            else:
                self.loose.append(file)
        self.project = Package("", self.manifest) if "project" in self.manifest else None
        self._root_code = list(self.project.modules_in(self.loose).values()) if self.project else []

        members = list(self._folders.values())
        # A root project without code only gathers the others.
        if self.project and self._root_code:
            self.project.files = [file for file in self.loose if self.owner(file)]
            members.append(self.project)
        self.packages: dict[str, Package] = {}
        for package in sorted(members, key=lambda package: package.name):
            if (other := self.packages.setdefault(package.name, package)) is not package:
                raise BadInput(f"{other.source} and {package.source} are both named {package.name}.")

    def _members(self) -> list[str]:
        section = table(self.manifest, "tool.uv.workspace", MANIFEST)
        excluded = [normpath(pattern) for pattern in strings(section, "exclude", MANIFEST)]
        found = {
            relpath(file.parent, self.root)
            for pattern in strings(section, "members", MANIFEST)
            for file in self.root.glob(f"{relpath(self.root / pattern, self.root)}/{MANIFEST}")
        }
        members = sorted(path for path in found - {"."} if not any(fnmatchcase(path, other) for other in excluded))
        if outside := [path for path in members if path.split("/")[0] == ".."]:
            raise BadInput(f"The member {outside[0]} lies outside the workspace's folder, where no change is seen.")
        return members

    def read(self, path: str) -> bytes:
        """A file's content; empty if it was deleted, or is a submodule or a broken link."""
        try:
            with open(f"{self.root}/{path}", "rb", buffering=0) as file:  # noqa: PTH123 - pathlib doubles a scan's time
                return file.readall()
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            return b""

    def owner(self, path: str) -> Package | None:
        if package := innermost(self._folders, path):
            return package
        is_own = self._root_code and (ROOT_TESTS.match(path) or is_within(path, self._root_code))
        return self.project if is_own else None

    def is_shared(self, path: str) -> bool:
        """Whether a file outside every package may matter to all of them. What we do not know, may."""
        harmless = path == LOCK or DOCS.match(path) or ROOT_TESTS.match(path) or path.endswith((".md", ".rst"))
        return not (harmless or any(fnmatchcase(path, pattern) for pattern in self._ignored))

    @cached_property
    def tags(self) -> set[str]:
        return {tag for package in self.packages.values() for tag in package.tags}

    def tagged(self, tags: list[str]) -> set[str]:
        """The packages with any of these tags; all, if none is given."""
        if unknown := set(tags) - self.tags:
            known = ", ".join(sorted(self.tags)) or "none"
            raise BadInput(f"No package has the tag {min(unknown)!r}. Tags in use: {known}.")
        return {name for name, package in self.packages.items() if not tags or set(tags) & set(package.tags)}

    def changes(self, commit: str, folders: Iterable[str] = ()) -> list[str]:
        """Every untracked file, and each one in `folders` (or anywhere) that differs from a commit."""
        return sorted({*self.git.differences(commit, folders), *self.untracked})


def _find(start: Path) -> tuple[Path, Table]:
    for folder in [start, *start.parents]:
        if (file := folder / MANIFEST).is_file():
            manifest = parse(file.read_bytes(), str(file))
            if "workspace" in table(manifest, "tool.uv", str(file)):
                return folder, manifest
    raise BadInput(f"No pyproject.toml with [tool.uv.workspace] was found in {start} or above it.")
