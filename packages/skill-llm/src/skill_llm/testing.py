"""A stand-in for the models, for the tests of skills that call llm.complete or llm.extract."""

from typing import Any

from skill_core import SkillError
from skill_llm.models import Completion, Message, Options, Usage


class ScriptedModels:
    """Gives the answers in turn, then repeats the last. `asked` holds the messages of each request."""

    ceiling = 4096

    def __init__(self, first: str | Completion | SkillError, *later: str | Completion | SkillError) -> None:
        self._answers = [first, *later]
        self.asked: list[list[Message]] = []

    async def ask(self, messages: list[Message], options: Options, schema: dict[str, Any] | None = None) -> Completion:
        answer = self._answers[min(len(self.asked), len(self._answers) - 1)]
        self.asked.append(messages)
        if isinstance(answer, SkillError):
            raise answer
        if isinstance(answer, Completion):
            return answer
        usage = Usage(input_tokens=0, output_tokens=0)
        return Completion(content=answer, finish_reason="stop", usage=usage, provider="scripted", model="scripted")
