"""What the formats have in common."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from skill_core import File
from skill_orchestrator.adapters.tool import Tool

Message = dict[str, Any]

PDF = "application/pdf"
_VIEWABLE = ("image/png", "image/jpeg", "image/webp", PDF)
# As base64 this is 5 MB, the lowest of the providers' limits on one image.
_LARGEST_FILE = 3_750_000
_MOST_FILES = 8


@dataclass(slots=True)
class ToolCall:
    """`refusal` is why it must not run."""

    id: str | None
    name: str
    args: Any
    refusal: str | None = None


@dataclass(slots=True)
class Answer:
    call: ToolCall
    ok: bool
    text: str
    files: Sequence[File] = ()


def _copies(definitions: list[Message]) -> list[Message]:
    return [*map(dict.copy, definitions)]


class Format(NamedTuple):
    """`define` takes the tools, whether to be strict, and a place to say which it left out and why.

    `read` gives the model's own messages and its calls. `restore` undoes what a strict definition did to arguments.
    `copies` gives definitions that share nothing but their schemas.
    """

    define: Callable[[Sequence[Tool], bool, dict[str, str]], list[Message]]
    read: Callable[[Any], tuple[list[Message], list[ToolCall]]]
    write: Callable[[Sequence[Answer]], list[Message]]
    restore: Callable[[Tool, Any], Any] | None = None
    copies: Callable[[list[Message]], list[Message]] = _copies


def part(holder: Any, key: str) -> Any:
    """One field of an SDK's object, or of the same as plain JSON."""
    return holder.get(key) if isinstance(holder, dict) else vars(holder).get(key)


def plain(item: Any) -> Message:
    """An SDK's object as the JSON that its API takes back."""
    if isinstance(item, dict):
        return item
    local = getattr(type(item), "__api_exclude__", None)
    data: Message = item.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=local, warnings=False)
    return data


def cut_short(call: ToolCall) -> ToolCall:
    """What is left of its arguments may be valid, and still not be what the model meant."""
    return replace(call, refusal="Your reply ran out of tokens inside this call, so it was not run. Send it again.")


def viewable(files: Sequence[File]) -> list[File]:
    """The files that every provider takes. Any other would fail the whole request."""
    return [file for file in files if file.media_type in _VIEWABLE and 0 < len(file.data) <= _LARGEST_FILE][
        :_MOST_FILES
    ]


def encoded(file: File) -> str:
    return base64.b64encode(file.data).decode()


def data_url(file: File) -> str:
    return f"data:{file.media_type};base64,{encoded(file)}"


def pdf_name(file: File) -> str:
    return file.name or "document.pdf"
