"""How every peer's runs are timed from Python."""

import statistics
import time
from collections.abc import Callable


def latency_ms(run: Callable[[], object], seconds: float = 0.7) -> float:
    """The median of single runs. As in turns.h, those in the first quarter of the time are not counted."""
    start = time.perf_counter()
    run()
    while time.perf_counter() < start + seconds / 4:
        run()
    times: list[float] = []
    while not times or time.perf_counter() < start + seconds:
        before = time.perf_counter()
        run()
        times.append(time.perf_counter() - before)
    return 1e3 * statistics.median(times)
