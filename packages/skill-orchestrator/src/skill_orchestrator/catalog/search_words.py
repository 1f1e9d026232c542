"""Ranking by shared words: BM25 over stems, and over character pairs where a script has no spaces."""

import math
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from heapq import nlargest
from operator import itemgetter

import Stemmer  # type: ignore[import-not-found]

# Thai and Lao, kana, and the Han and Hangul blocks.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_RUN = re.compile(f"[{_UNSPACED}]+")
# Indic vowel signs are no word characters to `re`, but belong to their words.
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])+")
_ASCII_BREAKS = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256)).lower()
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ANY_HUMP = re.compile(r"[A-Z](?<=[A-Za-z][A-Z])")
_HUMPED = re.compile(r"\b[A-Za-z][a-z]*+[A-Z]++[a-z][A-Za-z]*")
_ACCENTS = re.compile("[\u0300-\u036f]")

# English function words, and what is left of a contraction.
_STOP_WORDS = """a about after again also am an and any are as at be because been before being both but by can could d
did do does doing don during each for from further had has have having he her here hers him his how i if in into is it
its itself just ll m may me might mine more most much must my myself no nor not of on once only or other our ours own
please re s same shall she should so some such t than that the their theirs them then there these they this those
through to too until us ve very was we were what when where whether which while who whom whose why will with would you
your yours yourself"""
_STOP = frozenset(_STOP_WORDS.split())

# BM25's customary constants: how fast repeats stop counting, and how much length counts against a text.
_K1, _B = 1.2, 0.75
# Most searches read no further than this.
_FEW = 8

_stems = Stemmer.Stemmer("english").stemWords
_highest = itemgetter(0)


def terms(text: str) -> list[str]:
    """`GitHub` gives `github`, `git` and `hub`, since people write it either way."""
    pairs: list[str] = []
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
        for run in _RUN.findall(text):
            pairs += [*run, *map(str.__add__, run, run[1:])]
        text = _RUN.sub(" ", text)
    if _ANY_HUMP.search(text):
        text += " " + _HUMP.sub(" ", " ".join(_HUMPED.findall(text)))
    words = (
        text.encode().translate(_ASCII_BREAKS).decode().split() if text.isascii() else _WORD.findall(text.casefold())
    )
    stems: list[str] = _stems([word for word in words if word not in _STOP])
    return stems + pairs


class WordIndex:
    def __init__(self, texts: Iterable[str]) -> None:
        # For each term, the place of a text once for each time that it occurs there.
        self._places: dict[str, list[int]] = defaultdict(list)
        lengths = []
        for place, found in enumerate(map(terms, texts)):
            lengths.append(len(found))
            for term in found:
                self._places[term].append(place)
        average = sum(lengths) / (len(lengths) or 1) or 1
        self._damping = [_K1 * (1 - _B + _B * length / average) for length in lengths]
        self._weighed: dict[str, tuple[float, dict[int, float]]] = {}

    def order(self, query: str) -> Iterator[int]:
        """The places of the texts that share a term with the query, best first."""
        few = self.scores(query, _FEW)
        yield from sorted(few, key=few.__getitem__, reverse=True)[:_FEW]
        if len(few) >= _FEW:
            every = self.scores(query)
            yield from sorted(every, key=every.__getitem__, reverse=True)[_FEW:]

    def scores(self, query: str, best: int = sys.maxsize) -> dict[int, float]:
        """By place, without some of the texts that are not among the `best`.

        This is MaxScore: the telling terms come first, and the common ones are looked up only for texts still in reach.
        """
        known = self._weighed
        found = [known.get(term) or self._weigh(term) for term in dict.fromkeys(terms(query)) if term in self._places]
        found.sort(key=_highest, reverse=True)
        # The margin is for rounding.
        to_gain = sum(map(_highest, found)) + 1e-9
        scores: dict[int, float] = {}
        for highest, weights in found:
            if best <= len(scores) < len(weights) and (least := nlargest(best, scores.values())[-1] - to_gain) > 0:
                scores = {place: score + weights.get(place, 0.0) for place, score in scores.items() if score >= least}
            else:
                for place, weight in weights.items():
                    scores[place] = scores.get(place, 0.0) + weight
            to_gain -= highest
        return scores

    def _weigh(self, term: str) -> tuple[float, dict[int, float]]:
        """The term's highest weight, and its weight in each text."""
        counts, damping = Counter(self._places[term]), self._damping
        rarity = math.log(1 + (len(damping) - len(counts) + 0.5) / (len(counts) + 0.5))
        weights = {place: rarity * n / (n + damping[place]) for place, n in counts.items()}
        return self._weighed.setdefault(term, (max(weights.values()), weights))
