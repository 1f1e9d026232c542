"""What the shell skills raise. A command that fails is a result, never an error."""

from skill_core import SkillError


class SandboxFailed(SkillError):
    """The sandbox could not be set up or kept running. The command is not at fault; tell the operator."""

    code = "shell.sandbox_failed"
