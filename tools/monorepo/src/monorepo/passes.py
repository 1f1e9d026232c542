"""Remember which tasks passed, by a hash of all that they read."""

import hashlib
import os
import platform
from collections.abc import Iterable
from functools import cache

from monorepo.graph import Graph
from monorepo.lock import Lock
from monorepo.package import is_shipped
from monorepo.process import run
from monorepo.workspace import LOCK, Workspace

FOLDER = ".monorepo_cache"
FORMAT = "v1"


class Passes:
    """The record, seen from one state of the work tree. Each package's files are hashed once."""

    def __init__(self, workspace: Workspace, names: Iterable[str]) -> None:
        self._workspace = workspace
        self._folder = workspace.root / FOLDER / FORMAT
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder.parent / ".gitignore").write_text("*\n")

        graph, lock = Graph(workspace), Lock(workspace.read(LOCK))
        tools = lock.resolved(workspace.project.name, groups_only=True) if workspace.project else set()
        python = run(["uv", "python", "find", "--show-version"], workspace.root)
        shared = self._files("", filter(workspace.is_shared, workspace.loose))
        common = _hash([platform.system(), platform.machine(), python, sorted(tools), shared])

        @cache
        def shipped(name: str) -> str:
            return self._files(workspace.packages[name].prefix, filter(is_shipped, workspace.packages[name].files))

        self.inputs = {}
        for name in workspace.packages.keys() & names:
            own = self._files(workspace.packages[name].prefix, workspace.packages[name].files)
            siblings = sorted(map(shipped, graph.closure(name, tests=True)))
            self.inputs[name] = _hash([common, name, own, siblings, sorted(lock.resolved(name))])

    def _files(self, prefix: str, files: Iterable[str]) -> str:
        root, read = self._workspace.root, self._workspace.read
        paths = sorted(prefix + file for file in files if (root / prefix / file).is_file())
        return _hash([(path, hashlib.sha256(read(path)).digest(), os.access(root / path, os.X_OK)) for path in paths])

    def has(self, name: str, commands: list[list[str]]) -> bool:
        return (self._folder / _hash([self.inputs[name], commands])).exists()

    def record(self, name: str, commands: list[list[str]], *, passed: bool) -> None:
        mark = self._folder / _hash([self.inputs[name], commands])
        if passed:
            mark.touch()
        else:
            mark.unlink(missing_ok=True)


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
