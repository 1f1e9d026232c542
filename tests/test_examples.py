"""The examples that need a service, run from their pages against servers on loopback."""

import json
import re
from pathlib import Path

import psycopg

from testbed.llm import ModelServer
from testbed.loopback import Reply
from testbed.postgres import Postgres
from testbed.s3 import Moto
from testbed.weather import OpenMeteo

EXAMPLES = Path(__file__).parent.parent / "docs/examples"


def example(page, monkeypatch, variables):
    """Save the page's file, set these variables in place of its own, and return its command."""
    text = (EXAMPLES / page).read_text()
    name, content = re.search(r"<!-- file: (.+?) -->\n```yaml\n(.*?)```", text, re.DOTALL).groups()
    Path(name).write_text(content)
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    return re.search(r"^skills run .*", text, re.MULTILINE)[0]


def test_the_support_follow_up_leaves_one_note_with_or_without_the_weather(shell, monkeypatch):
    with Moto() as s3, Postgres() as postgres, OpenMeteo() as sky:
        s3.client.create_bucket(Bucket="support")
        s3.client.put_object(Bucket="support", Key="tickets/1042.txt", Body=b"I was charged twice.")
        with psycopg.connect(postgres.url) as database:
            database.execute("""
                CREATE TABLE customers AS SELECT 'ada@example.com' AS email, 'Oslo' AS city, 'gold' AS plan;
                CREATE ROLE analyst LOGIN PASSWORD 'reads'; GRANT SELECT ON customers TO analyst
            """)
        url = re.sub(r"//[^@]*@", "//analyst:reads@", postgres.url)
        settings = {"SKILL_S3_ALLOW": "support/tickets/", "SKILL_POSTGRES_URL": url}
        command = example("support-follow-up.md", monkeypatch, s3.environment | sky.environment | settings)

        first, again = (json.loads(shell(command)) for _ in range(2))
        sky.script.extend([Reply(status=400)] * 5)
        shell(f"{command}-later")
        stranger = json.loads(shell(f"{command.replace('ada@', 'nobody@')}-stranger"))

    assert (again["value"], stranger["value"]) == (first["value"], {"contact": None, "note": None})
    contact = json.loads(shell(f"skills call crm.get type=contact id={first['value']['contact']} with_notes:=true"))
    notes = [note["text"].rpartition("\nWeather: ") for note in contact["value"]["notes"]]
    assert [note[0] for note in notes] == ["Ticket: I was charged twice.\nPlan: gold"] * 2
    assert sorted(note[2] == "unknown" for note in notes) == [False, True]


def test_keyword_extraction_asks_the_model_once_for_each_text(shell, monkeypatch):
    with ModelServer('{"keywords": ["invoice", "refund"]}') as models:
        settings = {"SKILL_LLM_MODEL": "ollama:llama3.2", "SKILL_LLM_OLLAMA_URL": models.settings["ollama_url"]}
        result = json.loads(shell(example("keywords.md", monkeypatch, settings)))
        assert len(models.requests) == 2
    assert result["value"] == {"keywords": [["invoice", "refund"]] * 2, "tokens": 14}
