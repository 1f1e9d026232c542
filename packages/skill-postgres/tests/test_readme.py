import ast
import re
from pathlib import Path

from skill_postgres import PostgresSettings, execute

README = (Path(__file__).parents[1] / "README.md").read_text()


async def test_the_example_prints_what_it_shows(shared_url, monkeypatch, capsys):
    monkeypatch.setenv("SKILL_POSTGRES_URL", shared_url)
    [example] = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    await eval(compile(example, "README.md", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"#> (.*)", example)


def test_every_setting_and_error_code_is_listed():
    names = [name.upper() for name in PostgresSettings.model_fields] + [error.code for error in execute.contract.errors]
    assert [name for name in names if f"| `{name}` |" not in README] == []
