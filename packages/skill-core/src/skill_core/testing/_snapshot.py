"""A module's contracts.json: whether it is fresh, and rewriting it."""

import inspect
import os
from pathlib import Path
from types import ModuleType

from skill_core import skills_in
from skill_core._contract import dump_contracts
from skill_core.compare import UnreadableContracts, diff, load

_SHOWN = 20


def staleness(module: ModuleType) -> str | None:
    """What is wrong with the file, and the remedy."""
    path, text = _place(module), _text(module)
    if _holds(path, text):
        return None
    lines = [f"{path} is out of date.", *_changes(path, text)]
    return "\n".join([*lines, f"If that is intended, run: python -m skill_core.testing {module.__name__}"])


def rewrite(module: ModuleType) -> str:
    """Bring the file up to date, and say what changed."""
    path, text = _place(module), _text(module)
    if _holds(path, text):
        return f"{path} is up to date."
    changes = _changes(path, text) if path.exists() else []
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_bytes(text.encode())
    draft.replace(path)
    return "\n".join([f"Wrote {path}.", *changes])


def _place(module: ModuleType) -> Path:
    return Path(inspect.getfile(module)).with_name("contracts.json")


def _text(module: ModuleType) -> str:
    return dump_contracts(skill.contract for skill in skills_in(module))


def _holds(path: Path, text: str) -> bool:
    # Text mode, because git may have turned the line ends into CRLF.
    return path.exists() and path.read_text("utf-8-sig", errors="replace") == text


def _changes(path: Path, text: str) -> list[str]:
    try:
        changes = diff(load(path), load(text)).changes
    except UnreadableContracts as error:
        return [f"  {error}"]
    lines = [f"  {one.bump}: {f'{one.skill} {one.path}'.strip()}: {one.message}" for one in changes[:_SHOWN]]
    return lines + [f"  and {len(changes) - _SHOWN} more"] * (len(changes) > _SHOWN)
