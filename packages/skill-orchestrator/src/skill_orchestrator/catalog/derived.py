"""Values that are worked out from a catalog, and kept until it changes."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from skill_orchestrator.catalog.catalog import Catalog

T = TypeVar("T")

_kept: WeakKeyDictionary[Catalog, dict[object, Any]] = WeakKeyDictionary()


def derived(catalog: Catalog, make: Callable[..., T], *settings: Any) -> T:
    """`make(catalog, *settings)`, made once for each `make`. It must not hold on to the catalog."""
    if (kept := _kept.get(catalog)) is None:
        kept = _kept[catalog] = {}
        catalog.listeners.append(kept.clear)
    if (found := kept.get(make)) is None or found[0] != settings:
        found = kept[make] = settings, make(catalog, *settings)
    value: T = found[1]
    return value
