# Python's stable interface, so that one build serves every Python from 3.9 on.
Python3_add_library(gantry_axpy MODULE extension.cpp)
target_compile_definitions(gantry_axpy PRIVATE Py_LIMITED_API=0x03090000)
target_include_directories(gantry_axpy SYSTEM PRIVATE ${GANTRY_DLPACK_INCLUDE})
target_link_libraries(gantry_axpy PRIVATE gantry::gantry)
