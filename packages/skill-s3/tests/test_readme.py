import ast
import re
from pathlib import Path

import skill_s3
from skill_core import skills_in

README = (Path(__file__).parents[1] / "README.md").read_text()


async def test_the_example_prints_what_it_shows(monkeypatch, capsys, moto):
    monkeypatch.setenv("SKILL_S3_ALLOW", re.search(r"SKILL_S3_ALLOW=(\S+)", README)[1])
    moto.client.delete_object(Bucket="reports", Key="2027/q1.csv")
    example = re.search(r"```python\n(.*?)```", README, re.DOTALL)[1]
    await eval(compile(example, "README.md", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"#> (.*)", example)


def test_the_tables_name_every_skill_and_error_code():
    skills = skills_in(skill_s3)
    codes = {error.code for skill in skills for error in skill.contract.errors}
    assert set(re.findall(r"^\| `(s3\.\w+)`", README, re.MULTILINE)) == codes | {skill.name for skill in skills}
