# Installs the licence texts of the third-party code that an installation holds. They are copied
# from wherever the packages that the build used keep them.

# gantry_notice(NAME INCLUDE_FOLDER PACKAGE...) takes the names of conda-forge and of distributions.
function(gantry_notice name include)
  cmake_path(GET include PARENT_PATH prefix)
  set(patterns "${prefix}/licenses/*")  # Conan's
  foreach(package IN LISTS ARGN)
    list(APPEND patterns "${prefix}/share/licenses/${package}/*" "${prefix}/share/doc/${package}/copyright")
  endforeach()
  file(GLOB_RECURSE files ${patterns})
  if(NOT files)
    message(WARNING "No licence text of ${name} was found under ${prefix}. Add it before you pass the installation on.")
  endif()
  install(FILES ${files} DESTINATION ${CMAKE_INSTALL_DATADIR}/licenses/gantry/${name} COMPONENT program)
endfunction()

gantry_notice(Boost.PFR ${GANTRY_PFR_INCLUDE} libboost-headers libboost1.*-dev boost*)
gantry_notice(fmt ${GANTRY_FMT_INCLUDE} fmt libfmt-dev)
gantry_notice(xxHash ${GANTRY_XXHASH_INCLUDE} xxhash libxxhash-dev)
gantry_notice(zstd ${GANTRY_ZSTD_INCLUDE} zstd libzstd-dev libzstd)
gantry_notice(LZ4 ${GANTRY_LZ4_INCLUDE} lz4-c liblz4-dev lz4)

if(GANTRY_PROGRAM OR GANTRY_DEVELOP)
  gantry_notice(CLI11 ${GANTRY_CLI11_INCLUDE} cli11 libcli11-dev)
  gantry_notice(nlohmann_json ${GANTRY_JSON_INCLUDE} nlohmann_json nlohmann-json3-dev nlohmann-json)
  if(GANTRY_LIBDW_LIBRARY MATCHES "\\.a$")
    gantry_notice(elfutils ${GANTRY_LIBDW_INCLUDE} elfutils libdw-dev)
  endif()
  if(GANTRY_LIBDW_LIBRARY AND GANTRY_ZLIB_LIBRARY MATCHES "\\.a$")
    gantry_notice(zlib ${GANTRY_LIBDW_INCLUDE} zlib zlib1g-dev)
  endif()
endif()

if(bundles_clang)
  foreach(package libclang13 libllvm19 libxml2-16 libiconv icu liblzma libzlib)
    gantry_notice(${package} ${GANTRY_CLANG_INCLUDE} ${package})
  endforeach()
endif()
