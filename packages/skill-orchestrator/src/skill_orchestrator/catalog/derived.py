"""Values that are worked out from a catalog, and kept until it changes."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from skill_orchestrator.catalog.catalog import Catalog

T = TypeVar("T")

_kept: WeakKeyDictionary[Catalog, dict[object, Any]] = WeakKeyDictionary()


def derived(catalog: Catalog, make: Callable[[Catalog], T]) -> T:
    """`make(catalog)`, made once. It must not hold on to the catalog."""
    if (kept := _kept.get(catalog)) is None:
        kept = _kept[catalog] = {}
        catalog.listeners.append(kept.clear)
    value: T = kept[make] if make in kept else kept.setdefault(make, make(catalog))
    return value
