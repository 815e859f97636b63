set(QUANTILEPATH_CPP ${PROJECT_SOURCE_DIR}/cpp)

function(quantilepath_sources variable)
  list(TRANSFORM ARGN REPLACE ".+" "${QUANTILEPATH_CPP}/src/\\0/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

quantilepath_sources(QUANTILEPATH_COMMON_SOURCES problem plan results lp/start api)
# These are compiled once for each precision.
quantilepath_sources(QUANTILEPATH_SOLVER_SOURCES
  base linalg rows lp/basis lp/simplex lp/spline lp/engine qp)

function(quantilepath_configure target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PRIVATE ${QUANTILEPATH_CPP}/include ${QUANTILEPATH_CPP}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${QUANTILEPATH_CPP}/third_party/eigen)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(MSVC)
    target_compile_options(${target} PRIVATE /bigobj /utf-8 ${ARGN})
  else()
    # Neither flag changes a result; they let loops with comparisons and roots vectorise.
    target_compile_options(${target} PRIVATE -fno-trapping-math -fno-math-errno
      -Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${QUANTILEPATH_WARNINGS_AS_ERRORS}>:-Werror> ${ARGN})
  endif()
endfunction()

# Sources of the core as one object library, compiled with the flags that follow. `eigen` is the
# namespace of their Eigen, which keeps the linker from merging it with a consumer's, or with that of
# a part for another instruction set.
function(quantilepath_add_part part eigen sources)
  add_library(${part} OBJECT ${sources})
  quantilepath_configure(${part} ${ARGN})
  target_compile_definitions(${part} PRIVATE Eigen=${eigen} EIGEN_DONT_PARALLELIZE)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${part} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endfunction()

# Adds to `target` all of the core that works in double precision, with the flags that follow.
function(quantilepath_add_core target)
  quantilepath_add_part(${target}_common quantilepath_eigen "${QUANTILEPATH_COMMON_SOURCES}" ${ARGN})
  quantilepath_add_part(${target}_standard quantilepath_eigen "${QUANTILEPATH_SOLVER_SOURCES}" ${ARGN})
  foreach(part common standard)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_${part}>)
  endforeach()
  if(NOT MSVC)
    set_source_files_properties(${QUANTILEPATH_CPP}/src/problem/divided_differences.cpp
      ${QUANTILEPATH_CPP}/src/results/returned.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
  endif()
endfunction()

# Adds the two wider precisions to each of `targets`, compiled once with the flags that follow.
function(quantilepath_add_wide_precisions name targets)
  foreach(precision extended widest)
    set(part ${name}_${precision})
    quantilepath_add_part(${part} quantilepath_wide_eigen "${QUANTILEPATH_SOLVER_SOURCES}" ${ARGN})
    string(TOUPPER ${precision} macro)
    target_compile_definitions(${part} PRIVATE QUANTILEPATH_${macro})
    foreach(target ${targets})
      target_sources(${target} PRIVATE $<TARGET_OBJECTS:${part}>)
    endforeach()
  endforeach()
  if(MSVC)
    return()
  endif()
  # Wide arithmetic needs every operation rounded as it is written.
  target_compile_options(${name}_extended PRIVATE -ffp-contract=off
    "$<$<CONFIG:Release>:-O2;-ftree-vectorize>")
  # At this level GCC sees unset values in Eigen's inner product that are never read.
  target_compile_options(${name}_widest PRIVATE -ffp-contract=off $<$<CONFIG:Release>:-O1>
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endfunction()
