"""One member of a workspace: what it declares, and what its files are for."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from monorepo.documents import Table, strings, table
from monorepo.errors import BadInput

NAME = re.compile(r"\s*([\w.-]*)")
VALID_NAME = re.compile(r"(?ai)[a-z0-9]([\w.-]*[a-z0-9])?")
TESTS = re.compile(r"(tests?/|conftest\.py$|test_[^/]*\.py$)")
DOCS = re.compile(r"(?i)(docs?/|[^/]*\.(md|rst)$|(authors|changelog|copying|licen[cs]e|notice|readme)(\.txt)?$)")
TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
NOT_MODULES = {"benchmarks", "doc", "docs", "examples", "scripts", "test", "tests"}


def name_in(requirement: str) -> str:
    """The normalised name that a requirement starts with."""
    return re.sub(r"[-_.]+", "-", NAME.findall(requirement)[0]).lower()


def requirement_lists(manifest: Table, source: str) -> Iterator[tuple[bool, list[Any]]]:
    """Every list of requirements in a pyproject.toml, and whether the package's users install it."""
    project, extras = table(manifest, "project", source), table(manifest, "project.optional-dependencies", source)
    yield True, strings(project, "dependencies", source)
    yield from ((True, strings(extras, extra, source)) for extra in extras)
    yield False, strings(table(manifest, "tool.uv", source), "dev-dependencies", source)
    yield from ((False, group) for group in table(manifest, "dependency-groups", source).values())


class Package:
    """`path` is relative to the workspace (empty for its root), and `files` are relative to `path`."""

    def __init__(self, path: str, manifest: Table) -> None:
        self.path, self.manifest = path, manifest
        self.prefix = f"{path}/" if path else ""
        self.source = source = f"{self.prefix}pyproject.toml"
        project = table(manifest, "project", source)
        if not isinstance(project.get("name"), str):
            raise BadInput(f"{source} has no project.name.")
        if not VALID_NAME.fullmatch(project["name"]):
            raise BadInput(f"{source}: {project['name']!r} is no valid name. Use ASCII letters, digits, `-`, `_`, `.`.")
        self.name = name_in(project["name"])
        self.version: str | None = project.get("version")
        self.private = (
            any(line.startswith("Private ::") for line in strings(project, "classifiers", source))
            or table(manifest, "tool.uv", source).get("package") is False
        )
        own = table(manifest, "tool.monorepo", source, {"api", "tags"} if path else None)
        self.tags, self.api = strings(own, "tags", source), strings(own, "api", source)
        self.requires: list[str] = []
        self.dev_requires: list[str] = []
        for shipped, items in requirement_lists(manifest, source):
            (self.requires if shipped else self.dev_requires).extend(item for item in items if isinstance(item, str))
        self.build_requires = strings(table(manifest, "build-system", source), "requires", source)
        self.extras = list(project.get("optional-dependencies", {}))
        legacy = ["dev"] if "dev-dependencies" in table(manifest, "tool.uv", source) else []
        self.groups = sorted({*manifest.get("dependency-groups", {}), *legacy})
        self.files: list[str] = []

    @property
    def has_tests(self) -> bool:
        return any(map(TEST_FILE.search, self.files))

    @cached_property
    def modules(self) -> dict[str, str]:
        return self.modules_in(self.files)

    def modules_in(self, files: Iterable[str]) -> dict[str, str]:
        """The outermost importable names, each with its folder or file. A namespace gives dotted names."""
        code = {file for file in files if file.endswith(".py")}
        backend = table(self.manifest, "tool.uv.build-backend", self.source)
        root = backend.get("module-root", "src" if any(file.startswith("src/") for file in code) else "").strip("./")
        prefix = f"{root}/" if root else ""
        own = self.name.replace("-", "_")
        found = {}
        for file in code:
            if not file.startswith(prefix):
                continue
            parts = file[len(prefix) : -3].split("/")
            depth = 1
            while depth < len(parts) and f"{prefix}{'/'.join(parts[:depth])}/__init__.py" not in code:
                depth += 1
            place = file if depth == len(parts) else prefix + "/".join(parts[:depth])
            # Beside a pyproject.toml lie scripts too: count only packages, and what is named after the project.
            if root or own in (parts[0], "_".join(parts[:depth])):
                found[".".join(parts[:depth])] = place
            elif depth < len(parts) and parts[0] not in NOT_MODULES and (depth == 1 or parts[depth - 1] == own):
                found[parts[depth - 1]] = place
        return found


def is_shipped(file: str) -> bool:
    """Whether a file of a package can change what its dependents see."""
    return not (TESTS.match(file) or DOCS.match(file))


def is_within(file: str, places: Iterable[str]) -> bool:
    return any(file == place or file.startswith(f"{place}/") for place in places)
