"""Which models may be used, and how each provider is reached."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, HttpUrl, SecretStr

from skill_core import CommaSeparated, Settings
from skill_llm.models import MODEL_NAME


def _fit_for_a_header(secret: SecretStr) -> SecretStr:
    key = secret.get_secret_value().strip()
    if not re.fullmatch("[ -~]*", key):
        raise ValueError("must be the key alone, with no line breaks or non-ASCII characters")
    return SecretStr(key)


Key = Annotated[SecretStr, AfterValidator(_fit_for_a_header)]


class LlmSettings(Settings):
    model: str = Field(pattern=MODEL_NAME, description='The default model, as "provider:name".')
    allowed_models: CommaSeparated[str] = Field(
        [], description='Other models that a call may name; "*" matches any text.'
    )
    max_tokens: int = Field(4096, ge=1, description="The most tokens that one request may generate.")

    openai_api_key: Key | None = None
    openai_url: HttpUrl = HttpUrl("https://api.openai.com/v1")
    anthropic_api_key: Key | None = None
    anthropic_url: HttpUrl = HttpUrl("https://api.anthropic.com")
    gemini_api_key: Key | None = None
    gemini_url: HttpUrl = HttpUrl("https://generativelanguage.googleapis.com")
    ollama_api_key: Key | None = None
    ollama_url: HttpUrl = HttpUrl("http://127.0.0.1:11434/v1")
    compatible_api_key: Key | None = None
    compatible_url: HttpUrl | None = Field(None, description="The base URL of an OpenAI-compatible server.")
