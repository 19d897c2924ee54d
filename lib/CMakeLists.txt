if(WIN32)
  set(platform os/windows.cpp os/windows_files.cpp os/windows_folders.cpp os/windows_libraries.cpp
    os/windows_paths.cpp os/windows_process.cpp)
else()
  set(platform os/posix.cpp os/posix_files.cpp os/posix_process.cpp)
endif()

# One folder a layer, in order: each uses only those before it.
add_library(gantry_objects OBJECT
  error.cpp
  detail/cxx_lexer.cpp detail/format.cpp detail/handle.cpp detail/nvtx.cpp detail/path.cpp
  os/portable.cpp ${platform}
  abi/layout.cpp abi/narrow_float.cpp abi/pack.cpp abi/parameter_space.cpp abi/spelling.cpp
  image/arch.cpp image/coff.cpp image/cubin.cpp image/elf.cpp image/extent.cpp image/fatbin.cpp
  image/host_binary.cpp image/image.cpp image/kernel_code.cpp image/linkage.cpp image/ptx.cpp
  image/ptx_body.cpp image/ptx_declaration.cpp image/ptx_lexer.cpp image/source_notes.cpp image/text.cpp
  check/compare.cpp check/cxx_text.cpp check/image_index.cpp check/lookup.cpp check/name_rules.cpp
  check/number_types.cpp check/ptx_rules.cpp check/report.cpp check/source_rules.cpp check/type_names.cpp
  check/verify.cpp
  check/symbols/mangling_parse.cpp check/symbols/mangling_print.cpp check/symbols/names.cpp
  check/symbols/numba.cpp check/symbols/symbol_index.cpp
  driver/api.cpp driver/callbacks.cpp driver/capture.cpp driver/context.cpp driver/device.cpp driver/event.cpp
  driver/failure.cpp driver/green.cpp driver/launch_log.cpp driver/operation.cpp driver/recorder.cpp
  driver/resource.cpp driver/stream.cpp driver/stream_claims.cpp driver/synchronize.cpp driver/warning.cpp
  driver/memory/allocate.cpp driver/memory/array.cpp driver/memory/foreign_tensor.cpp driver/memory/guards.cpp
  driver/memory/pool.cpp driver/memory/pool_uses.cpp driver/memory/rows.cpp driver/memory/staging.cpp
  driver/memory/tensor_map.cpp driver/memory/texture.cpp driver/memory/transfer.cpp
  driver/memory/upload_kernels.cpp
  launch/adopt.cpp launch/checked.cpp launch/function.cpp launch/launch.cpp launch/loader.cpp
  launch/module.cpp launch/shape.cpp launch/triton.cpp launch/try_launch.cpp
  batch/access.cpp batch/access_check.cpp batch/batch.cpp batch/graph.cpp batch/graph_cache.cpp
  batch/graphviz.cpp batch/keep_alive.cpp batch/schedule.cpp
  jit/advice.cpp jit/build.cpp jit/compile.cpp jit/request.cpp jit/unmarked.cpp
  jit/cache/cache.cpp jit/cache/cache_entry.cpp jit/cache/cached.cpp jit/cache/dependencies.cpp
  jit/cache/digest.cpp jit/cache/exported.cpp
  jit/compilers/invocation.cpp jit/compilers/nvcc.cpp jit/compilers/nvcc_build.cpp jit/compilers/nvrtc.cpp
  jit/compilers/nvrtc_build.cpp jit/compilers/precompiled.cpp jit/compilers/toolkit.cpp
  jit/evidence/candidate_names.cpp jit/evidence/evidence.cpp jit/evidence/probe.cpp
  jit/headers/header_search.cpp jit/headers/hosted.cpp jit/headers/number_headers.cpp jit/headers/scan.cpp
  jit/headers/standard_headers.cpp
  link/check.cpp link/link.cpp link/nvjitlink.cpp link/unit.cpp
  gl/gl.cpp gl/storage.cpp)

add_library(gantry_dry_run SHARED
  dry_run/captures.cpp dry_run/contexts.cpp dry_run/control.cpp dry_run/devices.cpp dry_run/driver_state.cpp
  dry_run/entry_points.cpp dry_run/functions.cpp dry_run/graphs.cpp dry_run/legacy.cpp dry_run/memory.cpp
  dry_run/modules.cpp dry_run/nodes.cpp dry_run/partitions.cpp dry_run/pools.cpp dry_run/queues.cpp
  dry_run/streams.cpp dry_run/textures.cpp dry_run/values.cpp)

# On Windows no map can hide what an object exports, so the DLL cannot share its objects with the
# libraries that carry a hidden copy.
set(own_objects gantry_objects)
if(WIN32 AND BUILD_SHARED_LIBS)
  set(own_objects gantry_dll_objects)
  get_target_property(sources gantry_objects SOURCES)
  add_library(gantry_dll_objects OBJECT ${sources})
endif()

add_library(gantry $<TARGET_OBJECTS:${own_objects}>)
add_library(gantry::gantry ALIAS gantry)
add_library(gantry::dry_run ALIAS gantry_dry_run)

# Its code is in the library, and finds OpenGL at run time.
add_library(gantry_gl INTERFACE)
add_library(gantry::gl ALIAS gantry_gl)
set_target_properties(gantry_gl PROPERTIES EXPORT_NAME gl)
target_link_libraries(gantry_gl INTERFACE gantry)

set(system_libraries ${GANTRY_ZSTD_LIBRARY} ${GANTRY_LZ4_LIBRARY} ${CMAKE_DL_LIBS})

foreach(target gantry gantry_dry_run)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_include_directories(${target} SYSTEM PUBLIC
    $<BUILD_INTERFACE:${GANTRY_PFR_INCLUDE}> $<BUILD_INTERFACE:${GANTRY_CUDA_INCLUDE}>
    $<BUILD_INTERFACE:${GANTRY_CCCL_INCLUDE}>)
  target_link_libraries(${target} PRIVATE "$<BUILD_INTERFACE:${system_libraries}>")
endforeach()

foreach(target gantry_objects ${own_objects} gantry_dry_run)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE . ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_BINARY_DIR}/generated)
  target_include_directories(${target} SYSTEM PRIVATE ${GANTRY_PFR_INCLUDE} ${GANTRY_CUDA_INCLUDE}
    ${GANTRY_NVRTC_INCLUDE} ${GANTRY_FMT_INCLUDE} ${GANTRY_ZSTD_INCLUDE} ${GANTRY_LZ4_INCLUDE}
    ${GANTRY_XXHASH_INCLUDE})
endforeach()

set_target_properties(gantry_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
if(BUILD_SHARED_LIBS)
  target_compile_definitions(${own_objects} PRIVATE GANTRY_SHARED GANTRY_BUILDING)
  target_compile_definitions(gantry INTERFACE GANTRY_SHARED)
  set_target_properties(gantry PROPERTIES VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

# NVTX includes windows.h, whose macros must not reach the other files of a unity build.
set_property(SOURCE detail/nvtx.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

# The reader's inner loops need the vectoriser and the inlining that -O2 holds back.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set_property(SOURCE image/ptx.cpp image/ptx_declaration.cpp image/ptx_lexer.cpp image/text.cpp
    PROPERTY COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()

# Code that is compiled at run time can include this header, so the library carries its text.
set(device_ptr_header ${PROJECT_SOURCE_DIR}/include/gantry/abi/device_ptr.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${device_ptr_header})
file(READ ${device_ptr_header} device_ptr_text)
configure_file(jit/device_ptr_header.hpp.in generated/jit/device_ptr_header.hpp @ONLY)

# The last places in which the two libraries that are loaded at run time are looked for.
cmake_path(GET GANTRY_NVRTC_LIBRARY PARENT_PATH nvrtc_folder)
set_property(SOURCE jit/compilers/toolkit.cpp PROPERTY COMPILE_DEFINITIONS GANTRY_CUDA_LIBDIR="${nvrtc_folder}")
set_property(SOURCE driver/api.cpp PROPERTY COMPILE_DEFINITIONS
  GANTRY_INSTALL_LIBDIR="$<IF:$<BOOL:${WIN32}>,${CMAKE_INSTALL_FULL_BINDIR},${CMAKE_INSTALL_FULL_LIBDIR}>")

# Has a library export only what a map lists, and bind its own calls to itself, as a DLL always does.
function(gantry_export_only target map)
  if(MSVC)  # whose linker takes no such map
    set_target_properties(${target} PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)
    return()
  endif()
  cmake_path(ABSOLUTE_PATH map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${map})
  if(NOT WIN32)
    target_link_options(${target} PRIVATE LINKER:-Bsymbolic)
  endif()
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map})
endfunction()

# It carries its own hidden copy of the readers, and binds its driver functions to itself, so that
# it can share a process with any Gantry and with the real driver.
target_sources(gantry_dry_run PRIVATE $<TARGET_OBJECTS:gantry_objects>)
target_link_libraries(gantry_dry_run INTERFACE gantry)
gantry_export_only(gantry_dry_run dry_run/exports.map)
target_link_options(gantry_dry_run PRIVATE $<$<NOT:$<BOOL:${MSVC}>>:LINKER:--no-undefined>)
target_compile_definitions(gantry_dry_run PRIVATE CUDA_ENABLE_DEPRECATED)
set_target_properties(gantry_dry_run PROPERTIES EXPORT_NAME dry_run)

# For the program and the fuzzers: the library's objects, with its private headers.
add_library(gantry_internals INTERFACE)
target_compile_features(gantry_internals INTERFACE cxx_std_20)
target_include_directories(gantry_internals INTERFACE . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(gantry_internals SYSTEM INTERFACE ${GANTRY_PFR_INCLUDE} ${GANTRY_CUDA_INCLUDE}
  ${GANTRY_NVRTC_INCLUDE} ${GANTRY_FMT_INCLUDE})
add_library(gantry_archive STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:gantry_objects>)
target_link_libraries(gantry_internals INTERFACE gantry_archive ${system_libraries} Threads::Threads)

# A library that carries its own hidden copy of Gantry, and exports only what a map lists.
function(gantry_seal target map)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:gantry_internals>)
  gantry_export_only(${target} ${map})
endfunction()

# Shared, so that a program in C links no C++, and all its parts have one state for each function.
add_library(gantry_legacy_state OBJECT legacy/launch_state.cpp legacy/registry.cpp)
set_target_properties(gantry_legacy_state PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(gantry_legacy_state PRIVATE gantry_internals)
add_library(gantry_legacy SHARED legacy/legacy.cpp $<TARGET_OBJECTS:gantry_legacy_state>)
add_library(gantry::legacy ALIAS gantry_legacy)
set_target_properties(gantry_legacy PROPERTIES EXPORT_NAME legacy)
target_include_directories(gantry_legacy INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(gantry_legacy SYSTEM INTERFACE $<BUILD_INTERFACE:${GANTRY_CUDA_INCLUDE}>)
gantry_seal(gantry_legacy legacy/legacy.map)

if(NOT WIN32)
  add_library(gantry_run MODULE legacy/preload.cpp $<TARGET_OBJECTS:gantry_legacy_state>)
  gantry_seal(gantry_run legacy/preload.map)
endif()
