"""Runs clang-tidy on every C++ file of a build, and on those for Windows.

usage: tidy.py BUILD_FOLDER JOBS [PATH_PART...]

Most of clang-tidy's time goes into the standard headers, so the files of one target and folder are
checked as one unit. Its name tells the static analyser to look into the files that it includes.
"""

import json
import re
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MINGW = "x86_64-w64-mingw32"


def built_files(build: Path) -> Iterator[tuple[str, Path, list[str]]]:
    """Each file, between the name of its unit and its flags."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        files = [Path(entry["file"])]
        if files[0].parent.name == "Unity":
            files = [Path(name) for name in re.findall('#include "(.*)"', files[0].read_text())]
        target = re.findall(r"CMakeFiles/(\w+)\.dir", entry["command"])[0]
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags = [word for word in words if re.match("-(D|I|W|isystem|std)", word)]
        for file in files:
            if file.suffix == ".cpp" and build not in file.parents:
                is_test = (ROOT / "tests") in file.parents
                folder = file.parent.relative_to(ROOT).parts[:2][-1]
                yield (target if is_test else f"{target}-{folder}"), file, flags


def other_files(flags: list[str]) -> Iterator[tuple[str, Path, list[str]]]:
    """The same for those that only other builds compile."""
    for name in ("consumer", "unlinked", "conan/launch"):
        yield name, ROOT / f"tests/package/{name}.cpp", flags
    if shutil.which(f"{MINGW}-g++-posix") is None:
        print("MinGW is not installed, so the code for Windows is not checked")
        return
    search = subprocess.run(
        [f"{MINGW}-g++-posix", "-xc++", "-E", "-v", "-"], input="", capture_output=True, text=True
    )
    library = [f"-isystem{path}" for path in re.findall(r"^ (/\S*/c\+\+\S*)$", search.stderr, re.M)]
    flags = [*flags, f"--target={MINGW}", *library]
    for file in (*ROOT.glob("lib/os/windows*.cpp"), ROOT / "tools/gantry/commands/linux_only.cpp"):
        yield "windows", file, flags
    for file in ROOT.glob("tests/windows/*.cpp"):
        yield "windows_tests", file, flags


def write_units(build: Path, wanted: list[str]) -> list[tuple[Path, list[str]]]:
    """Each unit, and the command line that checks it. The largest come first."""
    built = list(built_files(build))
    common = [
        flag
        for name, _, own in built
        if name in ("host_tests", "gantry_commands-gantry")
        for flag in own
    ]
    groups: dict[str, list[Path]] = defaultdict(list)
    flags: dict[str, dict[str, None]] = defaultdict(dict)
    for name, file, own in (*built, *other_files(common)):
        if not wanted or any(part in str(file) for part in wanted):
            groups[name].append(file)
            flags[name] |= dict.fromkeys(own)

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
            off += " readability-uppercase-literal-suffix"  # in MinGW's macros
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
