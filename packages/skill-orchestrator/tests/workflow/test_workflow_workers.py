"""Three workers on PostgreSQL, killed at random."""

import asyncio
import os
import random
from collections import Counter
from contextlib import nullcontext, suppress
from pathlib import Path

from skill_core import InvalidInput
from skill_orchestrator import discover
from skill_orchestrator.store.schema import runs as table
from skill_orchestrator.workflow import Workflows
from testbed.postgres import Postgres

RUNS = 200
KILLS = int(os.environ.get("KILLS", "4"))


def branch(name, seconds):
    read = f'{{text: "{name}${{{{ inputs.n }}}}", seconds: {seconds}}}'
    write = f"{{text: <<< steps.{name} >>>, page: <<< steps.{name} >>>, seconds: 0.05}}"
    return f"{name}: {{skill: ledger.read, with: {read}}}", f"{name}w: {{skill: ledger.write, with: {write}}}"


async def test_no_run_is_lost_no_write_is_made_twice_and_no_result_is_swapped(flow, ledger, spawn, until, monkeypatch):
    join = 'join: {skill: ledger.write, with: {text: "${{ steps.aw }}+${{ steps.bw }}", page: <<< steps.a >>>}}'
    flow(*branch("a", 0.1), *branch("b", 0.02), join, inputs={"n": "integer"}, output="<<< steps.join >>>")
    joined = [f"write:read:a{n}+write:read:b{n}" for n in range(RUNS)]
    writes = [{"aw": f"read:a{n}", "bw": f"read:b{n}", "join": joined[n]} for n in range(RUNS)]
    chance, settled = random.Random(8), Counter()

    with Path("skills.toml").open("a") as config:
        config.write('[[policy]]\nmatch = "ledger.write"\ntimeout = 5\n')

    with Postgres() as server:
        monkeypatch.setenv("SKILLS_STORE", server.url)
        workers = [spawn("worker", "--lease", 2, "--concurrency", 6) for _ in range(3)]
        async with discover() as skills:
            runs = Workflows(skills).runs
            await asyncio.gather(
                *(runs.start("workflow.flow", {"n": n}, run_id=f"{n}", here=False) for n in range(RUNS))
            )
            for calls in sorted(chance.sample(range(20, RUNS * 4), KILLS)):
                await until(lambda: len(ledger()) >= calls)  # noqa: B023
                workers.pop(chance.randrange(3)).kill()
                workers.append(spawn("worker", "--lease", 2, "--concurrency", 6))

            async def all_done():
                """Meanwhile, be the operator: look in the ledger, and say what became of each write in doubt."""
                await asyncio.sleep(0.3)
                for run in await runs.latest(status="unknown"):
                    unsettled = {key["key"] for key in await skills.keys.unsettled()}
                    for doubt in (one for one in run.error["details"]["unknown"] if one["key"] in unsettled):
                        text = writes[int(run.run_id)][doubt["step"]]
                        applied = f"write {text}" in ledger()
                        value = {"value": f"write:{text}"} if applied else {}
                        # Until its time is up, a write cannot be settled as not made.
                        with nullcontext() if applied else suppress(InvalidInput):
                            await runs.settle(run.run_id, step=doubt["step"], applied=applied, **value)
                            settled[applied] += 1
                return len(await runs.latest(status="done", limit=RUNS)) == RUNS

            await until(all_done, 180)
            results = {run.run_id: run.value for run in await runs.latest(limit=RUNS + 1)}
            stints = await skills.store.run(lambda tx: tx.rows(table.select()))
        for worker in workers:
            worker.kill()

    assert results == {f"{n}": f"write:{joined[n]}" for n in range(RUNS)}
    made = Counter(line.removeprefix("write ") for line in ledger() if line.startswith("write "))
    assert made == Counter(text for texts in writes for text in texts.values())
    resumed = sum(row.stint > 1 for row in stints)
    assert resumed
    print(f"{KILLS} kills, {resumed} runs taken over, {settled[True]} + {settled[False]} writes settled as made + not")
