"""Walk two schemas in step and collect their differences.

Every pair of nodes is compared once, from a queue. No verdict waits on another, so recursion needs no special care and
shared definitions cost nothing twice: a change in one is reported at the shortest path to it.
"""

from collections import deque
from collections.abc import Iterable

from skill_core.compare._containers import CONTAINER_KEYWORDS, EXACT, Inner, Unnamed, container_differences
from skill_core.compare._difference import BOTH, NARROWER, WIDER, Difference, untouched
from skill_core.compare._notes import mark_differences, note_differences
from skill_core.compare._pairing import Branches
from skill_core.compare._scalars import SCALAR_KEYWORDS, covers, scalar_differences, type_difference
from skill_core.compare._shapes import READ, Document, Incomparable, Schema, Shape, by_kind

__all__ = ["Unnamed", "differences"]

_PLAIN = READ | SCALAR_KEYWORDS
_KNOWN = _PLAIN | CONTAINER_KEYWORDS
_VARIANT = {NARROWER: ("variant-removed", "allowed", "absent"), WIDER: ("variant-added", "absent", "allowed")}


def differences(old: Schema, new: Schema, path: str, unnamed: Unnamed, ways: int = BOTH) -> list[Difference]:
    """How `new` differs from `old`, in the directions `ways`. What cannot be compared differs in all of them."""
    walk = _Walk(old, new, unnamed)
    try:
        if not untouched(old, new, whole=True):
            walk.run(Inner(old, new, path), ways)
    except Incomparable as error:
        cause = str(error)
    except RecursionError:
        cause = "refers to itself in a circle, or is nested too deeply"
    except (ArithmeticError, AttributeError, TypeError, ValueError):
        cause = "is not valid JSON Schema"
    else:
        return [*walk.found]
    return [*walk.found, Difference("unclassified", walk.path or path, f"A schema here {cause}", "", "", BOTH)]


class _Walk:
    def __init__(self, old: Schema, new: Schema, unnamed: Unnamed) -> None:
        self.found: dict[Difference, None] = {}
        self.path = ""
        self._old, self._new = Document(old), Document(new)
        self._unnamed = unnamed
        self._nodes: set[int] = set()
        self._queue: deque[tuple[Inner, int]] = deque()
        # Each entry holds what it compared, so that the ids in its key are never reused.
        self._seen: dict[tuple[object, ...], object] = {}

    def run(self, start: Inner, ways: int) -> None:
        self._queue.append((start, ways))
        while self._queue:
            inner, ways = self._queue.popleft()
            self.path = inner.path
            (old, old_notes), (new, new_notes) = self._old.follow(inner.old), self._new.follow(inner.new)
            self._add(ways, note_differences(old_notes, new_notes, self.path, optional=inner.optional))
            if (pair := (id(old), id(new), ways)) not in self._seen:
                self._seen[pair] = old, new
                self._nodes.update(pair[:2])
                if not untouched(old, new):
                    self._unions(self._old.shapes(old), self._new.shapes(new), ways)
                # Only cycles of unequal length pair each node with many others.
                if len(self._seen) > 10_000 + 16 * len(self._nodes):
                    raise Incomparable("recurses too differently from the other")

    def _add(self, ways: int, found: Iterable[Difference]) -> None:
        for one in found:
            if ways == EXACT and (one.values or one.meaning):
                one = one._replace(rule="unclassified", values=BOTH if one.values else 0)
            elif ways in (NARROWER, WIDER):
                one = one._replace(values=one.values & ways, meaning=one.meaning & ways)
                if not (one.values or one.meaning):
                    continue
            self.found[one] = None

    def _unions(self, old: list[Shape], new: list[Shape], ways: int) -> None:
        if len(old) == len(new) == 1 and old[0].kind == new[0].kind and old[0].whole == new[0].whole:
            self._shapes(old[0], new[0], ways)
            return
        if retyped := type_difference(old, new, self.path):
            self._add(ways, [retyped])
        after = by_kind(new)
        for kind, before in by_kind(old).items():
            if kind not in after:
                continue
            if len(before) == len(after[kind]) == 1:
                self._branch(before[0], after[kind][0], ways)
            else:
                self._variants(Branches(self._old, before), Branches(self._new, after[kind]), ways)

    def _variants(self, old: Branches, new: Branches, ways: int) -> None:
        """Each old branch must fit a new one for nothing to be lost, and each new one an old for nothing gained."""
        forward, backward = old.partners(new), new.partners(old)
        for position, partner in enumerate(forward):
            if partner is not None and backward[partner] == position:
                self._branch(old.shapes[position], new.shapes[partner], ways)
        sides = (NARROWER, old, new, forward, backward), (WIDER, new, old, backward, forward)
        for way, own, others, partners, theirs in sides:
            rule, before, after = _VARIANT[way]
            alone = [own.shapes[position] for position, partner in enumerate(partners) if partner is None]
            covered = bool(alone) and covers(others.shapes, alone)
            for position, partner in enumerate(partners):
                if partner is not None and theirs[partner] == position:
                    continue
                values = way if partner is None and not covered else 0
                subject = f"The variant {own.label(position)}"
                self._add(ways, [Difference(rule, self.path, subject, before, after, values)])
                if partner is not None and ways & way:
                    pair = own.shapes[position], others.shapes[partner]
                    was, now = pair if way == NARROWER else pair[::-1]
                    self._branch(was, now, EXACT if ways == EXACT else way)

    def _branch(self, old: Shape, new: Shape, ways: int) -> None:
        if old.notes is not None and new.notes is not None:
            self._add(ways, note_differences(old.notes, new.notes, self.path, optional=True))
        pair = old.type, new.type, id(old.body), id(new.body), id(old.values), id(new.values), ways
        if pair not in self._seen:
            self._seen[pair] = old, new
            self._nodes.update(pair[2:4])
            self._shapes(old, new, ways)

    def _shapes(self, old: Shape, new: Shape, ways: int) -> None:
        self._add(ways, scalar_differences(old, new, self.path))
        if _PLAIN.issuperset(old.body) and _PLAIN.issuperset(new.body):
            return
        if marks := {*old.body, *new.body} - _KNOWN:
            self._add(ways, mark_differences(old.body, new.body, self.path, marks))
        unnamed = Unnamed.ANY if ways == EXACT else self._unnamed
        for one in container_differences(old, new, self.path, unnamed):
            if isinstance(one, Inner):
                self._queue.append((one, EXACT if one.exact else ways))
            else:
                self._add(ways, [one])
