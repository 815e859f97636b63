# A project in C alone, which links the shared library of an installed wheel.
cmake_minimum_required(VERSION 3.18...4.0)
project(c_consumer LANGUAGES C)

find_package(quantilepath 0.2 REQUIRED)
add_executable(c_consumer main.c)
set_target_properties(c_consumer PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(c_consumer PRIVATE quantilepath::quantilepath)
