"""Run jobs side by side."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor


def in_parallel(jobs: Iterable[Callable[[], None]], at_once: int | None = None) -> None:
    """After an error or an interrupt, no further job starts."""
    pool = ThreadPoolExecutor(at_once or os.cpu_count())
    try:
        for future in [pool.submit(job) for job in jobs]:
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)
