"""The compile cache, with real processes. The loader tells whether one of them loaded NVRTC."""

import os
import re
import resource
import shutil
import stat
import subprocess
import time
import unittest
from pathlib import Path

from harness import GANTRY, STORED, Case, tool, unless_nvrtc_12_0

SOURCE = '#include "outer.h"\n__constant__ char probe[SIZE + MORE];\n'
SLOW = "#include <cub/warp/warp_reduce.cuh>\n" + SOURCE
COMPILES_CUB = unless_nvrtc_12_0("cannot compile its toolkit's CUB")
COMMAND = ("compile", "k.cu", "-Iearly", "-Ilate")
HIT, COMPILED = False, True


def loaded_nvrtc(log):
    return re.search(rb"calling init: .*libnvrtc", log) is not None


class Cache(Case):
    def setUp(self):
        super().setUp()
        self.write("k.cu", SOURCE)
        self.write("outer.h", "#include <nested/inner.h>\n#ifndef MORE\n#define MORE 0\n#endif\n")
        self.write("late/nested/inner.h", "#define SIZE 10\n")

    def size_in(self, path):
        (size,) = [v["size"] for v in self.images(path)[0]["variables"] if v["name"] == "probe"]
        return size

    def build(self, *more, arch="sm_80", **variables):
        result = self.gantry(
            *COMMAND, "--arch", arch, "-o", "out", *more, LD_DEBUG="files", **variables
        )
        return loaded_nvrtc(result.stderr), self.size_in("out")

    def entries(self):
        return sorted(self.folder.glob("cache/*/*.entry"))

    def expect_change(self, size, *more, **variables):
        self.assertEqual(self.build(*more, **variables), (COMPILED, size))
        self.assertEqual(self.build(*more, **variables), (HIT, size))


class Staleness(Cache):
    def test_mistake_31_whatever_changes_is_compiled_again(self):
        self.expect_change(10)
        self.expect_change(11, "-DMORE=1")
        self.expect_change(10, arch="sm_86")
        self.expect_change(10, "--ptx")
        self.write("late/nested/inner.h", "#define SIZE 120\n")
        self.expect_change(120)
        self.write("k.cu", SOURCE.replace("MORE", "5"))
        self.expect_change(125)

    def test_an_edit_that_keeps_size_and_mtime(self):
        time.sleep(0.1)
        self.expect_change(10)
        before = os.stat("late/nested/inner.h")
        self.write("late/nested/inner.h", "#define SIZE 20\n")
        os.utime("late/nested/inner.h", ns=(before.st_atime_ns, before.st_mtime_ns))
        self.expect_change(20)

    def test_touching_a_header_is_no_change(self):
        self.expect_change(10)
        Path("outer.h").touch()
        self.assertEqual(self.build(), (HIT, 10))

    def test_a_new_header_shadows_an_old_one(self):
        self.expect_change(10)
        self.write("early/nested/inner.h", "#define SIZE 30\n")
        self.expect_change(30)
        os.remove("early/nested/inner.h")
        self.expect_change(10)

    def test_a_header_that_was_only_asked_about(self):
        self.write(
            "late/nested/inner.h",
            '#if __has_include("extra.h")\n#define SIZE 2\n#else\n#define SIZE 1\n#endif\n',
        )
        self.expect_change(1)
        self.write("late/nested/extra.h", "")
        self.expect_change(2)

    def test_a_header_that_a_macro_asks_about(self):
        self.write("late/asks.h", "#define HAS_IT LIBRARY_HAS_INCLUDE(<extra.h>)\n")
        self.write(
            "late/nested/inner.h",
            "#include <asks.h>\n#if HAS_IT\n#define SIZE 2\n#else\n#define SIZE 1\n#endif\n",
        )
        wrapper = "-DLIBRARY_HAS_INCLUDE=__has_include"
        self.expect_change(1, wrapper)
        self.write("late/extra.h", "")
        self.expect_change(2, wrapper)

    def test_the_sources_folder_may_be_left_out_of_the_search(self):
        flag = "--flag=--no-source-include"
        for folder, size in (("late", 3), ("late", 4), ("early", 5)):
            self.write(f"{folder}/outer.h", f"#define SIZE {size}\n#define MORE 0\n")
            self.expect_change(size, flag)

    def test_which_paths_lead_to_one_header_matters_to_pragma_once(self):
        counts = "#pragma once\n#ifdef SEEN\n#define MORE 1\n#endif\n#define SEEN\n"
        self.write("late/one.h", counts)
        self.write("late/copy.h", counts)
        self.write("late/nested/inner.h", "#include <one.h>\n#include <link.h>\n#define SIZE 10\n")
        for target in ("one.h", "copy.h", "one.h"):
            Path("late/link.h").unlink(missing_ok=True)
            os.symlink(target, "late/link.h")
            self.assertEqual(self.build()[1], self.build("--no-cache")[1])

    def test_a_users_header_replaces_a_standard_one(self):
        self.write("late/nested/inner.h", "#include <stdint.h>\n#define SIZE sizeof(int16_t)\n")
        self.expect_change(2)
        self.write("late/stdint.h", "typedef int int16_t;\n")
        self.expect_change(4)

    def test_a_header_that_a_macro_names(self):
        self.write("late/nested/inner.h", "#define NAME <named.h>\n#include NAME\n")
        for folder, size in (("late", 3), ("late", 4), ("early", 5)):
            self.write(f"{folder}/named.h", f"#define SIZE {size}\n")
            time.sleep(0.1)
            self.assertEqual(self.build(), (COMPILED, size))
            self.assertEqual(self.build()[1], size)

    def test_the_same_paths_from_another_folder(self):
        self.expect_change(10)
        self.write("other/k.cu", SOURCE)
        self.write("other/outer.h", "#define SIZE 7\n#define MORE 0\n")
        os.chdir("other")
        self.expect_change(7)


class StalenessOnNvrtc12(Staleness):
    """It cannot list the headers that it opened."""

    def setUp(self):
        super().setUp()
        self.environment["GANTRY_NVRTC"] = tool("OLD_NVRTC")

    def test_another_nvrtc_is_a_miss(self):
        self.expect_change(10)
        self.expect_change(10, GANTRY_NVRTC=tool("NVRTC"))

    @unless_nvrtc_12_0("is the old one here, and the test needs a newer one too")
    def test_of_several_it_takes_one_that_the_gpu_and_the_driver_support(self):
        del self.environment["GANTRY_NVRTC"]
        folders = [os.path.dirname(tool(name)) for name in ("NVRTC", "OLD_NVRTC")]

        def version_for(arch, driver, folders):
            ptx = self.gantry(
                *COMMAND,
                "--ptx",
                "-o-",
                GANTRY_DRIVER=tool("DRY_RUN"),
                GANTRY_DRY_RUN_ARCH=arch,
                GANTRY_DRY_RUN_VERSION=driver,
                LD_LIBRARY_PATH=":".join(folders),
            ).out
            return re.search(r"release (\d+\.\d+)", ptx)[1]

        newest = version_for("sm_80", "99000", folders)
        self.assertEqual(version_for("sm_80", "12000", folders), "12.0")
        self.assertEqual(version_for("sm_80", "99000", folders[::-1]), "12.0")
        self.assertEqual(version_for("sm_100", "99000", folders[::-1]), newest)
        self.assertEqual(version_for("sm_52", "99000", folders), "12.0")

    def test_it_gives_source_evidence_too(self):
        self.write("k.cu", 'struct Size { int h, w; }; extern "C" __global__ void k(Size) {}')
        self.assertIn(
            "has h at offset 4", self.gantry("check", "k.cu", "k(struct{int w, h})", status=1).out
        )
        self.gantry("check", "--strict", STORED / "kernels.cu", "-f", STORED / "kernels.sig")
        self.assertIn("const ::float4*", self.gantry("bind", STORED / "kernels.cu").out)


class Robustness(Cache):
    def start(self, output):
        with open(f"{output}.log", "wb") as log:
            environment = {**self.environment, "LD_DEBUG": "files"}
            return subprocess.Popen(
                [GANTRY, *COMMAND, "--arch=sm_80", "-o", output], stderr=log, env=environment
            )

    @COMPILES_CUB
    def test_mistake_32_eight_processes_compile_once(self):
        self.write("k.cu", SLOW)
        ranks = [f"rank{i}" for i in range(8)]
        self.assertEqual([child.wait() for child in list(map(self.start, ranks))], [0] * 8)
        self.assertEqual([self.size_in(rank) for rank in ranks], [10] * 8)
        self.assertEqual(sum(loaded_nvrtc(Path(f"{rank}.log").read_bytes()) for rank in ranks), 1)

    @COMPILES_CUB
    def test_mistake_32_a_killed_process_blocks_nobody(self):
        self.write("k.cu", SLOW)
        victim = self.start("victim")
        while not loaded_nvrtc(Path("victim.log").read_bytes()):
            self.assertIsNone(victim.poll())
        waiter = self.start("waiter")
        victim.kill()
        victim.wait()
        self.assertEqual(waiter.wait(timeout=100), 0)
        self.assertEqual(self.size_in("waiter"), 10)

    def test_mistake_32_a_damaged_entry_is_compiled_again(self):
        self.expect_change(10)
        (entry,) = self.entries()
        whole = entry.read_bytes()
        middle = len(whole) // 2
        flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
        for damaged in (
            b"",
            whole[:middle],
            flipped,
            whole.replace(b"gantry cache ", b"gantry cache 9", 1),
        ):
            entry.write_bytes(damaged)
            self.expect_change(10)

    def test_a_hit_keeps_evidence_names_and_warnings(self):
        self.write(
            "k.cu",
            "struct S { float x; }; template <class T, int N> __global__ void k(T) { int idle; }",
        )
        command = ("check", "k.cu", "--instantiate", "k<S, 1 + 1>", "k<S, 1 + 1>(struct{int x})")
        first, second = (self.gantry(*command, status=1, LD_DEBUG="files") for _ in range(2))
        self.assertIn("has x as int", first.out)
        self.assertEqual(first.out, second.out)
        self.assertIn('"idle"', second.err)
        self.assertEqual([loaded_nvrtc(run.stderr) for run in (first, second)], [COMPILED, HIT])

    def test_a_disk_that_takes_nothing_costs_only_speed(self):
        self.write("file", "")
        for folder in ("file/below", "/proc/absent"):
            self.assertEqual(
                self.build(GANTRY_CACHE_DIR=folder, TMPDIR="/proc/absent"), (COMPILED, 10)
            )

    @unittest.skipIf("-lgcov" in os.environ["LINK"], "gcov itself writes files")
    def test_a_limit_on_the_size_of_files_costs_only_speed(self):
        result = subprocess.run(
            [GANTRY, *COMMAND, "--arch=sm_80", "-o", "-"],
            capture_output=True,
            env=self.environment,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
            check=True,
        )
        self.assertEqual(self.size_in(self.write("out", result.stdout)), 10)
        self.assertEqual(list(self.folder.glob("cache/*/*")), [])

    def test_it_is_private(self):
        self.expect_change(10)
        folder = self.entries()[0].parent
        self.assertEqual(stat.S_IMODE(folder.stat().st_mode), 0o700)
        folder.chmod(0o777)
        self.assertEqual(self.build(), (COMPILED, 10))
        self.assertIn("other users can write", self.gantry("cache", "info").out)

    def test_it_is_on_by_default(self):
        self.expect_change(10, GANTRY_CACHE_DIR="", XDG_CACHE_HOME="", HOME=str(self.folder))
        self.assertEqual(len(list(self.folder.glob(".cache/gantry/*.entry"))), 1)

    def test_the_least_recently_used_is_evicted(self):
        self.expect_change(11, "-DMORE=1")
        self.environment["GANTRY_CACHE_SIZE"] = str(self.entries()[0].stat().st_size * 5 // 2)
        for more, compiled in ((2, True), (1, False), (3, True), (1, False), (2, True)):
            time.sleep(0.02)
            self.assertEqual(self.build(f"-DMORE={more}"), (compiled, 10 + more))
        self.assertIn("2 entries", self.gantry("cache", "info").out)
        self.assertIn("Removed 2 entries", self.gantry("cache", "clear").out)
        self.assertEqual(self.entries(), [])
        self.assertIn("500M", self.refusal("cache", "info", GANTRY_CACHE_SIZE="lots"))


class Layouts(Cache):
    def test_headers_are_found_in_conda_and_pip_layouts(self):
        library = Path(tool("NVRTC")).resolve()
        wheels = "lib/python3.12/site-packages/nvidia"
        self.write("k.cu", "#include <cuda_fp16.h>\n__constant__ char probe[SIZE];")
        for size, (variable, lib, include) in enumerate(
            (
                ("CONDA_PREFIX", "lib", "targets/x86_64-linux/include"),
                ("VIRTUAL_ENV", f"{wheels}/cu13/lib", f"{wheels}/cu13/include"),
                ("VIRTUAL_ENV", f"{wheels}/cuda_nvrtc/lib", f"{wheels}/cuda_runtime/include"),
            ),
            start=1,
        ):
            root = self.folder / f"root{size}"
            self.write(root / include / "cuda_fp16.h", f"#define SIZE {size}")
            (root / lib).mkdir(parents=True)
            shutil.copy(library, root / lib / "libnvrtc.so.13")
            for builtins in library.parent.glob("libnvrtc-builtins.so.*"):
                (root / lib / builtins.name).symlink_to(builtins)
            cleared = dict.fromkeys(
                ("CUDA_HOME", "CUDA_PATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV"), ""
            )
            self.assertEqual(self.build(**{**cleared, variable: str(root)}), (COMPILED, size))


if __name__ == "__main__":
    unittest.main(verbosity=2)
