from datetime import date

import pytest
from people import returning

from skill_core import Model, serialized


class Day(Model):
    day: date
    counts: list[float]


async def test_ready_json_is_sent_as_it_is_and_read_as_its_type():
    text = b'{"counts": [1.50], "day": "2027-01-02"}'
    result = await returning(Day, serialized(Day, text))()
    assert result.text == text
    assert result.value == Day(day=date(2027, 1, 2), counts=[1.5])
    assert result.unwrap() is result.value


async def test_ready_json_as_a_file_holds_it_is_sent_on_one_line():
    text = b'\xef\xbb\xbf{\r\n"counts": [],\r\n"day": "2027-01-02"\r\n}\n'
    result = await returning(Day, serialized(Day, text))()
    assert result.text == b'{"counts": [],"day": "2027-01-02"}'


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (b'{"day": "2027-01-02"}', "invalid_output"),
        (b'{"day": "soon", "counts": []}', "invalid_output"),
        (b'{"day": "2027-01-02", "counts": [NaN]}', "invalid_output"),
        (b'{"day": "2027-01-02", "counts": []}, "ok": false', "invalid_output"),
        (b'{"day": "\xff", "counts": []}', "invalid_output"),
        (b'{"day": "2027-01-02", "counts": [1\n2]}', "invalid_output"),
        (b'{"day": "2027-01-02", "counts": [%b1]}' % (b"1," * 100), "too_large"),
    ],
)
async def test_ready_json_is_held_to_the_contract(text, code):
    assert (await returning(Day, serialized(Day, text), max_output_bytes=100)()).code == code
