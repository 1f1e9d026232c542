"""A loopback server that speaks the OpenAI, Anthropic and Gemini wire formats and always says the same thing."""

from typing import Any

from testbed.loopback import Loopback, Reply, Request

PROVIDERS = "openai", "anthropic", "gemini", "ollama", "compatible"
_FINISHES = {
    "stop": ("stop", "end_turn", "STOP"),
    "length": ("length", "max_tokens", "MAX_TOKENS"),
    "filtered": ("content_filter", "refusal", "SAFETY"),
}


class ModelServer(Loopback):
    """Every answer is `text`, ends for the reason `finish`, and counts 11 tokens in and 7 out."""

    def __init__(self, text: str = "Hello.", finish: str = "stop") -> None:
        super().__init__()
        self.text = text
        self.finish = finish

    @property
    def settings(self) -> dict[str, str]:
        """Point every provider here, so that no default address is left."""
        urls = {name: self.url if name in ("anthropic", "gemini") else f"{self.url}/v1" for name in PROVIDERS}
        keys = {f"{name}_api_key": f"key-for-{name}" for name in PROVIDERS[:3]}
        return {f"{name}_url": url for name, url in urls.items()} | keys

    def answer(self, request: Request) -> Reply:
        openai, anthropic, gemini = _FINISHES[self.finish]
        if request.path == "/v1/chat/completions":
            return Reply(chat_completion({"content": self.text}, openai))
        if request.path == "/v1/messages":
            return Reply(anthropic_message([{"type": "text", "text": self.text}], anthropic))
        if request.path.startswith("/v1beta/models/") and request.path.endswith(":generateContent"):
            return Reply(gemini_content([{"text": self.text}], gemini))
        return Reply(b"404 page not found", 404, {"Content-Type": "text/plain"})


def chat_completion(message: dict[str, Any], finish: str | None) -> dict[str, Any]:
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1_800_000_000,
        "model": "served",
        "choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}],
        "usage": {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18},
    }


def anthropic_message(blocks: list[dict[str, Any]], finish: str) -> dict[str, Any]:
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "served",
        "content": blocks,
        "stop_reason": finish,
        "usage": {"input_tokens": 8, "cache_read_input_tokens": 3, "output_tokens": 7},
    }


def gemini_content(parts: list[dict[str, Any]], finish: str) -> dict[str, Any]:
    usage = {"promptTokenCount": 11, "candidatesTokenCount": 5, "thoughtsTokenCount": 2, "totalTokenCount": 18}
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}],
        "modelVersion": "served",
        "usageMetadata": usage,
    }
