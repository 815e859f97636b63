# One module for each instruction set: in a single module the linker would merge their Eigen code.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

function(quantilepath_add_module name source)
  pybind11_add_module(${name} NO_EXTRAS ${QUANTILEPATH_CPP}/bindings/${source})
  quantilepath_configure(${name} ${ARGN})
  target_compile_definitions(${name} PRIVATE QUANTILEPATH_ENTRY=PyInit_${name})
  install(TARGETS ${name} DESTINATION quantilepath)
endfunction()

# The bindings do no arithmetic, so one build of them serves every instruction set.
add_library(bindings OBJECT
  ${QUANTILEPATH_CPP}/bindings/module.cpp ${QUANTILEPATH_CPP}/bindings/least_squares.cpp
  ${QUANTILEPATH_CPP}/bindings/many.cpp)
quantilepath_configure(bindings)
target_link_libraries(bindings PRIVATE pybind11::module)
set_target_properties(bindings PROPERTIES UNITY_BUILD ON)

function(quantilepath_add_level level)
  quantilepath_add_module(_core_${level} entry.cpp)
  target_sources(_core_${level} PRIVATE $<TARGET_OBJECTS:bindings>)
  quantilepath_add_core(_core_${level} ${ARGN})
endfunction()

quantilepath_add_module(_processor processor.cpp)
quantilepath_add_level(baseline)
quantilepath_add_wide_precisions(baseline _core_baseline)

include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #ifndef __x86_64__
  #error
  #endif
  int main() { return __builtin_cpu_supports(\"avx512f\"); }" QUANTILEPATH_VECTOR_LEVELS)
if(QUANTILEPATH_VECTOR_LEVELS)
  target_compile_definitions(_processor PRIVATE QUANTILEPATH_VECTOR_LEVELS)
  set(avx2 -mavx2 -mfma -mbmi -mbmi2)
  quantilepath_add_level(avx2 ${avx2})
  # GCC 12 warns about its own AVX-512 headers; the other levels keep these warnings.
  quantilepath_add_level(avx512 ${avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw
    -mprefer-vector-width=512
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized$<SEMICOLON>-Wno-maybe-uninitialized>")
  # The wider precisions gain from fused multiply-adds, but next to nothing from longer vectors.
  quantilepath_add_wide_precisions(avx2 "_core_avx2;_core_avx512" ${avx2})
endif()
