import pytest
from markdown_it import MarkdownIt
from offered_skills import relay

from skill_orchestrator.cli.docs_pages import reference_pages


@pytest.fixture
def skills(cli, write):
    file = write("mine.py", "from offered_skills import add, get, save, shoot, unconfigured")
    return lambda *arguments, **options: cli("--load", file, *arguments, **options)


def test_search_prints_hits_for_programs_and_for_people(skills):
    hit = {"name": "notes.add", "version": "1.0.0", "description": "Write down a note.", "effect": "write"}
    assert skills("search", "take", "notes", "--effect", "write").json == [hit]
    assert "screen.shoot" in skills("search", "--gives", "file", terminal=True).stdout
    assert "No skill fits" in skills("search", "submarine", terminal=True).stdout
    assert skills("search").exit_code == 2


def test_tools_prints_definitions_and_names_what_it_left_out(skills):
    result = skills("tools", "--format", "openai", "--strict")
    assert [tool["function"]["strict"] for tool in result.json] == [True] * 4
    assert result.stderr.count("vault.open@1") == 1
    assert "SKILL_VAULT_TOKEN" in result.stderr


def test_tools_can_be_narrowed_made_compact_or_put_in_a_prompt(skills):
    result = skills("tools", "--format", "anthropic", "people")
    assert ([tool["name"] for tool in result.json], result.stderr) == (["people_get", "people_save"], "")
    assert len(skills("tools", "--format", "openai-responses", "--compact").json) == 3
    assert '"name":"notes_add"' in skills("tools", "--format", "prompt").stdout
    assert "No skill fits peeple" in skills("tools", "--format", "gemini", "peeple").stderr


def test_docs_spell_out_nested_fields_errors_and_settings(skills, project):
    assert skills("docs").json["pages"] == ["README.md", "notes.md", "people.md", "screen.md", "vault.md"]
    text = "".join(path.read_text() for path in (project / "docs/reference").iterdir())
    for line in [
        "| [`people.get`](people.md#peopleget-100) | 1.0.0 | read | Fetch one person by id. |",
        "| `address.city` | string | Required. Length at least 1. Matches `^[A-Z]`. |",
        '| `colour` | `"red"` or `"blue"` | The favourite. Default: `"red"`. |',
        "| `tree.children` | list of Tree | Required. |",
        "| `files` | list of file |  |",
        "| `people.missing` | Nobody has this id. |",
        "| `SKILL_VAULT_TOKEN` | Required. |",
    ]:
        assert line in text


def test_docs_notice_drift_and_touch_only_their_own_files(skills, project, write):
    mine = write("out/guide.md", "Mine.")
    skills("docs", "--out", "out", "--cli")
    assert "## skills contract dump" in (project / "out/command-line.md").read_text()
    page = project / "out/people.md"
    page.write_bytes(b"\xef\xbb\xbf" + page.read_bytes().replace(b"\n", b"\r\n"))
    assert "up to date" in skills("docs", "--out", "out", "--cli", "--check", terminal=True).stdout
    drift = skills("docs", "people", "--out", "out", "--check", terminal=True)
    assert (drift.exit_code, "notes.md" in drift.stdout, (project / "out/notes.md").exists()) == (1, True, True)
    skills("docs", "people", "--out", "out")
    assert sorted(path.name for path in mine.parent.iterdir()) == ["README.md", "guide.md", "people.md"]

    write("out/notes.md", "Mine too.")
    assert "was not written by this command" in skills("docs", "--out", "out").stderr
    assert (project / "out/notes.md").read_text() == "Mine too."
    assert "Not a directory" in skills("docs", "--out", "out/guide.md/below").stderr


def test_text_in_a_contract_stays_text_on_its_page():
    trick = "<script>x</script> | [a](b) *c* _d_ `<e>|`\n\n# f\n\n```python\ng\n```\n\n1. h\n\n---"
    field = {"type": "string", "description": trick, "default": "`|\n"}
    source = relay("a.b", trick, input={"properties": {"x|`y": field}}, examples=({"x": "```"},), deprecated={})
    html = MarkdownIt("commonmark").enable("table").render(reference_pages([source.contract])["a.md"])
    for tag in ("<script", "<a ", "<em>", "<e>", "<ol", "<hr", "language-python", "<h1>f"):
        assert tag not in html
    assert "<td><code>x|`y</code></td>" in html
    assert "<strong>Deprecated.</strong>" in html
