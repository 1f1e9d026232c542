"""Ranking by shared words: BM25 over stems, and over character pairs where a script has no spaces."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import Stemmer

# Thai and Lao, kana, and the Han and Hangul blocks.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_RUN = re.compile(f"[{_UNSPACED}]+")
# Indic vowel signs are no word characters to `re`, but belong to their words.
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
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

_stems = Stemmer.Stemmer("english").stemWords


def terms(text: str) -> list[str]:
    """`GitHub` gives `github`, `git` and `hub`, since people write it either way."""
    pairs: list[str] = []
    pattern = _ASCII_WORD
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
        for run in _RUN.findall(text):
            pairs += [*run, *map(str.__add__, run, run[1:])]
        text, pattern = _RUN.sub(" ", text), _WORD
    if not text[1:].islower():
        text += " " + _HUMP.sub(" ", " ".join(_HUMPED.findall(text)))
    stems: list[str] = _stems([word for word in pattern.findall(text.casefold()) if word not in _STOP])
    return stems + pairs


class WordIndex:
    def __init__(self, texts: Iterable[str]) -> None:
        documents: Sequence[Counter[str]] = [Counter(terms(text)) for text in texts]
        average = sum(counts.total() for counts in documents) / (len(documents) or 1) or 1
        holders = Counter(term for counts in documents for term in counts)
        rarity = {term: math.log(1 + (len(documents) - n + 0.5) / (n + 0.5)) for term, n in holders.items()}
        self._weights: dict[str, dict[int, float]] = {term: {} for term in holders}
        for place, counts in enumerate(documents):
            damping = _K1 * (1 - _B + _B * counts.total() / average)
            for term, count in counts.items():
                self._weights[term][place] = rarity[term] * count / (count + damping)

    def scores(self, query: str) -> dict[int, float]:
        """By place, for the texts that share a term with the query."""
        found = sorted(filter(None, map(self._weights.get, dict.fromkeys(terms(query)))), key=len)
        scores = found.pop().copy() if found else {}
        for weights in found:
            for place, weight in weights.items():
                scores[place] = scores.get(place, 0.0) + weight
        return scores
