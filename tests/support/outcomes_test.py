"""Whether a failure or a skip can pass unnoticed. The argument is the program of outcomes.cpp."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = sys.argv[1]


def outcome(*command, where="gpu"):
    """Whether ctest passes one test, and whether tools/skips.py then does."""
    with tempfile.TemporaryDirectory() as folder:
        words = " ".join(f"[[{word}]]" for word in command)
        Path(folder, "CTestTestfile.cmake").write_text(
            f"add_test(one {words})\nset_tests_properties(one PROPERTIES SKIP_RETURN_CODE 77)\n"
        )
        results = Path(folder, "results.xml")
        steps = (
            ["ctest", "--test-dir", folder, "--output-junit", results],
            [sys.executable, ROOT / "tools/skips.py", where, results],
        )
        return [subprocess.run(step, capture_output=True).returncode == 0 for step in steps]


class Outcomes(unittest.TestCase):
    def test_a_pass_is_a_pass(self):
        self.assertEqual(outcome(PROGRAM, "passes"), [True, True])

    def test_a_failure_is_no_skip(self):
        for name in ("fails four times", "fails and then skips", "there is no such test"):
            self.assertFalse(outcome(PROGRAM, name)[0], name)

    def test_a_listed_skip_is_allowed_only_where_it_is_listed(self):
        self.assertEqual(outcome(PROGRAM, "skips with a listed reason"), [True, True])
        self.assertEqual(outcome(PROGRAM, "skips with a listed reason", where="ci"), [True, False])

    def test_any_other_skip_fails(self):
        self.assertEqual(outcome(PROGRAM, "skips with another reason"), [True, False])
        self.assertEqual(outcome(PROGRAM, "skips one section"), [True, False])
        self.assertEqual(outcome(sys.executable, "-c", "exit(77)"), [True, False])

    def test_a_skip_inside_a_python_test_fails(self):
        script = (
            "import unittest\n"
            "class T(unittest.TestCase):\n"
            "    def test_a(self): self.assertTrue(1)\n"
            "    def test_b(self): self.skipTest('it is too hard')\n"
            "unittest.main(verbosity=2)"
        )
        self.assertEqual(outcome(sys.executable, "-c", script), [True, False])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
