"""Runs the samples of the manual, and follows its links."""

import os
import re
import shutil
import unittest

from harness import GANTRY, HERE, NAMES_STRUCTS, ROOT, Case, tool

COMPILER, *FLAGS = os.environ["COMPILE"].split("|")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def snippets(language, pages=PAGES):
    """Each has a #line, so that an error points into its page."""
    for page in pages:
        text = page.read_text()
        for found in re.finditer(rf"^```{language}\n(.*?)^```", text, re.M | re.S):
            yield f'#line {text.count(chr(10), 0, found.start(1)) + 1} "{page}"\n{found[1]}'


def in_functions(blocks):
    for number, block in enumerate(blocks):
        if "\ntemplate <" in block:
            yield block
        else:
            yield from re.findall("#include.*\n", block)
            yield f"void snippet_{number}(void) {{\n{re.sub('#include.*', '', block)}}}\n"


class Manual(Case):
    def run_shell_sample(self, page):
        (script,) = snippets("sh", [ROOT / "docs" / page])
        path = f"{os.path.dirname(GANTRY)}:{os.environ['PATH']}"
        self.execute("bash", "-e", "-c", script, PATH=path, TMPDIR=str(self.folder))

    @NAMES_STRUCTS
    def test_cpp(self):
        shutil.copytree(ROOT / "tests/triton", ".", dirs_exist_ok=True)
        self.run_shell_sample("triton.md")
        particles = ROOT / "examples/embedded/particles.cu"
        self.gantry("bind", particles, "-o", "particles.gantry.hpp", "--embed", "particles.cpp")
        shutil.copy(HERE / "surroundings.cu", "scale.cu")
        self.gantry("compile", "scale.cu", "--arch", "sm_90", "-o", "scale.cubin")
        unit = ROOT / "examples/own_operator/map.cu"
        self.gantry("compile", unit, "--lto", "--arch", "sm_75", "-o", "map.fatbin")

        blocks = list(snippets("cpp", PAGES[1:]))
        source = f'#include "{HERE}/surroundings.hpp"\n' + "".join(in_functions(blocks))
        source += '#include "particles.cpp"\n#include "scale_add.cpp"\n'
        source += "int main(int, char** argv) {\n"
        names = re.findall(r"void (snippet_(\d+))\(", source)
        for name, number in names:
            # The sample that counts live objects must start with none.
            set_up = "" if "live_objects" in blocks[int(number)] else "set_up(), "
            source += f"if (std::atoi(argv[1]) == {number}) {set_up}{name}();\n"
        libraries = (*os.environ["LINK"].split("|"), tool("DRY_RUN"))
        self.execute(
            COMPILER, *FLAGS, "-Werror", "-I.", self.write("all.cpp", source + "}"), *libraries
        )

        self.assertGreater(len(names), 20)
        for _, number in names:
            block = blocks[int(number)]
            # The dry-run driver has no OpenGL, so that sample is only compiled.
            if "gantry::gl::" not in block:
                with self.subTest(block.splitlines()[0]):
                    self.execute("./a.out", number, GANTRY_DRIVER=tool("DRY_RUN"))

    def test_an_exported_cache_serves_without_a_compiler(self):
        self.write("src/sum.cu", "template <class T> __global__ void sum(T*) {}")
        command = "gantry compile src/sum.cu --arch sm_90 -Iinclude --instantiate 'sum<float>' -o sum.cubin"
        self.write("app", f"#!/bin/sh\nGANTRY_CACHE_SIZE=0 GANTRY_NVRTC=absent {command}\n")
        os.chmod("app", 0o755)
        self.run_shell_sample("compiling.md")
        self.assertIn("sum<float>", self.gantry("inspect", "sum.cubin").out)

    def test_cuda(self):
        (source,) = snippets("cuda")
        self.gantry("compile", self.write("k.cu", source), "--arch", "sm_90", "-o", "k.cubin")

    def test_c(self):
        source = """#include <cuda.h>
            #define CHECK(call) (void)(call)
            #define ALIGN_UP(offset, to) (offset) = ((offset) + (to) - 1) & ~((to) - 1)
            CUfunction f; CUdeviceptr d_data; int n, blocks;
        """ + "".join(in_functions(snippets("c")))
        self.assertIn("snippet_1", source)
        self.execute(COMPILER, *FLAGS[1:], "-fsyntax-only", "-xc", self.write("all.c", source))

    def test_the_first_program_gets_the_message_that_follows_it(self):
        (program,) = snippets("cpp", PAGES[:1])
        message = next(snippets("text", PAGES[:1])).split("\n", 1)[1]
        wrong = program.replace("void(float*, float)", "void(float*, double)")
        for source, status in ((program, 0), (wrong, None)):
            self.execute(
                COMPILER, *FLAGS, self.write("first.cpp", source), *os.environ["LINK"].split("|")
            )
            result = self.execute("./a.out", status=status, GANTRY_DRIVER=tool("DRY_RUN"))
        self.assertIn(message, result.err)

    def test_links(self):
        for page in PAGES:
            self.assertNotRegex(page.read_text(), "@[A-Z]+@")
            for path, anchor in re.findall(
                r"\]\(([^)#]*)#?([^)]*)\)", re.sub("```.*?```", "", page.read_text(), flags=re.S)
            ):
                if path.startswith("https:"):
                    continue
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page}: {path}")
                if anchor:
                    self.assertRegex(
                        target.read_text(), f"(?i)# {anchor.replace('-', '.')}\n", page
                    )


if __name__ == "__main__":
    unittest.main(verbosity=2)
