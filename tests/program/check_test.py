import unittest

from harness import HEADER, ROOT, STORED, Case

PTX = HEADER + ".entry k(\n  .param .u64 data,\n  .param .f32 gain\n) {}\n"
TYPES = (
    "bool", "char", "unsigned short int", "long", "size_t", "ptrdiff_t", "long long unsigned",
    "std::int8_t", "std::uint32_t", "int64_t", "float", "double", "const float*", "int* const*",
    "char3", "uchar4", "short2", "int3", "uint4", "float2", "float4", "double3", "longlong2",
    "ulong1", "dim3", "half", "__half2", "nv_bfloat16", "cudaTextureObject_t",
)  # fmt: skip


class Check(Case):
    def setUp(self):
        super().setUp()
        self.write("k.ptx", PTX)

    def test_types_mean_what_they_do_to_nvcc(self):
        kernels = [f"k{i}(char, {type})" for i, type in enumerate(TYPES)]
        includes = "#include <cstdint>\n#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"
        self.nvcc(
            "all.ptx", includes + "".join(f"__global__ void {k} {{}}" for k in kernels), "-ptx"
        )
        self.gantry("check", "--strict", "all.ptx", *kernels)
        wrong = [f"k{i}(char, {TYPES[i - 1]})" for i in range(len(TYPES))]
        report = self.gantry("check", "--strict", "all.ptx", *wrong, status=1).out
        self.assertEqual(report.count("error: "), len(TYPES), report)

    def test_a_finding_is_placed_at_the_kernel_or_in_the_file(self):
        self.assertRegex(
            self.gantry("check", "k.ptx", "k(float*, int)", status=1).out,
            r"^k\.ptx:6:15: error: k: parameter 1 is an integer",
        )
        self.write("k.sig", "k(float*, float)\n\nk(float*,\n  double)\n")
        self.assertIn(
            "\nk.sig:4:3: error: k: parameter 1 is 8 bytes",
            self.gantry("check", "k.ptx", "-f", "k.sig", status=1).out,
        )
        self.assertRegex(
            self.gantry("check", "k.ptx", "j()", status=1).out,
            r"^<argument 1>:1:1: error: j: no such kernel",
        )

    def test_strict_counts_warnings(self):
        self.assertIn(
            ": warning: ", self.gantry("check", "k.ptx", "k(struct{int, int}, float)").out
        )
        self.gantry("check", "k.ptx", "k(struct{int, int}, float)", "--strict", status=1)

    def test_abi(self):
        narrow = ROOT / "ptx/row_filter.32.ptx"
        signature = "row_filter(const float*, float*, struct{int[5]}, long)"
        self.gantry("check", narrow, signature, "--abi", "ilp32")
        self.gantry("check", narrow, signature)
        self.assertIn(
            "the code is 32-bit",
            self.gantry("check", narrow, signature, "--abi", "lp64", status=1).out,
        )
        self.gantry("check", ROOT / "ptx/row_filter.ptx", signature, "--abi", "llp64")
        self.gantry("check", ROOT / "ptx/row_filter.ptx", signature, status=1)
        self.assertIn("ilp32_sysv", self.refusal("check", narrow, signature, "--abi", "x86"))

    def test_the_stored_signature_file(self):
        for code in ("kernels.cu", "kernels.ptx"):
            self.assertEqual(
                self.gantry(
                    "check", "--strict", STORED / code, "-f", STORED / "kernels.sig"
                ).out.count("matches"),
                4,
            )

    def test_source_proves_fields(self):
        self.write(
            "k.cu", 'struct Size { int height, width; };\nextern "C" __global__ void k(Size) {}'
        )
        report = self.gantry("check", "k.cu", "k(struct{int width, height;})", status=1).out
        self.assertRegex(
            report, r"^k\.cu:2:28: error: k: parameter 0 has height at offset 4 on the host and 0"
        )
        self.gantry("check", "k.cu", "k(struct{int height; int width;})", "--strict")

    def test_a_signature_file_as_people_save_it(self):
        text = "// \u2014\nk(float*,\u00a0float)\nk(void*, float)\n"
        for saved in (
            text,
            text.replace("\n", "\r"),
            text.encode("utf-8-sig"),
            text.encode("utf-16"),
            text + "\0",
        ):
            self.assertEqual(
                self.gantry("check", "k.ptx", "-f", self.write("k.sig", saved)).out.count(
                    "matches"
                ),
                2,
            )
        self.gantry("check", "k.ptx", "-f", "-", stdin=text.encode())

    def test_text_that_is_no_signature(self):
        doubling = "struct T0{int};" + "".join(f"struct T{i + 1}{{T{i}; T{i}}};" for i in range(40))
        for signature, message in (
            ("k", "1:2: error: expected '(', but the text ends"),
            ("k(float*,)", "1:10: error: expected a type, found ')'"),
            ("k(float* int x)", "expected ',' or ')'"),
            ("k(Volume)", "1:3: error: the type Volume is unknown; spell it out"),
            ("k(int&)", "not references"),
            ("k(long double)", "no value of type long double"),
            ("k(float\u2217)", "which is not ASCII"),
            ("k(struct{char[0]})", "a number from 1"),
            ("k(" + "struct{" * 5000, "nest over 64 deep"),
            ("k(int" + "*" * 5000 + ")", "nest over 64 deep"),
            (doubling, "65536 fields"),
            ("// nothing", "no signature in it"),
        ):
            with self.subTest(signature[:40]):
                self.assertIn(message, self.refusal("check", "k.ptx", signature))
        self.assertIn("nothing to check", self.refusal("check", "k.ptx"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
