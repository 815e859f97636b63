# The extension module, which calls the shared library as any other consumer does.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS ${QUANTILEPATH_CPP}/bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${bindings})
# The bindings do no arithmetic.
quantilepath_configure(_core $<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${MSVC}>>>:-O1>)
target_link_libraries(_core PRIVATE quantilepath)
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
  INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/lib)
install(TARGETS _core DESTINATION quantilepath)
