"""The public headers under each compiler, and whether tests/api has all that they declare."""

import json
import os
import re
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import NVCC, ROOT, STORED, Case, tool

COMPILER, *FLAGS = os.environ["COMPILE"].split("|")
PATHS = [flag.replace("-isystem", "-I") for flag in FLAGS if flag.startswith(("-I", "-isystem"))]
HEADERS = sorted((ROOT / "include").glob("**/*.h*"))
FROZEN = sorted((ROOT / "tests/api").glob("*.c*"))
EVERYTHING = "".join(f'#include "{header}"\n' for header in HEADERS)
PROGRAM = "".join(f'#include "{file}"\n' for file in FROZEN if file.suffix == ".cpp")
NAMED = re.compile("(CXXRecord|Enum|EnumConstant|Field|Var|Function|CXXMethod|TypeAlias)Decl")


def public_names(node):
    """In a part of clang's syntax tree."""
    kind, name = node.get("kind", ""), node.get("name", "")
    if name == "detail":
        # Constant and Global have their members from this.
        inherited = (inner for inner in node.get("inner", []) if inner.get("name") == "Variable")
        yield from (n for inner in inherited for n in public_names(inner) if n != "Variable")
        return
    if node.get("isImplicit") or "Specialization" in kind:
        return
    if NAMED.fullmatch(kind) and name.isidentifier():
        yield name
    if re.search("Namespace|Record|Enum|Template", kind):
        is_public = node.get("tagUsed") != "class"
        for inner in node.get("inner", []):
            if inner.get("kind") == "AccessSpecDecl":
                is_public = inner["access"] == "public"
            elif is_public:
                yield from public_names(inner)


class Headers(Case):
    def test_each_compiles_alone(self):
        def compile_alone(header):
            source = f'#include "{header}"'.encode()
            self.execute(COMPILER, *FLAGS, "-fsyntax-only", "-xc++", "-", stdin=source)

        with ThreadPoolExecutor(2) as pool:
            self.assertGreater(len(list(pool.map(compile_alone, HEADERS))), 30)

    def test_under_clang(self):
        strict = ("-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror")
        source = self.write("all.cpp", PROGRAM)
        self.execute(tool("CLANG"), *FLAGS, *strict, '-DPTX_FILE=""', "-fsyntax-only", source)

    def test_inside_a_cu_file(self):
        source = self.write("all.cu", PROGRAM + "__global__ void beside(float* x) { *x = 1; }")
        paths = (path for path in PATHS if "/cuda" not in path)
        # 3189 is for a line that starts with a variable named module.
        strict = ("-Werror", "all-warnings", "-diag-suppress=3189")
        self.execute(NVCC, "-std=c++20", *paths, *strict, '-DPTX_FILE=""', "-c", source)

    def test_each_says_in_one_sentence_that_it_needs_cxx20(self):
        for header in HEADERS:
            if header.name in ("legacy.h", "device_ptr.hpp"):
                continue
            source = f'#include "{header}"\ngantry::Missing missing;'.encode()
            old = (COMPILER, *FLAGS, "-std=c++17", "-fsyntax-only", "-xc++", "-")
            errors = re.findall("error: (.*)", self.execute(*old, stdin=source, status=1).err)
            self.assertEqual(len(errors), 1, header)
            self.assertIn("Gantry needs C++20", errors[0])

    def test_beside_the_macros_of_windows_h(self):
        # The standard library's own headers are proof against these, but libstdc++'s undefine them.
        included = {
            name for h in HEADERS for name in re.findall(r"#include (<\w+>)", h.read_text())
        }
        prologue = "".join(f"#include {name}\n" for name in sorted(included))
        prologue += "#define min(a, b) a\n#define max(a, b) a\n#define small char\n"
        prologue += "#define near\n#define far\n#define interface struct\n#define ERROR 0\n"
        self.execute(
            COMPILER, *FLAGS, "-fsyntax-only", self.write("all.cpp", prologue + EVERYTHING)
        )

    def test_under_clang_in_msvc_mode(self):
        # This has MSVC's ABI and language rules, and MinGW's standard library for want of MSVC's.
        folders = sorted(Path("/usr/lib/gcc/x86_64-w64-mingw32").glob("*posix/include/c++"))
        if not folders:
            self.skipTest("there is no MinGW")
        library = [f"-isystem{folders[-1]}", f"-isystem{folders[-1]}/x86_64-w64-mingw32"]
        library += ["-idirafter/usr/share/mingw-w64/include", "-D__declspec(x)=__attribute__((x))"]
        library += [
            "-U_MSC_VER",
            "-D__STRICT_ANSI__",
            "-fgnuc-version=12",
            "-D__MINGW32__",
            "-D__MINGW64__",
        ]
        mode = ("--target=x86_64-pc-windows-msvc", "-fms-compatibility", "-fms-extensions")
        source = self.write("all.cpp", EVERYTHING + PROGRAM)
        self.execute(tool("CLANG"), *FLAGS, *mode, *library, '-DPTX_FILE=""', "-c", source)

    def test_a_wrong_argument_is_named_with_both_types(self):
        source = self.write(
            "wrong.cpp",
            """#include <gantry/gantry.hpp>
            void f(gantry::Kernel<void(int, float*, int)> k, gantry::Buffer<short>& b) { k(0, {}, 1, b, 2); }""",
        )
        for compiler in (COMPILER, tool("CLANG")):
            errors = self.execute(compiler, *FLAGS, "-fsyntax-only", source, status=1).err
            self.assertEqual(errors.count("error: "), 1)
            self.assertRegex(errors, r"ArgumentIndex<1>.*float ?\*.*Buffer<short")

    def test_fields_have_names_under_other_compilers(self):
        source = ROOT / "tests/abi/field_names.cpp"
        paths = [path for path in PATHS if "/cuda" not in path]
        for command in (
            (NVCC, "-std=c++20", *paths, "-x=cu"),
            (COMPILER, *FLAGS, "-include", "gantry/launch.hpp"),
            # Boost.PFR is included first, and has no names, as before 1.84.
            (tool("CLANG"), *FLAGS, "-DBOOST_PFR_CORE_NAME_ENABLED=0", "-include", "boost/pfr.hpp"),
        ):
            self.execute(*command, source, "-o", "names")
            self.execute("./names")


class Frozen(Case):
    def identifiers(self, *files):
        dump = ("-fsyntax-only", "-Xclang", "-dump-raw-tokens", "-xc++")
        tokens = self.execute(tool("CLANG"), *dump, *files).err
        return set(re.findall(r"^raw_identifier '(\w+)'", tokens, re.M))

    def test_every_public_name_is_used(self):
        dump = ("-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=gantry")
        source = self.write("all.cpp", EVERYTHING)
        text = self.execute(tool("CLANG"), *FLAGS, "-fsyntax-only", *dump, source).out
        trees = json.loads("[" + text.replace("}\n{", "},{") + "]")
        declared = {n for tree in trees if tree.get("name") == "gantry" for n in public_names(tree)}
        declared |= set(
            re.findall(r"#define (cu\w+)", (ROOT / "include/gantry/legacy.h").read_text())
        )
        self.assertLessEqual({"Kernel", "upload_at", "ilp32", "shared_bytes", "cuLaunch"}, declared)
        self.assertEqual(declared - self.identifiers(*FROZEN), set())

    def test_a_name_in_a_comment_or_a_string_is_not_used(self):
        source = self.write("a.cpp", '// Batch\n/* Stream */ auto text = "Event";')
        self.assertEqual(self.identifiers(source), {"auto", "text"})

    def test_every_flag_still_works(self):
        lines = (STORED / "commands.txt").read_text().splitlines()[1:]
        for name in ("kernels.cu", "kernels.ptx", "kernels.sig"):
            self.write(name, (STORED / name).read_bytes())
        self.write("empty.c", "")
        self.write(
            "compile_commands.json",
            json.dumps(
                [{"directory": str(self.folder), "file": "empty.c", "command": "cc empty.c"}]
            ),
        )
        self.environment["PATH"] = f"{os.path.dirname(os.environ['GANTRY'])}:{os.environ['PATH']}"
        can_port = self.gantry("port", "empty.c", status=None).returncode == 0
        for line in lines:
            if can_port or not line.startswith("gantry port"):
                self.execute("sh", "-c", line)

        commands = re.findall(r"^  (\w+) {2,}[A-Z]", self.gantry("--help").out, re.M)
        self.assertIn("doctor", commands)
        for command in commands:
            listed = self.gantry(command, "--help").out.split("Examples")[0]
            flags = set(re.findall(r"(?:^ +|, *)(--?[a-zA-Z][\w-]*)", listed, re.M)) - {
                "-h",
                "--help",
            }
            mine = " ".join(line for line in lines if f"gantry {command}" in line)
            self.assertTrue(mine, command)
            self.assertEqual(flags - set(re.split("[ =]", mine)), set(), command)


if __name__ == "__main__":
    unittest.main(verbosity=2)
