"""gantry.exe and legacy programs, under Wine."""

import json
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import GANTRY, HEADER, ROOT, STORED, Case, tool

BIN = Path(GANTRY).parent
BUILT = Path(os.environ["BUILT"])
PTX = STORED / "kernels.ptx"


class Windows(Case):
    def gantry(self, *arguments, **options):
        return self.execute("wine", GANTRY, *arguments, **options)


class Program(Windows):
    def test_inspect_gives_the_stored_json(self):
        stored = json.loads((STORED / "kernels.json").read_text())
        self.require_within(stored["images"], self.images(PTX))

    def test_inspect_unpacks_zstd_and_lz4(self):
        source = 'extern "C" __global__ void k(int* p) { *p = 1; }'
        sizes = {}
        for mode in ("none", "size", "speed"):
            flags = () if mode == "none" else ("-Xfatbin=-compress-all",)
            self.nvcc("k.fatbin", source, "-fatbin", f"--compress-mode={mode}", *flags)
            sizes[mode] = Path("k.fatbin").stat().st_size
            self.assertEqual([len(image["kernels"]) for image in self.images("k.fatbin")], [1, 1])
        self.assertLess(max(sizes["size"], sizes["speed"]), sizes["none"])

    def test_standard_streams_carry_bytes(self):
        self.assertEqual(
            self.images("-", stdin=(BUILT / "names.cubin").read_bytes()),
            self.images(BUILT / "names.cubin"),
        )
        self.assertIn(
            "k(", self.gantry("inspect", "-", stdin=f"//\x1a\n{HEADER}.entry k() {{}}".encode()).out
        )
        self.assertNotIn("\r", self.gantry("inspect", PTX).out)
        self.assertNotIn("\r", self.gantry("inspect", "absent", status=2).err)

    def test_a_reader_may_leave(self):
        self.write("k.ptx", HEADER + "".join(f".entry k{i}() {{}}\n" for i in range(20000)))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(["wine", GANTRY, "inspect", "k.ptx"], **pipes) as process:
            process.stdout.read(1)
            process.stdout.close()
            self.assertEqual((process.stderr.read(), process.wait()), (b"", 2))

    def test_check(self):
        signatures = self.write("k.sig", (STORED / "kernels.sig").read_text().replace("\n", "\r\n"))
        self.assertEqual(
            self.gantry("check", "--strict", PTX, "-f", signatures).out.count("matches"), 4
        )
        self.assertIn("error:", self.gantry("check", PTX, "idle(int)", status=1).out)

    def test_a_long_has_four_bytes_unless_the_abi_is_stated(self):
        command = ("check", PTX, "ns::scale<double>(double*, unsigned long, double)")
        self.assertIn("4 bytes on the host and 8", self.gantry(*command, status=1).out)
        self.gantry(*command, "--abi", "lp64")

    def test_diff(self):
        self.gantry("diff", PTX, PTX)
        narrow, wide = ROOT / "ptx/row_filter.32.ptx", ROOT / "ptx/row_filter.ptx"
        self.assertIn("row_filter", self.gantry("diff", narrow, wide, status=1).out)

    def test_bind_writes_a_header_that_binds(self):
        self.gantry("bind", PTX, "-o", "k.hpp", "--embed", "k.cpp", "--namespace", "stored")
        # The stored code is Linux's, whose size_t is an unsigned long.
        stored = (
            (STORED / "kernels.gantry")
            .read_text()
            .replace("void(double*, unsigned long", "void(double*, std::uint64_t")
        )
        self.assertEqual(self.gantry("bind", PTX, "--namespace", "stored").out, stored)
        self.write(
            "main.cpp",
            """#include "k.hpp"
            int main() {
              const auto kernels = stored::load(gantry::Context::primary(0));
              kernels.ns_scale_double(nullptr, {1, 1}, nullptr, 1ULL << 40U, 0.5);
              kernels.module.context().synchronize();
            }""",
        )
        shared = ["-DGANTRY_SHARED"] if (BIN / "libgantry.dll").exists() else []
        self.execute(
            *os.environ["COMPILE"].split("|"),
            *shared,
            "main.cpp",
            "k.cpp",
            *os.environ["LINK"].split("|"),
        )
        result = self.execute(
            "wine",
            "a.exe",
            WINEPATH=f"Z:{BIN}",
            GANTRY_DRIVER=str(BIN / "libgantry_dry_run.dll"),
            GANTRY_DRY_RUN_LOG="1",
        )
        self.assertIn(str(1 << 40), result.err)

    def test_paths_are_unicode_with_either_separator(self):
        self.write("核 1/scale.ptx", PTX.read_bytes())
        self.gantry("bind", "核 1\\scale.ptx", "-o", "核 1\\ß.hpp", "--depfile", "k.d")
        header = Path("核 1/ß.hpp").read_text()
        self.assertIn("from scale.ptx.", header)
        self.assertIn("namespace kernels::scale {", header)
        folder = f"Z:{self.folder}/核\\ 1"
        self.assertEqual(
            Path("k.d").read_bytes().decode(), f"{folder}/ß.hpp: \\\n  {folder}/scale.ptx\n"
        )

    def test_another_spelling_of_an_input_is_not_overwritten(self):
        shutil.copy(PTX, "k.ptx")
        self.assertIn("would overwrite", self.refusal("bind", "k.ptx", "-o", ".\\K.PTX"))
        self.assertIn(
            "would overwrite", self.refusal("bind", "k.ptx", "-o", "a.h", "--embed", "A.H")
        )

    def test_the_cache_is_under_localappdata(self):
        self.assertIn(
            "/AppData/Local/gantry", self.gantry("cache", "info", GANTRY_CACHE_DIR="").out
        )

    def test_what_is_absent_says_so(self):
        self.assertRegex(self.refusal("run", "--", "old.exe"), "64-bit Linux.*<gantry/legacy.h>")
        self.assertIn("a host binary with no GPU code", self.refusal("inspect", GANTRY))
        self.assertIn("libclang", self.refusal("port", "old.c"))
        self.assertIn("no NVRTC", self.refusal("bind", STORED / "kernels.cu"))


class Cache(Windows):
    def setUp(self):
        super().setUp()
        self.environment["GANTRY_NVRTC"] = tool("NVRTC")

    def size(self, *options):
        self.gantry("compile", "source\\k.cu", "--arch=sm_80", "-o", "k.ptx", *options)
        return int(re.search(r"probe\[(\d+)\]", Path("k.ptx").read_text())[1])

    def entries(self):
        return [path.stat().st_ino for path in Path("cache").glob("*/*.entry")]

    def test_a_hit_until_a_header_is_edited_or_shadowed(self):
        options = ("-Iearly", f"-IZ:{self.folder}\\late")
        self.write("source/k.cu", '#include "sub\\outer.h"\n__constant__ char probe[SIZE];')
        self.write("source/sub/outer.h", '#include "SIZE.h"')
        header = Path(self.write("late/size.h", "#define SIZE 1"))
        self.assertEqual(self.size(*options), 1)
        stored = self.entries()
        self.assertEqual((self.size(*options), self.entries(), len(stored)), (1, stored, 1))

        before = header.stat()
        header.write_text("#define SIZE 2")
        os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertEqual(self.size(*options), 2)
        for size, folder in ((3, "early"), (4, "source/sub")):
            self.write(f"{folder}/size.h", f"#define SIZE {size}")
            self.assertEqual(self.size(*options), size)

    def test_a_header_that_a_macro_names(self):
        self.write("source/k.cu", '#define H "size.h"\n#include H\n__constant__ char probe[SIZE];')
        for size in (1, 2):
            self.write("source/size.h", f"#define SIZE {size}")
            self.assertEqual(self.size(), size)

    def test_a_folder_whose_name_is_not_ascii(self):
        self.write("source/k.cu", "#include <size.h>\n__constant__ char probe[SIZE];")
        for size in (1, 2):
            self.write("核ß/size.h", f"#define SIZE {size}")
            self.assertEqual(self.size("-I核ß"), size)


class Legacy(Windows):
    def legacy(self, name, *arguments, **options):
        program = BIN / f"legacy_{name}.exe"
        return self.execute(
            "wine", program, *arguments, BUILT / "legacy.ptx", GANTRY_DRY_RUN_LOG="1", **options
        )

    def test_right_launches_reach_the_linked_driver(self):
        result = self.legacy("idioms")
        self.assertIn("not run: scale", result.err)
        self.assertNotIn("wrong", result.err)

    def test_wrong_launches_are_refused(self):
        for fault in "hfusb4":
            with self.subTest(fault=fault):
                result = self.legacy("wrong", fault, status=7)
                self.assertEqual(result.out.strip(), "1")
                self.assertRegex(result.err, r"wrong\.c:\d+")
                self.assertNotIn("not run: ", result.err)


if __name__ == "__main__":
    unittest.main(verbosity=2)
