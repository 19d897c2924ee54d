add_library(gantry_port MODULE
  arguments.cpp blockers.cpp calls.cpp checks.cpp clang.cpp dead_code.cpp definitions.cpp edits.cpp
  effects.cpp flags.cpp host_file.cpp kernels.cpp layout.cpp local_forms.cpp lookups.cpp main.cpp
  plan.cpp rewriter.cpp semantics.cpp sites.cpp source.cpp statements.cpp table_form.cpp toolkit.cpp)
target_include_directories(gantry_port SYSTEM PRIVATE ${GANTRY_CLANG_INCLUDE})
target_compile_definitions(gantry_port PRIVATE GANTRY_CUDA_INCLUDE="${GANTRY_CUDA_INCLUDE}"
  GANTRY_CLANG_RESOURCES="${GANTRY_CLANG_RESOURCES}")
target_link_libraries(gantry_port PRIVATE gantry_commands gantry_legacy_state ${GANTRY_CLANG_LIBRARY})
gantry_seal(gantry_port exports.map)
