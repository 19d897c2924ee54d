"""Compiles every snippet of the manual, and follows its links."""

import os
import re
import unittest

from harness import HERE, NAMES_STRUCTS, ROOT, Case, tool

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
        if "\ntemplate <" in block or "int main" in block:
            yield block
        else:
            yield from re.findall("#include.*\n", block)
            yield f"void snippet_{number}(void) {{\n{re.sub('#include.*', '', block)}}}\n"


class Manual(Case):
    @NAMES_STRUCTS
    def test_cpp(self):
        self.gantry(
            "bind",
            ROOT / "examples/embedded/particles.cu",
            "-o",
            "particles.gantry.hpp",
            "--embed",
            "p.cpp",
        )
        self.gantry(
            "bind", ROOT / "tests/triton/scale_add.ptx", "-o", "scale_add.hpp", "--embed", "s.cpp"
        )
        source = f'#include "{HERE}/surroundings.hpp"\n' + "".join(in_functions(snippets("cpp")))
        self.assertIn("snippet_15", source)
        self.execute(
            COMPILER, *FLAGS, "-fsyntax-only", "-Werror", "-I.", self.write("all.cpp", source)
        )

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
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page}: {path}")
                if anchor:
                    self.assertRegex(
                        target.read_text(), f"(?i)# {anchor.replace('-', '.')}\n", page
                    )


if __name__ == "__main__":
    unittest.main(verbosity=2)
