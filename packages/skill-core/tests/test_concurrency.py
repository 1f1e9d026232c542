"""Tasks that outlive an attempt, several event loops, and Ctrl-C."""

import asyncio
import signal
import sys
import threading
import time
import types
from typing import Annotated

import httpx
import pytest
from people import Busy, define
from test_effects import QUICK

from skill_core import Context, Effect, Runtime, Use, resource
from skill_core.http import HttpClient


class Service:
    """Refuses `/refuse` once, and keeps other requests waiting until the second attempt or the end of the test."""

    def __init__(self):
        self.seen, self.go = [], asyncio.Event()

    async def answer(self, path):
        self.seen.append(path)
        if path != "/refuse":
            await self.go.wait()
        elif self.seen.count(path) == 1:
            await asyncio.sleep(0.01)
            raise Busy()
        else:
            self.go.set()
        return 1

    def writer(self, through, *steps):
        async def handle(request):
            return httpx.Response(200, json=await self.answer(request.url.path))

        async def step(path: str) -> int:
            return await self.answer(path)

        nested = {"GET": define(step, name="people.read"), "POST": define(step, "people.write", Effect.WRITE)}
        http = HttpClient(unavailable=Busy, base_url="http://127.0.0.1", transport=httpx.MockTransport(handle))

        @define(effect=Effect.WRITE, retry=QUICK, uses=nested.values())
        async def write(context: Context) -> None:
            async def beside():
                for method in steps:
                    if through == "http":
                        await http.request(method, f"/{method}")
                    else:
                        await context.call(nested[method], {"path": f"/{method}"})

            await asyncio.gather(self.answer("/refuse"), beside())

        return write


@pytest.mark.parametrize("through", ["http", "nested"])
async def test_a_write_still_in_flight_when_its_attempt_fails_is_not_sent_again(through):
    service = Service()
    result = await service.writer(through, "POST")()
    service.go.set()
    await asyncio.sleep(0.01)
    assert (result.code, result.meta["applied"], service.seen.count("/POST")) == ("outcome_unknown", "unknown", 1)


@pytest.mark.parametrize("through", ["http", "nested"])
async def test_a_task_left_over_from_a_failed_attempt_does_not_go_on_to_write(through):
    service = Service()
    result = await service.writer(through, "GET", "POST")()
    await asyncio.sleep(0.01)
    assert (result.code, result.meta["attempts"], service.seen.count("/POST")) == ("ok", 2, 1)


@pytest.fixture
def same_loop():
    closed = []

    @resource
    async def loop():
        try:
            yield asyncio.get_running_loop()
        finally:
            closed.append(True)

    @define
    async def check(own: Annotated[object, Use(loop)]) -> bool:
        return own is asyncio.get_running_loop()

    return check, closed


def test_a_runtime_outlives_the_loops_of_its_calls(same_loop):
    (check, closed), runtime = same_loop, Runtime()
    assert [asyncio.run(runtime.call(check)).value for _ in range(2)] == [True, True]
    asyncio.run(runtime.aclose())
    assert closed == [True, True]


@pytest.mark.parametrize("awaited_first", [False, True])
async def test_a_thread_may_make_blocking_calls_on_a_runtime_that_a_loop_has_entered(same_loop, awaited_first):
    check, closed = same_loop
    async with asyncio.timeout(20), Runtime() as runtime:
        if awaited_first:
            await runtime.call(check)
        assert (await asyncio.to_thread(runtime.call_blocking, check)).value
    assert closed == [True]


@pytest.mark.parametrize("on_the_loop", [True, False])
async def test_time_spent_on_imports_does_not_fail_a_health_check(monkeypatch, on_the_loop):
    def load():
        for number in range(300):
            monkeypatch.setitem(sys.modules, f"slow_{number}", types.ModuleType("slow"))
            time.sleep(0.002)

    async def load_here():
        load()
        await asyncio.sleep(0.001)

    client = resource(load_here if on_the_loop else load)

    @define
    async def use(value: Annotated[None, Use(client)]) -> None: ...

    async with Runtime() as runtime:
        assert await runtime.health(use, timeout=0.3) == []


async def test_a_health_check_that_times_out_by_itself_is_a_timeout():
    @resource
    async def client():
        raise TimeoutError

    @define
    async def use(value: Annotated[None, Use(client)]) -> None: ...

    assert [error.code for error in await Runtime().health(use)] == ["timeout"]


def test_ctrl_c_in_a_blocking_call_waits_for_the_clean_up():
    cleaned = []

    @define
    async def wait() -> None:
        try:
            await asyncio.sleep(0.05)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            await asyncio.sleep(20)
        finally:
            await asyncio.sleep(0.05)
            cleaned.append(True)

    # A shell that starts the tests in the background has them ignore the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            wait.blocking()
    finally:
        signal.signal(signal.SIGINT, before)
    assert cleaned == [True]
