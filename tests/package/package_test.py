"""Builds and runs a user's project outside the checkout, in each way that Gantry is offered.

Installed tests the build in GANTRY_BUILD. FromSource builds Gantry again, several times.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
NVRTC = os.path.realpath(os.environ.get("NVRTC", ""))
NVCC = os.environ.get("NVCC", "nvcc")
BOTH_SIDES = """#include <cuda/std/array>
#include <gantry/gantry.hpp>
__global__ void store(gantry::DevicePtr<int> out) { *out = 1; }
int main() { return gantry::pack<void(int, int*)>(gantry::host_abi, 1, nullptr).size() != 16; }
"""


class Project(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        os.chdir(self.folder)
        self.environment = {**os.environ, "GANTRY_CACHE_SIZE": "0", "CCACHE_BASEDIR": scratch.name}
        shutil.copytree(HERE, "user")
        for name in ("row_filter.ptx", "row_filter.cu"):
            shutil.copy(ROOT / "ptx" / name, "user")
        Path("user/headers").mkdir()
        Path("user/headers/element.h").write_text("using Element = float;")

    def execute(self, *command, fails=False, cwd=None):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        result = subprocess.run(command, env=self.environment, cwd=cwd, **options)
        self.assertEqual(result.returncode != 0, fails, f"{command}\n{result.stdout}")
        return result.stdout

    def build(self, folder, *targets, fails=False):
        parallel = f"-j{os.cpu_count()}"
        return self.execute("cmake", "--build", folder, parallel, "-t", *targets, fails=fails)

    def use_with_cmake(self, *definitions):
        shutil.rmtree("build", ignore_errors=True)
        self.execute("cmake", "user", "-Bbuild", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *definitions)
        self.build("build", "all")
        self.execute(self.folder / "build/consumer", cwd="user")

        commands = json.loads(Path("build/compile_commands.json").read_text())
        (theirs,) = (c["command"] for c in commands if "/consumer.dir/" in c["command"])
        self.assertNotIn(" -W", theirs)
        self.assertIn("Total Tests: 0", self.execute("ctest", "--test-dir", "build", "-N"))
        self.assertNotRegex(Path("build/CMakeCache.txt").read_text(), "Catch2|Python3")

    def bind_kernels(self):
        self.build("build", "bound")
        self.execute("build/bound")

    def use_package(self, prefix):
        self.use_with_cmake(f"-DCMAKE_PREFIX_PATH={prefix}")
        self.bind_kernels()
        self.build("build", "unlinked")
        if "-fsanitize" not in os.environ.get("CXXFLAGS", ""):  # whose dlopen ignores the run path
            self.execute("build/unlinked")
        self.assertIn(
            "row_filter", self.execute(prefix / "bin/gantry", "inspect", "user/row_filter.ptx")
        )

        (description,) = prefix.glob("lib*/**/gantry.pc")
        flags = self.execute("pkg-config", "--cflags", "--libs", description)
        self.execute(
            os.environ.get("CXX", "c++"),
            "-std=c++20",
            "user/consumer.cpp",
            *shlex.split(f"{os.environ.get('CXXFLAGS', '')} {flags}"),
            "-lgantry_dry_run",
            f"-Wl,-rpath,{description.parent.parent}",
        )
        self.execute(self.folder / "a.out", cwd="user")

        if "-fsanitize" not in os.environ.get("CXXFLAGS", ""):
            Path("both.cu").write_text(BOTH_SIDES)
            self.execute(NVCC, "-std=c++20", "both.cu", *shlex.split(flags), "-o", "both")
            self.environment["LD_LIBRARY_PATH"] = str(description.parent.parent)
            self.execute(self.folder / "both")
            del self.environment["LD_LIBRARY_PATH"]

    def install_and_move(self, build):
        self.execute("cmake", "--install", build, "--prefix", self.folder / "first")
        return Path("first").rename(self.folder / "moved")

    def pack_and_unpack(self, build):
        self.execute(
            "cpack", "--config", Path(build) / "CPackConfig.cmake", "-B", self.folder / "packed"
        )
        (archive,) = Path("packed").glob("gantry-*.tar.gz")
        self.execute("tar", "xzf", archive, "--one-top-level=unpacked", "--strip-components=1")
        shutil.rmtree("packed")
        return self.folder / "unpacked"


class Installed(Project):
    def test_a_moved_prefix_and_an_archive(self):
        prefix = self.install_and_move(os.environ["GANTRY_BUILD"])
        self.use_package(prefix)
        for name in ("Boost.PFR", "fmt", "xxHash", "zstd", "LZ4", "CLI11", "nlohmann_json"):
            notices = [
                file.read_text() for file in (prefix / "share/licenses/gantry" / name).iterdir()
            ]
            self.assertIn("copyright", "".join(notices).lower(), name)

        # An edit to a header of the kernel's breaks the host's build, at the call.
        Path("user/headers/element.h").write_text("using Element = double;")
        log = self.build("build", "bound", fails=True)
        self.assertIn("bound.cpp:11", log)
        self.assertIn("element type is not what the parameter points to", log)

        self.execute("diff", "-r", prefix, self.pack_and_unpack(os.environ["GANTRY_BUILD"]))

    def test_kernels_are_added_from_a_subdirectory(self):
        prefix = self.install_and_move(os.environ["GANTRY_BUILD"])
        # The package, the target and the kernels each have a directory, under old policies.
        lists = {
            ".": "cmake_minimum_required(VERSION 3.16)\nproject(app CXX)\n"
            "add_subdirectory(packages)\nadd_executable(bound bound.cpp)\n"
            "target_link_libraries(bound gantry::dry_run gantry::legacy)\n"
            "add_subdirectory(kernels)\n",
            "packages": "find_package(gantry REQUIRED)\n",
            "kernels": "gantry_add_kernels(bound FILES scale.cu ../row_filter.ptx\n"
            "  INCLUDE_DIRECTORIES ../headers DEFINITIONS FACTOR=float)\n",
        }
        for folder, text in lists.items():
            Path("user", folder).mkdir(exist_ok=True)
            Path("user", folder, "CMakeLists.txt").write_text(text)
        Path("user/scale.cu").rename("user/kernels/scale.cu")

        log = self.execute("cmake", "user", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.assertNotIn("Warning", log)
        self.bind_kernels()
        self.assertNotIn("Binding", self.build("build", "bound"))
        Path("user/headers/element.h").write_text("using Element = double;")
        self.assertIn("bound.cpp:11", self.build("build", "bound", fails=True))

    @unittest.skipIf(".so.12.0." in NVRTC, "NVRTC 12.0 names no structs")
    def test_the_manuals_project(self):
        prefix = self.install_and_move(os.environ["GANTRY_BUILD"])

        (snippet,) = re.findall("```cmake\n(.*?)```", (ROOT / "docs/program.md").read_text(), re.S)
        shutil.copytree(ROOT / "examples/embedded", "manual")
        shutil.copy("user/row_filter.ptx", "manual/filter.ptx")
        Path("manual/CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\n{snippet}"
        )
        self.execute("cmake", "manual", "-Bmanual/build", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.build("manual/build", "app")


class FromSource(Project):
    def setUp(self):
        super().setUp()
        # A repository of the files as they are now, without what tools/dev fetched beside them.
        listed = self.execute("git", "-C", ROOT, "ls-files", "-co", "--exclude-standard")
        for name in filter(lambda name: (ROOT / name).is_file(), listed.splitlines()):
            Path("source", name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, Path("source", name))
        git = ("git", "-C", "source", "-c", "user.name=test", "-c", "user.email=test@localhost")
        for command in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "Gantry")):
            self.execute(*git, *command)
        self.environment["CMAKE_PREFIX_PATH"] = f"{ROOT}/.deps/libs:{ROOT}/.deps/apt/usr"

    def test_packages(self):
        for shared in ("OFF", "ON"):
            options = (
                f"-DBUILD_SHARED_LIBS={shared}",
                "-DGANTRY_DEVELOP=OFF",
                "-DCMAKE_BUILD_TYPE=None",
            )
            self.execute("cmake", "source", "-Bgantry", "-DCMAKE_UNITY_BUILD=ON", *options)
            self.build("gantry", "all")
            prefixes = (self.install_and_move("gantry"), self.pack_and_unpack("gantry"))
            shutil.rmtree("gantry")
            for prefix in prefixes:
                self.assertEqual(bool(list(prefix.glob("**/libgantry.so"))), shared == "ON")
                self.use_package(prefix)
                shutil.rmtree(prefix)

    def test_a_wheel(self):
        self.execute(sys.executable, "-m", "venv", "env")
        self.execute("env/bin/pip", "wheel", "./source", "--wheel-dir", "wheels")
        shutil.rmtree("source")
        (wheel,) = Path("wheels").iterdir()
        self.execute("env/bin/pip", "install", f"{wheel}[nvrtc]")
        self.environment = {"GANTRY_CACHE_SIZE": "0", "GANTRY_DRIVER": "/no/driver"}
        Path("k.cu").write_text("#include <cuda_fp16.h>\n__global__ void k(__half* x, float by) {}")
        Path("right.sig").write_text("void k(__half*, float);")
        Path("wrong.sig").write_text("void k(float*, float);")
        check = ("env/bin/gantry", "check", "k.cu", "--arch", "sm_90", "--signatures")
        self.execute(*check, "right.sig")
        self.assertIn("parameter 0", self.execute(*check, "wrong.sig", fails=True))
        self.assertIn("site-packages/nvidia", self.execute("env/bin/gantry", "doctor", fails=True))
        self.assertTrue(list(Path("env/share/licenses/gantry/fmt").iterdir()))

    def test_conan(self):
        self.execute(sys.executable, "-m", "venv", "env")
        self.execute("env/bin/pip", "install", "conan>=2.5,<3")
        self.environment["CONAN_HOME"] = str(self.folder / "conan")
        self.execute("env/bin/conan", "profile", "detect")
        # The dependencies are the machine's, so that no remote is needed.
        Path("profile").write_text(
            "include(default)\n[settings]\ncompiler.cppstd=20\n[platform_requires]\nboost/1.91.0\n"
            "fmt/11.2.0\nxxhash/0.8.3\nzstd/1.5.7\nlz4/1.9.4\ncli11/2.5.0\nnlohmann_json/3.12.0\n"
        )
        create = ("env/bin/conan", "create", "source", "--no-remote", "--profile", "profile")
        for options in ((), ("-o", "&:shared=True", "-o", "&:program=False")):
            self.assertIn("RUN: ./launch", self.execute(*create, *options))

    def test_inside_another_project(self):
        source = self.folder / "source"
        for way in (f"-DFROM_FOLDER={source}", f"-DFROM_GIT={source.as_uri()}"):
            for shared in ("OFF", "ON"):
                self.use_with_cmake(way, f"-DBUILD_SHARED_LIBS={shared}", "-DCMAKE_UNITY_BUILD=ON")
                made = {path.name for path in Path("build").glob("**/libgantry*")}
                self.assertEqual(made & {"libgantry_run.so", "libgantry_legacy.so"}, set())
                self.assertEqual("libgantry.so" in made, shared == "ON")
                installed = self.execute("cmake", "--install", "build", "--prefix", "theirs")
                self.assertNotIn("gantry", installed.replace(str(self.folder), ""))
        self.bind_kernels()


if __name__ == "__main__":
    unittest.main(verbosity=2)
