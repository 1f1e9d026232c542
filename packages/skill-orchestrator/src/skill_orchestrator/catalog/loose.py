"""Skills in Python files that belong to no package."""

import importlib
import os
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from skill_core import Skill, skills_in
from skill_core.hosting import protect
from skill_orchestrator.catalog.source import Source, explain

Stamp = tuple[int, int]
Reader = Callable[[Path], Sequence[Skill]]

_stamps: dict[Path, Stamp] = {}


class Loose(Source):
    """One file, or those directly in a folder. `readers` turn a file into skills, by its suffix."""

    def __init__(self, path: Path, readers: dict[str, Reader] | None = None) -> None:
        super().__init__(str(path))
        protect(path)
        self._path = path.resolve()
        self._readers = {".py": read_python, **(readers or {})}
        self._seen: dict[Path, Stamp] = {}
        self._by_file: dict[Path, Sequence[Skill]] = {}

    async def read(self) -> None:
        files = self._files()
        for path, stamp in files.items():
            # A file that failed may have failed on its neighbour, so it gets another try.
            if self._seen.get(path) != stamp or str(path) in self.problems:
                self.problems.pop(str(path), None)
                try:
                    self._by_file[path] = self._reader(path)(path)
                except (Exception, SystemExit) as error:
                    self.problems[str(path)] = explain(error, str(path))
        for path in self._seen.keys() - files.keys():
            self._by_file.pop(path, None)
            self.problems.pop(str(path), None)
        self._seen = files
        self.skills = [skill for skills in self._by_file.values() for skill in skills]

    def changed(self) -> bool:
        return self._files() != self._seen

    def _reader(self, path: Path) -> Reader:
        if path.suffix not in self._readers:
            raise ValueError(f"skills are read only from {', '.join(self._readers)} files")
        return self._readers[path.suffix]

    def _files(self) -> dict[Path, Stamp]:
        paths = [self._path]
        if self._path.is_dir():
            paths = [
                path
                for path in sorted(self._path.iterdir())
                if path.suffix in self._readers and not path.name.startswith(("_", ".", "test_", "conftest."))
            ]
        return {path: stamp for path in paths if (stamp := _stamp(path))}


def _stamp(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def read_python(path: Path) -> list[Skill]:
    """Import a file as a script would be: its neighbours can be imported by name."""
    # Appended, so that a file called `email.py` cannot hide the real module.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    importlib.invalidate_caches()
    name = path.stem if _owns_its_name(path) else f"loose_{os.fsencode(path).hex()}"
    stamp = _stamp(path) or (0, 0)
    # A neighbour may have imported it already, and a second copy would define every skill twice.
    if name not in sys.modules or _stamps.setdefault(path, stamp) != stamp:
        _execute(name, path)
        _stamps[path] = stamp
    return skills_in(sys.modules[name])


def _owns_its_name(path: Path) -> bool:
    if path.stem in sys.modules:
        return getattr(sys.modules[path.stem], "__file__", None) == str(path)
    return path.stem.isidentifier() and getattr(find_spec(path.stem), "origin", None) == str(path)


def _execute(name: str, path: Path) -> None:
    spec = spec_from_file_location(name, path)
    assert spec is not None
    before: ModuleType | None = sys.modules.get(name)
    module = sys.modules[name] = module_from_spec(spec)
    try:
        # Not through the loader, whose bytecode cache misses an edit made within the same second.
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        if before:
            sys.modules[name] = before
        raise
