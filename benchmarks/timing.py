"""Timing several contenders side by side, and the table that shows it."""

import platform
import re
import statistics
import time
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from aclib.parallel.jobs import usable_cores

Work = Callable[[], object]  # returns when the device has finished
OURS, FLOOR = "aclib", "floor"
SECONDS_PER_CONTENDER = 4  # after which a slow one sits out the remaining rounds


def race(contenders: Mapping[str, Work], rounds: int = 5, repeats: int = 1) -> dict[str, float]:
    """Median seconds per repeat. Contenders take turns, so a change in the machine's load hits them all."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for work in contenders.values():
        work()
    for _ in range(rounds):
        for name, work in contenders.items():
            if sum(times[name]) < SECONDS_PER_CONTENDER:
                time.sleep(0.1)  # lets the last contender's threads stop spinning
                started = time.perf_counter()
                work()
                times[name].append(time.perf_counter() - started)
    return {name: statistics.median(values) / repeats for name, values in times.items()}


def repeated(work: Work, times: int) -> Work:
    def run() -> None:
        for _ in range(times):
            work()

    return run


@cache
def multiply_adds_per_second() -> float:
    """Of a large fp32 product on all cores, at its best."""
    square, best = np.ones((3072, 3072), np.float32), np.inf
    out = np.empty_like(square)
    with threadpool_limits(usable_cores()):
        for _ in range(5):
            started = time.perf_counter()
            np.matmul(square, square, out=out)
            best = min(best, time.perf_counter() - started)
    return len(square) ** 3 / best


def show(task: str, seconds: Mapping[str, float], multiply_adds: float | None = None) -> None:
    """The floor is the contender of that name, or else the time of so many multiply-adds."""
    floor = seconds.get(FLOOR, multiply_adds and multiply_adds / multiply_adds_per_second())
    peers = {name: value for name, value in seconds.items() if name not in (OURS, FLOOR)}
    fastest = min(peers, key=peers.__getitem__, default=None)
    ratio = f"{peers[fastest] / seconds[OURS]:.2f}" if fastest else ""
    listed = "; ".join(f"{name} {_milliseconds(peers[name])}" for name in sorted(peers, key=peers.__getitem__))
    print(f"| {task} | {_milliseconds(seconds[OURS])} | {_milliseconds(floor)} | {ratio} | {listed} |", flush=True)


def show_heading(device: str) -> None:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    cores = f"{usable_cores()} cores of {model[1] if model else platform.processor()}"
    print(f"{device}; {cores}, whose sgemm reaches {2e-9 * multiply_adds_per_second():.0f} GFLOPS\n")
    print("| task | aclib, ms | floor, ms | ratio | peers, ms |\n| --- | ---: | ---: | ---: | --- |")


def _milliseconds(seconds: float | None) -> str:
    return "" if not seconds else f"{1000 * seconds:,.0f}" if seconds >= 0.1 else f"{1000 * seconds:.3g}"
