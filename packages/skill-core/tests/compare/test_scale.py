"""Work is counted in function calls, which a busy machine does not change."""

import cProfile

import pytest

from skill_core.compare import mismatches


def reference(name):
    return {"$ref": f"#/$defs/{name}"}


def fields(properties):
    return {"type": "object", "properties": properties}


def wide(size, leaf):
    return fields({f"field{n}": {"type": leaf} for n in range(size)})


def doubling(size, leaf):
    """Written out, this would have 2**size leaves."""
    levels = {str(n): fields(dict.fromkeys("ab", reference(n + 1))) for n in range(size)}
    return reference(0) | {"$defs": levels | {str(size): {"type": leaf}}}


def ring(size, leaf):
    links = {str(n): fields({"next": reference((n + 1) % size), "value": {"type": leaf}}) for n in range(size)}
    return reference(0) | {"$defs": links}


def shared(size, leaf):
    uses = {f"use{n}": {"anyOf": [reference("big"), {"type": "null"}], "default": None} for n in range(size)}
    return fields(uses) | {"$defs": {"big": wide(size, leaf)}}


def union(size, leaf):
    branches = [fields({"kind": {"const": n}, "value": {"type": leaf}}) | {"required": ["kind"]} for n in range(size)]
    return {"oneOf": branches[::-1] if leaf == "number" else branches}


@pytest.mark.parametrize("build", [wide, doubling, ring, shared, union])
def test_ten_times_the_schema_is_ten_times_the_work(build):
    calls = []
    for size in 50, 500:
        narrow, broad = build(size, "integer"), build(size, "number")
        with cProfile.Profile() as profile:
            assert mismatches(narrow, broad) == []
        calls.append(sum(entry.callcount for entry in profile.getstats()))
    assert calls[1] < 11 * calls[0]


def test_a_change_thousands_of_levels_down_is_found_once_under_a_short_path():
    (found,) = mismatches(doubling(3000, "number"), doubling(3000, "integer"))
    assert found.rule == "type-narrowed"
    assert len(found.path) <= 240


def test_cycles_that_never_fall_into_step_are_refused():
    (found,) = mismatches(ring(211, "integer"), ring(223, "integer"))
    assert found.message == "A schema here recurses too differently from the other."
