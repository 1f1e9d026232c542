"""One command, with everything it may reach and use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_shell.settings import ShellSettings


@dataclass(frozen=True)
class Job:
    """`workspace` and `network` are what this call is granted, which may be less than the settings allow."""

    command: str
    settings: ShellSettings
    args: Sequence[str]
    stdin: bytes
    env: Mapping[str, str]
    workspace: Path | None = None
    network: bool = False
    secrets: Sequence[str] = ()
    """Values to mask in the output."""
