import unittest

from harness import HEADER, ROOT, Case


class Diff(Case):
    def of_ptx(self, old, new, status):
        return self.gantry(
            "diff", self.write("old", HEADER + old), self.write("new", HEADER + new), status=status
        ).out

    def of_source(self, old, new, status):
        for name, source in (("old", old), ("new", new)):
            self.gantry("compile", self.write("k.cu", source), "--arch", "sm_80", "-o", name)
        return self.gantry("diff", "old", "new", status=status).out

    def test_kernels_and_variables_come_and_go(self):
        more = ".entry k() {} .entry j() {} .const .f32 gain;"
        self.assertIn(
            "added kernel j\nadded variable gain\n", self.of_ptx(".entry k() {}", more, 0)
        )
        self.assertIn(
            "removed kernel j\nremoved variable gain\n", self.of_ptx(more, ".entry k() {}", 1)
        )
        self.assertIn("size 4 -> 8", self.of_ptx(".const .f32 gain;", ".const .f64 gain;", 1))
        self.assertIn(
            "space const -> global", self.of_ptx(".const .f32 gain;", ".global .f32 gain;", 1)
        )
        self.assertIn(
            "Nothing changed", self.of_ptx(".global .b8 $str[4]; .shared .b8 tile[8];", "", 0)
        )

    def test_parameters(self):
        def changed(old, new, status):
            return self.of_ptx(f".entry k({old}) {{}}", f".entry k({new}) {{ ret; }}", status)

        self.assertIn("parameter 0: .u32 -> .f32", changed(".param .u32 a", ".param .f32 a", 1))
        self.assertIn("1 parameter -> 2", changed(".param .u8 a", ".param .u8 a, .param .u8 b", 1))
        self.assertIn(
            "parameter 1: offset 4 -> 8",
            changed(
                ".param .u8 a, .param .align 4 .b8 b[8]",
                ".param .u8 a, .param .align 8 .b8 b[8]",
                1,
            ),
        )
        self.assertIn("Nothing changed", changed(".param .u64 a", ".param .u64 .ptr .align 1 b", 0))

    def test_bounds(self):
        for old, new, status in (
            (".maxntid 256", ".maxntid 128", 1),
            (".maxntid 128", ".maxntid 256", 0),
            ("", ".maxntid 64", 1),
            (".reqntid 64", ".reqntid 32", 1),
        ):
            self.assertIn(
                "block: ", self.of_ptx(f".entry k() {old} {{}}", f".entry k() {new} {{}}", status)
            )

    def test_a_changed_cluster_breaks_callers(self):
        old, new = (f".entry k() .reqnctapercluster {size} {{}}" for size in (2, 4))
        self.assertIn("cluster: ", self.of_ptx(old, new, 1))

    def test_32_against_64_bits_shows_what_moves(self):
        report = self.gantry(
            "diff", ROOT / "ptx/row_filter.32.ptx", ROOT / "ptx/row_filter.ptx", status=1
        ).out
        for line in (
            "0: size 4 -> 8",
            "1: offset 4 -> 8, size 4 -> 8",
            "2: offset 8 -> 16",
            "3: offset 28 -> 36",
        ):
            self.assertIn(f"  parameter {line}\n", report)

    def test_a_mangled_kernel_is_paired_by_name(self):
        report = self.of_source("__global__ void k(int*) {}", "__global__ void k(float*) {}", 1)
        self.assertIn("changed kernel k(int*)\n  it is now k(float*)", report)

    def test_source_evidence_shows_swapped_fields(self):
        kernel = 'extern "C" __global__ void k(Size) {}'
        report = self.of_source(
            "struct Size { int w, h; };" + kernel, "struct Size { int h, w; };" + kernel, 1
        )
        self.assertIn("has h at offset 4 before and 0 now", report)

    def test_another_architecture_or_file_name_breaks_nobody(self):
        source = "struct alignas(64) W { char c; }; namespace { __global__ void k(int, W) {} } auto* use = k;"
        self.nvcc("old.fatbin", source, "-fatbin", "-arch=sm_80")
        self.nvcc("new.cubin", source, "-cubin", "-arch=sm_90")
        self.assertRegex(
            self.gantry("diff", "old.fatbin", "new.cubin").out, "^note: .*\nNothing changed"
        )


if __name__ == "__main__":
    unittest.main(verbosity=2)
