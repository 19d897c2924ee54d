add_library(gantry_port MODULE
  main.cpp plan.cpp toolkit.cpp
  parse/calls.cpp parse/clang.cpp parse/flags.cpp parse/macros.cpp parse/source.cpp
  analysis/arguments.cpp analysis/blockers.cpp analysis/checks.cpp analysis/effects.cpp
  analysis/expression.cpp analysis/host_file.cpp analysis/kernels.cpp analysis/lookups.cpp
  analysis/propagation.cpp analysis/sites.cpp analysis/syntax_tree.cpp
  rewrite/dead_code.cpp rewrite/edits.cpp rewrite/local_forms.cpp rewrite/rewriter.cpp
  rewrite/table_form.cpp)
target_include_directories(gantry_port PRIVATE .)
target_include_directories(gantry_port SYSTEM PRIVATE ${GANTRY_CLANG_INCLUDE})
target_compile_definitions(gantry_port PRIVATE GANTRY_CUDA_INCLUDE="${GANTRY_CUDA_INCLUDE}"
  GANTRY_CLANG_RESOURCES="${GANTRY_CLANG_RESOURCES}")
target_link_libraries(gantry_port PRIVATE gantry_commands gantry_legacy_state ${GANTRY_CLANG_LIBRARY})
gantry_seal(gantry_port exports.map)
