import json
import os
import subprocess
import sys

import click
import pexpect
import pytest

SHOP = r'''
import os
from typing import Annotated, Any, Literal
from pydantic import SecretStr
from skill_core import *

class Closed(SkillError):
    """The shop is closed."""
    code = "shop.closed"

class ShopSettings(Settings):
    url: str
    token: SecretStr

@resource
def till(settings: ShopSettings):
    return settings.url

@resource
def shelf():
    return None

@shelf.health_check
def stocked(_):
    raise OSError("the shelf is empty")

class Order(Model):
    count: int = 1
    size: Literal["s", "m"] = "s"
    extra: dict[str, Any] = {}

@skill("shop.echo", effect=Effect.READ, errors=Closed, tags="plain", examples=[{"count": 2}],
       deprecated=Deprecation(successor="shop.pay"))
def echo(args: Order, context: Context) -> Order:
    """Give back the [bold]order[/bold]."""
    context.progress(1, 2, "half")
    if args.count == 0:
        raise Closed("Closed \x1b[2J", details={"opens": 9})
    if args.count < 0:
        raise KeyError("the hidden cause")
    return args

@skill("shop.pay", effect=Effect.READ)
def pay(url: Annotated[str, Use(till)]) -> str:
    """Pay."""
    return url

@skill("shop.stock", effect=Effect.READ)
def stock(_: Annotated[None, Use(shelf)]) -> None:
    """Count the stock."""
    print("noise")
    os.write(1, b"raw noise")
'''


@pytest.fixture(autouse=True)
def shop(write):
    write("shop.py", SHOP)
    write("skills.toml", 'load = ["shop.py"]')


def test_arguments_are_text_json_and_paths_on_top_of_a_file(cli, project):
    (project / "in.json").write_bytes(b'\xef\xbb\xbf{"size": "m", "extra": {"z": 0}}\r\n')
    result = cli("call", "shop.echo", "count=3", "extra.a.b=x=1", "extra.n:=[1]", "extra.t=[1]", "--input", "in.json")
    assert result.json["value"] == {"count": 3, "size": "m", "extra": {"z": 0, "a": {"b": "x=1"}, "n": [1], "t": "[1]"}}
    assert cli("call", "shop.echo", "--input", "-", input='{"count": 5}').json["value"]["count"] == 5


@pytest.mark.parametrize(
    ("arguments", "stdin", "words"),
    [
        (["count"], None, "key=text"),
        (["count=1", "count=2"], None, "given twice"),
        (["extra.a=1", "extra:={}"], None, "given twice"),
        (["count:=one"], None, "not JSON"),
        (["--timeout", "nan"], None, "not a number of seconds"),
        (["a=1", "--input", "-"], "[]", "JSON object"),
        (["a.b=1", "--input", "-"], '{"a": 1}', "not an object"),
        (["--input", "-"], "{}".encode("utf-16"), "UTF-8"),
    ],
)
def test_wrong_usage_exits_2_with_the_remedy(cli, arguments, stdin, words):
    result = cli("call", "shop.echo", *arguments, input=stdin)
    assert (result.exit_code, words in result.stderr) == (2, True)


@pytest.mark.parametrize("group", ["keys", "runs"])
@pytest.mark.parametrize("value", ["NaN", "[" * 5000, "one"], ids=["NaN", "deep", "text"])
def test_a_settled_value_must_be_json(cli, group, value):
    result = cli(group, "settle", "any", "--applied", "--value", value)
    assert (result.exit_code, "--value is not JSON" in result.stderr) == (2, True)


def test_a_long_decimal_keeps_its_digits(cli, one_skill):
    file = one_skill("sum.py", "sum.up", "f'{n} {near}'", "n: __import__('decimal').Decimal, near: float")
    result = cli("--load", file, "call", "sum.up", "n:=98765432109876543.21", "near:=0.1000000000000000055")
    assert result.json["value"] == "98765432109876543.21 0.1"


def test_a_failure_exits_1_and_only_debug_shows_an_exception(cli):
    result = cli("call", "shop.echo", "count=-1")
    assert (result.exit_code, result.json["error"]["code"]) == (1, "internal")
    assert "hidden cause" not in result.output
    assert "KeyError: 'the hidden cause'" in cli("call", "shop.echo", "count=-1", "--debug").stderr


def test_a_terminal_gets_text_for_people_in_which_text_stays_text(cli):
    assert '"count": 1' in click.unstyle(cli("call", "shop.echo", terminal=True).stdout)
    assert "shop.closed: Closed \\x1b[2J" in cli("call", "shop.echo", "count=0", terminal=True).stdout
    assert "--debug" in cli("call", "shop.echo", "count=-1", terminal=True).stdout
    assert "[bold]order[/bold]" in cli("list", terminal=True).stdout
    assert "No skills" in cli("list", "--tag", "none", terminal=True).stdout
    described = cli("describe", "shop.echo", terminal=True).stdout
    assert all(words in described for words in ('"s" | "m"', "shop.closed", "Successor: shop.pay", '{"count": 2}'))
    assert "SKILL_SHOP_TOKEN" in cli("describe", "shop.pay", terminal=True).stdout
    assert "1 of 3 skills are ready" in cli("doctor", terminal=True).stdout
    assert cli("--json", "call", "shop.echo", terminal=True).json["ok"]


def test_list_and_describe_give_json_when_piped(cli):
    assert [(row["name"], row["ready"]) for row in cli("list").json] == [
        ("shop.echo", True),
        ("shop.pay", False),
        ("shop.stock", True),
    ]
    assert cli("describe", "shop.echo@1").json["errors"][0]["code"] == "shop.closed"
    assert "Did you mean shop.echo" in cli("describe", "shop.eco").stderr
    assert all(name in cli("--help").stdout for name in ("call", "doctor", "lock"))
    assert cli("cal").exit_code == 2


def test_doctor_reports_everything_at_once(cli, write):
    write("bad.py", "import nothing_here")
    write("skills.toml", 'load = ["shop.py", "bad.py"]\n[settings.shpo]\n[[policy]]\nmatch = "sohp.*"')
    result = cli("doctor")
    assert (result.exit_code, result.json["healthy"]) == (1, ["shop.echo"])
    for words in ("nothing_here", "SKILL_SHOP_URL, SKILL_SHOP_TOKEN", "the shelf is empty", "shpo", "sohp"):
        assert words in result.stdout
    assert cli("doctor", "nothing").exit_code == 2


def test_settings_come_from_the_file_and_the_environment_wins(cli, write, project, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    write("skills.toml", 'load = ["shop.py"]\n[settings.shop]\nurl = "file"\ntoken = "secret"')
    assert cli("call", "shop.pay").json["value"] == "file"
    assert cli("doctor", "shop.pay").exit_code == 0
    (project / "env").write_bytes(b"\xef\xbb\xbfSKILL_SHOP_URL=a${b}\r\n")
    assert cli("--env-file", "env", "call", "shop.pay").json["value"] == "a${b}"
    (project / "env").write_bytes("A=1".encode("utf-16"))
    assert cli("--env-file", "env", "list").exit_code == 2


def test_what_a_skill_prints_stays_out_of_the_json():
    done = subprocess.run(
        [sys.executable, "-m", "skill_orchestrator", "call", "shop.stock"], capture_output=True, text=True
    )
    assert json.loads(done.stdout)["ok"]
    assert "raw noise" in done.stderr


def test_the_repl_awaits_at_the_top_level(cli):
    lines = [
        "r = await shop.echo(count=4)",
        "r.value.count",
        "1 / 0",
        "for n in (7, 8):",
        "    print(n)",
        "",
        "shop.pay()",
    ]
    printed = cli("repl", input="\n".join(lines) + "\n").stdout.splitlines()
    assert printed[:4] == ["4", "ZeroDivisionError: division by zero", "7", "8"]
    assert printed[4].startswith("Failure(not_configured")


def test_the_repl_completes_names_on_a_real_terminal(write):
    environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    write("skills.toml", 'load = ["shop.py"]\ninstalled = false')
    child = pexpect.spawn(sys.executable, ["-m", "skill_orchestrator", "repl"], env=environment, timeout=30)
    child.expect(">>>")
    child.send("await shop.pa")
    child.expect("Pay")
    child.send("\t()\r")
    child.expect("not_configured")
    child.expect(">>>")
    for endless in "await __import__('asyncio').sleep(99)", "__import__('time').sleep(99)":
        child.send(f"print(6 * 7, 'busy') or {endless}\r")
        child.expect("42 busy")
        child.sendintr()
        child.expect("KeyboardInterrupt")
        child.expect(">>>")
    child.sendeof()
    child.expect(pexpect.EOF)
    child.close()
    assert child.exitstatus == 0


@pytest.mark.parametrize("workspace", [True, False])
def test_a_new_package_goes_where_it_belongs_with_its_contracts(cli, write, project, workspace):
    if workspace:
        write("pyproject.toml", '[tool.uv.workspace]\nmembers = ["packages/*"]')
        (project / "packages/skill-core").mkdir(parents=True)
    folder = project / ("packages" if workspace else "") / "skill-front-desk"
    assert cli("new", "front-desk").json["path"] == str(folder)
    assert ("workspace = true" in (folder / "pyproject.toml").read_text()) == workspace
    assert cli("new", "front-desk").exit_code == cli("new", "Bad Name").exit_code == 2
    assert (
        json.loads((folder / "src/skill_front_desk/contracts.json").read_text())["skills"][0]["name"]
        == "front_desk.greet"
    )


def test_a_new_package_is_not_begun_under_a_broken_project_file(cli, write, project):
    write("pyproject.toml", "[tool")
    assert "pyproject.toml is not valid TOML" in cli("new", "front-desk").stderr
    assert not (project / "skill-front-desk").exists()


@pytest.mark.skipif(sys.platform == "darwin", reason="Its environment is UTF-8 in every locale.")
def test_an_env_file_that_the_locale_cannot_hold_is_not_blamed_on_its_encoding(write):
    command = [sys.executable, "-m", "skill_orchestrator", "--env-file", write("a.env", "WORD=blåbær"), "list"]
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, "locale" in done.stderr) == (2, True)
