"""Host skills for AI agents."""

from skill_orchestrator.host.config import Config, ConfigError
from skill_orchestrator.host.discover import discover
from skill_orchestrator.orchestrator import Orchestrator
from skill_orchestrator.policy.rules import Policy

__all__ = ["Config", "ConfigError", "Orchestrator", "Policy", "discover"]
