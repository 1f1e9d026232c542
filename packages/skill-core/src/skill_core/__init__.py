"""Define typed skills for AI agents and call them with guards."""

from typing import TYPE_CHECKING, Any

from skill_core._call import Caller
from skill_core._context import Context
from skill_core._contract import Contract, Deprecation
from skill_core._define import skill
from skill_core._effect import Effect
from skill_core._errors import (
    ApprovalRequired,
    CallError,
    CircuitOpen,
    DefinitionError,
    Disabled,
    Forbidden,
    IdempotencyConflict,
    Internal,
    InvalidInput,
    InvalidOutput,
    NotConfigured,
    OutcomeUnknown,
    PartlyDone,
    RateLimited,
    SkillError,
    TimedOut,
    TooLarge,
    UnknownSkill,
)
from skill_core._fields import Code, File, Model
from skill_core._folders import SafeFolder, skills_home
from skill_core._resource import Resource, Use, resource
from skill_core._result import Failure, Result, Success
from skill_core._retry import Retry
from skill_core._runtime import Runtime
from skill_core._secrets import add_secret
from skill_core._serialized import serialized
from skill_core._skill import Skill, skills_in

if TYPE_CHECKING:
    from skill_core._settings_class import CommaSeparated, Settings

__all__ = [
    "ApprovalRequired",
    "CallError",
    "Caller",
    "CircuitOpen",
    "Code",
    "CommaSeparated",
    "Context",
    "Contract",
    "DefinitionError",
    "Deprecation",
    "Disabled",
    "Effect",
    "Failure",
    "File",
    "Forbidden",
    "IdempotencyConflict",
    "Internal",
    "InvalidInput",
    "InvalidOutput",
    "Model",
    "NotConfigured",
    "OutcomeUnknown",
    "PartlyDone",
    "RateLimited",
    "Resource",
    "Result",
    "Retry",
    "Runtime",
    "SafeFolder",
    "Settings",
    "Skill",
    "SkillError",
    "Success",
    "TimedOut",
    "TooLarge",
    "UnknownSkill",
    "Use",
    "add_secret",
    "resource",
    "serialized",
    "skill",
    "skills_home",
    "skills_in",
]

if not TYPE_CHECKING:  # pragma: no branch - hidden from type checkers, which would then accept any name

    def __getattr__(name: str) -> Any:
        if name not in ("CommaSeparated", "Settings"):
            raise AttributeError(f"module 'skill_core' has no attribute {name!r}")
        from skill_core import _settings_class

        return getattr(_settings_class, name)
