"""Installed skill packages, found by their entry points."""

from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from skill_core import Skill, skills_in
from skill_core.hosting import protect
from skill_orchestrator.catalog.source import Source


class Package(Source):
    """The entry point is named after its namespace, so one call imports one package."""

    def __init__(self, entry_point: EntryPoint) -> None:
        super().__init__(f"package {entry_point.value}")
        self.namespace = entry_point.name
        self._entry_point = entry_point

    async def read(self) -> None:
        loaded = self._entry_point.load()
        self.skills = [loaded] if isinstance(loaded, Skill) else skills_in(loaded)
        for folder in getattr(loaded, "__path__", ()):
            protect(Path(folder))


def installed_packages() -> list[Source]:
    return [Package(entry_point) for entry_point in entry_points(group="skills")]
