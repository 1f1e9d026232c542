"""Values as Python callers give them: plain data, or data with other objects in it."""

import marshal
from collections.abc import Iterator
from operator import is_not
from typing import Any

from pydantic import BaseModel


def is_plain(value: Any) -> bool:
    """Whether it is made of built-in types alone. Marshal refuses any other, far sooner than a walk in Python."""
    try:
        marshal.dumps(value)
    except ValueError:
        return False
    return True


def without_iterators(value: Any, in_models: bool) -> Any:
    """The value with a list for each iterator in it, so that it can be read twice. Only what holds one is copied."""
    if isinstance(value, dict | list | tuple):
        given = value.values() if isinstance(value, dict) else value
        items = [without_iterators(item, in_models) for item in given]
        if any(map(is_not, given, items)):
            return dict(zip(value, items, strict=True)) if isinstance(value, dict) else items
    elif isinstance(value, BaseModel):
        if in_models and (fields := without_iterators(vars(value), in_models)) is not vars(value):
            value = value.model_copy()
            vars(value).update(fields)
    elif isinstance(value, Iterator):
        return without_iterators(list(value), in_models)
    return value
