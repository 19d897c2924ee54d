"""Runs the demo as a user would.

usage: row_filter.py PROGRAM dry-run|gpu
"""

import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM, MODE = sys.argv[1:]
WIDTH, HEIGHT = 37, 9
ROWS = [[(x * x * 7 + y * 31) % 256 for x in range(WIDTH)] for y in range(HEIGHT)]
SAMPLES = [sample for row in ROWS for sample in row]


def demo(folder: Path, image: bytes, *options: str) -> "subprocess.CompletedProcess[str]":
    (folder / "in.pgm").write_bytes(image)
    environment = {**os.environ, "GANTRY_DRIVER": "dry-run" if MODE == "dry-run" else ""}
    command = [PROGRAM, "in.pgm", *options]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def forms() -> list[bytes]:
    """The same image, as raw, 16-bit and plain PGM."""
    size = f"{WIDTH} {HEIGHT}".encode()
    return [
        b"P5\n" + size + b"\n255\n" + bytes(SAMPLES),
        b"P5 " + size + b" 65535 " + b"".join((s * 257).to_bytes(2, "big") for s in SAMPLES),
        b"P2\r\n# a comment\r\n" + size + b"\r\n255\r\n" + " ".join(map(str, SAMPLES)).encode(),
    ]


def filtered(radius: int) -> list[float]:
    taps = {k: math.exp(-2 * ((k - 0.5) / radius) ** 2) for k in range(-radius, radius + 1)}
    return [
        sum(tap * row[min(max(x + k, 0), WIDTH - 1)] for k, tap in taps.items())
        / sum(taps.values())
        for row in ROWS
        for x in range(WIDTH)
    ]


def check_on_gpu(folder: Path) -> None:
    for radius in range(1, 8):
        result = demo(folder, forms()[radius % 3], "--need-gpu", "--radius", str(radius))
        if "No GPU here" in result.stdout and "GANTRY_TEST_NEEDS_GPU" not in os.environ:
            print("skipped 'no CUDA driver, or no device'")
            sys.exit(77)
        assert result.stdout.count("agrees with the CPU reference") == 3, result
        written = (folder / "filtered.pgm").read_bytes()
        header = f"P5\n{WIDTH} {HEIGHT}\n255\n".encode()
        assert written.startswith(header) and len(written) == len(header) + len(SAMPLES)
        assert all(abs(a - b) < 0.51 for a, b in zip(written[len(header) :], filtered(radius)))


def check_dry(folder: Path) -> None:
    for image in forms():
        result = demo(folder, image, "--radius", "3")
        assert result.returncode == 0, result
        for part in (
            f"Filtering {WIDTH} x {HEIGHT} x 1 samples with radius 3 on the dry-run driver",
            "row_filter: grid 1 x 2 x 1, block 32 x 8 x 1",
            "error: parameter 3 is 8 bytes on the host and 4 on the device",
            "  offset 36  03000000\n",
            "  offset 28  03000000\n",
            "No kernel ran",
        ):
            assert part in result.stdout, (part, result.stdout)
    assert not (folder / "filtered.pgm").exists()

    for image, options, message in [
        (b"GIF89a", [], "in.pgm: it is no PGM image"),
        (forms()[0][:-1], [], "in.pgm: it is cut short"),
        (b"P2 1 1 255 7 8", [], "in.pgm: it has more samples than its header says"),
        (b"P2 0 1 255", [], "expected the width from 1 to 32768, found '0'"),
        (b"P2 1 1 9 10", [], "expected a sample from 0 to 9, found '10'"),
        (forms()[0], ["--radius", "8"], "the radius is 1 to 7, not 8"),
        (forms()[0], ["--output", "./in.pgm"], "./in.pgm is the input"),
        (forms()[0], ["--need-gpu"], "--need-gpu: there is none"),
    ]:
        result = demo(folder, image, *options)
        assert result.returncode == 2 and message in result.stderr, (message, result)


with tempfile.TemporaryDirectory() as scratch:
    (check_dry if MODE == "dry-run" else check_on_gpu)(Path(scratch))
