"""Holds the code to the layers of docs/architecture.md, and to the rules about what it includes."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PUBLIC = ROOT / "include/gantry"
LAYERS = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.M)

# The files that do not lie in their layer's folder.
ELSEWHERE = {
    "jit/link.hpp": "link",
    "launch/batch.hpp": "batch",
    "error.hpp": "detail",
    "error.cpp": "detail",
    "dlpack.hpp": "driver",
    "try_launch.hpp": "launch",
    "launch.hpp": "batch",
    "gantry.hpp": "link",
    "legacy.h": "legacy",
}
LIGHT_HEADERS = """array concepts cstddef cstdint cstring initializer_list limits memory new optional
    source_location span stdexcept string string_view type_traits utility vector
    cuda.h boost/pfr/core_name.hpp boost/version.hpp""".split()  # noqa: SIM905
OPT_IN = {("dlpack.hpp", "dlpack/dlpack.h"), ("dry_run/dry_run.hpp", "functional")}
SYSTEM_HEADER = re.compile(r"sys/.*|(dirent|dlfcn|fcntl|io|link|spawn|unistd|windows)\.h")


def includes(*folders):
    """Each file, named from its folder, with each header that it includes."""
    for folder in folders:
        for file in sorted(folder.rglob("*.[ch]*")):
            for header in re.findall(r'^#include [<"](\S+)[>"]', file.read_text(), re.M):
                yield file.relative_to(folder).as_posix(), header


def layer_of(path):
    path = path.removeprefix("gantry/")
    folder = path.split("/")[0]
    return ELSEWHERE.get(path, folder if folder in LAYERS else None)


class Layers(unittest.TestCase):
    def test_every_folder_is_a_layer(self):
        folders = {
            folder.name
            for folder in (*(ROOT / "lib").iterdir(), *PUBLIC.iterdir())
            if folder.is_dir()
        }
        self.assertEqual(folders, set(LAYERS))

    def test_no_layer_includes_a_later_one(self):
        upward = [
            (file, header)
            for file, header in includes(ROOT / "lib", PUBLIC)
            if layer_of(header) and LAYERS.index(layer_of(header)) > LAYERS.index(layer_of(file))
        ]
        self.assertEqual(upward, [])

    def test_public_headers_include_only_light_ones(self):
        others = {
            (file, header)
            for file, header in includes(PUBLIC)
            if not header.startswith("gantry/") and header not in LIGHT_HEADERS
        }
        self.assertEqual(others, OPT_IN)

    def test_the_operating_system_is_called_from_one_folder(self):
        callers = {
            file
            for file, header in includes(ROOT / "lib", ROOT / "tools/gantry", ROOT / "tools/port")
            if SYSTEM_HEADER.fullmatch(header) and layer_of(file) != "os"
        }
        self.assertEqual(callers, {"legacy/preload.cpp"})


if __name__ == "__main__":
    unittest.main(verbosity=2)
