"""Time contenders side by side: answers are checked first, then rounds alternate between them."""

import gc
import inspect
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

US = "agent-skills"


async def race(
    title: str,
    contenders: Mapping[str, Callable[[], Any]],
    check: Callable[[Any], bool],
    *,
    rounds: int = 9,
    seconds: float = 0.1,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Print and return each contender's median seconds a call, with its ratio to the first.

    A contender may return an awaitable. Each turn repeats it for about `seconds`.
    """
    repeats = {}
    for name, run in contenders.items():
        answer = run()
        if inspect.isawaitable(answer):
            answer = await answer
        if not check(answer):
            raise SystemExit(f"{title}: {name} gave a wrong answer: {answer!r:.300}")
        count = 1
        while (spent := await _turn(run, count, clock) * count) < seconds / 4:
            count *= 4
        repeats[name] = max(1, round(count * seconds / spent))

    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            gc.collect()
            samples[name].append(await _turn(run, repeats[name], clock))
            # A cold start would otherwise leave a contender with short turns throughout.
            repeats[name] = max(1, round(seconds / max(min(samples[name]), 1e-7)))

    medians = {name: statistics.median(times) for name, times in samples.items()}
    ours = next(iter(medians.values()))
    print(f"\n{title}")
    for name, median in medians.items():
        print(f"  {name:<40}{_readable(median):>12}{median / ours:>9.2f}x", flush=True)
    return medians


async def _turn(run: Callable[[], Any], count: int, clock: Callable[[], float]) -> float:
    started = clock()
    answer = run()
    if inspect.isawaitable(answer):
        await answer
        for _ in range(count - 1):
            await run()
    else:
        for _ in range(count - 1):
            run()
    return (clock() - started) / count


def _readable(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"
