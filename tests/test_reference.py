from pathlib import Path
from shlex import quote

REFERENCE = Path(__file__).parents[1] / "docs/reference"


def test_the_reference_pages_are_what_the_contracts_and_commands_say_today(shell):
    printed = shell(f"skills docs --cli --check --out {quote(str(REFERENCE))}", check=False)
    assert '"stale": []' in printed, "Run `uv run skills docs --cli`."
