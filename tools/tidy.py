"""Runs clang-tidy on every C++ file of a build.

usage: tidy.py BUILD_FOLDER JOBS [PATH_PART...]

Most of clang-tidy's time goes into the standard headers, so the files of one target and folder are
checked as one unit. Its name tells the static analyser to look into the files that it includes.
"""

import json
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def write_units(build: Path, wanted: list[str]) -> list[tuple[Path, list[str]]]:
    """Each unit, and the command line that checks it. The largest come first."""
    groups: dict[str, list[Path]] = defaultdict(list)
    flags: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        if (
            file.suffix != ".cpp"
            or build in file.parents
            or (wanted and not any(part in str(file) for part in wanted))
        ):
            continue
        target = re.findall(r"CMakeFiles/(\w+)\.dir", entry["command"])[0]
        is_test = (ROOT / "tests") in file.parents
        name = target if is_test else f"{target}-{file.parent.name}"
        groups[name].append(file)
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags[name] |= dict.fromkeys(w for w in words if re.match("-(D|I|W|isystem|std)", w))

    (build / "tidy").mkdir(exist_ok=True)
    units = []
    for name in sorted(groups, key=lambda name: -sum(f.stat().st_size for f in groups[name])):
        files = groups[name]
        unit = files[0]
        if len(files) > 1:
            unit = build / "tidy" / f"UnifiedSource-{name}.cpp"
            unit.write_text("".join(f'#include "{file}"  // NOLINT\n' for file in files))
        command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT}/.clang-tidy", str(unit)]
        if (ROOT / "tests") in files[0].parents:
            # Catch2's macros chain comparisons and have more paths than the analyser can follow.
            # The tests' types are odd on purpose, and their speed does not matter.
            off = "bugprone-chained-comparison bugprone-suspicious-missing-comma clang-analyzer-*"
            command.append("--checks=" + ",".join(f"-{c}" for c in [*off.split(), "performance-*"]))
        budget = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=20000"]
        units.append((unit, [*command, "--", *flags[name], *budget]))
    return units


def is_clean(unit: tuple[Path, list[str]]) -> bool:
    result = subprocess.run(unit[1], capture_output=True, text=True)
    if result.returncode != 0:
        print(f"In {unit[0].name}:\n{result.stdout}{result.stderr}", flush=True)
    return result.returncode == 0


def main() -> None:
    units = write_units(Path(sys.argv[1]).resolve(), sys.argv[3:])
    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        outcomes = list(pool.map(is_clean, units))
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
