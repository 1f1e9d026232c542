import asyncio
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import httpx2
import pexpect
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from skill_orchestrator import discover
from skill_orchestrator.workflow import Workflow

HELLO = (
    "p: {skill: people.get, with: {id: <<< inputs.id >>>}}",
    "g: {skill: people.greet, with: {name: <<< steps.p.name >>>}}",
)
KEYS = {"inputs": {"id": "integer"}, "output": "{hello: <<< steps.g >>>, email: <<< steps.p.email >>>}"}
ERASE = "w: {skill: ledger.write, with: {text: a}}", "e: {skill: ledger.erase, with: {text: <<< steps.w >>>}}"


def test_check_prints_findings_and_exits_by_them(cli, flow):
    path = flow(*HELLO, **KEYS)
    assert cli("check", path).json == {"ok": True, "findings": []}
    narrow = cli("check", path.name, "--scope", "people.get", terminal=True)
    assert (narrow.exit_code, narrow.stdout.startswith("flow.yaml:4: steps.g.skill: You may not")) == (1, True)


def test_run_prints_the_usual_result_or_the_findings(cli, flow):
    assert cli("run", flow(*HELLO, **KEYS), "id=2").json["value"] == {"hello": "dear P2", "email": None}
    assert cli("run", "flow.yaml", "id=x").json["error"]["code"] == "invalid_input"
    broken = cli("run", flow(*HELLO))
    assert (broken.exit_code, broken.json["error"]["details"]["findings"][0]["line"]) == (1, 3)
    assert "flow.yaml:3" in cli("run", "flow.yaml", terminal=True).stderr


def test_a_run_in_memory_does_not_import_the_store(flow):
    line = [sys.executable, "-X", "importtime", "-m", "skill_orchestrator", "run", flow(*HELLO, **KEYS), "id=1"]
    imported = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    assert ("jmespath" in imported, "sqlalchemy" in imported) == (True, False)


def test_a_dry_run_shows_the_steps_and_calls_nothing(cli, flow, ledger):
    path = flow(*ERASE, "s: {skill: ledger.read, with: {text: a}, if: false}")
    steps = {row["step"]: row for row in cli("run", path, "--dry-run").json["value"]["steps"]}
    assert [(steps[name]["stage"], steps[name]["approval"]) for name in "we"] == [(1, False), (2, True)]
    assert "destructive, approval" in cli("run", path, "--dry-run", terminal=True).stdout
    assert (steps["s"]["if"], ledger(), cli("runs").json) == (False, [], [])


def test_a_terminal_shows_live_progress_and_is_asked_for_approval(flow, ledger):
    with pexpect.spawn(sys.executable, ["-m", "skill_orchestrator", "run", str(flow(*ERASE))], timeout=90) as terminal:
        terminal.expect(r"Run \w+.*1 of 2 w: done.*Run it\?")
        terminal.sendline("y")
        terminal.expect(r"2 of 2 e: done.*applied=yes")
    assert ledger() == ["write a", "erase write:a"]


def test_an_operator_steers_runs(cli, flow, ledger):
    assert cli("runs", terminal=True).stdout == "No runs.\n"
    assert cli("run", flow(*ERASE), "--run-id", "r", "--background").json["status"] == "queued"
    assert cli("runs", "pause", "r").json["status"] == "paused"
    assert cli("runs", "resume", "r", "--background").json["status"] == "queued"
    Path("doubt-write-a").touch()
    assert cli("runs", "resume", "r").json["error"]["code"] == "outcome_unknown"
    assert "skills runs settle r" in cli("runs", "show", "r", terminal=True).stdout
    assert (
        cli("runs", "settle", "r").exit_code == cli("runs", "settle", "r", "--applied", "--value", "x").exit_code == 2
    )
    assert cli("runs", "settle", "r", "--applied", "--value", '"x"').json["status"] == "queued"
    shown = " ".join(cli("runs", "show", "r", terminal=True).stdout.split())
    assert ("skills runs resume r" in shown, "runs settle" in shown) == (True, False)
    assert cli("runs", "resume", "r", "--yes").json["ok"]
    assert ledger() == ["write a", "erase x"]
    assert cli("runs", "cancel", "r").json["status"] == "done"
    assert "workflow.flow" in cli("runs", "list", "--status", "done", terminal=True).stdout
    assert cli("runs", "prune", "--days", "0").json == {"deleted": 1}
    assert cli("runs", "resume", "r").exit_code == 1


def test_a_python_file_is_run_and_registered_like_yaml(cli, write):
    text = """
        from skill_orchestrator.workflow import Workflow
        flow = Workflow("team.hello")
        flow.output(flow.step("g", "people.greet", {"name": "Ada"}))
    """
    write("hello.py", text)
    assert cli("run", "hello.py").json["value"] == cli("call", "team.hello").json["value"] == "dear Ada"
    assert cli("check", "ledger.py").exit_code == 2
    assert "ZeroDivisionError" in cli("check", write("bad.py", "1 / 0")).stderr


async def test_a_workflow_is_a_skill_with_a_contract_made_from_its_steps(flow, write):
    flow(*HELLO, **KEYS, name="say-hello", version="2.1.0", description="Welcome a newcomer.")
    flow(*ERASE, name="clean")
    write("data.yaml", "just: data")
    built = Workflow("again")
    built.step("h", "workflow.say_hello@2", {"id": 1})
    async with discover(workflows=[built]) as skills:
        [found, *_] = await skills.search("welcome a newcomer")
        assert (found.name, found.version, found.effect) == ("workflow.say_hello", "2.1.0", "read")
        assert found.output["properties"]["email"] == {"anyOf": [{"type": "string"}, {"type": "null"}]}
        assert (await skills.resolve("workflow.clean")).effect == "destructive"
        assert (await skills.call("workflow.again")).ok
        assert skills.catalog.problems == {}


async def test_a_broken_workflow_is_reported_and_an_edit_is_picked_up(flow, write):
    flow("a: {skill: workflow.two}", name="one")
    flow("a: {skill: workflow.one}", name="two")
    flow("a: {skill: people.get}", name="Bad")
    write("torn.yaml", "steps: [")
    path = flow(*HELLO, **KEYS)
    async with discover() as skills:
        before = await skills.resolve("workflow.flow")
        problems = {Path(place).stem: reason for place, reason in skills.catalog.problems.items()}
        assert (sorted(problems), "call each other" in problems["two"]) == (["Bad", "one", "torn", "two"], True)
        flow("a: {skill: people.get, with: {id: 1}}", name="two")
        await skills.catalog.refresh()
        assert (await skills.call("workflow.one")).ok
        assert await skills.resolve("workflow.flow") is before
        path.unlink()
        await skills.catalog.refresh()
        assert (await skills.call("workflow.flow")).code == "unknown_skill"


def test_a_file_is_run_as_written_even_if_the_catalog_has_its_name(cli, flow, write):
    flow(*HELLO, **KEYS)
    other = write("drafts/flow.yaml", "name: flow\nsteps: {a: {skill: ledger.read, with: {text: a}}}\noutput: draft")
    assert cli("run", other).json["value"] == "draft"


def test_the_graph_shows_what_fits_requires_and_uses(cli, flow):
    flow(*HELLO, **KEYS)
    graph = cli("graph").json
    nodes = {node["id"]: node for node in graph["skills"]}
    assert nodes["people.get@1"]["workflows"] == ["workflow.flow@1"]
    assert nodes["vault.open@1"]["requires"]["settings"] == ["SKILL_VAULT_TOKEN"]
    fits = {"kind": "fits", "from": "people.get@1", "to": "people.greet@1", "fields": ["name"], "missing": []}
    assert fits in graph["edges"]
    drawn = cli("graph", "--format", "mermaid").stdout
    assert (drawn[:12], drawn.count("-->"), '[["workflow.flow@1"]]' in drawn) == ("flowchart LR", 2, True)


async def test_ctrl_c_lets_the_write_in_flight_finish_and_pauses_the_run(workflows, flow, ledger, spawn, until):
    Path("hold-write-a").touch()
    process = spawn("run", flow(*ERASE), "--run-id", "r", "--yes")
    await until(ledger)
    process.send_signal(signal.SIGINT)
    for _ in range(2):
        before = (await workflows.runs.get("r")).updated
        while (await workflows.runs.get("r")).updated == before:
            assert process.poll() is None
            await asyncio.sleep(0.05)
    Path("hold-write-a").unlink()
    assert process.wait() == 1
    run = await workflows.runs.get("r")
    assert (run.status, run.steps, ledger()) == ("paused", {"w": "done"}, ["write a"])


async def test_a_run_started_over_http_is_followed_over_mcp_on_another_replica(flow, spawn, until, monkeypatch):
    flow(*HELLO, ERASE[0], **KEYS)
    Path("hold-write-a").touch()
    monkeypatch.setenv("SKILLS_TOKEN", token := "t" * 32)
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        ports = [listener.getsockname()[1] for listener in (one, two)]
    first, second = (f"http://127.0.0.1:{port}" for port in ports)
    for port in ports:
        spawn("serve", "--port", port)
    headers = {"Authorization": f"Bearer {token}"}

    async with httpx.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:

        async def are_up():
            with suppress(httpx.ConnectError):
                return [await http.get(f"{url}/health") for url in (first, second)]

        await until(are_up)
        started = await http.post(f"{first}/skills/runs.start", json={"workflow": "workflow.flow", "inputs": {"id": 2}})
    run = started.json()["value"]
    assert run["status"] == "running"
    Path("hold-write-a").unlink()

    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{second}/mcp", http_client=http)) as mcp,
    ):

        async def result():
            return (await mcp.call_tool("runs_status", {"run_id": run["run_id"]})).structured_content["value"]

        assert await until(result) == {"hello": "dear P2", "email": None}
