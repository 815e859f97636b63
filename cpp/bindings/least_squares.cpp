#include "quantilepath/least_squares.hpp"

#include "calls.hpp"
#include "convert.hpp"

namespace quantilepath::bindings {
namespace {

py::dict arrays_of(const least_squares::Knots& knots) {
  py::dict arrays;
  const auto add = [&arrays](const char* name, const auto& values) {
    arrays[name] = to_array(values.data(), static_cast<py::ssize_t>(values.size()));
  };
  add("breakpoints", knots.lambdas);
  add("loss", knots.loss);
  add("penalty", knots.penalty);
  add("intercept", knots.intercept);
  add("df", knots.df);
  add("df_above", knots.df_above);
  add("coef_starts", knots.coef_starts);
  add("coef_columns", knots.coef_columns);
  add("coef_values", knots.coef_values);
  add("aliased", knots.aliased);
  add("first_status", knots.first_status);
  add("log_lambda", knots.log_lambda);
  add("log_row", knots.log_row);
  add("log_status", knots.log_status);
  add("log_ends", knots.log_ends);
  arrays["statistics"] = to_python(knots.statistics);
  return arrays;
}

py::tuple fit_squares_path(const py::tuple& parts, double lambda_max, double lambda_min,
                           double lambda_min_ratio, double max_df, double lambda_per_residual,
                           py::handle progress) {
  Viewer viewer;
  const Problem problem = viewer.problem(parts);
  const least_squares::Options options{
      {lambda_max, lambda_min, lambda_min_ratio, max_df, reporting_to(progress)},
      lambda_per_residual};
  try {
    const auto knots = without_gil([&] { return least_squares::fit_path(problem, options); });
    return py::make_tuple(arrays_of(knots), py::none());
  } catch (const least_squares::PathFailure& failure) {
    return py::make_tuple(arrays_of(failure.knots), failure.what());
  }
}

Solution fit_squares(const py::tuple& parts, double lambda, py::handle progress) {
  Viewer viewer;
  const Problem problem = viewer.problem(parts);
  const FitOptions options{lambda, {}, 0, reporting_to(progress)};
  return without_gil([&] { return least_squares::fit(problem, options); });
}

least_squares::Knots log_of(const py::dict& arrays) {
  least_squares::Knots log;
  log.first_status = to_vector<std::int8_t>(arrays["first_status"]);
  log.log_row = to_vector<std::int32_t>(arrays["log_row"]);
  log.log_status = to_vector<std::int8_t>(arrays["log_status"]);
  return log;
}

py::array_t<double> replay_squares(const py::tuple& parts, py::handle knots,
                                   const py::dict& arrays) {
  Viewer viewer;
  const Problem problem = viewer.problem(parts);
  const auto wanted = to_vector<std::int64_t>(knots);
  least_squares::Knots log = log_of(arrays);
  log.lambdas = to_vector<double>(arrays["breakpoints"]);
  log.log_ends = to_vector<std::int64_t>(arrays["log_ends"]);
  const std::int64_t features = std::visit(
      [&](const auto& X) {
        if constexpr (std::is_empty_v<std::decay_t<decltype(X)>>) {
          return problem.y.size;
        } else {
          return X.columns;
        }
      },
      problem.X);
  py::array_t<double> rows({static_cast<std::int64_t>(wanted.size()), features});
  without_gil([&, out = rows.mutable_data()] {
    least_squares::coefficients(problem, log, wanted, out, check_signals);
  });
  return rows;
}

Solution certify_squares(const py::tuple& parts, py::handle coef, double lambda,
                         const py::dict& arrays) {
  Viewer viewer;
  const Problem problem = viewer.problem(parts);
  const VectorView values = viewer.vector(coef);
  least_squares::Knots log = log_of(arrays);
  log.log_lambda = to_vector<double>(arrays["log_lambda"]);
  return without_gil(
      [&] { return least_squares::certify(problem, values, lambda, status_at(log, lambda)); });
}

}  // namespace

void bind_least_squares(py::module_& module) {
  module.def("fit_squares_path", &fit_squares_path);
  module.def("fit_squares", &fit_squares);
  module.def("replay_squares", &replay_squares);
  module.def("certify_squares", &certify_squares);
}

}  // namespace quantilepath::bindings
