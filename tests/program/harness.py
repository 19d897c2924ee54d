"""What the tests of the program share. CMake passes the paths in the environment."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
STORED = HERE / "stored"
GANTRY = os.environ["GANTRY"]
NVCC = os.environ["NVCC"]
HEADER = ".version 8.0\n.target sm_75\n.address_size 64\n"


def tool(name):
    """The path of something optional; the test is skipped without it."""
    path = os.environ[name]
    if not os.path.exists(path):
        raise unittest.SkipTest(f"{name} was not found")
    return path


def unless_nvrtc_12_0(reason):
    is_oldest = ".so.12.0." in os.path.realpath(os.environ["NVRTC"])
    return unittest.skipIf(is_oldest, f"NVRTC 12.0 {reason}")


NAMES_STRUCTS = unless_nvrtc_12_0("does not tell the names of structs")


class Case(unittest.TestCase):
    """Each test runs in an empty folder, with a cache of its own."""

    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        os.chdir(self.folder)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GANTRY_")}
        self.environment = {**inherited, "GANTRY_CACHE_DIR": str(self.folder / "cache")}

    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def execute(self, *command, status=0, stdin=b"", **variables):
        result = subprocess.run(
            command, input=stdin, capture_output=True, env={**self.environment, **variables}
        )
        result.out = result.stdout.decode(errors="replace")
        result.err = result.stderr.decode(errors="replace")
        if status is not None:
            self.assertEqual(result.returncode, status, f"{command}\n{result.out}{result.err}")
        return result

    def gantry(self, *arguments, **options):
        return self.execute(GANTRY, *arguments, **options)

    def refusal(self, *arguments, **options):
        """The one line that unusable input gets."""
        lines = self.gantry(*arguments, status=2, **options).err.splitlines()
        self.assertEqual(len(lines), 1, lines)
        return lines[0]

    def images(self, *arguments, **options):
        document = json.loads(self.gantry("inspect", "--json", *arguments, **options).out)
        self.assertEqual(document["schema"], 1)
        return document["images"]

    def require_within(self, old, new):
        """A later document may add keys, and change nothing else."""
        if isinstance(old, dict):
            for key, value in old.items():
                self.require_within(value, new[key])
        elif isinstance(old, list):
            self.assertEqual(len(old), len(new))
            for pair in zip(old, new):
                self.require_within(*pair)
        else:
            self.assertEqual(old, new)

    def nvcc(self, output, source, *flags):
        self.execute(NVCC, self.write(Path(output).stem + ".cu", source), "-o", output, *flags)
        return output
