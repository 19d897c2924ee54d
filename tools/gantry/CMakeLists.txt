# The program is built on the library's own objects, so it reaches what a shared Gantry hides.
add_library(gantry_commands OBJECT
  catalogue.cpp entries.cpp files.cpp json.cpp places.cpp terminal.cpp
  binding/code_text.cpp binding/host_library_types.cpp binding/host_types.cpp binding/macro_names.cpp
  binding/mirrors.cpp
  changes/kernel_changes.cpp changes/type_changes.cpp
  commands/bind.cpp commands/check.cpp commands/check_output.cpp commands/checked_files.cpp
  commands/compile.cpp commands/diff.cpp commands/doctor.cpp commands/inspect.cpp
  dwarf/debug_notes.cpp
  listing/listing_json.cpp listing/listing_table.cpp
  signatures/known_types.cpp signatures/library_types.cpp signatures/signature_text.cpp signatures/tokens.cpp
  signatures/type_definitions.cpp signatures/type_names.cpp signatures/type_text.cpp
  triton/triton.cpp triton/triton_ir.cpp)
if(GANTRY_LIBDW_INCLUDE AND GANTRY_LIBDW_LIBRARY AND GANTRY_LIBELF_LIBRARY AND GANTRY_ZLIB_LIBRARY)
  target_sources(gantry_commands PRIVATE dwarf/dwarf.cpp dwarf/dwarf_types.cpp dwarf/ptx_dwarf.cpp)
  target_include_directories(gantry_commands SYSTEM PRIVATE ${GANTRY_LIBDW_INCLUDE})
  target_link_libraries(gantry_commands PUBLIC
    ${GANTRY_LIBDW_LIBRARY} ${GANTRY_LIBELF_LIBRARY} ${GANTRY_ZLIB_LIBRARY} ${GANTRY_ZSTD_LIBRARY})
else()
  message(STATUS "libdw was not found, so the gantry program will not read DWARF")
  target_sources(gantry_commands PRIVATE dwarf/no_dwarf.cpp)
endif()
if(WIN32)
  target_sources(gantry_commands PRIVATE commands/linux_only.cpp)
else()
  target_sources(gantry_commands PRIVATE commands/port.cpp commands/run.cpp)
endif()
target_include_directories(gantry_commands PUBLIC .)
target_include_directories(gantry_commands SYSTEM PUBLIC ${GANTRY_CLI11_INCLUDE} ${GANTRY_JSON_INCLUDE})
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE bin_to_lib)
target_compile_definitions(gantry_commands PUBLIC GANTRY_VERSION="${gantry_VERSION}" GANTRY_BIN_TO_LIB="${bin_to_lib}")
set_target_properties(gantry_commands PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_link_libraries(gantry_commands PUBLIC gantry_internals)

add_executable(gantry_program main.cpp)
add_executable(gantry::program ALIAS gantry_program)
target_link_libraries(gantry_program PRIVATE gantry_commands)
set_target_properties(gantry_program PROPERTIES OUTPUT_NAME gantry EXPORT_NAME program)
if(TARGET gantry_run)
  add_dependencies(gantry_program gantry_run)
endif()

if(GANTRY_CLANG_INCLUDE AND GANTRY_CLANG_LIBRARY AND NOT WIN32)
  add_subdirectory(../port ../port)
  add_dependencies(gantry_program gantry_port)
endif()
