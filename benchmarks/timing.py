"""Timing several contenders side by side."""

import platform
import re
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from aclib.jobs import usable_cores

Work = Callable[[], object]  # returns when the device has finished


def race(contenders: Mapping[str, Work], rounds: int, repeats: int = 1) -> dict[str, float]:
    """Median seconds per repeat. Contenders take turns, so a change in the machine's load hits them all."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for work in contenders.values():
        work()
    for _ in range(rounds):
        for name, work in contenders.items():
            time.sleep(0.1)  # lets the last contender's threads stop spinning
            started = time.perf_counter()
            work()
            times[name].append((time.perf_counter() - started) / repeats)
    return {name: statistics.median(values) for name, values in times.items()}


def show(task: str, seconds: Mapping[str, float]) -> None:
    for name, value in seconds.items():
        ratio = "" if name == "aclib" else f"{value / seconds['aclib']:.2f}"
        print(f"| {task:24} | {name:44} | {1000 * value:10.3f} | {ratio:>5} |", flush=True)


def show_heading(device: str) -> None:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    print(f"{device}; {usable_cores()} cores of {model[1] if model else platform.processor()}\n")
    print(f"| {'task':24} | {'contender':44} | {'ms':>10} | ratio |\n| {'-' * 24} | {'-' * 44} | ---------: | ----: |")
