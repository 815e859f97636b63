# The shared library `quantilepath`, and the builds of the core from which it chooses at run time.
include(CheckCXXSourceCompiles)
include(CheckCXXSourceRuns)

set(dispatch ${QUANTILEPATH_CPP}/dispatch)
if(MSVC)
  set(flags_avx2 /arch:AVX2)
  set(flags_avx512 /arch:AVX512)
else()
  set(flags_avx2 -mavx2 -mfma -mbmi -mbmi2)
  set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw
    -mprefer-vector-width=512)
endif()

# Unless the build is for all processors, only the best level of this machine is built in full. The
# baseline is then there just so that the result runs anywhere.
set(levels baseline)
set(probe "#include \"${dispatch}/processor.hpp\"\nusing namespace quantilepath::dispatch;\n")
check_cxx_source_compiles("${probe} int main() { return runs_avx2(); }" QUANTILEPATH_IS_X86_64)
if(QUANTILEPATH_IS_X86_64)
  if(QUANTILEPATH_ALL_PROCESSORS)
    list(APPEND levels avx2 avx512)
  elseif(CMAKE_CROSSCOMPILING)
    list(APPEND levels avx2)
  else()
    check_cxx_source_runs("${probe} int main() { return !runs_avx2(); }" QUANTILEPATH_RUNS_AVX2)
    check_cxx_source_runs("${probe} int main() { return !runs_avx512(); }" QUANTILEPATH_RUNS_AVX512)
    if(QUANTILEPATH_RUNS_AVX2)
      set(best avx2)
      if(QUANTILEPATH_RUNS_AVX512)
        set(best avx512)
      endif()
      list(APPEND levels ${best})
      set(flags_baseline ${QUANTILEPATH_FLAGS_light})
    endif()
  endif()
endif()

file(GLOB headers CONFIGURE_DEPENDS ${QUANTILEPATH_CPP}/include/quantilepath/*.hpp)
list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"")
list(JOIN headers "\n" includes)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(CONFIGURE OUTPUT ${generated}/public_headers.hpp CONTENT "${includes}\n")

add_library(quantilepath SHARED ${dispatch}/forward.cpp ${dispatch}/loader.cpp)
target_include_directories(quantilepath PRIVATE ${generated})
target_compile_definitions(quantilepath PRIVATE
  QUANTILEPATH_MODULE_SUFFIX="${CMAKE_SHARED_MODULE_SUFFIX}")
target_link_libraries(quantilepath PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(quantilepath PROPERTIES
  UNITY_BUILD ON VISIBILITY_INLINES_HIDDEN ON CXX_VISIBILITY_PRESET default
  WINDOWS_EXPORT_ALL_SYMBOLS ON)

add_library(quantilepath_entry OBJECT ${dispatch}/entry.cpp)
quantilepath_configure(quantilepath_entry)
target_include_directories(quantilepath_entry PRIVATE ${generated})
set_target_properties(quantilepath_entry PROPERTIES CXX_VISIBILITY_PRESET hidden)

# The widest precision calls out of line for its arithmetic, so one copy serves all the builds.
quantilepath_add_part(quantilepath widest)
# Double-double gains from fused multiply-adds, but next to nothing from longer vectors.
if(levels MATCHES avx)
  quantilepath_add_part(quantilepath_fused extended ${flags_avx2})
endif()
quantilepath_add_part(quantilepath_baseline extended ${flags_baseline})
if(flags_baseline)
  set_property(TARGET quantilepath_baseline_extended PROPERTY SOURCES
    ${QUANTILEPATH_EXACT_SOURCES} ${dispatch}/extended_by_widest.cpp)
endif()

foreach(level ${levels})
  set(core quantilepath_${level})
  quantilepath_add_part(${core} standard ${flags_${level}})
  string(REGEX REPLACE "avx.*" fused extended ${core})
  # Of several copies of an inline function the linker keeps the first, so the fastest lead.
  add_library(${core} MODULE $<TARGET_OBJECTS:${core}_standard> $<TARGET_OBJECTS:${extended}_extended>
    $<TARGET_OBJECTS:quantilepath_widest> $<TARGET_OBJECTS:quantilepath_entry>)
  set_target_properties(${core} PROPERTIES PREFIX "")
  target_link_options(${core} PRIVATE $<$<PLATFORM_ID:Linux>:-pthread>)
  string(TOUPPER ${level} macro)
  target_compile_definitions(quantilepath PRIVATE QUANTILEPATH_HAS_${macro})
  add_dependencies(quantilepath ${core})
  # They lie beside the library, which on Windows is among the programs.
  install(TARGETS ${core}
    DESTINATION $<IF:$<BOOL:${WIN32}>,${CMAKE_INSTALL_BINDIR},${CMAKE_INSTALL_LIBDIR}>)
endforeach()
