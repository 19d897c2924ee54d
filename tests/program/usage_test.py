import os
import pty
import re
import signal
import subprocess
import unittest

from harness import GANTRY, HEADER, ROOT, Case, tool

PTX = str(ROOT / "ptx/row_filter.ptx")


class Usage(Case):
    def test_help_has_examples(self):
        self.assertRegex(self.gantry("--version").out, r"^gantry \d+\.\d+\.\d+\n$")
        commands = ("inspect", "check", "diff", "bind", "compile", "cache", "run", "port", "doctor")
        for command in ("", *commands):
            self.assertIn(
                f"Examples:\n  gantry {command}", self.gantry(*command.split(), "--help").out
            )

    def test_misuse_is_one_line(self):
        self.assertIn("a command is needed", self.refusal())
        self.assertIn("inspekt", self.refusal("inspekt"))
        self.assertIn("gantry inspect --help", self.refusal("inspect"))
        self.assertIn("--jason", self.refusal("inspect", PTX, "--jason"))
        self.assertIn("write one like sm_90", self.refusal("inspect", PTX, "--arch", "hopper"))

    def on_terminal(self, **variables):
        primary, secondary = pty.openpty()
        environment = {**self.environment, "TERM": "xterm", "NO_COLOR": "", **variables}
        subprocess.run([GANTRY, "inspect", PTX], stdout=secondary, env=environment, check=True)
        shown = os.read(primary, 65536)
        os.close(primary)
        os.close(secondary)
        return shown

    def test_colour_only_on_a_terminal(self):
        self.assertIn(b"\033[", self.on_terminal())
        self.assertNotIn(b"\033", self.on_terminal(NO_COLOR="1"))
        self.assertNotIn("\033", self.gantry("inspect", PTX).out)

    def test_a_closed_pipe_fails_it_quietly(self):
        self.write("many.ptx", HEADER + "".join(f".entry k{i}() {{}}\n" for i in range(20000)))
        for ignored in (False, True):
            with subprocess.Popen(
                [GANTRY, "inspect", "many.ptx"],
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                restore_signals=not ignored,
            ) as child:
                child.stdout.close()
                self.assertEqual(child.stderr.read(), b"")
                self.assertEqual(child.wait(), 2 if ignored else -signal.SIGPIPE)

    def test_a_full_disk_is_an_error(self):
        self.write("k.ptx", HEADER + ".entry k() {}")
        for words in (
            ("inspect", "k.ptx"),
            ("inspect", "k.ptx", "--json", "--kernel", "none"),
            ("check", "k.ptx", "k()"),
            ("check", "k.ptx", "k(int)", "--json"),
            ("diff", "k.ptx", "k.ptx"),
            ("bind", "k.ptx"),
            ("--help",),
        ):
            for output, reason in ((">/dev/full", "No space left"), (">&-", "Bad file")):
                with self.subTest(words=words, output=output):
                    result = self.execute(
                        "sh", "-c", f'"$@" {output}', "", GANTRY, *words, status=2
                    )
                    self.assertIn(reason, result.err)

    def test_output_that_is_cut_off_is_an_error(self):
        self.write("k.ptx", HEADER + "".join(f".entry k{i}() {{}}\n" for i in range(100)))
        script = 'trap "" XFSZ; ulimit -f 1; "$0" inspect k.ptx >listing'
        self.assertIn("File too large", self.execute("sh", "-c", script, GANTRY, status=2).err)

    def test_control_characters_in_a_path_stay_text(self):
        path, shown = "\u00e9\033[2J\n\x9b.ptx", "\u00e9\\x1b[2J\\x0a\\xc2\\x9b.ptx"
        self.assertIn(f"{shown}: cannot read it", self.refusal("inspect", path))
        self.assertIn(shown, self.refusal("bind", PTX, f"--output=absent/{path}"))
        self.write(path, HEADER + ".entry k(.param .u32 a) {}")
        for words in (
            ("inspect", path),
            ("inspect", path, "--kernel", "none"),
            ("check", path, "k(int)", "k(float)", "j()"),
            ("check", PTX, "-f", path),
            ("diff", path, path, "--arch", "sm_50"),
        ):
            with self.subTest(words):
                result = self.gantry(*words, status=None)
                output = result.out + result.err
                self.assertIn(shown, output)
                self.assertNotIn("\u00e9", output.replace(shown, ""))

    def test_control_characters_in_a_name_stay_text(self):
        source = 'extern "C" __global__ void aXYZb(int) {} __device__ int cXYZd;'
        cubin = (self.folder / self.nvcc("plain.cubin", source, "-cubin")).read_bytes()
        self.write("odd.cubin", cubin.replace(b"XYZ", b"\033\n\a"))
        for words in (
            ("inspect", "odd.cubin"),
            ("check", "odd.cubin", "ab(int)"),
            ("diff", "plain.cubin", "odd.cubin"),
            ("diff", "odd.cubin", "odd.cubin"),
        ):
            output = self.gantry(*words, status=None).out
            self.assertIn("a\\x1b\\x0a\\x07b", output)
            self.assertNotIn("\033", output)


class Doctor(Case):
    def test_it_describes_devices(self):
        report = self.gantry("doctor", status=1, GANTRY_DRIVER=tool("DRY_RUN")).out
        self.assertIn("Device 1: dry run, no GPU", report)
        self.assertRegex(report, r"largest block +1024 x 1024 x 64")
        self.assertIn("which runs no kernel", report)

    def test_it_names_what_is_missing(self):
        report = self.gantry("doctor", status=1, GANTRY_DRIVER="/absent/libcuda.so.1").out
        self.assertIn("no CUDA driver", report)
        self.assertIn(os.path.realpath(tool("NVRTC")), report)
        self.assertIn(
            "GANTRY_NVRTC is /absent", self.gantry("doctor", status=1, GANTRY_NVRTC="/absent").out
        )
        self.assertIn(
            "the toolkit's stub", self.gantry("doctor", status=1, GANTRY_DRIVER=tool("STUB")).out
        )

    def test_it_finds_two_runtimes(self):
        self.write("a/libcudart.so.11.8.89", "")
        self.write("b/libcudart.so.12.4.127", "")
        report = self.gantry("doctor", status=1, LD_LIBRARY_PATH="a:b").out
        self.assertRegex(report, r"\d CUDA runtimes can be found")

    def test_it_finds_an_nvrtc_newer_than_the_driver(self):
        names = re.findall(r"X\((nvrtc\w+)\)", (ROOT / "lib/jit/compilers/nvrtc.hpp").read_text())
        stubs = "".join(f"int {name}() {{ return 0; }}" for name in names if name != "nvrtcVersion")
        version = "int nvrtcVersion(int* major, int* minor) { *major = 99; return *minor = 0; }"
        self.execute("cc", "-shared", "-fPIC", self.write("new.c", stubs + version), "-o", "new.so")
        report = self.gantry(
            "doctor", status=1, GANTRY_DRIVER=tool("DRY_RUN"), GANTRY_NVRTC="./new.so"
        ).out
        self.assertIn("NVRTC 99.0 is newer than the driver", report)


if __name__ == "__main__":
    unittest.main(verbosity=2)
