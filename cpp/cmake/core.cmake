# The sources of the core, and how they are compiled.
set(QUANTILEPATH_CPP ${PROJECT_SOURCE_DIR}/cpp)

function(quantilepath_sources variable)
  list(TRANSFORM ARGN REPLACE ".+" "${QUANTILEPATH_CPP}/src/\\0/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# These folders are compiled once for each precision, and all others for double precision alone.
quantilepath_sources(QUANTILEPATH_SOLVER_SOURCES
  base linalg rows lp/basis lp/simplex lp/spline lp/engine qp qp/ridge qp/sparse)
file(GLOB_RECURSE all_sources CONFIGURE_DEPENDS ${QUANTILEPATH_CPP}/src/*.cpp)
# These use wide numbers whatever the solver's precision, so they need the flags of wide arithmetic.
set(QUANTILEPATH_EXACT_SOURCES ${QUANTILEPATH_CPP}/src/base/quad_double.cpp
  ${QUANTILEPATH_CPP}/src/problem/divided_differences.cpp
  ${QUANTILEPATH_CPP}/src/results/returned.cpp)

set(QUANTILEPATH_SOURCES_standard ${QUANTILEPATH_SOLVER_SOURCES} ${all_sources})
set(QUANTILEPATH_SOURCES_widest ${QUANTILEPATH_SOLVER_SOURCES})
list(REMOVE_DUPLICATES QUANTILEPATH_SOURCES_standard)
list(REMOVE_ITEM QUANTILEPATH_SOURCES_standard ${QUANTILEPATH_EXACT_SOURCES})
list(REMOVE_ITEM QUANTILEPATH_SOURCES_widest ${QUANTILEPATH_EXACT_SOURCES})
set(QUANTILEPATH_SOURCES_extended ${QUANTILEPATH_SOURCES_widest} ${QUANTILEPATH_EXACT_SOURCES})

# The flags of each precision, after any that the variable was given on the command line.
# Wide arithmetic needs every operation rounded as it is written, with no contraction of a * b + c.
if(MSVC)
  if(MSVC_VERSION LESS 1930)
    message(FATAL_ERROR "quantilepath needs Visual Studio 2022: before it, /fp:precise contracts")
  endif()
  list(APPEND QUANTILEPATH_FLAGS_standard /fp:contract)
  list(APPEND QUANTILEPATH_FLAGS_extended $<$<CXX_COMPILER_ID:Clang>:/clang:-ffp-contract=off>)
  list(APPEND QUANTILEPATH_FLAGS_widest ${QUANTILEPATH_FLAGS_extended})
else()
  list(APPEND QUANTILEPATH_FLAGS_extended -ffp-contract=off $<$<CONFIG:Release>:-O2> -ftree-vectorize)
  # At this level GCC sees unset values in Eigen's inner product that are never read.
  set(QUANTILEPATH_FLAGS_light $<$<CONFIG:Release>:-O1>
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  # Nearly all of its time is spent in quad_double.cpp, so optimising the rest gains little.
  list(APPEND QUANTILEPATH_FLAGS_widest -ffp-contract=off ${QUANTILEPATH_FLAGS_light})
endif()

# Gives `target` the project's headers and warnings, and the flags that follow.
function(quantilepath_configure target)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_include_directories(${target} PRIVATE ${QUANTILEPATH_CPP}/include)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  if(MSVC)
    target_compile_options(${target} PRIVATE /bigobj /utf-8 /permissive- /fp:precise ${ARGN})
    target_compile_definitions(${target} PRIVATE NOMINMAX _CRT_SECURE_NO_WARNINGS)
  else()
    # On Arm, -Wpsabi notes that GCC 9 passed the wide numbers otherwise. They are never exported.
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wno-psabi
      $<$<BOOL:${QUANTILEPATH_WARNINGS_AS_ERRORS}>:-Werror> ${ARGN})
  endif()
endfunction()

# Lets `target` use the core's own headers. `eigen` is the namespace of its Eigen, which keeps the
# linker from merging that with a consumer's, or with one that was compiled with other flags.
function(quantilepath_use_internals target eigen)
  target_include_directories(${target} PRIVATE ${QUANTILEPATH_CPP}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${QUANTILEPATH_CPP}/third_party/eigen)
  # Eigen's special kernels for AVX-512 add a sixth to an install, and gain at most a tenth on a few fits.
  target_compile_definitions(${target} PRIVATE Eigen=${eigen} EIGEN_DONT_PARALLELIZE
    EIGEN_USE_AVX512_GEMM_KERNELS=0 EIGEN_USE_AVX512_TRSM_KERNELS=0)
endfunction()

# The object library `name`_`precision`, with the flags that follow. It is one unity file, because
# a third of the time goes to Eigen's templates, which each further file would instantiate again.
function(quantilepath_add_part name precision)
  set(part ${name}_${precision})
  add_library(${part} OBJECT ${QUANTILEPATH_SOURCES_${precision}})
  quantilepath_configure(${part} ${QUANTILEPATH_FLAGS_${precision}} ${ARGN})
  quantilepath_use_internals(${part} quantilepath_${precision}_eigen)
  string(TOUPPER ${precision} macro)
  target_compile_definitions(${part} PRIVATE QUANTILEPATH_${macro})
  set_target_properties(${part} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${part} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
  if(NOT MSVC)
    # Neither flag changes a result; they let loops with comparisons and roots vectorise.
    target_compile_options(${part} PRIVATE -fno-trapping-math -fno-math-errno)
    # It silences false warnings in the compiler's own headers, so it must come before them.
    target_compile_options(${part} PRIVATE -include${QUANTILEPATH_CPP}/src/base/compiler.hpp)
  endif()
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # On Windows GCC does not align the stack for AVX, but spills vectors as if it did.
    target_compile_options(${part} PRIVATE -Wa,-mbig-obj -Wa,-muse-unaligned-vector-move)
  endif()
endfunction()
