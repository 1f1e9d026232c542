"""Find skills by what they do."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from skill_core import Skill, TooLarge
from skill_core.hosting import Schema, in_thread, subschemas
from skill_orchestrator.catalog.catalog import Catalog
from skill_orchestrator.catalog.derived import derived
from skill_orchestrator.catalog.search_words import WordIndex
from skill_orchestrator.extras import needs_extra

if TYPE_CHECKING:
    from skill_orchestrator.catalog.search_meaning import MeaningIndex

LONGEST_QUERY = 10_000


class _Index:
    def __init__(self, catalog: Catalog) -> None:
        self.skills = list(catalog)
        self.words = WordIndex(" ".join([s.name, s.description, *s.tags, *s.intents]) for s in self.skills)
        self.exact: dict[str, list[int]] = {}
        for place, skill in enumerate(self.skills):
            for name in (skill.name, skill.tool_name):
                self.exact.setdefault(name, []).append(place)
        self.meaning: MeaningIndex | None = None

    def embed(self) -> "MeaningIndex":
        with needs_extra("semantic"):
            from skill_orchestrator.catalog.search_meaning import MeaningIndex

        return MeaningIndex(self.skills)


async def ranked(catalog: Catalog, query: str, semantic: bool = False) -> Iterator[Skill]:
    """Every version of the skills that fit, best first. A blank query fits them all."""
    if len(query) > LONGEST_QUERY:
        raise TooLarge(f"The query is over {LONGEST_QUERY:,} characters. Shorten it.", details={"limit": LONGEST_QUERY})
    await catalog.load()
    index = derived(catalog, _Index)
    if not (query := query.strip()) or not index.skills:
        return iter(index.skills)
    scores = index.words.scores(query)
    if semantic:
        meaning = index.meaning = index.meaning or await in_thread(index.embed)
        order = await in_thread(lambda: meaning.order(query, scores))
    else:
        order = sorted(scores, key=scores.__getitem__, reverse=True)
    if named := index.exact.get(query):
        order = [*named, *(place for place in order if place not in named)]
    return map(index.skills.__getitem__, order)


def mentions(schema: Schema, kind: str) -> bool:
    """Whether a schema has a field, model, format or JSON type of this name. `file` and `code` are types too."""
    kind = kind.casefold()
    for node in subschemas(schema):
        types = [node["type"]] if isinstance(node.get("type"), str) else node.get("type", ())
        names = [*types, node.get("format", ""), *node.get("properties", ()), *node.get("$defs", ())]
        if node.get(f"x-{kind}") is True or kind in map(str.casefold, names):
            return True
    return False
