# Finds what the build needs. What is missing is listed by its conda-forge name in
# missing.txt in the build folder, from which tools/dev fetches it into .deps/.

set(missing "")
set(advice "")
macro(gantry_require found conda_packages other_source)
  if(NOT ${found})
    list(APPEND missing ${conda_packages})
    string(APPEND advice "\n  ${other_source} (conda-forge: ${conda_packages})")
  endif()
endmacro()

set(GANTRY_FETCHED "${PROJECT_SOURCE_DIR}/.deps")
if(WIN32)
  list(APPEND CMAKE_FIND_ROOT_PATH "${GANTRY_FETCHED}/windows/usr")
  list(APPEND CMAKE_PREFIX_PATH "${GANTRY_FETCHED}/windows/usr")
else()
  list(APPEND CMAKE_PREFIX_PATH "${GANTRY_FETCHED}/libs" "${GANTRY_FETCHED}/libdw" "${GANTRY_FETCHED}/apt/usr")
endif()

# Only headers are taken from the toolkit, so CMake's own search, which insists on nvcc and cudart,
# would ask too much.
find_program(GANTRY_NVCC nvcc
  HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH
  PATHS /usr/local/cuda "${GANTRY_FETCHED}/cuda" PATH_SUFFIXES bin)
set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
if(GANTRY_NVCC)
  cmake_path(GET GANTRY_NVCC PARENT_PATH cuda_bin)
  list(APPEND cuda_roots "${cuda_bin}/..")
endif()
list(APPEND cuda_roots $ENV{CONDA_PREFIX} /usr/local/cuda "${GANTRY_FETCHED}/cuda")
set(cuda_includes include targets/x86_64-linux/include targets/sbsa-linux/include)
# They are the same for every platform, so a cross build may take the host's.
set(in_toolkit HINTS ${cuda_roots} PATH_SUFFIXES ${cuda_includes} CMAKE_FIND_ROOT_PATH_BOTH)
find_path(GANTRY_CUDA_INCLUDE cudaTypedefs.h ${in_toolkit})
find_path(GANTRY_NVRTC_INCLUDE nvrtc.h ${in_toolkit})
find_library(GANTRY_NVRTC_LIBRARY nvrtc HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib)
# A bound header may name libcu++'s types, which have a folder of their own from CUDA 13 on.
set(GANTRY_CCCL_INCLUDE "")
if(EXISTS "${GANTRY_CUDA_INCLUDE}/cccl")
  set(GANTRY_CCCL_INCLUDE "${GANTRY_CUDA_INCLUDE}/cccl")
endif()
gantry_require(GANTRY_CUDA_INCLUDE cuda-cudart-dev "cuda.h, of the CUDA toolkit 12.0 or later")
gantry_require(GANTRY_NVRTC_INCLUDE cuda-nvrtc-dev "NVRTC, of the CUDA toolkit")

find_path(GANTRY_PFR_INCLUDE boost/pfr/core.hpp)
find_path(GANTRY_FMT_INCLUDE fmt/format.h)
find_path(GANTRY_XXHASH_INCLUDE xxhash.h)
find_path(GANTRY_ZSTD_INCLUDE zstd.h)
find_library(GANTRY_ZSTD_LIBRARY zstd)
find_path(GANTRY_LZ4_INCLUDE lz4.h)
find_library(GANTRY_LZ4_LIBRARY lz4)
gantry_require(GANTRY_PFR_INCLUDE libboost-headers "Boost.PFR: apt install libboost-dev")
gantry_require(GANTRY_FMT_INCLUDE fmt "fmt 9 or later: apt install libfmt-dev")
gantry_require(GANTRY_XXHASH_INCLUDE xxhash "xxHash 0.8 or later: apt install libxxhash-dev")
gantry_require(GANTRY_ZSTD_INCLUDE zstd "zstd: apt install libzstd-dev")
gantry_require(GANTRY_LZ4_INCLUDE lz4-c "LZ4: apt install liblz4-dev")

find_package(Threads REQUIRED)

find_path(GANTRY_CLI11_INCLUDE CLI/CLI.hpp)
find_path(GANTRY_JSON_INCLUDE nlohmann/json.hpp)
# Optional: only gantry port needs it.
set(llvm_roots /usr/lib/llvm-19 /usr/lib/llvm-20 /usr/lib/llvm-21 /usr/lib/llvm-18 /usr/lib/llvm-17
    "${GANTRY_FETCHED}/clang")
find_path(GANTRY_CLANG_INCLUDE clang-c/Index.h HINTS ${llvm_roots} PATH_SUFFIXES include)
find_library(GANTRY_CLANG_LIBRARY clang HINTS ${llvm_roots} PATH_SUFFIXES lib)
# The folder of its built-in headers.
cmake_path(GET GANTRY_CLANG_LIBRARY PARENT_PATH clang_folder)
file(GLOB clang_versions "${clang_folder}/clang/[0-9]*")
list(POP_BACK clang_versions GANTRY_CLANG_RESOURCES)
if(GANTRY_PROGRAM OR GANTRY_DEVELOP)
  gantry_require(GANTRY_CLI11_INCLUDE cli11 "CLI11, for the program: apt install libcli11-dev")
  gantry_require(GANTRY_JSON_INCLUDE nlohmann_json "nlohmann_json, for the program: apt install nlohmann-json3-dev")
endif()

# Optional: only the program reads DWARF. A static libdw needs the others named too.
if(NOT WIN32)
  find_path(GANTRY_LIBDW_INCLUDE elfutils/libdw.h)
  find_library(GANTRY_LIBDW_LIBRARY dw)
  find_library(GANTRY_LIBELF_LIBRARY elf)
  find_library(GANTRY_ZLIB_LIBRARY z)
endif()
if((GANTRY_DEVELOP OR GANTRY_REQUIRE_LIBDW) AND NOT WIN32)
  gantry_require(GANTRY_LIBDW_LIBRARY elfutils "libdw, for the program: apt install libdw-dev")
  gantry_require(GANTRY_LIBELF_LIBRARY libelf "libelf, for libdw: apt install libelf-dev")
  gantry_require(GANTRY_ZLIB_LIBRARY zlib "zlib, for libdw: apt install zlib1g-dev")
endif()

if(GANTRY_DEVELOP OR GANTRY_DEMO)
  gantry_require(GANTRY_NVCC cuda-nvcc-impl "nvcc, of the CUDA toolkit, for the tests and examples")
endif()

if(GANTRY_DEVELOP)
  find_package(Python3 3.9 QUIET COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
  find_path(GANTRY_DLPACK_INCLUDE dlpack/dlpack.h)
  option(GANTRY_FETCH_CATCH2 "Download Catch2 if version 3 is not installed" OFF)
  find_package(Catch2 3 QUIET)
  if(NOT Catch2_FOUND AND GANTRY_FETCH_CATCH2)
    include(FetchContent)
    FetchContent_Declare(Catch2 GIT_REPOSITORY https://github.com/catchorg/Catch2.git
                         GIT_TAG v3.6.0 GIT_SHALLOW ON SYSTEM)
    set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
    FetchContent_MakeAvailable(Catch2)
    unset(CMAKE_COMPILE_WARNING_AS_ERROR)
    list(APPEND CMAKE_MODULE_PATH "${catch2_SOURCE_DIR}/extras")
    set(Catch2_FOUND ON)
  endif()
  gantry_require(Python3_FOUND python "Python 3.9 or later, for the tests: apt install python3")
  if(NOT WIN32)
    gantry_require(GANTRY_DLPACK_INCLUDE dlpack "DLPack, for the tests: apt install libdlpack-dev")
  endif()
  gantry_require(Catch2_FOUND catch2 "Catch2 3: apt install catch2, or -DGANTRY_FETCH_CATCH2=ON")

  # Oracles. A test that needs one shows as skipped without it.
  find_program(GANTRY_CLANG NAMES clang++-19 clang++-20 clang++-21 clang++-22
               PATHS "${GANTRY_FETCHED}/tools/bin")
  find_program(GANTRY_CUOBJDUMP cuobjdump HINTS ${cuda_roots} PATH_SUFFIXES bin)
  find_library(GANTRY_CUBLAS cublas HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib)
  find_file(GANTRY_OLD_NVRTC libnvrtc.so.12 PATHS "${GANTRY_FETCHED}/cuda-12.0/lib" NO_DEFAULT_PATH)
  # It changes the locale.
  find_file(GANTRY_LOCALE_NVRTC libnvrtc.so.12 PATHS "${GANTRY_FETCHED}/cuda-12.4/lib" NO_DEFAULT_PATH)
  find_program(GANTRY_OLD_PTXAS ptxas PATHS "${GANTRY_FETCHED}/cuda-12.0/bin" NO_DEFAULT_PATH)
endif()

if(PROJECT_IS_TOP_LEVEL)
  list(JOIN missing "\n" lines)
  file(WRITE "${PROJECT_BINARY_DIR}/missing.txt" "${lines}")
endif()
if(missing)
  message(FATAL_ERROR "Gantry needs these; install them, or let tools/dev fetch them:${advice}")
endif()
