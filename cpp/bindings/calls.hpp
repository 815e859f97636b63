// How a long call gives up the GIL, reports progress and stops on Ctrl-C.
#pragma once

#include "convert.hpp"
#include "quantilepath/quantilepath.hpp"

namespace quantilepath::bindings {

inline void check_signals() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

inline Progress reporting_to(py::handle callback) {
  return [callback](std::int64_t segments, double parameter) {
    check_signals();
    const py::gil_scoped_acquire gil;
    if (!callback.is_none()) callback(segments, parameter);
  };
}

template <class Work>
auto without_gil(Work work) {
  const py::gil_scoped_release released;
  return work();
}

void bind_criteria(py::module_& module);
void bind_least_squares(py::module_& module);
void bind_groups(py::module_& module);
void bind_many(py::module_& module);
void bind_smooth(py::module_& module);
void bind_ridge(py::module_& module);

}  // namespace quantilepath::bindings
