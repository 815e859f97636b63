cmake_minimum_required(VERSION 3.18...4.0)
project(quantilepath VERSION 0.1.0 LANGUAGES CXX)

option(QUANTILEPATH_PYTHON "Build the Python modules instead of the C++ library" OFF)
option(QUANTILEPATH_TESTS "Build the tests of the C++ library" OFF)
option(QUANTILEPATH_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cpp/cmake/core.cmake)
if(QUANTILEPATH_PYTHON)
  include(cpp/cmake/python.cmake)
else()
  include(cpp/cmake/library.cmake)
endif()
