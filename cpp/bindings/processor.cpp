// A module of its own, built for the baseline, that tells which builds of the core can run here.
#include <pybind11/pybind11.h>

namespace py = pybind11;

PYBIND11_MODULE(_processor, module) {
  module.def("supported_instruction_sets", [] {
    py::list names;
    names.append("baseline");
#ifdef QUANTILEPATH_VECTOR_LEVELS
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
      names.append("avx2");
      if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
          __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
        names.append("avx512");
      }
    }
#endif
    return names;
  });
}
