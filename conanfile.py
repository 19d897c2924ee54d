"""Gantry's recipe for Conan 2. The CUDA toolkit's headers come from the machine."""

import re
from pathlib import Path
from typing import ClassVar

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout


class Gantry(ConanFile):
    name = "gantry"
    description = "Checked CUDA kernel launches through the driver API"
    package_type = "library"
    settings = ("os", "compiler", "build_type", "arch")
    options: ClassVar = {"shared": [True, False], "program": [True, False]}
    default_options: ClassVar = {"shared": False, "program": True, "boost/*:header_only": True}
    exports_sources = ("CMakeLists.txt", "include/*", "lib/*", "tools/cmake/*", "tools/gantry/*")
    test_package_folder = "tests/package/conan"

    def set_version(self) -> None:
        lists = Path(self.recipe_folder, "CMakeLists.txt").read_text()
        self.version = re.findall(r"project\(gantry VERSION ([0-9.]+)", lists)[0]

    def requirements(self) -> None:
        self.requires("boost/[>=1.81]", transitive_headers=True, libs=False)
        self.requires("fmt/[>=9]", libs=False)
        self.requires("xxhash/[>=0.8]", libs=False)
        self.requires("zstd/[>=1.5]")
        self.requires("lz4/[>=1.9]")
        if self.options.program:
            self.requires("cli11/[>=2]", visible=False)
            self.requires("nlohmann_json/[>=3.11]", visible=False)

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        toolchain.cache_variables.update(
            GANTRY_DEVELOP=False,
            GANTRY_PROGRAM=bool(self.options.program),
            CMAKE_UNITY_BUILD=True,
            # The package must not depend on whether the machine happens to have these.
            GANTRY_CLANG_LIBRARY="",
            GANTRY_LIBDW_LIBRARY="",
        )
        toolchain.generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()

    def package_info(self) -> None:
        # CMake takes Gantry's own package file, which finds cuda.h and has gantry_add_kernels.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["lib/cmake/gantry"]
        self.cpp_info.libs = ["gantry"]
        if self.options.shared:
            self.cpp_info.defines = ["GANTRY_SHARED"]
        if self.settings.os == "Linux":
            self.cpp_info.system_libs = ["dl"]
