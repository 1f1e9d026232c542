"""Run each package's tasks in parallel, and skip those that passed before on the same inputs."""

import hashlib
import os
import platform
import shlex
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from monorepo.documents import strings, table
from monorepo.errors import BadInput, Stop
from monorepo.graph import Graph
from monorepo.lock import Lock
from monorepo.package import Package, is_shipped
from monorepo.process import run
from monorepo.workspace import LOCK, MANIFEST, Workspace

CACHE = ".monorepo_cache"
CACHE_FORMAT = "v1"
DEFAULT_TASKS = {
    "lint": ["uv tool run ruff check"],
    "test": ["{run} --with pytest python -m pytest -q"],
    "build": ["uv build --quiet --package {name} --out-dir {temp}"],
}
RUN = "uv run --quiet --isolated --frozen --package {name} --all-extras --no-default-groups"

Tasks = dict[str, list[list[str]]]


def read_tasks(workspace: Workspace, chosen: list[str]) -> Tasks:
    """The words of each task's commands."""
    own = table(workspace.manifest, "tool.monorepo.tasks", MANIFEST)
    tasks = DEFAULT_TASKS | {name: strings(own, name, MANIFEST) for name in own}
    if unknown := set(chosen) - tasks.keys():
        raise BadInput(f"There is no task {min(unknown)!r}. Choose from: {', '.join(tasks)}.")
    try:
        return {
            name: [shlex.split(line) for line in lines if line.strip()]
            for name, lines in tasks.items()
            if lines and (name in chosen or not chosen)
        }
    except ValueError as error:
        raise BadInput(f"{MANIFEST}: a command in tool.monorepo.tasks cannot be read: {error}.") from error


class Runner:
    """Runs tasks for the packages of one workspace."""

    def __init__(self, workspace: Workspace, *, use_cache: bool) -> None:
        self.workspace, self.use_cache = workspace, use_cache
        root = workspace.root
        run(["uv", "lock", "--quiet", *(["--check"] if workspace.tracks_lock else [])], root)
        self._graph = Graph(workspace)
        self._lock = Lock(workspace.read(LOCK))
        tools = self._lock.resolved(workspace.project.name, groups_only=True) if workspace.project else set()
        python = run(["uv", "python", "find", "--show-version"], root)
        self._common = [platform.system(), platform.machine(), python, sorted(tools)]
        self._passed = root / CACHE / CACHE_FORMAT
        self._passed.mkdir(parents=True, exist_ok=True)
        (root / CACHE / ".gitignore").write_text("*\n")

    def run_all(self, names: Iterable[str], tasks: Tasks, jobs: int | None) -> list[str]:
        """Print each task's outcome as it ends, and return those that failed."""
        # The largest packages start first, so that no core idles at the end.
        packages = sorted((self.workspace.packages[name] for name in names), key=lambda package: -len(package.files))
        work = [(package, task) for package in packages for task in tasks]
        pool = ThreadPoolExecutor(jobs or os.cpu_count())
        try:
            passed = list(pool.map(lambda item: self._passes(item[0], item[1], tasks[item[1]]), work))
        finally:
            pool.shutdown(cancel_futures=True)
        return [f"{package.name} {task}" for (package, task), ok in zip(work, passed, strict=True) if not ok]

    def _passes(self, package: Package, task: str, commands: list[list[str]]) -> bool:
        def report(outcome: str) -> None:
            print(f"{package.name} {task}: {outcome}\n", end="", flush=True)

        if task == "test" and not package.has_tests:
            report("no tests")
            return True
        key = self._key(package, commands)
        if self.use_cache and (self._passed / key).exists():
            report("skipped, passed before on the same inputs")
            return True
        started = time.monotonic()
        try:
            self._execute(package, commands)
        except Stop as failure:
            (self._passed / key).unlink(missing_ok=True)
            report(f"FAILED\n{failure}\n")
            return False
        # A file saved during the run may not be the one that passed.
        if key == self._key(package, commands):
            (self._passed / key).touch()
        report(f"passed in {time.monotonic() - started:.1f} s")
        return True

    def _execute(self, package: Package, commands: list[list[str]]) -> None:
        root = self.workspace.root
        with TemporaryDirectory() as temp:
            values = {"{name}": package.name, "{path}": package.path or ".", "{root}": str(root), "{temp}": temp}
            # `--all-groups` would bring in the root's groups, and hide what the package forgot to declare.
            own_environment = [*RUN.split(), *(f"--group={group}" for group in package.groups)]
            for command in commands:
                words = [*own_environment, *command[1:]] if command[0] == "{run}" else command
                for placeholder, value in values.items():
                    words = [word.replace(placeholder, value) for word in words]
                run(words, root / package.path)

    def _key(self, package: Package, commands: list[list[str]]) -> str:
        workspace = self.workspace
        files = [package.prefix + file for file in package.files] + list(filter(workspace.is_shared, workspace.loose))
        for name in self._graph.closure(package.name, tests=True):
            sibling = workspace.packages[name]
            files += [sibling.prefix + file for file in sibling.files if is_shipped(file)]
        resolved = sorted(self._lock.resolved(package.name))
        digest = hashlib.sha256(ascii([self._common, package.name, commands, resolved]).encode())
        for file in sorted(files):
            if (path := Path(workspace.root, file)).is_file():
                content = workspace.read(file)
                digest.update(ascii((file, len(content), os.access(path, os.X_OK))).encode() + content)
        return digest.hexdigest()
