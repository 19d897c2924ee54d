# Installs the build, moves the prefix, and builds and runs a program with each of the two packages.

macro(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endmacro()

file(REMOVE_RECURSE ${WORK})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/first)
file(RENAME ${WORK}/first ${WORK}/prefix)

file(WRITE ${WORK}/build/scale.cu "#include <element.h>\n__global__ void scale(Element*, FACTOR) {}")
file(WRITE ${WORK}/build/headers/element.h "using Element = float;")
run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR} -B ${WORK}/build -DCMAKE_PREFIX_PATH=${WORK}/prefix
    -DCMAKE_CXX_COMPILER=${CXX} -DCMAKE_CXX_FLAGS=${FLAGS})
run(${CMAKE_COMMAND} --build ${WORK}/build)
run(${WORK}/build/consumer)
run(${WORK}/build/bound)

# An edit to a header of the kernel's breaks the host's build, at the call.
file(WRITE ${WORK}/build/headers/element.h "using Element = double;")
execute_process(COMMAND ${CMAKE_COMMAND} --build ${WORK}/build OUTPUT_VARIABLE log ERROR_VARIABLE log)
if(NOT log MATCHES "bound.cpp:11" OR NOT log MATCHES "element type is not what the parameter points to")
  message(FATAL_ERROR "The build did not fail at the call:\n${log}")
endif()

set(ENV{PKG_CONFIG_PATH} ${WORK}/prefix/${LIBDIR}/pkgconfig)
run(pkg-config --cflags --libs gantry OUTPUT_VARIABLE package_flags)
separate_arguments(flags UNIX_COMMAND "${FLAGS} ${package_flags}")
run(${CXX} -std=c++20 ${CMAKE_CURRENT_LIST_DIR}/consumer.cpp ${flags} -lgantry_dry_run
    -Wl,-rpath,${WORK}/prefix/${LIBDIR} -o ${WORK}/with_pkg_config)
run(${WORK}/with_pkg_config)
