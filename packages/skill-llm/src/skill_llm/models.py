"""What the llm skills take and give."""

from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator

from skill_core import Model

MODEL_NAME = r"^(openai|anthropic|gemini|ollama|compatible):[A-Za-z0-9][A-Za-z0-9_.:/@+-]{0,199}$"


class Message(Model):
    role: Literal["system", "user", "assistant"]
    content: str = Field(min_length=1)


class Options(Model):
    model: str | None = Field(
        default=None,
        max_length=220,
        description='As "provider:name", such as "ollama:llama3.2". Leave it out to use the configured model.',
    )
    temperature: float | None = Field(default=None, ge=0, le=2, description="Lower is more repeatable.")
    max_tokens: int | None = Field(
        default=None, ge=1, description="The most tokens to generate. Leave it out to use the configured ceiling."
    )


class Conversation(Options):
    messages: list[Message] = Field(min_length=1, description="Oldest first, ending with a user message.")

    @field_validator("messages")
    @classmethod
    def _ends_with_the_user(cls, messages: list[Message]) -> list[Message]:
        if messages[-1].role != "user":
            raise ValueError("the last message must have the role user")
        return messages


class ExtractionRequest(Options):
    # The alias is there because pydantic's models already have an attribute called `schema`.
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    text: str = Field(min_length=1, description="The text to read.")
    json_schema: dict[str, Any] = Field(
        alias="schema", description='The JSON Schema that the value must fit. A $ref must start with "#/" or be "#".'
    )
    instructions: str | None = Field(default=None, description="What to look for, beyond what the schema says.")


class Usage(Model):
    input_tokens: int = Field(description="Cached tokens included. 0 if the server does not count.")
    output_tokens: int = Field(description="Reasoning tokens included. 0 if the server does not count.")


class Answer(Model):
    provider: str
    model: str = Field(description="The model that answered, as the provider names it.")
    usage: Usage


class Completion(Answer):
    content: str
    finish_reason: Literal["stop", "length", "other"] = Field(description="length means that content is cut short.")


class Extraction(Answer):
    value: Any = Field(description="A value that fits the schema.")
