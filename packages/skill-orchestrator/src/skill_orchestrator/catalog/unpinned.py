"""Which version a name without one means."""

from collections.abc import Mapping

from skill_core import Skill
from skill_core.hosting import choose
from skill_orchestrator.catalog.catalog import Catalog


def unpinned(catalog: Catalog, pins: Mapping[str, int], name: str) -> Skill:
    """The highest version, within the major that `pins` holds for it. Raises UnknownSkill if there is none."""
    versions = catalog.versions(name)
    return choose(f"{name}@{pins[name]}", versions) if name in pins else versions[-1]
