"""One contract over language model providers, as skills for AI agents."""

from skill_llm.client import language_models
from skill_llm.errors import (
    ContentFiltered,
    ContextTooLong,
    ModelNotAllowed,
    ModelNotFound,
    RateLimited,
    Rejected,
    SchemaMismatch,
    Truncated,
    Unauthorised,
    Unavailable,
)
from skill_llm.models import Completion, Conversation, Extraction, ExtractionRequest, Message, Usage
from skill_llm.settings import LlmSettings
from skill_llm.skills import complete, extract

__all__ = [
    "Completion",
    "ContentFiltered",
    "ContextTooLong",
    "Conversation",
    "Extraction",
    "ExtractionRequest",
    "LlmSettings",
    "Message",
    "ModelNotAllowed",
    "ModelNotFound",
    "RateLimited",
    "Rejected",
    "SchemaMismatch",
    "Truncated",
    "Unauthorised",
    "Unavailable",
    "Usage",
    "complete",
    "extract",
    "language_models",
]
