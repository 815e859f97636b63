cmake_minimum_required(VERSION 3.19...4.0)
project(downstream LANGUAGES CXX)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import quantilepath; print(quantilepath.get_cmake_dir())"
  OUTPUT_VARIABLE quantilepath_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(quantilepath 0.2 REQUIRED)

pybind11_add_module(_native NO_EXTRAS native.cpp)
target_link_libraries(_native PRIVATE quantilepath::quantilepath)
install(TARGETS _native DESTINATION downstream)
