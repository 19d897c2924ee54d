import json
import shutil
import unittest
from pathlib import Path

from harness import HERE, Case

RIGHT = ["half*", "float*", "float*", "float", "int", "void*", "void*"]


class Triton(Case):
    def setUp(self):
        super().setUp()
        shutil.copytree(HERE.parent / "triton", ".", dirs_exist_ok=True)

    def check(self, changes, status):
        types = [changes.get(i, right) for i, right in enumerate(RIGHT)]
        signature = f"scale_add({', '.join(types)})"
        return self.gantry("check", "--strict", "scale_add.ptx", signature, status=status).out

    def edit(self, name, old, new):
        text = Path(name).read_text()
        self.assertIn(old, text)
        self.write(name, text.replace(old, new))

    def test_element_types_are_checked(self):
        self.check({}, 0)
        self.assertIn("parameter 0 (x) is", self.check({0: "nv_bfloat16*"}, 1))
        self.assertIn("parameter 2 (out) is", self.check({2: "int*"}, 1))
        self.assertIn("parameter 4 (count) is", self.check({4: "float"}, 1))

    def test_signs_and_constness_are_open(self):
        self.check({0: "const half*", 4: "unsigned"}, 0)
        self.gantry("check", "row_sums.ptx", "row_sums(const unsigned*, int*, int, void*, void*)")
        self.gantry("check", "row_sums.ptx", "row_sums(float*, int*, int, void*, void*)", status=1)

    def test_the_header_has_names_types_and_metadata(self):
        header = " ".join(self.gantry("bind", "copy_tile.ptx", "--depfile=d", "-o-").out.split())
        self.assertIn(
            "TritonKernel<void(float* x, std::int32_t side, void* global_scratch)>", header
        )
        self.assertIn(".warps = 8, .shared_bytes = 4104, .scratch_bytes = 128,", header)
        self.assertIn(".unused_pointers = 1, .divisibility = {16, 16, 128}", header)
        self.assertRegex(Path("d").read_text(), r"(?s)copy_tile\.json.*copy_tile\.ttir")

    def test_diff_sees_a_new_assumption(self):
        shutil.copytree(HERE.parent / "triton", "old")
        self.edit("old/scale_add.ttir", "%count: i32 {tt.divisibility = 16 : i32}", "%count: i32")
        report = self.gantry("diff", "old/scale_add.ptx", "scale_add.ptx", status=1).out
        self.assertIn("parameter 4 is taken to be a multiple of: 1 -> 16", report)
        report = self.gantry("diff", "scale_add.ptx", "old/scale_add.ptx").out
        self.assertIn("the values of its constexpr arguments", report)

    def test_without_the_ir_the_types_are_the_ptxs(self):
        Path("scale_add.ttir").unlink()
        self.check({0: "nv_bfloat16*"}, 0)
        self.check({4: "float"}, 1)
        result = self.gantry("bind", "scale_add.ptx")
        self.assertIn(".warps = 8", result.out)
        self.assertIn("warning: scale_add.ttir is missing", result.err)

    def test_files_that_do_not_belong_together_are_refused(self):
        self.edit("scale_add.json", '"num_warps": 8', '"num_warps": 4')
        self.edit("row_sums.ttir", "%width: i32", "%width: i64")
        for file in ("scale_add.ptx", "row_sums.ptx"):
            self.assertIn("is not the code that Triton described", self.refusal("bind", file))

    def test_damaged_files_are_refused(self):
        metadata = json.loads(Path("row_sums.json").read_text())
        for contents, cause in (
            (json.dumps(metadata)[:-9], "it is not JSON"),
            (json.dumps({**metadata, "shared": -1}), "-1 is no count or size"),
            (json.dumps({"num_warps": 8}), "it is not the metadata that Triton writes"),
        ):
            self.write("row_sums.json", contents)
            self.assertIn(f"row_sums.json: {cause}", self.refusal("inspect", "row_sums.ptx"))
        self.edit("scale_add.ttir", "@scale_add", "@another")
        self.assertIn("no whole declaration", self.refusal("inspect", "scale_add.ptx"))

    def test_another_programs_json_is_passed_over(self):
        Path("row_sums.ttir").unlink()
        self.write("row_sums.json", '{"author": "a build system"}')
        self.assertIn("gantry::Kernel<", self.gantry("bind", "row_sums.ptx").out)


if __name__ == "__main__":
    unittest.main(verbosity=2)
