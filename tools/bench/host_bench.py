"""Measures the instructions in a launch, and the time to compile a small program.

usage: host_bench.py LAUNCH_COST COMPILER [FLAGS...]
"""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def report_instructions(program: str, scratch: str) -> None:
    if shutil.which("valgrind") is None:
        print("Instructions in a launch: not measured, for want of valgrind")
        return
    launches = 100_000
    callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={scratch}/out"]
    command = [*callgrind, "--toggle-collect=*launch_once*", program, str(launches)]
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    total = int(re.findall(r"Collected : (\d+)", log)[0])
    print(f"Instructions in a launch, the idle driver's included: {total / launches:.0f}")


def report_compile_time(compiler: list[str], level: str, scratch: str) -> None:
    samples: dict[str, list[float]] = {"bare": [], "gantry": [], "launch": []}
    for _ in range(21):
        for name, times in samples.items():
            source = Path(__file__).with_name(f"small_{name}.cpp")
            start = time.perf_counter()
            subprocess.run(
                [*compiler, "-std=c++20", level, "-c", source, "-o", f"{scratch}/out"], check=True
            )
            times.append(time.perf_counter() - start)
    bare = samples.pop("bare")
    print(f"Compiling small_bare.cpp at {level}: {statistics.median(bare):.2f} s")
    for name, times in samples.items():
        ratio = statistics.median(a / b for a, b in zip(times, bare))
        print(f"  small_{name}.cpp: {statistics.median(times):.2f} s, {ratio:.1f} x")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        report_instructions(sys.argv[1], scratch)
        for level in ("-O0", "-O2"):
            report_compile_time(sys.argv[2:], level, scratch)


if __name__ == "__main__":
    main()
