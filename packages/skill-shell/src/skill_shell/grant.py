"""What the commands of one skill may reach and use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skill_shell.settings import ShellSettings


@dataclass(frozen=True)
class Grant:
    """The settings give the limits and the read-only folders. The rest may be less than they allow."""

    settings: ShellSettings
    workspace: Path | None = None
    network: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    secrets: Sequence[str] = ()
    """Values to mask in the output."""
