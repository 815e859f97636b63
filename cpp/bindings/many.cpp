#include "quantilepath/many.hpp"

#include "calls.hpp"
#include "convert.hpp"

namespace quantilepath::bindings {
namespace {

// The exception that Python would have seen, had the error been thrown to it.
py::object as_exception(const std::exception_ptr& error) {
  try {
    py::cpp_function([&error] { std::rethrow_exception(error); })();
  } catch (const py::error_already_set& raised) {
    return raised.value();
  }
  return py::none();
}

py::dict as_dict(const ManyFits& fits) {
  const auto array = [](const auto& values) {
    return to_array(values.data(), static_cast<py::ssize_t>(values.size()));
  };
  const py::dict failures;
  for (const FailedFit& failure : fits.failures) {
    failures[py::int_(failure.position)] = as_exception(failure.error);
  }
  return py::dict(py::arg("coef") = array(fits.coef), py::arg("intercept") = array(fits.intercept),
                  py::arg("loss") = array(fits.loss), py::arg("linear") = array(fits.linear),
                  py::arg("penalty") = array(fits.penalty), py::arg("df") = array(fits.df),
                  py::arg("aliased_count") = array(fits.aliased_count),
                  py::arg("failures") = failures);
}

}  // namespace

void bind_many(py::module_& module) {
  module.def("fit_many", [](const py::tuple& parts, py::handle lambdas, py::handle responses,
                            py::handle weights, py::handle start, double start_intercept,
                            py::handle progress) {
    Viewer viewer;
    const auto columns = [&viewer](py::handle source) {
      return source.is_none() ? DenseView{} : std::get<DenseView>(viewer.matrix(source));
    };
    const Problem problem = viewer.problem(parts);
    const ManyOptions options{viewer.vector(lambdas), columns(responses), columns(weights),
                              viewer.vector(start),   start_intercept,    reporting_to(progress)};
    return as_dict(without_gil([&] { return fit_many(problem, options); }));
  });
}

}  // namespace quantilepath::bindings
