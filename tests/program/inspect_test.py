import json
import struct
import unittest
from pathlib import Path

from cuobjdump import layouts_by_cuobjdump, layouts_by_gantry
from harness import GANTRY, HEADER, HERE, NVCC, STORED, Case, tool

SOURCE = """
struct alignas(64) Wide { char c; };
struct Large { char bytes[5000]; };
__constant__ float taps[15];
extern "C" __global__ void __launch_bounds__(128) plain(char, double* p) { *p = taps[1]; }
template <class T> __global__ void each(char, T, int) {}
template __global__ void each(char, Wide, int);
template __global__ void each(char, Large, int);
"""
TWO = ("-gencode=arch=compute_80,code=[sm_80,compute_80]", "-gencode=arch=compute_90,code=sm_90")
TEXT = (
    HEADER
    + "// caf\u00e9 \u2014\n.const .b8 taps[60];\n.entry k(.param .u8 a, .param .f64 b) .reqntid 32, 2 {}\n"
)


class Inspect(Case):
    def test_every_container_agrees_with_cuobjdump(self):
        cuobjdump = tool("CUOBJDUMP")
        self.nvcc("first.o", SOURCE, "-c", "-Xcompiler=-fPIC", "--compress-mode=speed", *TWO)
        self.nvcc(
            "the_second_of_two_objects.o",
            "__global__ void other(short) {} int main() {}",
            "-dc",
            "-Xcompiler=-fPIC",
            TWO[0],
        )
        objects = ("first.o", "the_second_of_two_objects.o")
        self.execute("ar", "rc", "both.a", *objects)
        self.execute(NVCC, TWO[0], "-shared", *objects, "-o", "both.so")
        self.execute(NVCC, TWO[0], *objects, "-o", "program")
        for path in (*objects, "both.a", "both.so", "program"):
            with self.subTest(path):
                expected = layouts_by_cuobjdump(cuobjdump, path)
                self.assertTrue(expected)
                self.assertEqual(layouts_by_gantry(GANTRY, path), expected)
                self.assertEqual(self.images("-", stdin=Path(path).read_bytes()), self.images(path))
        self.assertEqual({image["member"] for image in self.images("both.a")}, set(objects))

        self.gantry("check", "both.so", "plain(char, double*)", "other(short)")
        self.assertIn(
            "(the_second_of_two_objects.o, sm_80",
            self.gantry("check", "both.a", "other(int)", status=1).out,
        )
        self.execute("ar", "rcT", "thin.a", "first.o")
        self.assertIn("thin archive", self.refusal("inspect", "thin.a"))

    def test_forms_have_the_layouts_that_ptxas_gave(self):
        forms = HERE.parent / "image/forms"
        (image,) = self.images(forms / "10_opaque_parameters.ptx")
        self.assertIn(None, [p["offset"] for k in image["kernels"] for p in k["params"]])
        self.assertIsNone(self.images(forms / "17_no_address_size.ptx")[0]["address_size"])
        self.assertEqual(self.images(forms / "21_no_kernels.ptx")[0]["kernels"], [])

    def test_the_table_shows_names_padding_and_bounds(self):
        table = self.gantry("inspect", self.nvcc("k.cubin", SOURCE, "-cubin", "-arch=sm_90")).out
        self.assertIn("kernel each<Wide>\n    symbol _Z4eachI4WideEvcT_i\n", table)
        self.assertRegex(table, r"1 +47  padding\n +1 +48 +64  Wide\n")
        self.assertIn("16 bytes of parameters, block at most 128 x 1 x 1", table)
        self.assertIn("const taps: 60 bytes", table)

    def test_filters(self):
        self.nvcc("k.fatbin", SOURCE, "-fatbin", *TWO)

        def kinds(arch):
            return sorted((i["arch"], i["format"]) for i in self.images("k.fatbin", "--arch", arch))

        self.assertEqual(kinds("sm_80"), [("sm_80", "cubin"), ("sm_80", "ptx")])
        self.assertEqual(kinds("sm_86"), [("sm_80", "cubin")])
        self.assertEqual(kinds("sm_120"), [("sm_80", "ptx")])
        self.assertIn("no code for sm_75", self.refusal("inspect", "k.fatbin", "--arch", "sm_75"))
        for pattern, count in (("each", 2), ("each<W*", 1), ("_Z*", 2), ("pl?in", 1)):
            self.assertEqual(len(self.images("k.fatbin", "--kernel", pattern)[0]["kernels"]), count)
        self.assertEqual(self.images("k.fatbin", "--kernel", "absent"), [])

    def test_what_cannot_be_read_is_listed(self):
        self.nvcc("k.fatbin", SOURCE, "-fatbin", "-gencode=arch=compute_80,code=lto_80")
        self.assertEqual(
            [(i["format"], i["readable"]) for i in self.images("k.fatbin")], [("lto", False)]
        )
        self.assertIn("LTO IR", self.gantry("inspect", "k.fatbin").out)
        self.assertIn("LTO IR", self.refusal("bind", "k.fatbin"))

    def test_text_as_people_save_it(self):
        expected = self.images(self.write("clean.ptx", TEXT))
        self.assertEqual([p["offset"] for p in expected[0]["kernels"][0]["params"]], [0, 8])
        for saved in (
            TEXT.replace("\n", "\r\n"),
            TEXT.replace("\n", "\r"),
            TEXT.encode("utf-8-sig"),
            TEXT.replace("\n", "\r\n").encode("utf-16"),
            TEXT.encode("cp1252"),
            TEXT + "\0\0\0",
        ):
            self.assertEqual(self.images(self.write("named.cubin", saved)), expected)

    def test_unusable_files(self):
        for contents, cause in (
            ("", "empty"),
            (SOURCE, "CUDA source"),
            (b"\x89PNG\0\0\0\r", "binary"),
        ):
            self.assertIn(cause, self.refusal("inspect", self.write("k.ptx", contents)))
        self.assertRegex(
            self.refusal("inspect", self.write("k.ptx", TEXT[:-22])), r"^k\.ptx:6:\d+: error: "
        )
        self.assertIn("No such file", self.refusal("inspect", "absent"))
        self.assertIn("Is a directory", self.refusal("inspect", "."))

    def test_a_corrupt_entry_hides_no_other(self):
        self.nvcc("k.fatbin", SOURCE, "-fatbin", "-Xfatbin=-compress-all", *TWO)
        whole = bytearray(Path("k.fatbin").read_bytes())
        self.assertIn("cut short", self.refusal("inspect", self.write("cut", whole[:-100])))
        struct.pack_into("<Q", whole, 16 + 56, 100 * 10**9)
        self.assertIn(
            "claims 100000000000 bytes, and the limit is",
            self.refusal("inspect", self.write("huge", whole)),
        )
        images = json.loads(self.gantry("inspect", "--json", "huge", status=2).out)["images"]
        self.assertEqual(
            [("error" in i, len(i["kernels"])) for i in images], [(True, 0), (False, 3), (False, 3)]
        )

    def test_stored_json_keeps_its_keys_and_values(self):
        stored = json.loads((STORED / "kernels.json").read_text())
        self.require_within(stored["images"], self.images(STORED / "kernels.ptx"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
