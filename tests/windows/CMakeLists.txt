# The tests that need no GPU, for a build by MinGW whose programs run under Wine. See ./run.
# SKIP_IS_FAILURE keeps Catch2 3.7.1 and later from replacing the status that means a skip here.
include(Catch)

cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH tests)

# Windows looks for a program's DLLs beside it.
foreach(name libgcc_s_seh-1.dll libstdc++-6.dll libwinpthread-1.dll)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(COPY ${path} DESTINATION ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} FOLLOW_SYMLINK_CHAIN)
endforeach()

# Kernels come from the host's nvcc, so their long has 8 bytes.

add_custom_target(test_kernels)
function(add_test_kernels output source)
  add_custom_command(OUTPUT ${output} DEPENDS ${tests}/${source} ${tests}/kernels/types.hpp
    COMMAND ${GANTRY_NVCC} -std=c++20 -Wno-deprecated-gpu-targets ${ARGN} ${tests}/${source} -o ${output}
    VERBATIM)
  target_sources(test_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${output})
endfunction()

set(with_ptx -gencode=arch=compute_75,code=compute_75)
set(sm_90 -gencode=arch=compute_90,code=sm_90)
add_test_kernels(kernels.ptx kernels/kernels.cu -ptx -arch=compute_75)
add_test_kernels(kernels.fatbin kernels/kernels.cu -fatbin ${with_ptx} ${sm_90})
add_test_kernels(names.ptx kernels/names.cu -ptx -arch=compute_75)
add_test_kernels(names.cubin kernels/names.cu -cubin -arch=sm_90)
add_test_kernels(names.fatbin kernels/names.cu -fatbin ${with_ptx} ${sm_90})
add_test_kernels(forms.fatbin kernels/forms.cu -fatbin ${with_ptx} -gencode=arch=compute_90,code=compute_90)
add_test_kernels(legacy.ptx program/legacy/kernels.cu -ptx -arch=compute_75)

# The program, and programs in C under <gantry/legacy.h>

foreach(name idioms wrong)
  add_executable(legacy_${name} ../program/legacy/${name}.c)
  target_compile_options(legacy_${name} PRIVATE -w -include gantry/legacy.h)
  target_link_libraries(legacy_${name} PRIVATE gantry::legacy gantry::dry_run)
endforeach()

set(compile ${CMAKE_CXX_COMPILER} -std=c++20 -I${PROJECT_SOURCE_DIR}/include
  -isystem${GANTRY_PFR_INCLUDE} -isystem${GANTRY_CUDA_INCLUDE})
list(JOIN compile "|" compile)
set(link "$<TARGET_LINKER_FILE:gantry>|${GANTRY_ZSTD_LIBRARY}|${GANTRY_LZ4_LIBRARY}")
add_test(NAME "The program, and legacy programs"
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/program_test.py)
set_property(TEST "The program, and legacy programs" PROPERTY ENVIRONMENT
  PYTHONPATH=${tests}/program GANTRY=$<TARGET_FILE:gantry_program> NVCC=${GANTRY_NVCC}
  BUILT=${CMAKE_CURRENT_BINARY_DIR} "COMPILE=${compile}" "LINK=${link}" NVRTC=${GANTRY_WINDOWS_NVRTC})

# Catch2 tests. Those that reach for a shell or for fork show as skipped, with the reason. Those that
# are tagged [nvrtc] are left out.

add_library(test_support OBJECT ../support/main.cpp ../support/support.cpp)
add_dependencies(test_support test_kernels)
target_include_directories(test_support PUBLIC ..)
target_link_libraries(test_support PUBLIC gantry::gantry Catch2::Catch2)
# Unoptimised, they have more sections than a plain COFF object can.
target_compile_options(test_support PUBLIC -O0 -Wa,-mbig-obj)
target_compile_definitions(test_support PUBLIC
  BUILT_FOLDER="${CMAKE_CURRENT_BINARY_DIR}" FORMS_FOLDER="${tests}/image/forms"
  PTX_FOLDER="${PROJECT_SOURCE_DIR}/ptx" DRY_RUN_LIBRARY="$<TARGET_FILE:gantry_dry_run>"
  NVCC="nvcc" PTXAS="ptxas" FATBINARY="fatbinary" OLD_PTXAS="ptxas" CUOBJDUMP="cuobjdump")

if(BUILD_SHARED_LIBS)
  # Enough to send objects and exceptions between a program and both DLLs.
  add_executable(dll_tests ../support/rig.cpp
    ../check/lookup_test.cpp ../launch/module_test.cpp ../dry_run/dry_run_test.cpp)
  target_link_libraries(dll_tests PRIVATE test_support gantry::dry_run)
  catch_discover_tests(dll_tests SKIP_IS_FAILURE TEST_SPEC "~[gpu]" PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT GANTRY_DRIVER=dry-run)
  return()
endif()

add_executable(host_tests
  ../abi/convert_test.cpp ../abi/pack_test.cpp ../abi/reflect_test.cpp
  ../image/binary_test.cpp ../image/ptx_test.cpp
  ../check/evidence_test.cpp ../check/lookup_test.cpp ../check/mangled_test.cpp
  loading_test.cpp)
add_dependencies(host_tests gantry_dry_run)
target_include_directories(host_tests SYSTEM PRIVATE ${GANTRY_JSON_INCLUDE})
target_link_libraries(host_tests PRIVATE test_support)
catch_discover_tests(host_tests SKIP_IS_FAILURE PROPERTIES SKIP_RETURN_CODE 77)

# Not here: driver/runtime_test.cpp (cudart), gl/ (EGL) and launch/host_binary_test.cpp (nvcc).
add_executable(driver_tests ../support/rig.cpp
  ../driver/context_test.cpp ../driver/lifetime_test.cpp ../driver/memory_test.cpp ../driver/rows_test.cpp
  ../batch/batch_test.cpp ../batch/concurrent_test.cpp ../batch/equivalence_test.cpp
  ../launch/arguments_test.cpp ../launch/checked_test.cpp ../launch/forms_test.cpp ../launch/module_test.cpp
  ../launch/empty_test.cpp ../launch/shape_test.cpp ../launch/variable_test.cpp ../dry_run/dry_run_test.cpp)
target_link_libraries(driver_tests PRIVATE test_support gantry::dry_run)
set(needs_fork "Mistake 24*")
catch_discover_tests(driver_tests SKIP_IS_FAILURE TEST_SPEC "~[gpu]~\"${needs_fork}\"~[nvrtc]" TEST_PREFIX "dry run: "
  PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT GANTRY_DRIVER=dry-run)

set(GANTRY_WINDOWS_NVRTC "" CACHE FILEPATH "NVRTC's DLL, without which its tests are left out")
if(GANTRY_WINDOWS_NVRTC)
  add_executable(nvrtc_tests ../support/rig.cpp ../driver/texture_test.cpp
    ../jit/compile_test.cpp ../jit/launch_test.cpp ../jit/source_evidence_test.cpp)
  target_link_libraries(nvrtc_tests PRIVATE test_support gantry::dry_run)
  set_property(TARGET nvrtc_tests PROPERTY CROSSCOMPILING_EMULATOR env GANTRY_DRIVER=dry-run
    GANTRY_NVRTC=${GANTRY_WINDOWS_NVRTC} CUDA_HOME=${GANTRY_CUDA_INCLUDE}/.. ${CMAKE_CROSSCOMPILING_EMULATOR})
  set(needs_ptxas "NVIDIA's tools*")
  catch_discover_tests(nvrtc_tests SKIP_IS_FAILURE TEST_SPEC "~[gpu]~\"${needs_ptxas}\"" TEST_PREFIX "NVRTC: "
    PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_executable(os_tests os_test.cpp)
target_link_libraries(os_tests PRIVATE test_support gantry_internals)
catch_discover_tests(os_tests)
