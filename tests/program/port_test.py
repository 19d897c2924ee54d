"""What gantry port leaves alone, and how it treats files. legacy_test.py runs what it writes."""

import json
import os
import shutil
import sys
import unittest
from pathlib import Path

from harness import HEADER, HERE, Case

SHAPE = "cuFuncSetBlockShape(f, 1, 1, 1);"
WHOLE = f"{SHAPE} cuParamSeti(f, 0, n); cuParamSetSize(f, 4);"


def function(body, before=""):
    return f"#include <cuda.h>\n{before}\nvoid run(CUfunction f, CUdeviceptr p, int n) {{\n{body}\n}}\n"


LEFT = {
    "cuts a pointer to 32 bits": function(f"{SHAPE} cuParamSeti(f, 0, p); cuParamSetSize(f, 4); cuLaunch(f);"),
    "copies 4 bytes of a CUdeviceptr": function(f"{SHAPE} cuParamSetv(f, 0, &p, 4); cuParamSetSize(f, 4); cuLaunch(f);"),
    "no multiple of 8": function(f"{WHOLE} cuParamSetv(f, 4, &p, 8); cuParamSetSize(f, 12); cuLaunch(f);"),
    "its size is 2": function(f"{WHOLE} cuParamSetSize(f, 2); cuLaunch(f);"),
    "bytes 4 to 7 are not set on every path": function(f"{WHOLE} if (n) cuParamSeti(f, 4, 1); cuParamSetSize(f, 8); cuLaunch(f);"),
    "bytes 0 to 3": function(f"{SHAPE} cuParamSetSize(f, 4); if (n) goto go; cuParamSeti(f, 0, n); go: cuLaunch(f);"),
    "block shape is not set": function(f"CUfunction g = 0; {WHOLE} f = g; cuLaunch(f);"),
    "not one known number": function(f"int i, at = 0; {SHAPE} for (i = 0; i < n; i++) {{ cuParamSeti(f, at, i); at += 4; }} cuParamSetSize(f, at); cuLaunch(f);"),
    "an offset or a size": function(f"int at = 0; advance(&at); {SHAPE} cuParamSeti(f, at, n); cuParamSetSize(f, 4); cuLaunch(f);", "void advance(int*);"),
    "has an offset": function(f"int at = 0; UNKNOWN_MACRO(at); {SHAPE} cuParamSeti(f, at, n); cuParamSetSize(f, 4); cuLaunch(f);"),
    "cuParamSeti on line 8 has": function(f"int at = 0; {SHAPE}\n#ifdef WIDE\nat = 4;\n#endif\ncuParamSeti(f, at, n); cuParamSetSize(f, 4); cuLaunch(f);"),
    "no one known size": function(f"{WHOLE} if (n) cuParamSetSize(f, 8); cuLaunch(f);"),
    "side effect": function(f"int at = 0; {SHAPE} cuParamSeti(f, at++, n); cuParamSetSize(f, 4); cuLaunch(f);"),
    "these flags do not take": function(f"{WHOLE}\n#ifdef MORE\ncuParamSeti(f, 4, n);\n#endif\ncuLaunch(f);"),
    "different #if branches": function(f"{WHOLE}\n#ifndef LESS\ncuParamSeti(f, 0, 2);\n#endif\ncuLaunch(f);"),
    "definition of a macro": function(f"{WHOLE} AGAIN; cuLaunch(f);", "#define AGAIN cuParamSeti(f, 0, 2)"),
    "cuFuncSetSharedSize on line 2": function(f"{WHOLE} cuLaunch(f);", "void more(CUfunction g) { cuFuncSetSharedSize(g, 64); }"),
    "in this function": function(f"{WHOLE} change(f); cuLaunch(f);", "void change(CUfunction g) { cuParamSeti(g, 0, 2); }"),
    "may be for the same function": function(f"CUfunction g = f; {WHOLE} cuParamSeti(g, 0, 2); cuLaunch(f);"),
    "is computed": function(f"{WHOLE} cuLaunch(next());", "CUfunction next(void);"),
}  # fmt: skip


class Port(Case):
    def sites(self, *arguments, status=0):
        return json.loads(self.gantry("port", "--json", *arguments, status=status).out)["sites"]

    def test_what_cannot_be_proved_is_left_with_the_reason(self):
        for reason, source in LEFT.items():
            for name in ("old.c", "old.cpp"):
                with self.subTest(reason=reason, name=name):
                    (site,) = self.sites(self.write(name, source), "--write", status=1)
                    self.assertFalse(site["ported"])
                    self.assertIn(reason, site["reason"])
                    self.assertEqual(Path(name).read_text(), source)
        self.assertRegex(
            self.gantry("port", "old.c", status=1).err,
            r"^old\.c:4:\d+: warning: .*\n.*<gantry/legacy\.h>",
        )

    def test_launches_of_one_function_go_together(self):
        source = function(f"{WHOLE} cuLaunch(f);\nif (n) cuParamSetSize(f, 8);\ncuLaunch(f);")
        self.assertEqual(
            [(s["line"], s["ported"]) for s in self.sites(self.write("old.c", source), status=1)],
            [(4, False), (6, False)],
        )

    def test_kernels_are_checked(self):
        self.write("old.c", function(f"{WHOLE} cuLaunch(f);"))
        self.assertEqual(self.sites("old.c"), [{"line": 4, "ported": True, "reason": None}])
        self.write("k.ptx", HEADER + ".entry k(.param .u64 p) {}")
        self.assertIn(
            "does not match the kernel k: parameter 0 is partly set",
            self.sites("old.c", "--kernels", "k.ptx", status=1)[0]["reason"],
        )

    def test_missing_headers(self):
        body = """int offset = 0;
            uint32 unknown = 1;
            safeCall(cuParamSeti(f, offset, n)); offset += sizeof n;
            ALIGN_OFFSET(offset, __alignof(p));
            safeCall(cuParamSetv(f, offset, &p, sizeof p)); offset += sizeof p;
            safeCall(cuParamSetSize(f, offset));
            safeCall(cuFuncSetBlockShape(f, 1, 1, 1));
            safeCall(cuLaunchGrid(f, n, 1));"""
        for name in ("old.c", "old.cpp"):
            self.write(name, function(body).replace("<cuda.h>", "<helpers.h>"))
            self.gantry("port", name, "--write")
            ported = Path(name).read_text()
            self.assertIn("{&f_args.n, &f_args.p}", ported)
            self.assertIn(
                "safeCall(cuLaunchKernel(f, n, 1, 1, 1, 1, 1, 0, NULL, f_params, NULL));", ported
            )
            self.assertNotIn("offset", ported)

    def test_flags_come_from_the_command_line_or_the_database(self):
        self.write("src/old.c", function(f"#ifdef OLD\n{WHOLE} cuLaunch(f);\n#endif"))
        self.sites("src/old.c", status=1)
        self.sites("src/old.c", "--", "-DOLD")
        entry = {
            "directory": str(self.folder),
            "file": "src/old.c",
            "command": "cc -D OLD -MD -c src/old.c",
        }
        self.write("build/compile_commands.json", json.dumps([entry]))
        self.sites("src/old.c")

    def test_the_diff_is_what_write_does_and_the_file_keeps_its_ways(self):
        shutil.copy(HERE / "legacy/rig.h", ".")
        text = (HERE / "legacy/idioms.c").read_text()
        for saved in (text, text.replace("\n", "\r\n"), "\ufeff/* caf\u00e9 */\n" + text.rstrip()):
            self.write("a.c", saved)
            self.write("b.c", saved)
            os.chmod("b.c", 0o640)
            self.execute("patch", "--binary", "a.c", stdin=self.gantry("port", "a.c").stdout)
            self.gantry("port", "b.c", "--write")
            ported = Path("b.c").read_bytes()
            self.assertEqual(Path("a.c").read_bytes(), ported)
            self.assertEqual(ported.count(b"\r\n"), ported.count(b"\n") if "\r" in saved else 0)
            self.assertEqual(os.stat("b.c").st_mode & 0o777, 0o640)
            for kept in (
                b"/* a pointer in two halves */",
                b"/* the count */",
                b"\tfunction_args.d_out = d_out;",
                b'puts("no launch");',
            ):
                self.assertIn(kept, ported)

    def test_unusable_input(self):
        self.assertIn("No such file", self.refusal("port", "absent.c"))
        self.assertIn(
            "UTF-16", self.refusal("port", self.write("old.c", function("").encode("utf-16")))
        )
        self.assertIn("this is C", self.refusal("port", self.write("old.c", ""), "--typed"))


if __name__ == "__main__":
    if not Path(os.environ["DRY_RUN"]).with_name("libgantry_port.so").exists():
        sys.exit(4)
    unittest.main()
