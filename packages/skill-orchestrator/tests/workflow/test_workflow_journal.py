"""What is saved before a step may start, and what a stint that has lost its run may still do."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from skill_core import Context, Effect, Retry, SkillError, skill
from skill_core.hosting import call_of
from skill_orchestrator import Orchestrator
from skill_orchestrator.store import runs
from skill_orchestrator.workflow import Workflow, Workflows
from skill_orchestrator.workflow.durable import Durable


def chain(*skills, **keys):
    flow = Workflow("chain", durable=True, **keys)
    for index, one in enumerate(skills):
        flow.step(f"s{index}", one, needs=[f"s{index - 1}"] if index else [])
    return flow


async def test_reads_go_on_while_the_journal_is_behind_and_a_write_waits_for_it(monkeypatch, until):
    from dbos import DBOS

    made, opened, write_stream = [], threading.Event(), DBOS.write_stream
    monkeypatch.setattr(DBOS, "write_stream", lambda *arguments: opened.wait(60) and write_stream(*arguments))
    monkeypatch.setattr("skill_orchestrator.workflow.steps.QUICK_SECONDS", 60)

    @skill("probe.read", effect=Effect.READ)
    async def read() -> None:
        """Read."""
        made.append("read")

    @skill("probe.write", effect=Effect.WRITE)
    async def write() -> None:
        """Write."""
        made.append("write" if opened.is_set() else "early write")

    async with Orchestrator([read, write]) as skills:
        running = asyncio.create_task(Workflows(skills).run(chain(read, read, write)))
        await until(lambda: len(made) >= 2)
        await asyncio.sleep(0.1)
        opened.set()
        assert ((await running).code, made) == ("ok", ["read", "read", "write"])


async def test_a_stint_that_was_taken_over_can_record_nothing_more(workflows, flow):
    from skill_orchestrator.workflow.checkpoints import Checkpoints

    await workflows.run(flow("a: {skill: ledger.write, with: {text: a}}"))
    slow, new = (Checkpoints(SimpleNamespace(id="r", uid="u", stint=stint, void=0), None, None) for stint in (1, 2))
    await slow.open()
    slow.record("a", {"value": 1}, keyed=False)
    assert await slow.saved()
    await new.open()
    slow.record("b", {"value": 2}, keyed=False)
    assert (new.known, await slow.admits(writes=True)) == ({"a": {"value": 1}}, False)
    await slow.close()
    await new.close()


async def test_a_holder_that_wakes_to_a_cancelled_run_starts_no_write(monkeypatch):
    made = []
    # It stands still, and so does not renew its lease.
    monkeypatch.setattr("skill_orchestrator.workflow.stint.Stint._beat", lambda _: asyncio.sleep(0))

    @skill("probe.write", effect=Effect.WRITE)
    async def write() -> None:
        """Write."""
        made.append("write")
        await asyncio.sleep(0.1)
        await skills.store.run(lambda tx: runs.change(tx, runs.find(tx, "r"), lease=0))
        await workflows.runs.cancel("r")

    async with Orchestrator([write]) as skills:
        workflows, Durable.of(skills).lease = Workflows(skills), 0.1
        monkeypatch.setattr(skills.store, "run", lambda work, *_, run=skills.store.run, **how: run(work, **how))
        assert ((await workflows.run(chain(write, write), run_id="r")).code, made) == ("run.cancelled", ["write"])


async def test_no_tag_of_its_own_costs_a_write_its_key():
    keys = []

    @skill("probe.write", effect=Effect.WRITE, tags=["workflow", "durable"])
    async def write(ctx: Context) -> None:
        """Write."""
        keys.append(ctx.idempotency_key)

    async with Orchestrator([write]) as skills:
        await Workflows(skills).run(chain(write), run_id="r")
    assert keys == ["run:r:s0"]


async def test_a_fallback_does_not_cover_an_idempotent_write_that_may_have_been_made():
    class Lost(SkillError):
        """No answer came."""

        code, uncertain = "probe.lost", True

    @skill("probe.put", effect=Effect.IDEMPOTENT, errors=Lost, retry=Retry(attempts=1))
    async def put() -> None:
        """Put."""
        raise Lost()

    (inner := Workflow("inner")).step("put", put, fallback=None)
    async with Orchestrator([put]) as skills:
        workflows = Workflows(skills)
        _, nested = await workflows.prepare(inner)
    async with Orchestrator([put, nested]) as skills:
        result = await Workflows(skills).run(chain(nested), run_id="r")
        assert (result.code, result.meta["applied"]) == ("partly_done", "unknown")
        assert (await Workflows(skills).runs.get("r")).status == "failed"


@pytest.mark.parametrize("durable", [False, True])
async def test_the_time_that_an_approver_takes_is_not_the_step_s(durable):
    @skill("probe.erase", effect=Effect.DESTRUCTIVE, timeout=30)
    async def erase(ctx: Context) -> float:
        """Give the seconds from this call's start to its deadline."""
        return call_of(ctx).deadline - call_of(ctx).started

    async def approve(request):
        return await asyncio.sleep(0.05, True)

    (flow := Workflow("flow", durable=durable)).output(flow.step("erase", erase))
    async with Orchestrator([erase], approve=approve) as skills:
        assert (await Workflows(skills).run(flow)).value > 30.04
