"""gantry link, with each compiler and each kind of unit."""

import itertools
import re
import unittest

from harness import NAMES_STRUCTS, Case

CALLER = """struct Size { int w, h; };
extern "C" __device__ float op(float, Size);
__device__ int area(const Size*);
extern __device__ int count;
extern "C" __global__ void map(float* x, Size s) { *x = op(*x, s) + area(&s) + count; }
"""
CALLEE = """struct Size { int w, h; };
namespace mine { extern "C" __device__ float op(float x, Size s) { return x * s.w; } }
__device__ int area(const Size* s) { return s->w * s->h; }
__device__ int count;
"""


class Link(Case):
    def unit(self, name, source, *flags):
        flags = flags or ("--relocatable",)
        self.gantry("compile", self.write("u.cu", source), "--arch=sm_80", "-o", name, *flags)
        return name

    def link(self, *units, **options):
        return self.gantry("link", *units, "--arch=sm_80", "-o", "out.cubin", **options)

    def test_the_result_keeps_its_evidence_and_a_wrong_link_is_refused(self):
        swapped = CALLEE.replace("int w, h", "int h, w")
        for kind, compiler in itertools.product(("--relocatable", "--lto"), ("nvrtc", "nvcc")):
            flags = (kind, f"--compiler={compiler}")
            caller = self.unit("a", CALLER, *flags)
            self.assertEqual(self.link(caller, self.unit("b", CALLEE, *flags)).err, "")
            self.gantry("check", "out.cubin", "--strict", "map(float*, struct{int w, h})")
            self.gantry("check", "out.cubin", "map(float*, struct{int h, w})", status=1)
            error = self.link(caller, self.unit("c", swapped, *flags), status=2).err
            self.assertIn(
                "op: parameter 1, field w, is at offset 0 in a, and at offset 4 in c", error
            )
            self.assertIn("area: parameter 0, field w, is at offset 0 in a", error)
            self.assertIn("op is undefined: a uses it", self.link(caller, status=2).err)

    @NAMES_STRUCTS
    def test_each_kind_of_contradiction_names_both_sides(self):
        caller = self.unit("a", CALLER)
        for old, new, message in (
            ("float x, Size", "int x, Size", "op: parameter 0 is float in a, and int in b"),
            ("float op", "int op", "op: the result is float in a, and int in b"),
            ("Size s)", "Size s, int)", "op: the number of parameters differs"),
            ("int w, h", "int w; float h", "field h, is int in a, and float in b"),
            ("int count", "unsigned count", "count: it is int in a, and unsigned int in b"),
            ("int area", "float area", "area: the result is int in a, and float in b"),
            ("const Size*", "Size*", "b defines area(Size*)"),
            ('extern "C"', "", "op is undefined"),
        ):
            error = self.link(caller, self.unit("b", CALLEE.replace(old, new)), status=2).err
            self.assertIn(message, error)
        self.assertIn(
            "a declares float op(float, Size)",
            self.link(caller, self.unit("b", CALLEE.replace("float x", "int x")), status=2).err,
        )
        callee = self.unit("b", CALLEE)
        self.assertIn("op is defined twice", self.link(caller, callee, callee, status=2).err)

    @NAMES_STRUCTS
    def test_the_elements_of_arrays_are_compared(self):
        shared = "#include <array>\nstruct Row {{ std::array<{0}, 2> cells; }};\n"
        caller = shared + "extern __device__ Row row; extern __device__ {0} flat[2];"
        caller += "__global__ void k(float* p) {{ *p = *(float*)&row + flat[0]; }}"
        callee = shared + "__device__ Row row; __device__ {0} flat[2];"
        for compiler in ("nvrtc", "nvcc"):
            flags = ("--relocatable", f"--compiler={compiler}")
            user = self.unit("a", caller.format("float"), *flags)
            self.assertEqual(
                self.link(user, self.unit("b", callee.format("float"), *flags)).err, ""
            )
            error = self.link(user, self.unit("b", callee.format("int"), *flags), status=2).err
            self.assertRegex(error, r"row: it, field cells\S*, is float in a, and int in b")
            self.assertIn("flat: it, in its elements, is float in a, and int in b", error)

    def test_a_definition_that_needs_more_alignment_gets_a_warning(self):
        callee = self.unit("b", CALLEE.replace("struct Size", "struct alignas(8) Size"))
        warning = self.link(self.unit("a", CALLER), callee).err
        self.assertIn(
            "area: parameter 0 points to a struct that is aligned to 4 bytes in a", warning
        )

    def test_a_variable_in_another_memory_space_is_refused(self):
        constant = CALLEE.replace("__device__ int count", "__constant__ int count")
        for kind in ("--relocatable", "--lto"):
            callee = self.unit("b", constant, kind)
            error = self.link(self.unit("a", CALLER, kind), callee, status=2).err
            self.assertIn("count: it is __device__ in a, and __constant__ in b", error)
            caller = CALLER.replace("extern __device__", "extern __constant__")
            self.link(self.unit("a", caller, kind), callee)

    def test_what_only_looks_different_is_linked(self):
        shared = "template <class T> __device__ __noinline__ T same(T x) { return x; }\n"
        caller = (
            shared
            + """struct Hidden; struct Point { float x, y; };
          extern "C" __device__ int f(Hidden*, void*, const int*, Point);
          __global__ void k(int* p) { *p = same(f(0, p, p, {})) + printf("a"); }"""
        )
        callee = (
            shared
            + """struct Hidden { int a; }; struct Pair { float first, second; };
          class Guarded { static __device__ int secret(int); };
          __device__ int Guarded::secret(int x) { return x; }
          extern "C" __device__ int f(Hidden*, float*, int*, Pair) { return same(1); }"""
        )
        self.assertEqual(self.link(self.unit("a", caller), self.unit("b", callee)).err, "")

    def test_units_of_every_form_mix_and_one_with_no_evidence_is_a_warning(self):
        caller = self.unit("a", CALLER, "--lto")
        self.assertEqual(self.link(caller, self.unit("b.ptx", CALLEE)).err, "")
        for output, flags in (
            ("b.o", ("-dc", "-arch=sm_80")),
            (
                "b.fatbin",
                ("-fatbin", "-rdc=true", "-gencode=arch=compute_80,code=[lto_80,compute_80]"),
            ),
        ):
            warning = self.link(caller, self.nvcc(output, CALLEE, *flags)).err
            self.assertIn(
                f"the types of op were not checked, since {output} has no source", warning
            )

    def test_a_weak_definition_that_is_overridden_gets_no_warning(self):
        weak = """struct Size { int w, h; };
          extern "C" __device__ inline __noinline__ float op(float x, Size) { return x; }
          __global__ void use(float* x) { *x = op(*x, {}); }"""
        default = self.nvcc("default.o", weak, "-dc", "-arch=sm_80")
        units = (self.unit("a", CALLER), default, self.unit("b", CALLEE))
        self.assertEqual(self.link(*units).err, "")

    def test_code_that_cannot_be_linked_is_named(self):
        whole = self.unit("whole", "__global__ void k() {}", "--no-cache")
        self.assertIn("whole is not relocatable", self.link(whole, status=2).err)
        error = self.refusal("link", self.unit("b", CALLEE), "--arch=sm_90", "-o", "out")
        self.assertIn("b holds sm_80 cubin, and so cannot be linked for sm_90", error)
        self.assertIn("would overwrite", self.refusal("link", "b", "--arch=sm_80", "-o", "b"))
        self.assertIn("-bad", self.link("b", "--flag=-bad", status=2).err)

    def test_a_second_link_loads_no_linker(self):
        units = (self.unit("a", CALLER), self.unit("b", CALLEE))
        for is_loaded in (True, False):
            log = self.link(*units, LD_DEBUG="files").err
            self.assertEqual(bool(re.search("calling init: .*libnvJitLink", log)), is_loaded)

    def test_a_unit_that_the_linker_cannot_read_gets_a_hint(self):
        unit = (self.folder / self.unit("a", CALLEE, "--lto")).read_bytes()
        # The version of LTO IR follows its magic number.
        version = unit.index(bytes.fromhex("ed434e7f")) + 4
        self.write("a", unit[:version] + b"c" * 8 + unit[version + 8 :])
        self.assertIn("nvJitLink that is at least as new", self.link("a", status=2).err)


if __name__ == "__main__":
    unittest.main(verbosity=2)
