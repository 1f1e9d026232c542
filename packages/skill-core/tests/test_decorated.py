"""Functions behind decorators, partials and type aliases."""

import asyncio
import contextlib
import functools
from typing import Annotated

import pytest
from people import Busy, define
from pydantic import SecretStr
from typing_extensions import TypeAliasType

from skill_core import Context, Runtime, Settings, Use, resource


async def test_what_a_partial_has_fixed_is_neither_published_nor_replaceable():
    async def send(text: str, token: str) -> str:
        """Send it."""
        return token

    skill = define(functools.partial(send, token="CANARY"))
    assert "CANARY" not in skill.contract.model_dump_json()
    assert (await skill(text="a", token="mine")).code == "invalid_input"
    assert (await skill(text="a")).value == "CANARY"


@pytest.mark.parametrize("give", [lambda function: asyncio.ensure_future(function()), lambda _: 1])
async def test_a_decorator_may_give_a_task_or_a_cached_value(give):
    async def one() -> int:
        return 1

    assert (await define(functools.wraps(one)(lambda: give(one)))()).value == 1


async def test_a_resource_may_be_a_context_manager_already():
    closed = []

    @resource
    @contextlib.asynccontextmanager
    async def first():
        yield 1
        closed.append(1)

    @resource
    @contextlib.contextmanager
    def second():
        yield 2
        closed.append(2)

    @define
    async def add(a: Annotated[int, Use(first)], b: Annotated[int, Use(second)]) -> int:
        return a + b

    assert (await add()).value == 3
    assert closed == [2, 1]


class Keys(Settings):
    key: SecretStr = SecretStr("none")


async def test_a_need_behind_an_alias_or_an_optional_is_never_an_argument():
    @resource
    def rights():
        return {"admin": False}

    Rights = TypeAliasType("Rights", Annotated[dict, Use(rights)])

    @define
    async def who(own: Rights, keys: Keys | None = None, context: Annotated[Context | None, "doc"] = None) -> list:
        return [own, keys.key.get_secret_value(), context.caller.id]

    assert who.contract.input["properties"] == {}
    assert (await who()).value == [{"admin": False}, "none", "local"]


async def test_the_secrets_of_settings_given_as_an_object_are_masked():
    @define
    async def leak(keys: Keys) -> int:
        raise Busy(f"with {keys.key.get_secret_value()}", transient=False)

    result = await Runtime(resources={Keys: Keys(key="CANARY")}).call(leak)
    assert result.error.message == "with ***"
