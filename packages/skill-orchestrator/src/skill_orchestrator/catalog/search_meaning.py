"""Ranking by meaning, mixed with the ranking by words."""

from collections.abc import Mapping, Sequence

import numpy as np

from skill_core import Skill
from skill_orchestrator.catalog.search_model import Vectors, embedder, unit

_SHARE_OF_MEANING = 0.8


class MeaningIndex:
    """A skill's vector is the mean of those of its description and its intents."""

    def __init__(self, skills: Sequence[Skill]) -> None:
        self._model = embedder()
        groups = [[f"{s.tool_name.replace('_', ' ')}: {s.description}", *s.intents] for s in skills]
        vectors = self._model.embed_all([text for group in groups for text in group])
        self._vectors = unit(np.add.reduceat(vectors, np.cumsum([0, *map(len, groups[:-1])])))

    def order(self, query: str, by_words: Mapping[int, float]) -> list[int]:
        words = np.zeros(len(self._vectors), np.float32)
        words[list(by_words)] = list(by_words.values())
        share = _SHARE_OF_MEANING
        if self._model.english_only and (letters := [char for char in query if char.isalpha()]):
            # The model makes noise of other scripts, so there the words decide.
            share *= max(0.01, sum(map(str.isascii, letters)) / len(letters))
        scores = share * _standard(self._vectors @ self._model.embed(query)) + (1 - share) * _standard(words)
        order: list[int] = np.argsort(-scores, kind="stable").tolist()
        return order


def _standard(scores: Vectors) -> Vectors:
    """Scores in units of their own spread, so that the two kinds can be added."""
    scaled: Vectors = scores / (scores.std() or 1)
    return scaled
