import os
import unittest
from pathlib import Path

from harness import HEADER, HERE, NAMES_STRUCTS, STORED, Case, tool

COMPILE = [*os.environ["COMPILE"].split("|"), "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I."]

AWKWARD = """
#include <cuda_fp16.h>
struct List { List* next; struct Link { List* owner; } link; };
struct __attribute__((packed)) Tight { char tag; double value; };
class Closed { double secret; public: int open; };
struct Mixed { char a; alignas(16) int b; union { int i; float f; }; unsigned bits : 3; __half h[3]; };
union Either { int i; float f; };
namespace ns { enum Plain { one }; template <class T> struct Pair { T first, second; }; }
struct Names { List List; int errno_; Either either; };
__constant__ ns::Pair<short> table[2][3];
__device__ float* pointer;
extern "C" __global__ void module(List, Tight, Closed, Mixed, Either, ns::Plain, const Names*, float (*)[4], bool) {}
"""


class Bind(Case):
    def run_with(self, body, *headers, sources=()):
        """Builds a program around the statements, and runs it on the dry-run driver."""
        includes = "".join(f'#include "{header}"\n' for header in headers)
        main = f"{includes}int main() {{ const auto context = gantry::Context::primary(); {body} }}"
        self.execute(
            *COMPILE,
            self.write("main.cpp", main),
            *sources,
            *os.environ["LINK"].split("|"),
            "-o",
            "main",
        )
        self.execute("./main", GANTRY_DRIVER=tool("DRY_RUN"), GANTRY_CHECK="1")

    @NAMES_STRUCTS
    def test_source_gives_exact_types(self):
        header = self.gantry("bind", STORED / "kernels.cu").out
        for part in (
            "enum class Edge : std::uint8_t {};",
            "struct alignas(16) Settings {\n  gantry::DevicePtr<const float> weights;\n  Size size;\n  short taps[2][3];\n  Edge edge;\n};",
            "gantry::Kernel<void(const ::float4*, ::float4*, Settings)> blur",
            "gantry::Kernel<void(double*, unsigned long, double)> ns_scale_double",
            "gantry::Constant<float[15]> taps",
            "gantry::Global<Size> extent",
        ):
            self.assertIn(part, header)
        self.assertEqual(self.gantry("bind", STORED / "kernels.cu", "--no-cache").out, header)

    @NAMES_STRUCTS
    def test_every_header_compiles_and_binds(self):
        self.write("awkward.cu", AWKWARD)
        self.write("size.hpp", "struct Size { int width, height; };")
        self.write("shared.cu", '#include "size.hpp"\n__global__ void k(Size, Size*) {}')
        names = (HERE.parent / "kernels/names.cu").read_text()
        self.nvcc(
            "names.fatbin",
            names,
            "-std=c++20",
            "-fatbin",
            "-arch=sm_90",
            f"-I{HERE.parent}/kernels",
        )
        self.write(
            "odd.ptx",
            HEADER
            + ".entry int(.param .u32 n) {} .entry $a$b() {} .entry a_b() {} .entry %errno() {} .const .b8 load[12];",
        )
        stems = ("awkward", "shared", "names", "odd")
        for file, more in (
            ("awkward.cu", ()),
            ("shared.cu", ("--include", "size.hpp")),
            ("names.fatbin", ()),
            ("odd.ptx", ()),
        ):
            stem = Path(file).stem
            self.gantry("bind", file, "-o", f"{stem}.hpp", "--embed", f"{stem}.cpp", *more)
        self.write("all.cpp", "".join(f'#include "{stem}.cpp"\n' for stem in stems))
        body = f"""
            kernels::awkward::load(context);
            kernels::names::load(context);
            kernels::shared::load(context).k(nullptr, {{1, 1}}, Size{{1, 2}}, nullptr);
            const auto odd = kernels::odd::load(context);
            odd.int_(nullptr, {{1, 1}}, -1);
            odd.load_2.upload(nullptr, std::array<float, 3>{{}});
            const stored::Kernels old{{gantry::Module{{context, gantry::Image::from_file("{STORED}/kernels.ptx")}}}};
            old.gather(nullptr, {{1, 1}}, nullptr, stored::Range{{}}, 0);
            """
        self.run_with(
            body, *(f"{stem}.hpp" for stem in stems), STORED / "kernels.gantry", "all.cpp"
        )

    def test_names_from_a_file_never_become_code(self):
        self.gantry(
            "compile",
            self.write("k.cu", 'extern "C" __global__ void AAAAAAAAAAAAAAAAAAAAAAAA() {}'),
            "--arch",
            "sm_90",
            "-o",
            "k.cubin",
        )
        hostile = b'x");\n#error owned??/\\'.ljust(24, b"\\")
        name = self.write(
            "a\\\n#error owned.cubin", Path("k.cubin").read_bytes().replace(b"A" * 24, hostile)
        )
        self.gantry("bind", name, "-o", "k.hpp", "--embed", "k.cpp", "--namespace", "safe")
        self.run_with("safe::load(context);", "k.hpp", "k.cpp")
        self.assertIn(
            "no name for a namespace", self.refusal("bind", "k.cubin", "--namespace", "a{")
        )

    def test_nothing_is_lost_on_an_error(self):
        self.write("k.ptx", HEADER)
        self.assertIn("would overwrite k.ptx", self.refusal("bind", "k.ptx", "-o", "./k.ptx"))
        self.refusal("bind", self.write("bad.ptx", ".version"), "-o", "k.ptx")
        self.assertEqual(Path("k.ptx").read_text(), HEADER)
        self.assertIn("cannot write it", self.refusal("bind", "k.ptx", "-o", "absent/k.hpp"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
