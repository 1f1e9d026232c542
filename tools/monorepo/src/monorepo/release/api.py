"""The least bump that a package's Python API demands, as griffe reads it. No code is run."""

import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import griffe
from semantic_release import LevelBump

from monorepo.release.contracts import Finding

logging.getLogger("griffe").addHandler(logging.NullHandler())

Member = griffe.Object | griffe.Alias


def compare_api(module: str, old: Path, new: Path, public: list[str]) -> list[Finding]:
    """Compare one module's folders or files. `public`, if not empty, lists the only modules that count."""
    with warnings.catch_warnings(action="ignore"):
        before = _load(module, old, public)
        if before is None:
            return []
        after = _load(module, new, public)
        if after is None:
            return [Finding(LevelBump.MAJOR, f"{module}: Public module was removed")]
        breaks = [_sentence(breakage) for breakage in griffe.find_breaking_changes(before, after)]
        added = set(_exports(after)) - set(_exports(before))
    return [
        *(Finding(LevelBump.MAJOR, text) for text in breaks),
        *(Finding(LevelBump.MINOR, f"{path} is new") for path in sorted(added)),
    ]


def _load(module: str, place: Path, public: list[str]) -> Member | None:
    if not place.exists():
        return None
    try:
        loaded = griffe.load(
            module, search_paths=[place.parents[module.count(".")]], try_relative_path=False, allow_inspection=False
        )
    except (ImportError, griffe.GriffeError):
        return None
    if public:
        _keep_only(loaded, public)
    return loaded


def _submodules(module: Member) -> list[Member]:
    return [member for member in module.members.values() if not member.is_alias and member.is_module]


def _keep_only(module: Member, public: list[str]) -> None:
    for child in _submodules(module):
        child.public = any(f"{name}.".startswith(f"{child.path}.") for name in public)
        _keep_only(child, public)


def _exports(module: Member) -> Iterator[str]:
    """The names in each public module's `__all__`. A helper that a fix brings along is not a feature."""
    yield from (f"{module.path}.{name}" for name in module.exports or () if isinstance(name, str))
    for child in _submodules(module):
        if child.is_public:
            yield from _exports(child)


def _sentence(breakage: griffe.Breakage) -> str:
    values = (breakage.old_value, breakage.new_value)
    parameter = next((f"({value.name})" for value in values if isinstance(value, griffe.Parameter)), "")
    return f"{breakage.obj.path}{parameter}: {breakage.kind.value}"
