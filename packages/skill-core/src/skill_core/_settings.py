"""Name, describe and load settings."""

import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any, get_args
from weakref import WeakKeyDictionary

from pydantic import BaseModel, ValidationError

from skill_core._contract import Setting
from skill_core._errors import NotConfigured
from skill_core._secrets import add_secret

Sections = Mapping[str, Mapping[str, Any]]

_namespaces: WeakKeyDictionary[type, str] = WeakKeyDictionary()


def is_settings(annotation: Any) -> bool:
    library = sys.modules.get("pydantic_settings")
    return library is not None and isinstance(annotation, type) and issubclass(annotation, library.BaseSettings)


def bind(kind: Any, namespace: str) -> None:
    """Give a settings class its namespace, unless it has one."""
    named = re.fullmatch(r"skill_(\w+)_", kind.model_config["env_prefix"].lower())
    _namespaces.setdefault(kind, named[1] if named else namespace)


def _prefix(kind: Any) -> str:
    return str(kind.model_config["env_prefix"] or f"SKILL_{_namespaces[kind]}_").upper()


def _variable(kind: Any, name: str) -> str:
    if name not in kind.model_fields:
        # Pydantic reports a field that has an alias by that alias, which is the whole variable.
        return name.upper()
    alias = kind.model_fields[name].validation_alias
    return (alias if isinstance(alias, str) else _prefix(kind) + name).upper()


def describe(kind: Any) -> Iterator[Setting]:
    for name, field in kind.model_fields.items():
        yield Setting(
            name=_variable(kind, name),
            description=field.description or "",
            required=field.is_required(),
            secret=_holds_secret(field.annotation),
        )


def _holds_secret(annotation: Any) -> bool:
    return hasattr(annotation, "get_secret_value") or any(map(_holds_secret, get_args(annotation)))


def load(kind: Any, given: Sections, defaults: Sections) -> Any:
    """What is `given` wins over the environment, which wins over `defaults`. Raises NotConfigured."""
    from pydantic_settings import EnvSettingsSource, SettingsError

    namespace, prefix = _namespaces[kind], _prefix(kind)
    above, below = given.get(namespace, {}), defaults.get(namespace, {})
    _refuse_unknown(namespace, {*above, *below})
    try:
        values = _merge(_merge(below, EnvSettingsSource(kind, env_prefix=prefix)()), above)
        others = {*above, *below} - kind.model_fields.keys()
        settings = kind(_env_prefix=prefix, **{key: value for key, value in values.items() if key not in others})
    except SettingsError as error:
        raise NotConfigured(f'A {prefix}* variable must be JSON, such as ["a", "b"]: {error}.') from None
    except ValidationError as error:
        raise _refusal(kind, error) from None
    add_secrets(settings)
    return settings


def _merge(below: Any, above: Any) -> Any:
    if isinstance(below, Mapping) and isinstance(above, Mapping):
        return {**below, **{key: _merge(below.get(key), value) for key, value in above.items()}}
    return above


def _refuse_unknown(namespace: str, keys: set[str]) -> None:
    kinds: list[Any] = [kind for kind, owner in _namespaces.items() if owner == namespace]
    known = {name for kind in kinds for name in kind.model_fields}
    if unknown := sorted(keys - known):
        raise NotConfigured(f"settings.{namespace} has no {', '.join(unknown)}. It has {', '.join(sorted(known))}.")


def _refusal(kind: Any, error: ValidationError) -> NotConfigured:
    missing, sentences = [], []
    for finding in error.errors(include_input=False):
        name = _variable(kind, str(finding["loc"][0])) if finding["loc"] else _prefix(kind) + "*"
        if finding["type"] == "missing" and len(finding["loc"]) == 1:
            missing.append(name)
        else:
            sentences.append(f"{name}: {finding['msg'].removeprefix('Value error, ').rstrip('.')}.")
    opening = [f"Ask the operator to set {', '.join(missing)}."] if missing else []
    return NotConfigured(" ".join(opening + sentences), details={"missing": missing})


def add_secrets(value: Any) -> None:
    if hasattr(value, "get_secret_value"):
        secret = value.get_secret_value()
        add_secret(secret.decode(errors="replace") if isinstance(secret, bytes) else str(secret))
    elif isinstance(value, BaseModel | Mapping):
        add_secrets(list(dict(value).values()))
    elif isinstance(value, list | tuple | set):
        for item in value:
            add_secrets(item)
