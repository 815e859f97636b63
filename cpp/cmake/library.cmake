# The target `quantilepath`, and the headers and the CMake package that are installed with it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

if(QUANTILEPATH_DISPATCH)
  include(${CMAKE_CURRENT_LIST_DIR}/dispatch.cmake)
else()
  add_library(quantilepath STATIC)
  foreach(precision standard extended widest)
    quantilepath_add_part(quantilepath ${precision})
    target_sources(quantilepath PRIVATE $<TARGET_OBJECTS:quantilepath_${precision}>)
  endforeach()
endif()

add_library(quantilepath::quantilepath ALIAS quantilepath)
target_sources(quantilepath PRIVATE ${QUANTILEPATH_CPP}/c/interface.cpp)
quantilepath_configure(quantilepath)
target_compile_features(quantilepath INTERFACE cxx_std_17)
target_compile_options(quantilepath INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,MSVC>:/utf-8>)
target_link_options(quantilepath PUBLIC $<$<PLATFORM_ID:Linux>:-pthread>)
target_include_directories(quantilepath INTERFACE
  $<BUILD_INTERFACE:${QUANTILEPATH_CPP}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/quantilepath)
install(TARGETS quantilepath EXPORT quantilepath)
install(DIRECTORY ${QUANTILEPATH_CPP}/include/ TYPE INCLUDE)
install(EXPORT quantilepath NAMESPACE quantilepath:: FILE quantilepathConfig.cmake
  DESTINATION ${package_directory})
write_basic_package_version_file(quantilepathConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/quantilepathConfigVersion.cmake DESTINATION ${package_directory})
# A wheel has the licences among its metadata.
if(NOT QUANTILEPATH_PYTHON)
  file(GLOB licences ${PROJECT_SOURCE_DIR}/LICENSE ${QUANTILEPATH_CPP}/third_party/eigen/COPYING.*)
  install(FILES ${licences} TYPE DOC)
endif()
