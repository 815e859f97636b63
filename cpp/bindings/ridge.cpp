#include "quantilepath/ridge.hpp"

#include <memory>
#include <optional>
#include <string>

#include "calls.hpp"
#include "convert.hpp"

namespace quantilepath::bindings {
namespace {

// The coefficients can take much room, so the arrays share the knots rather than copy them.
py::dict ridge_arrays(ridge::Knots found) {
  auto held = std::make_unique<ridge::Knots>(std::move(found));
  const ridge::Knots& knots = *held;
  const py::capsule owner(held.release(),
                          [](void* data) { delete static_cast<ridge::Knots*>(data); });
  py::dict arrays;
  const auto add = [&](const char* name, const auto& values) {
    arrays[name] = view_of(values, owner);
  };
  add("lambdas", knots.lambdas);
  add("loss", knots.loss);
  add("linear", knots.linear);
  add("penalty", knots.penalty);
  add("l1_penalty", knots.l1_penalty);
  add("intercept", knots.intercept);
  add("df", knots.df);
  add("coef_starts", knots.coef_starts);
  add("coef_columns", knots.coef_columns);
  add("coef_values", knots.coef_values);
  add("aliased", knots.aliased);
  arrays["goes_on"] = knots.goes_on;
  arrays["statistics"] = to_python(knots.statistics);
  return arrays;
}

py::tuple fit_ridge_path(const py::tuple& parts, double lambda_max, double lambda_min,
                         double lambda_min_ratio, double max_df, py::handle progress,
                         std::optional<std::string> precision) {
  Viewer viewer;
  const Problem problem = viewer.problem(parts);
  PathOptions options{lambda_max, lambda_min, lambda_min_ratio, max_df, reporting_to(progress)};
  options.overrides.precision = std::move(precision);
  try {
    return py::make_tuple(
        ridge_arrays(without_gil([&] { return ridge::fit_path(problem, options); })), py::none());
  } catch (ridge::PathFailure& failure) {
    return py::make_tuple(ridge_arrays(std::move(failure.knots)), failure.what());
  }
}

Solution certify_ridge(const py::tuple& parts, py::handle coef, double intercept, double lambda) {
  Viewer viewer;
  const Problem problem = viewer.problem(parts);
  const VectorView values = viewer.vector(coef);
  return without_gil([&] { return ridge::certify(problem, values, intercept, lambda); });
}

}  // namespace

void bind_ridge(py::module_& module) {
  module.def("fit_ridge_path", &fit_ridge_path, py::arg("problem"), py::arg("lambda_max"),
             py::arg("lambda_min"), py::arg("lambda_min_ratio"), py::arg("max_df"),
             py::arg("progress"), py::arg("precision") = py::none());
  module.def("certify_ridge", &certify_ridge);
}

}  // namespace quantilepath::bindings
