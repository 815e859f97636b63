# A project that uses the library: installed, or from the source tree in QUANTILEPATH_SOURCE.
cmake_minimum_required(VERSION 3.18...4.0)
project(consumer LANGUAGES CXX)

if(QUANTILEPATH_SOURCE)
  add_subdirectory(${QUANTILEPATH_SOURCE} quantilepath)
else()
  find_package(quantilepath 0.2 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE quantilepath::quantilepath)

# The consumer's own Eigen, of another version, must not meet the vendored one.
if(WITH_OWN_EIGEN)
  find_package(Eigen3 REQUIRED NO_MODULE)
  add_executable(eigen_consumer eigen_main.cpp)
  target_link_libraries(eigen_consumer PRIVATE quantilepath::quantilepath Eigen3::Eigen)
endif()
