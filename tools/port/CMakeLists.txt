add_library(gantry_port MODULE
  aliases.cpp calls.cpp edits.cpp flow.cpp helpers.cpp integers.cpp layout.cpp leftovers.cpp
  main.cpp meddlers.cpp members.cpp plan.cpp rewrite.cpp source.cpp stand_ins.cpp statements.cpp
  syntax.cpp types.cpp)
target_include_directories(gantry_port PRIVATE ../gantry)
target_include_directories(gantry_port SYSTEM PRIVATE ${GANTRY_CLANG_INCLUDE})
target_compile_definitions(gantry_port PRIVATE GANTRY_CUDA_INCLUDE="${GANTRY_CUDA_INCLUDE}")
target_link_libraries(gantry_port PRIVATE gantry_commands gantry_ledger ${GANTRY_CLANG_LIBRARY})
gantry_seal(gantry_port exports.map)
