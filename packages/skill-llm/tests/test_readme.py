import re
from pathlib import Path


def test_the_readme_example_prints_what_it_shows(server, monkeypatch, capsys):
    server.text = '{"total": 310.50}'
    monkeypatch.setenv("SKILL_LLM_MODEL", "ollama:llama3.2")
    monkeypatch.setenv("SKILL_LLM_OLLAMA_URL", server.settings["ollama_url"])
    example = (Path(__file__).parents[1] / "README.md").read_text().split("```python")[1].partition("```")[0]
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall("#> (.*)", example)
