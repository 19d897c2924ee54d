# SKIP_IS_FAILURE keeps Catch2 3.7.1 and later from replacing the status that means a skip here.
include(Catch)

# Kernels

set(all_generations "")
foreach(number IN LISTS GANTRY_ARCHITECTURES)
  list(APPEND all_generations -gencode=arch=compute_${number},code=sm_${number})
endforeach()
set(with_ptx -gencode=arch=compute_75,code=compute_75)
gantry_nvcc(kernels.ptx kernels/kernels.cu -ptx -arch=compute_75)
gantry_nvcc(kernels.fatbin kernels/kernels.cu -fatbin ${with_ptx} ${all_generations})
gantry_nvcc(names.ptx kernels/names.cu -ptx -arch=compute_75)
gantry_nvcc(names.cubin kernels/names.cu -cubin -arch=sm_90)
gantry_nvcc(names.fatbin kernels/names.cu -fatbin ${with_ptx} -gencode=arch=compute_90,code=sm_90)
gantry_nvcc(forms.fatbin kernels/forms.cu -fatbin ${with_ptx} -gencode=arch=compute_90,code=compute_90)
gantry_nvcc(fold.fatbin kernels/fold.cu -fatbin ${with_ptx} ${all_generations})
gantry_nvcc(shared_struct.ptx kernels/shared_struct.cu -ptx -arch=compute_75 -I${PROJECT_SOURCE_DIR}/include)
add_custom_target(test_kernels DEPENDS shared_struct.ptx fold.fatbin forms.fatbin kernels.ptx kernels.fatbin names.ptx names.cubin names.fatbin)

# Catch2 tests. Each runs in a process of its own, so it may fault, reset or fork.

cmake_path(GET GANTRY_NVCC PARENT_PATH cuda_bin)

add_library(test_support OBJECT support/main.cpp support/support.cpp)
add_dependencies(test_support test_kernels)
target_include_directories(test_support PUBLIC .)
target_include_directories(test_support SYSTEM PUBLIC ${GANTRY_DLPACK_INCLUDE})
target_link_libraries(test_support PUBLIC gantry::gantry Catch2::Catch2 ${CMAKE_DL_LIBS})
# What is under test is optimised. The tests themselves compile twice as fast without.
target_compile_options(test_support PUBLIC -O0)
target_compile_definitions(test_support PUBLIC
  BUILT_FOLDER="${CMAKE_CURRENT_BINARY_DIR}" FORMS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/image/forms"
  KERNELS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/kernels"
  PTX_FOLDER="${PROJECT_SOURCE_DIR}/ptx" DRY_RUN_LIBRARY="$<TARGET_FILE:gantry_dry_run>"
  NVCC="${GANTRY_NVCC}" PTXAS="${cuda_bin}/ptxas" FATBINARY="${cuda_bin}/fatbinary"
  OLD_PTXAS="${GANTRY_OLD_PTXAS}" CUOBJDUMP="${GANTRY_CUOBJDUMP}" STUB_LIBRARY="${GANTRY_STUB}"
  CUBLAS_LIBRARY="${GANTRY_CUBLAS}")

add_executable(host_tests
  abi/convert_test.cpp abi/narrow_float_test.cpp abi/pack_test.cpp abi/reflect_test.cpp
  image/binary_test.cpp image/ptx_test.cpp
  check/evidence_test.cpp check/lookup_test.cpp check/mangled_test.cpp
  driver/loading_test.cpp jit/compile_test.cpp jit/source_evidence_test.cpp)
add_dependencies(host_tests gantry_dry_run)
target_include_directories(host_tests SYSTEM PRIVATE ${GANTRY_JSON_INCLUDE})
target_link_libraries(host_tests PRIVATE test_support)
catch_discover_tests(host_tests SKIP_IS_FAILURE PROPERTIES SKIP_RETURN_CODE 77)

add_executable(internal_tests check/description_test.cpp)
target_link_libraries(internal_tests PRIVATE test_support gantry_internals)
catch_discover_tests(internal_tests)

add_executable(driver_tests support/rig.cpp
  driver/application_test.cpp driver/dlpack_test.cpp driver/profiler_test.cpp driver/tensor_map_test.cpp
  driver/borrowing_test.cpp driver/capture_test.cpp driver/context_test.cpp driver/green_test.cpp
  driver/lifetime_test.cpp driver/memory_test.cpp driver/old_driver_test.cpp driver/rows_test.cpp
  driver/reshaping_test.cpp driver/runtime_test.cpp driver/texture_test.cpp driver/waiting_test.cpp
  launch/adopt_test.cpp launch/arguments_test.cpp launch/checked_test.cpp launch/forms_test.cpp
  launch/host_binary_test.cpp launch/module_test.cpp launch/shape_test.cpp launch/triton_test.cpp
  launch/empty_test.cpp launch/variable_test.cpp
  batch/batch_test.cpp batch/concurrent_test.cpp batch/equivalence_test.cpp
  batch/keep_alive_test.cpp
  gl/gl_test.cpp jit/launch_test.cpp jit/link_test.cpp jit/shared_struct_test.cpp dry_run/dry_run_test.cpp dry_run/rules_test.cpp
  abuse/failure_test.cpp abuse/plug_in_test.cpp abuse/random_test.cpp abuse/stress_test.cpp)
gantry_add_kernels(driver_tests FILES triton/copy_tile.ptx triton/row_sums.ptx triton/scale_add.ptx)
target_include_directories(driver_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/lib)
target_compile_definitions(driver_tests PRIVATE WITH_CUBLAS=$<TARGET_EXISTS:with_cublas>
  LOCALE_NVRTC="${GANTRY_LOCALE_NVRTC}")
set(profiler "")
if(EXISTS ${GANTRY_CUDA_INCLUDE}/nvtx3)
  add_library(profiler MODULE driver/profiler.cpp)
  target_include_directories(profiler SYSTEM PRIVATE ${GANTRY_CUDA_INCLUDE})
  add_dependencies(driver_tests profiler)
  set(profiler $<TARGET_FILE:profiler>)
endif()
target_compile_definitions(driver_tests PRIVATE PROFILER="${profiler}")
foreach(factor 2 3)
  add_library(plug_in_${factor} MODULE abuse/plug_in.cpp)
  target_link_libraries(plug_in_${factor} PRIVATE gantry::gantry)
  target_compile_definitions(plug_in_${factor} PRIVATE FACTOR=${factor} KERNELS="${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx")
  add_dependencies(driver_tests plug_in_${factor})
  set_property(SOURCE abuse/plug_in_test.cpp APPEND PROPERTY
    COMPILE_DEFINITIONS PLUG_IN_${factor}="$<TARGET_FILE:plug_in_${factor}>")
endforeach()
target_link_libraries(driver_tests PRIVATE test_support gantry::dry_run gantry_cudart)
catch_discover_tests(driver_tests SKIP_IS_FAILURE TEST_SPEC "~[gpu]" TEST_PREFIX "dry run: " TEST_LIST dry_run_tests
  PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT GANTRY_DRIVER=dry-run)
catch_discover_tests(driver_tests SKIP_IS_FAILURE TEST_SPEC "~[dry]~[alone]" TEST_PREFIX "GPU: " TEST_LIST gpu_tests
  PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT GANTRY_DRIVER= LABELS gpu)
# These fill the device's memory, or must finish while a kernel waits for them.
catch_discover_tests(driver_tests SKIP_IS_FAILURE TEST_SPEC "[alone]" TEST_PREFIX "GPU: " TEST_LIST serial_gpu_tests
  PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT GANTRY_DRIVER= LABELS gpu RUN_SERIAL ON)

add_custom_target(gpu_programs DEPENDS driver_tests row_filter launch_bench batch_bench concurrent_bench thread_bench)

# What must compile, and what must not

set(compile ${CMAKE_CXX_COMPILER} -std=c++20 -I${PROJECT_SOURCE_DIR}/include
  -I${GANTRY_PFR_INCLUDE} -isystem${GANTRY_CUDA_INCLUDE} -isystem${GANTRY_CUDA_INCLUDE}/cccl
  -I${GANTRY_DLPACK_INCLUDE})

add_library(right_launches OBJECT compile/refused.cpp)
target_link_libraries(right_launches PRIVATE gantry::gantry)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS compile/refused.cpp)
file(STRINGS compile/refused.cpp cases REGEX "CASE == ")
foreach(case IN LISTS cases)
  string(REGEX MATCH "CASE == ([0-9]+) +// (.*)" case "${case}")
  set(name "Does not compile, ${CMAKE_MATCH_1}: ${CMAKE_MATCH_2}")
  add_test(NAME ${name} COMMAND ${compile} -fsyntax-only -DCASE=${CMAKE_MATCH_1}
    ${CMAKE_CURRENT_SOURCE_DIR}/compile/refused.cpp)
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "error: [^\n]*${CMAKE_MATCH_2}")
endforeach()

set(name "gantry.hpp includes no heavy standard header")
add_test(NAME ${name} COMMAND ${compile} -M -x c++ ${PROJECT_SOURCE_DIR}/include/gantry/gantry.hpp)
set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "/(filesystem|functional|chrono)[ \n]")

set(name "launch.hpp includes neither Boost nor <memory>")
add_test(NAME ${name} COMMAND ${compile} -H -fsyntax-only -x c++ ${PROJECT_SOURCE_DIR}/include/gantry/launch.hpp)
set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "/boost/|/memory[ \n]|error:")

add_executable(field_names abi/field_names.cpp)
target_link_libraries(field_names PRIVATE gantry::gantry)
add_test(NAME "Fields have their names, whatever else is in the struct" COMMAND field_names)

add_executable(frozen_api api/host.cpp api/launches.cpp api/legacy.c api/main.cpp api/memory.cpp
  api/concurrent.cpp api/green.cpp api/link.cpp api/application.cpp api/members.cpp api/triton.cpp)
target_link_libraries(frozen_api PRIVATE gantry::gl gantry::dry_run gantry::legacy)
target_include_directories(frozen_api SYSTEM PRIVATE ${GANTRY_DLPACK_INCLUDE})
target_compile_options(frozen_api PRIVATE -O0)
target_compile_definitions(frozen_api PRIVATE PTX_FILE="${PROJECT_SOURCE_DIR}/ptx/row_filter.ptx")
add_test(NAME "A program with every public name of each release still works" COMMAND frozen_api)
set_tests_properties("A program with every public name of each release still works" PROPERTIES
  ENVIRONMENT GANTRY_CACHE_SIZE=0)

# Generated kernels, against the compilers themselves

function(add_script_test name script)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
list(PREPEND flags ${compile})
list(JOIN flags "|" command_line)
set(link_line "$<TARGET_FILE:gantry>|${GANTRY_ZSTD_LIBRARY}|${GANTRY_LZ4_LIBRARY}|-Wl,-rpath,$<TARGET_FILE_DIR:gantry>")
if(CMAKE_CXX_FLAGS_RELEASE MATCHES --coverage)
  string(APPEND link_line "|-lgcov")
endif()
set(tools --root=${PROJECT_SOURCE_DIR} --clang=${GANTRY_CLANG} --nvcc=${GANTRY_NVCC}
  "--compile=${command_line}" --fmt=${GANTRY_FMT_INCLUDE} "--link=${link_line}")
add_script_test("Packed bytes are clang's, for every ABI" oracles/packing.py ${tools})
add_script_test("Packed bytes are clang's, from a 32-bit host" oracles/packing.py ${tools} --m32)
add_script_test("Right signatures pass, and contradicted ones are refused" oracles/signatures.py ${tools})
add_script_test("Types of one size never pass for each other" oracles/lookalikes.py ${tools})
set(name "Long symbols are demangled as c++filt does")
add_script_test(${name} oracles/mangling.py ${tools})
set_tests_properties(${name} PROPERTIES ENVIRONMENT GANTRY=$<TARGET_FILE:gantry_program>)

add_script_test("Each layer includes only those before it" layers_test.py)

add_executable(outcomes support/outcomes.cpp)
target_link_libraries(outcomes PRIVATE test_support)
add_script_test("No failure passes for a skip, and no skip for a pass" support/outcomes_test.py $<TARGET_FILE:outcomes>)

# The program

set(environment GANTRY=$<TARGET_FILE:gantry_program> NVCC=${GANTRY_NVCC} CUOBJDUMP=${GANTRY_CUOBJDUMP}
  "COMPILE=${command_line}" "LINK=${link_line}" STUB=${GANTRY_STUB} NVRTC=${GANTRY_NVRTC_LIBRARY}
  OLD_NVRTC=${GANTRY_OLD_NVRTC} DRY_RUN=$<TARGET_FILE:gantry_dry_run> CLANG=${GANTRY_CLANG})
foreach(command api docs usage inspect check diff bind dwarf triton compile link cache export legacy port)
  add_script_test("The program: ${command}" program/${command}_test.py)
  set_tests_properties("The program: ${command}" PROPERTIES ENVIRONMENT "${environment}")
endforeach()
add_script_test("GPU: Legacy programs at each step" program/legacy_test.py gpu)
set_tests_properties("GPU: Legacy programs at each step" PROPERTIES ENVIRONMENT "${environment}" LABELS gpu)
add_dependencies(gpu_programs gantry_program gantry_legacy row_filter_2010 row_filter_32 row_filter_ported legacy_bench)

# Fuzzing. The properties are checked here on seeded mutations; tools/dev fuzz runs libFuzzer.

add_custom_command(OUTPUT seeds/names.ptx DEPENDS fuzz/seeds program/stored/kernels.sig
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds seeds ${GANTRY_NVCC} $<TARGET_FILE:gantry_program> VERBATIM)
add_custom_target(fuzz_seeds DEPENDS seeds/names.ptx)
add_library(fuzz_readers OBJECT fuzz/readers.cpp fuzz/fuzzer.cpp)
target_include_directories(fuzz_readers PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/tools/gantry)
target_link_libraries(fuzz_readers PUBLIC gantry_internals)

add_executable(mutation_tests fuzz/mutation_test.cpp)
add_dependencies(mutation_tests fuzz_seeds)
target_link_libraries(mutation_tests PRIVATE test_support fuzz_readers gantry_commands)
catch_discover_tests(mutation_tests)

if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  add_executable(fuzzer)
  add_dependencies(fuzzer fuzz_seeds)
  target_link_libraries(fuzzer PRIVATE fuzz_readers gantry_commands -fsanitize=fuzzer)
endif()

# The example and the package

add_script_test("The demo reads images, and says that no kernel ran" examples/row_filter.py $<TARGET_FILE:row_filter> dry-run)
add_script_test("GPU: The demo filters images" examples/row_filter.py $<TARGET_FILE:row_filter> gpu)
set_tests_properties("GPU: The demo filters images" PROPERTIES LABELS gpu)

function(add_example_test example)
  if(TARGET ${example})
    list(JOIN ARGV " " name)
    add_script_test("GPU: Example ${name}" examples/on_gpu.py $<TARGET_FILE:${example}> ${ARGN})
    set_tests_properties("GPU: Example ${name}" PROPERTIES LABELS gpu)
    add_dependencies(gpu_programs ${example})
  endif()
endfunction()

foreach(example channels embedded heat own_operator specialise splat texture_copy with_cublas)
  add_example_test(${example})
endforeach()
add_example_test(splat --no-edge-test)
add_example_test(with_cublas --runtime-first)
if(TARGET gantry_axpy)
  add_script_test("GPU: Example pytorch" examples/pytorch.py $<TARGET_FILE:gantry_program>
    $<TARGET_FILE_DIR:gantry_axpy> ${PROJECT_SOURCE_DIR}/examples/pytorch/main.py)
  set_tests_properties("GPU: Example pytorch" PROPERTIES LABELS gpu)
  add_dependencies(gpu_programs gantry_axpy)
endif()

set(name "An installed Gantry builds a program, through CMake and through pkg-config")
add_script_test(${name} package/package_test.py Installed)
set_tests_properties(${name} PROPERTIES
  ENVIRONMENT "GANTRY_BUILD=${PROJECT_BINARY_DIR};NVCC=${GANTRY_NVCC};NVRTC=${GANTRY_NVRTC_LIBRARY};CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS}")

add_test(NAME "A launch allocates nothing, and nor does a batch" COMMAND launch_cost 1000)
