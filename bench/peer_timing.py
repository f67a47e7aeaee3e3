"""How every peer's runs are timed."""

import statistics
import time
from collections.abc import Callable

WARM_UP_RUNS = 5
SECONDS = 0.7


def latency_ms(run: Callable[[], object]) -> float:
    """The median of single runs."""
    for _ in range(WARM_UP_RUNS):
        run()
    times: list[float] = []
    end = time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)
