from datetime import date, timedelta
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AnyUrl, Field

from skill_core import Effect, Model, skill
from skill_core.testing._fuzz import fuzz
from skill_core.testing._inputs import invalid, valid


class Cat(Model):
    kind: Literal["cat"] = "cat"
    kittens: list["Cat"] = []


class Dog(Model):
    kind: Literal["dog"] = "dog"


@skill("pets.add", effect=Effect.READ)
async def add(
    pet: Annotated[Cat | Dog, Field(discriminator="kind")],
    pair: tuple[int, str],
    id: UUID,
    born: date,
    nap: timedelta,
    page: AnyUrl,
    extra: dict[str, Any],
) -> str:
    """Has every kind of field that hypothesis-jsonschema cannot read as pydantic writes it."""
    return str(page.host)


@skill("pets.find", effect=Effect.READ, examples=[{"name": "Tom", "code": "c0ffee"}])
async def find(name: Annotated[str, Field(pattern=r"^\p{L}+$")], code: str) -> str:
    """Has a pattern that Python cannot compile."""
    return code


def results(target, strategy):
    seen = []
    fuzz(lambda arguments: seen.append(target.blocking(arguments)), strategy, count=25, seed=0)
    return seen


def test_valid_inputs_are_valid_and_name_only_reserved_hosts():
    assert {result.unwrap() for result in results(add, valid(add.contract, {}))} == {"example.com", "example.org"}


def test_an_example_with_one_field_changed_gets_past_a_narrow_check():
    assert len({result.value for result in results(find, valid(find.contract, {})) if result.ok}) > 1


def test_most_invalid_inputs_are_refused():
    codes = [result.code for result in results(find, invalid(find.contract, {}))]
    assert codes.count("invalid_input") > len(codes) / 2
