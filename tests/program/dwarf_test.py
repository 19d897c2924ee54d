import unittest
from pathlib import Path

from harness import NAMES_STRUCTS, NVCC, ROOT, Case

SHAPES = """
#include <cstdint>
#include <cuda_bf16.h>
enum class Wrap : char { clamp, mirror = 3, none = -1 };
struct Tagged { int tag; };
struct Job : Tagged {
  float weights[3];
  unsigned low : 3, high : 5;
  __nv_bfloat16* data;
 private:
  double secret;
};
namespace image { struct Size { int width, height; }; }
extern "C" __global__ void run(const float* input, std::int64_t count, Job job, Wrap wrap,
                               const image::Size* unused) {
  *job.data = input[count + int(wrap)];
}
static __global__ void hidden(image::Size size, int* out) { *out = size.width; }
void use() { hidden<<<1, 1>>>({}, nullptr); }
__constant__ image::Size limits;
"""
DEVICE_ONLY = SHAPES.replace("void use()", "// ")


class Dwarf(Case):
    def test_a_device_ptr_is_a_pointer(self):
        source = ROOT / "tests/kernels/shared_struct.cu"
        self.execute(NVCC, "-G", "-cubin", f"-I{ROOT}/include", source, "-o", "debug.cubin")
        for file in ("debug.cubin", source):
            header = self.gantry("bind", file).out
            self.assertRegex(header, r"DevicePtr<const float> in;\s+gantry::DevicePtr<float> out;")
            self.assertIn("Kernel<void(Samples samples, int* done)>", header)

    def require_shapes(self, *arguments):
        (image,) = self.images(*arguments)
        (kernel,) = (kernel for kernel in image["kernels"] if kernel["name"] == "run")
        _, count, job, wrap, unused = parameters = kernel["params"]
        self.assertEqual(
            [parameter["name"] for parameter in parameters],
            ["input", "count", "job", "wrap", "unused"],
        )
        self.assertIn("int64_t", count["typedef"])
        self.assertEqual(
            [(field["name"], field["offset"], field["type"]) for field in job["fields"]],
            [
                ("tag", 0, "int"),
                ("weights", 4, "float[3]"),
                ("data", 24, "__nv_bfloat16*"),
                ("secret", 32, "double"),
            ],
        )
        self.assertEqual(
            [(field["name"], field["bit_offset"], field["bits"]) for field in job["shared_fields"]],
            [("low", 128, 3), ("high", 131, 5)],
        )
        self.assertEqual(
            [(enumerator["name"], enumerator["value"]) for enumerator in wrap["enumerators"]],
            [("clamp", 0), ("mirror", 3), ("none", -1)],
        )
        self.assertRegex(unused["type"], r"^const (image::)?Size\*$")

    def test_a_debug_cubin_of_nvcc(self):
        self.require_shapes(self.nvcc("k.cubin", SHAPES, "-cubin", "-G", "-arch=sm_90"))

    def test_debug_ptx_alone_or_in_a_fatbin(self):
        self.require_shapes(self.nvcc("k.ptx", SHAPES, "-ptx", "-G"))
        self.require_shapes(self.nvcc("k.fatbin", SHAPES, "-fatbin", "-G", "-arch=compute_75"))

    def test_source_that_ptxas_would_refuse_has_its_types(self):
        source = """class Hidden { int secret; };
            __global__ void k(Hidden, int* out) { asm("no.such.instruction;"); *out = 1; }"""
        result = self.gantry("bind", self.write("k.cu", source), "--compiler=nvcc")
        self.assertEqual(result.err, "")
        self.assertIn("int secret;", result.out)

    def test_relocatable_and_linked_cubins(self):
        self.nvcc("k.cubin", SHAPES, "-cubin", "-G", "-rdc=true", "-arch=sm_80")
        self.require_shapes("k.cubin")
        other = "struct Other { short a; }; __global__ void other(Other* o) { o->a = 1; }"
        self.nvcc("o.cubin", other, "-cubin", "-G", "-rdc=true", "-arch=sm_80")
        self.gantry("link", "o.cubin", "k.cubin", "--arch=sm_80", "-o", "linked.cubin")
        self.require_shapes("linked.cubin")

    def test_a_debug_cubin_in_an_object_file(self):
        self.require_shapes(
            self.nvcc("k.o", SHAPES, "-c", "-G", "-gencode=arch=compute_90,code=sm_90")
        )

    @NAMES_STRUCTS
    def test_source_through_either_compiler(self):
        self.require_shapes(self.write("device.cu", DEVICE_ONLY))
        self.require_shapes(self.write("whole.cu", SHAPES), "--compiler=nvcc")

    def test_check_refuses_what_sizes_alone_would_pass(self):
        self.nvcc("k.cubin", SHAPES, "-cubin", "-G", "-arch=sm_90")
        size = "namespace image { struct Size { int %s; }; } hidden(image::Size, int*)"
        self.gantry("check", "--strict", "k.cubin", size % "width, height")
        report = self.gantry("check", "k.cubin", size % "height, width", status=1).out
        self.assertIn("parameter 0 (size) has width at offset 4 on the host and 0 on", report)
        run = "run(const %s*, long, gantry::Untyped<40>, gantry::Untyped<1>, const void*)"
        self.gantry("check", "k.cubin", run % "float")
        self.assertIn("(input) is", self.gantry("check", "k.cubin", run % "int", status=1).out)

    def test_a_parameter_that_the_dwarf_lacks_shifts_no_other(self):
        source = """struct Big { int a[5]; };
            extern "C" __global__ void k(int first, const __grid_constant__ Big big, float* last) {}"""
        (image,) = self.images(self.nvcc("k.cubin", source, "-cubin", "-G", "-arch=sm_90"))
        first, _, last = image["kernels"][0]["params"]
        self.assertEqual((first["name"], last["name"], last["type"]), ("first", "last", "float*"))

    @NAMES_STRUCTS
    def test_source_does_not_differ_from_its_own_debug_cubin(self):
        source = """#include <cuda/std/mdspan>
            struct Unused { int a; };
            __global__ void k(const __grid_constant__ Unused u, float* __restrict__ out) { *out = 1; }
            extern "C" __global__ void m(cuda::std::mdspan<float, cuda::std::dextents<int, 2>> v) { v(0, 0) = 1; }"""
        self.nvcc("k.cubin", source, "-cubin", "-G", "-arch=sm_90")
        self.assertNotIn(
            "changed kernel", self.gantry("diff", self.write("own.cu", source), "k.cubin").out
        )

    def test_diff_sees_bases_change_places(self):
        source = "struct A { int v; }; struct B { int v; }; struct P : %s {};"
        source += "__global__ void k(P p, int* out) { *out = p.A::v; }"
        old, new = (self.write("old.cu", source % "A, B"), self.write("new.cu", source % "B, A"))
        self.assertIn("field A_v: offset 0 -> 4", self.gantry("diff", old, new, status=1).out)

    @NAMES_STRUCTS
    def test_diff_sees_what_happens_to_each_enumerator(self):
        def diff(enumerators, status):
            source = "enum class Mode { %s }; __global__ void k(Mode) {}"
            old = self.write("old.cu", source % "a, b, c")
            return self.gantry(
                "diff", old, self.write("new.cu", source % enumerators), status=status
            ).out

        self.assertIn("enumerator c: 2 -> 7", diff("a, b, c = 7", 1))
        self.assertIn("enumerator c: removed", diff("a, b", 1))
        self.assertIn("enumerator b: renamed beta", diff("a, beta, c", 0))
        self.assertIn("enumerator d: added", diff("a, b, c, d", 0))

    @NAMES_STRUCTS
    def test_a_type_that_the_compiler_spells_its_own_way_hides_nothing(self):
        for kind in ("bool", "__int128", "unsigned __int128", "Box<bool>", "bool*", "wchar_t"):
            source = f"""template <class T> struct Box {{ T value; }};
                struct S {{ {kind} first; unsigned low : 3; }};
                extern "C" __global__ void k(S s, int* out) {{ *out = s.low; }}"""
            for compiler in ("nvrtc", "nvcc"):
                with self.subTest(kind=kind, compiler=compiler):
                    header = self.gantry("bind", self.write("k.cu", source), "--compiler", compiler)
                    self.assertIn("low : 3;", header.out)

    @NAMES_STRUCTS
    def test_a_character_type_keeps_its_name_beside_what_dwarf_adds(self):
        self.write(
            "text.cu",
            "enum Ink { red, green }; struct Text { Ink ink; char16_t first, rest[3]; char32_t* all; };"
            "__global__ void draw(Text text) {}",
        )
        header = self.gantry("bind", "text.cu").out
        for part in ("green = 1", "char16_t first", "char16_t rest[3]", "<char32_t> all"):
            self.assertIn(part, header)

    def test_fields_of_a_repeated_base_are_named_for_their_own_path(self):
        self.write(
            "bases.cu",
            "struct Base { int id; }; struct L : Base {}; struct R : Base {};"
            "struct Both : L, R {}; __global__ void k(Both both) {}",
        )
        self.assertRegex(self.gantry("bind", "bases.cu").out, r"int L_id;\s+int R_id;")

    def test_an_enum_of_bool_matches_itself(self):
        flag = "enum class Flag : bool { no, yes };"
        source = self.write("flag.cu", f'{flag} extern "C" __global__ void k(Flag flag) {{}}')
        self.execute(NVCC, "-G", "-cubin", source, "-o", "flag.cubin")
        self.gantry("check", "flag.cubin", f"{flag} k(Flag)", "--strict")

    def test_a_float_in_the_place_of_bit_fields_is_refused(self):
        source = self.write(
            "bits.cu",
            'struct S { int n; unsigned a : 3, b : 9; }; extern "C" __global__ void k(S s) {}',
        )
        self.gantry("check", source, "k(struct S { int n; unsigned bits; })", "--strict")
        report = self.gantry("check", source, "k(struct S { int n; float bits; })", status=1).out
        self.assertIn("has bits as float on the host where the device has the bit-field a", report)

    def test_a_field_may_point_to_a_function(self):
        source = """struct Step { float (*apply)(float, const int*); };
            extern "C" __global__ void k(Step) {}"""
        (image,) = self.images(self.nvcc("k.cubin", source, "-cubin", "-G"))
        (field,) = image["kernels"][0]["params"][0]["fields"]
        self.assertEqual(field["type"], "float (*)(float, const int*)")

    def test_damaged_dwarf_is_a_warning(self):
        whole = Path(self.nvcc("k.cubin", SHAPES, "-cubin", "-G", "-arch=sm_90")).read_bytes()
        # A unit's header has its version, the offset of its abbreviations and its address size.
        header = b"\x02\x00\x00\x00\x00\x00\x08\x01"
        self.assertEqual(whole.count(header), 1)
        self.write("bad.cubin", whole.replace(header, b"\x63" + header[1:]))
        result = self.gantry("inspect", "bad.cubin")
        self.assertIn("warning: bad.cubin: its DWARF cannot be read", result.err)
        self.assertIn("kernel run", result.out)


if __name__ == "__main__":
    unittest.main(verbosity=2)
