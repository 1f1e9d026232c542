"""Run shell commands in a sandbox, as skills for AI agents."""

from skill_shell.client import Shell, shell
from skill_shell.errors import SandboxFailed
from skill_shell.models import Command, Outcome
from skill_shell.settings import ShellSettings
from skill_shell.skills import execute, run

__all__ = ["Command", "Outcome", "SandboxFailed", "Shell", "ShellSettings", "execute", "run", "shell"]
