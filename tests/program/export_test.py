"""Folders that `gantry cache export` writes. The program has no NVRTC when it reads them."""

import os
import shutil
import unittest
from pathlib import Path

from harness import Case, tool

SOURCE = """#include <stdint.h>
#include "near.h"
#include <far.h>
struct Size { int32_t h, w; };
extern "C" __global__ void k(Size) {}
__constant__ char probe[NEAR + FAR];
"""
NO_COMPILER = {"GANTRY_NVRTC": "/none", "GANTRY_NVCC": "/none", "GANTRY_NVJITLINK": "/none"}


class Export(Case):
    def setUp(self):
        super().setUp()
        self.write("old/src/k.cu", SOURCE)
        self.write("old/src/near.h", "#define NEAR 1\n")
        self.write("old/include/far.h", "#define FAR 20\n")

    def compile(self, root, *more, **options):
        paths = (f"{root}/src/k.cu", f"-I{root}/early", f"-I{root}/include")
        return self.gantry("compile", *paths, "-o", "out", *more, **options)

    def ship(self, *more):
        self.compile(self.folder / "old", *more)
        self.assertIn("Exported 1 entry", self.gantry("cache", "export", "old/shipped").out)
        os.rename("old", "new")
        shutil.rmtree("cache")
        self.environment["GANTRY_CACHE_PATH"] = "missing:new/shipped"
        return Path("out").read_bytes()

    def is_hit(self, *more, **variables):
        result = self.compile("new", *more, status=None, **NO_COMPILER, **variables)
        if result.returncode != 0:
            self.assertRegex(result.err, "no NVRTC|no nvcc")
        return result.returncode == 0

    def test_a_moved_project_is_served_with_no_compiler_and_nothing_is_written(self):
        built = self.ship("--arch=sm_80")
        before = {path: path.stat().st_mtime_ns for path in Path("new").rglob("*")}
        self.assertTrue(self.is_hit("--arch=sm_80"))
        self.assertEqual(Path("out").read_bytes(), built)
        self.gantry("check", "out", "k(struct{int w, h})", status=1)
        self.assertEqual({path: path.stat().st_mtime_ns for path in before}, before)
        self.assertFalse(Path("cache").exists())

    def test_the_variables_that_change_what_nvcc_does_are_a_miss(self):
        options = ("--arch=sm_80", "--compiler=nvcc")
        self.ship(*options)
        self.assertTrue(self.is_hit(*options))
        self.assertFalse(self.is_hit(*options, NVCC_APPEND_FLAGS="-DX"))
        self.assertFalse(self.is_hit(*options, CPATH="new"))

    def test_whatever_changes_is_a_miss(self):
        self.ship("--arch=sm_80")
        self.assertFalse(self.is_hit("--arch=sm_86"))
        self.assertFalse(self.is_hit("--arch=sm_80", "-DX"))
        self.assertFalse(self.is_hit("--arch=sm_80", "--no-cache"))
        for name in ("src/near.h", "include/far.h", "early/far.h", "include/stdint.h", "src/k.cu"):
            path = Path("new", name)
            old = path.read_text() if path.exists() else None
            self.write(path, (old or "1").replace("1", "3").replace("2", "4"))
            self.assertFalse(self.is_hit("--arch=sm_80"), name)
            path.unlink() if old is None else path.write_text(old)
            if name.startswith("early"):
                path.parent.rmdir()
            self.assertTrue(self.is_hit("--arch=sm_80"), name)

    def test_it_serves_a_gpu_whose_driver_can_load_it(self):
        self.ship("--arch=sm_90", "--ptx")
        gpu = {"GANTRY_DRIVER": tool("DRY_RUN"), "GANTRY_DRY_RUN_ARCH": "sm_90"}
        self.assertTrue(self.is_hit("--ptx", **gpu, GANTRY_DRY_RUN_VERSION="99000"))
        is_oldest = ".so.12.0." in os.path.realpath(tool("NVRTC"))
        self.assertEqual(self.is_hit("--ptx", **gpu, GANTRY_DRY_RUN_VERSION="12000"), is_oldest)

    def test_what_nvcc_built_is_served_too(self):
        self.ship("--arch=sm_80", "--compiler=nvcc")
        self.assertTrue(self.is_hit("--arch=sm_80", "--compiler=nvcc"))
        self.write("new/src/near.h", "#define NEAR 2\n")
        self.assertFalse(self.is_hit("--arch=sm_80", "--compiler=nvcc"))

    def test_a_link_is_served_too(self):
        link = ("link", "out", "--arch=sm_80", "-o", "linked")
        self.compile("old", "--arch=sm_80", "--relocatable")
        self.gantry(*link)
        self.gantry("cache", "export", "shipped")
        self.assertIn("no nvJitLink", self.refusal(*link, **NO_COMPILER))
        self.gantry(*link, **NO_COMPILER, GANTRY_CACHE_PATH="shipped")

    def test_a_folder_that_cannot_be_made_is_an_error(self):
        self.assertIn("cannot write it", self.refusal("cache", "export", "old/src/k.cu/x"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
