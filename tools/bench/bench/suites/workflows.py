"""Chains and fan-outs beside LangGraph: in memory, and durably on SQLite.

Both sides use WAL with synchronous=FULL. Our quick reads are saved behind the run, as in LangGraph's default mode,
`async`. Our writes are saved before the next step starts, as in its mode `sync`.
"""

import operator
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from bench.race import US, race
from skill_core import Effect, Skill, skill
from skill_orchestrator import Orchestrator
from skill_orchestrator.workflow import Workflow, Workflows


async def add_one(n: int) -> int:
    """Add one."""
    return n + 1


READ: Skill = skill("bench.read", effect=Effect.READ)(add_one)
WRITE: Skill = skill("bench.write", effect=Effect.WRITE)(add_one)
FULL = 2


class State(TypedDict, total=False):
    n: int
    items: list[int]
    results: Annotated[list[int], operator.add]


def our_chain(step: Skill, length: int, durable: bool) -> Workflow:
    flow = Workflow("chain", inputs={"n": "integer"}, durable=durable)
    last = flow.inputs.n
    for index in range(length):
        last = flow.step(f"s{index}", step, {"n": last})
    flow.output({"n": last})
    return flow


def our_fan(step: Skill, _: int, durable: bool) -> Workflow:
    flow = Workflow("fan", inputs={"items": {"type": "array", "items": {"type": "integer"}}}, durable=durable)
    flow.output({"results": flow.step("all", step, {"n": flow.item}, each=flow.inputs["items"])})
    return flow


def node(function: Callable[[State], State], is_async: bool) -> Any:
    async def awaited(state: State) -> State:
        return function(state)

    return awaited if is_async else function


def their_chain(length: int, is_async: bool) -> Any:
    graph: Any = StateGraph(State)
    graph.add_sequence([(f"s{n}", node(lambda state: {"n": state["n"] + 1}, is_async)) for n in range(length)])
    return graph.add_edge(START, "s0").add_edge(f"s{length - 1}", END)


def their_fan(_: int, is_async: bool) -> Any:
    graph: Any = StateGraph(State)
    graph.add_node("one", node(lambda state: {"results": [state["n"] + 1]}, is_async))
    return graph.add_conditional_edges(START, lambda state: [Send("one", {"n": n}) for n in state["items"]])


async def compare(workflows: Workflows, shape: str, size: int, savers: tuple[Any, Any] | None, peers: bool) -> None:
    ours, theirs = (our_chain, their_chain) if shape == "chain" else (our_fan, their_fan)
    inputs: dict[str, Any] = {"n": 0} if shape == "chain" else {"items": list(range(size))}
    field, expected = ("n", size) if shape == "chain" else ("results", list(range(1, size + 1)))

    def us(step: Skill) -> Callable[[], Any]:
        flow = ours(step, size, savers is not None)
        return lambda: workflows.run(flow, inputs)

    def them(is_async: bool, **how: Any) -> Callable[[], Any]:
        graph = theirs(size, is_async).compile(checkpointer=savers[is_async] if savers else None)
        invoke = graph.ainvoke if is_async else graph.invoke
        return lambda: invoke(
            inputs, {"recursion_limit": size + 9, "configurable": {"thread_id": uuid.uuid4().hex}}, **how
        )

    def is_right(answer: Any) -> bool:
        return bool((answer if isinstance(answer, dict) else answer.unwrap())[field] == expected)

    rivals = {"LangGraph invoke": them(False), "LangGraph ainvoke": them(True)} if peers and not savers else {}
    if peers and savers:
        rivals = {
            "LangGraph invoke, durability=async": them(False, durability="async"),
            "LangGraph invoke, durability=sync": them(False, durability="sync"),
            "LangGraph ainvoke, durability=sync": them(True, durability="sync"),
        }
    # The ratios are to the first, so that is our slower kind of step.
    kinds = {f"{US}, writes (keys, audit)": WRITE, f"{US}, reads": READ} if savers else {US: READ}
    title = f"{shape} of {size:,}, {'durable' if savers else 'in memory'}"
    await race(title, {name: us(step) for name, step in kinds.items()} | rivals, is_right, rounds=5 if peers else 1)


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with (
            Orchestrator([READ, WRITE]) as skills,
            AsyncSqliteSaver.from_conn_string(str(Path(folder, "async.db"))) as async_saver,
        ):
            with SqliteSaver.from_conn_string(str(Path(folder, "sync.db"))) as saver:
                if saver.conn.execute("PRAGMA synchronous").fetchone() != (FULL,):
                    raise SystemExit("This SQLite does not default to synchronous=FULL, so the sides would differ.")
                for savers in None, (saver, async_saver):
                    for shape, size in ("chain", 3), ("chain", 100), ("chain", 1000), ("fan", 1000), ("fan", 10_000):
                        # The largest sizes show only how our own time grows.
                        peers = (shape, size) not in (("chain", 1000), ("fan", 10_000))
                        await compare(Workflows(skills), shape, size, savers, peers)
