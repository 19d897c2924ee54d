"""Times gantry inspect beside cuobjdump: medians of interleaved runs, with output discarded.

usage: inspect_bench.py GANTRY CUOBJDUMP LIBRARY SMALL_PTX
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost_of(command: list[str]) -> Cost:
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{command} failed")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3)


def report(rounds: int, commands: dict[str, list[str]]) -> None:
    runs = [[cost_of(command) for command in commands.values()] for _ in range(rounds)]
    for name, samples in zip(commands, zip(*runs)):
        cost = Cost(*(statistics.median(column) for column in zip(*samples)))
        print(
            f"  {name:<40}{cost.seconds * 1e3:8.1f} ms {cost.cpu_seconds:6.2f} s of CPU",
            f"{cost.megabytes:5.0f} MB",
        )


def main() -> None:
    gantry, cuobjdump, library, small = sys.argv[1:]
    inspect = [gantry, "inspect", "--json"]
    report(51, {"inspect --json, a small PTX file": [*inspect, small]})
    if not (os.path.exists(library) and os.path.exists(cuobjdump)):
        print("  cuBLAS: not measured, for want of it or of cuobjdump")
        return
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["ar", "qcS", f"{scratch}/ten.a", *[library] * 10], check=True)
        commands = {
            "inspect --json, cuBLAS": [*inspect, library],
            "inspect --json, ten copies of it": [*inspect, f"{scratch}/ten.a"],
            "cuobjdump -symbols, cuBLAS": [cuobjdump, "-symbols", library],
        }
        report(7, commands)
    report(1, {"cuobjdump -elf, cuBLAS": [cuobjdump, "-elf", library]})


if __name__ == "__main__":
    main()
