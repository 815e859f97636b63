set(QUANTILEPATH_CPP ${PROJECT_SOURCE_DIR}/cpp)

file(GLOB QUANTILEPATH_COMMON_SOURCES CONFIGURE_DEPENDS
  ${QUANTILEPATH_CPP}/src/model/*.cpp ${QUANTILEPATH_CPP}/src/start/*.cpp
  ${QUANTILEPATH_CPP}/src/api/*.cpp)
# These are compiled once for each precision.
file(GLOB QUANTILEPATH_SOLVER_SOURCES CONFIGURE_DEPENDS
  ${QUANTILEPATH_CPP}/src/numeric/*.cpp ${QUANTILEPATH_CPP}/src/basis/*.cpp
  ${QUANTILEPATH_CPP}/src/simplex/*.cpp ${QUANTILEPATH_CPP}/src/spline/*.cpp
  ${QUANTILEPATH_CPP}/src/engine/*.cpp)
file(GLOB QUANTILEPATH_SQUARES_SOURCES CONFIGURE_DEPENDS ${QUANTILEPATH_CPP}/src/least_squares/*.cpp)

function(quantilepath_configure target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PRIVATE ${QUANTILEPATH_CPP}/include ${QUANTILEPATH_CPP}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${QUANTILEPATH_CPP}/third_party/eigen)
  # A namespace of its own keeps our Eigen apart from any that a consumer links.
  target_compile_definitions(${target} PRIVATE Eigen=quantilepath_eigen EIGEN_DONT_PARALLELIZE)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(MSVC)
    target_compile_options(${target} PRIVATE /bigobj ${ARGN})
  else()
    # Neither flag changes a result; they let loops with comparisons and roots vectorise.
    target_compile_options(${target} PRIVATE -fno-trapping-math -fno-math-errno
      -Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${QUANTILEPATH_WARNINGS_AS_ERRORS}>:-Werror> ${ARGN})
  endif()
endfunction()

# Adds the core to `target`, compiled with the flags that follow.
function(quantilepath_add_core target)
  add_library(${target}_common OBJECT ${QUANTILEPATH_COMMON_SOURCES})
  set(parts common)
  foreach(precision standard extended widest)
    add_library(${target}_${precision} OBJECT ${QUANTILEPATH_SOLVER_SOURCES})
    add_library(${target}_squares_${precision} OBJECT ${QUANTILEPATH_SQUARES_SOURCES})
    list(APPEND parts ${precision} squares_${precision})
  endforeach()
  foreach(part ${parts})
    quantilepath_configure(${target}_${part} ${ARGN})
    if(NOT DEFINED CMAKE_UNITY_BUILD)
      set_target_properties(${target}_${part} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    endif()
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_${part}>)
  endforeach()
  foreach(solver ${target} ${target}_squares)
    target_compile_definitions(${solver}_extended PRIVATE QUANTILEPATH_EXTENDED)
    target_compile_definitions(${solver}_widest PRIVATE QUANTILEPATH_WIDEST)
    # Wide arithmetic needs every operation rounded as it is written.
    if(NOT MSVC)
      target_compile_options(${solver}_extended PRIVATE -ffp-contract=off
        "$<$<CONFIG:Release>:-O2;-ftree-vectorize>")
      # At this level GCC sees unset values in Eigen's inner product that are never read.
      target_compile_options(${solver}_widest PRIVATE -ffp-contract=off $<$<CONFIG:Release>:-O1>
        $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
    endif()
  endforeach()
  if(NOT MSVC)
    set_source_files_properties(${QUANTILEPATH_CPP}/src/model/divided_differences.cpp
      ${QUANTILEPATH_CPP}/src/model/returned.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
  endif()
endfunction()
