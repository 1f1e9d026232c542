"""Compare and log arguments without keeping them."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from skill_core._fields import File


def fingerprint(key: bytes, skill: str, args: Any) -> str:
    """A keyed hash. Key order, spacing and a default spelt out make no difference; a secret does."""
    text = json.dumps([skill, _canonical(args)], sort_keys=True)
    return hashlib.blake2b(text.encode(), key=key, digest_size=16).hexdigest()


def _canonical(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, BaseModel):
        fields, given = type(value).model_fields, value.model_fields_set
        # A null that was given is kept, since it often means "clear this".
        return {
            name: _canonical(item)
            for name, item in value
            if name in given and (item is None or name not in fields or item != fields[name].default)
        }
    if isinstance(value, Mapping):
        return {key if type(key) is str else repr(_canonical(key)): _canonical(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(json.dumps(_canonical(item), sort_keys=True) for item in value)
    if isinstance(value, File):
        return value._to_json()
    if hasattr(value, "get_secret_value"):
        return _canonical(value.get_secret_value())
    if dataclasses.is_dataclass(value):
        return {field.name: _canonical(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return to_jsonable_python(value, bytes_mode="hex", serialize_unknown=True)
