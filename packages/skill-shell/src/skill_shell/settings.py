"""`SKILL_SHELL_*`: what commands may reach and use."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import ByteSize, Field, SecretStr, model_validator

from skill_core import CommaSeparated, SafeFolder, Settings
from skill_shell.models import check_variables

MIB = 1 << 20


class ShellSettings(Settings):
    """What commands may reach and use."""

    read_only: CommaSeparated[SafeFolder] = Field(
        default=[], description="Folders that commands may read, comma-separated."
    )
    workspace: SafeFolder | None = Field(
        default=None, description="The folder that shell.exec starts in and may change."
    )
    network: bool = Field(default=False, description="Whether shell.exec may use the network, loopback included.")
    env: dict[str, str] = Field(default={}, description="Variables for shell.exec, as a JSON object.")
    secrets: dict[str, Annotated[SecretStr, Field(min_length=4)]] = Field(
        default={}, description="More variables for shell.exec, whose values are masked in its output."
    )
    sandbox: Literal["auto", "bubblewrap", "landlock", "none"] = Field(
        default="auto", description="Which sandbox to use. Only shell.exec honours none."
    )
    max_output: ByteSize = Field(default=ByteSize(10_000), ge=100, le=MIB, description="Bytes kept of each stream.")
    max_memory: ByteSize = Field(default=ByteSize(2048 * MIB), ge=16 * MIB, description="Memory of one command.")
    max_file_size: ByteSize = Field(default=ByteSize(1024 * MIB), ge=1024, description="Size of any file written.")
    max_scratch: ByteSize = Field(default=ByteSize(1024 * MIB), ge=MIB, description="Size of the scratch folder.")
    max_cpu_seconds: int = Field(default=120, ge=1, description="CPU time of any one process.")
    max_processes: int = Field(default=256, ge=4, description="Processes and threads of one command.")
    # A running command holds ten descriptors, and the usual limit is 1,024.
    concurrency: int = Field(default=50, ge=1, description="Commands that run at once; others wait.")

    @property
    def variables(self) -> dict[str, str]:
        """What `shell.exec` finds in its environment."""
        return self.env | {name: value.get_secret_value() for name, value in self.secrets.items()}

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_variables(self.variables)
        temp = Path(tempfile.gettempdir()).resolve()
        for folder in filter(None, [*self.read_only, self.workspace]):
            if temp.is_relative_to(folder):
                raise ValueError(f"{folder} holds the temporary files of other calls and programs: name a subfolder")
            if self.workspace in folder.parents:
                raise ValueError(f"{folder} lies in the workspace, so it cannot be kept read-only")
        return self
