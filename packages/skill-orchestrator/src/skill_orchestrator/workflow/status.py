"""What is told of a run."""

from typing import Any, Literal

from pydantic import Field

from skill_core import Model

Status = Literal["queued", "running", "interrupted", "waiting", "paused", "unknown", "done", "failed", "cancelled"]


class RunStatus(Model):
    """One run of a workflow."""

    run_id: str
    workflow: str
    version: str
    caller: str
    status: Status = Field(description="done, failed and cancelled are final. waiting is for an approval.")
    stopping: Literal["pause", "cancel"] | None = Field(description="Set until the steps in flight have ended.")
    started: str | None
    updated: str | None
    steps: dict[str, str] = Field(description="What has become of each step that was reached.")
    value: Any = Field(description="The workflow's output, once it is done.")
    error: dict[str, Any] | None = Field(description="Why it failed or stopped.")
