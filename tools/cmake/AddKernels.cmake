# A function keeps the policies that it was defined under, and the user's may be older.
cmake_policy(VERSION 3.20...3.25)

# gantry_add_kernels(target FILES file...
#   [NAMESPACE name] [ARCH sm_XX...] [COMPILER nvrtc|nvcc] [INCLUDE header...]
#   [INCLUDE_DIRECTORIES folder...] [DEFINITIONS name[=value]...] [INSTANTIATE name...] [FLAGS flag...]
#   [ONLY pattern...])
#
# Builds each .ptx, .cubin, .fatbin or .cu into the target, and writes <stem>.gantry.hpp for it.
# The target may be of another directory. Relative paths are the caller's.
function(gantry_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAMESPACE;COMPILER"
    "FILES;ARCH;INCLUDE;INCLUDE_DIRECTORIES;DEFINITIONS;INSTANTIATE;FLAGS;ONLY")
  if(NOT arg_FILES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: gantry_add_kernels(target FILES file... [options])")
  endif()
  if(NOT TARGET gantry::program)
    message(FATAL_ERROR "gantry_add_kernels needs the gantry program, which was not built: "
                        "install CLI11 and nlohmann_json, and configure Gantry again")
  endif()

  set(options "")
  foreach(arch IN LISTS arg_ARCH)
    list(APPEND options --arch ${arch})
  endforeach()
  if(arg_COMPILER)
    list(APPEND options --compiler ${arg_COMPILER})
  endif()
  foreach(header IN LISTS arg_INCLUDE)
    if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${header}")
      cmake_path(ABSOLUTE_PATH header NORMALIZE)
    endif()
    list(APPEND options --include "${header}")
  endforeach()
  foreach(path IN LISTS arg_INCLUDE_DIRECTORIES)
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    list(APPEND options -I "${path}")
  endforeach()
  list(TRANSFORM arg_DEFINITIONS PREPEND --define=)
  list(TRANSFORM arg_INSTANTIATE PREPEND --instantiate=)
  list(TRANSFORM arg_FLAGS PREPEND --flag=)
  list(TRANSFORM arg_ONLY PREPEND --only=)

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/gantry_kernels/${target}")
  file(MAKE_DIRECTORY "${folder}")
  get_property(target_folder TARGET ${target} PROPERTY BINARY_DIR)
  foreach(file IN LISTS arg_FILES)
    # A file that is not among the sources is one that the build makes.
    if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
      cmake_path(ABSOLUTE_PATH file NORMALIZE)
    else()
      cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
    endif()
    cmake_path(GET file STEM LAST_ONLY stem)
    get_property(stems TARGET ${target} PROPERTY GANTRY_KERNEL_STEMS)
    if(stem IN_LIST stems)
      message(FATAL_ERROR "gantry_add_kernels: two files of ${target} would both make ${stem}.gantry.hpp")
    endif()
    set_property(TARGET ${target} APPEND PROPERTY GANTRY_KERNEL_STEMS "${stem}")

    set(scope "")
    if(arg_NAMESPACE)
      string(MAKE_C_IDENTIFIER "${stem}" name)
      set(scope --namespace "${arg_NAMESPACE}::${name}")
    endif()
    set(base "${folder}/${stem}.gantry")
    add_custom_command(OUTPUT "${base}.cpp" "${base}.hpp"
      COMMAND gantry::program bind "${file}" -o "${base}.hpp" --embed "${base}.cpp" --depfile "${base}.d"
              ${scope} ${options} ${arg_DEFINITIONS} ${arg_INSTANTIATE} ${arg_FLAGS} ${arg_ONLY}
      DEPENDS "${file}" gantry::program DEPFILE "${base}.d"
      COMMENT "Binding the kernels of ${stem}" VERBATIM)
    target_sources(${target} PRIVATE "${base}.cpp" "${base}.hpp")

    # CMake gives a rule only to the targets of the directory that made it.
    if(NOT target_folder STREQUAL CMAKE_CURRENT_BINARY_DIR)
      list(LENGTH stems number)
      add_custom_target(${target}_gantry_kernels_${number} DEPENDS "${base}.cpp" "${base}.hpp")
      add_dependencies(${target} ${target}_gantry_kernels_${number})
      set_property(SOURCE "${base}.cpp" "${base}.hpp" TARGET_DIRECTORY ${target} PROPERTY GENERATED ON)
    endif()
  endforeach()

  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  # Not target_link_libraries, which would force one of its two forms on the caller.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES gantry::gantry)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES gantry::gantry)
endfunction()
