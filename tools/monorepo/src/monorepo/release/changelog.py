"""Read and extend a package's CHANGELOG.md."""

import re
from datetime import date

from semantic_release import LevelBump, Version

from monorepo.release.history import Entry

FILE = "CHANGELOG.md"
RECORDED = re.compile(r"(?im)^#{1,2} +\[?v?(\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)\.\d+)?)(?![^\n]*unreleased)(?![\w.-])")
UNRELEASED = re.compile(r"(?ims)^## [^\n]*unreleased[^\n]*$(.*?)(?=^## |\Z)")
SECTION = re.compile(r"(?m)^(?=## )|\Z")
HEADINGS = {LevelBump.MAJOR: "Breaking changes", LevelBump.MINOR: "Features", LevelBump.PATCH: "Fixes and upkeep"}


def recorded_versions(text: str) -> list[str]:
    return RECORDED.findall(text)


def with_release(text: str, version: Version, entries: list[Entry], day: date) -> str:
    """The changelog with a new section, which takes over what was written under "Unreleased"."""
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n") or "# Changelog\n"
    place = UNRELEASED.search(text) or next(SECTION.finditer(text))
    blocks = [notes] if place.groups() and (notes := place[1].strip()) else []
    for level, heading in HEADINGS.items():
        # A commit's words stay on their line, and stay text.
        lines = dict.fromkeys(_as_text(entry.text) for entry in entries if entry.level is level)
        if lines:
            blocks.append(f"### {heading}\n\n" + "\n".join(f"- {line}" for line in lines))
    parts = [text[: place.start()], f"## {version} ({day})", *(blocks or ["- First release."]), text[place.end() :]]
    return ("\n\n".join(part.strip() for part in parts if part.strip()) + "\n").replace("\n", newline)


def _as_text(line: str) -> str:
    return re.sub(r"(`[^`]*`)|<", lambda match: match[1] or "&lt;", " ".join(line.split()))
