#include <pybind11/pybind11.h>

#include <optional>

#include "calls.hpp"
#include "convert.hpp"
#include "quantilepath/folds.hpp"
#include "quantilepath/instruction_set.hpp"
#include "quantilepath/quantilepath.hpp"

namespace quantilepath::bindings {
namespace {

// Calls visit(name, member) for each array of a path's record.
template <class Visit>
void for_each_array(Visit visit) {
  visit("breakpoints", &PathRecord::breakpoints);
  visit("loss", &PathRecord::loss);
  visit("linear", &PathRecord::linear);
  visit("penalty", &PathRecord::penalty);
  visit("intercept", &PathRecord::intercept);
  visit("df", &PathRecord::df);
  visit("extended", &PathRecord::extended);
  visit("log_begin", &PathRecord::log_begin);
  visit("log_end", &PathRecord::log_end);
  visit("first_status", &PathRecord::first_status);
  visit("log_parameter", &PathRecord::log_parameter);
  visit("log_row", &PathRecord::log_row);
  visit("log_status", &PathRecord::log_status);
  visit("change_end", &PathRecord::change_end);
  visit("change_column", &PathRecord::change_column);
  visit("change_value", &PathRecord::change_value);
}

py::dict state_of(const Path& path) {
  const PathRecord& record = path.record();
  py::dict state(py::arg("in_tau") = record.in_tau, py::arg("lambda") = record.lambda,
                 py::arg("pivots") = record.pivots);
  for_each_array([&](const char* name, auto member) {
    state[name] =
        to_array((record.*member).data(), static_cast<py::ssize_t>((record.*member).size()));
  });
  path.visit_problem([&](const Problem& problem) { state["problem"] = to_python(problem); });
  return state;
}

Path restore_path(const py::dict& state) {
  PathRecord record;
  record.in_tau = state["in_tau"].cast<bool>();
  record.lambda = state["lambda"].cast<double>();
  record.pivots = state["pivots"].cast<std::int64_t>();
  for_each_array([&](const char* name, auto member) {
    using Value = typename std::decay_t<decltype(record.*member)>::value_type;
    if (state.contains(name)) record.*member = to_vector<Value>(state[name]);
  });
  if (!state.contains("linear")) record.linear.resize(record.loss.size());
  Viewer viewer;
  return {viewer.problem(state["problem"]), std::move(record)};
}

void bind_solution(py::module_& module) {
  py::class_<Solution> solution(module, "Solution", py::module_local());
  const auto bind_array = [&](const char* name, auto member) {
    solution.def_property_readonly(name, [member](py::handle self) {
      return view_of(self.cast<const Solution&>().*member, self);
    });
  };
  bind_array("coef", &Solution::coef);
  bind_array("penalty_by_row", &Solution::penalty_by_row);
  bind_array("interpolated", &Solution::interpolated);
  bind_array("zero_penalty_rows", &Solution::zero_penalty_rows);
  bind_array("binding_inequalities", &Solution::binding_inequalities);
  bind_array("aliased", &Solution::aliased);
  bind_array("observation_multipliers", &Solution::observation_multipliers);
  bind_array("penalty_multipliers", &Solution::penalty_multipliers);
  bind_array("inequality_multipliers", &Solution::inequality_multipliers);
  bind_array("equality_multipliers", &Solution::equality_multipliers);
  solution.def_readonly("intercept", &Solution::intercept)
      .def_readonly("loss", &Solution::loss)
      .def_readonly("linear", &Solution::linear)
      .def_readonly("penalty", &Solution::penalty)
      .def_readonly("df", &Solution::df)
      .def_readonly("gap", &Solution::gap)
      .def_readonly("violation", &Solution::violation)
      .def_readonly("pivots", &Solution::pivots)
      .def_property_readonly("statistics",
                             [](const Solution& self) { return to_python(self.statistics); });
}

void bind_path(py::module_& module) {
  py::class_<Path> path(module, "Path", py::module_local());
  for_each_array([&](const char* name, auto member) {
    path.def_property_readonly(name, [member](py::handle self) {
      return view_of(self.cast<const Path&>().record().*member, self);
    });
  });
  path.def_property_readonly("pivots", [](const Path& self) { return self.record().pivots; })
      .def_property_readonly("statistics",
                             [](const Path& self) { return to_python(self.statistics()); })
      .def_property_readonly("aliased",
                             [](const Path& self) {
                               const auto columns = self.aliased();
                               return to_array(columns.data(),
                                               static_cast<py::ssize_t>(columns.size()));
                             })
      .def(
          "coefficients",
          [](const Path& self, py::handle wanted) {
            const auto segments = to_vector<std::int64_t>(wanted);
            py::array_t<double> rows({static_cast<std::int64_t>(segments.size()), self.features()});
            without_gil([&, out = rows.mutable_data()] {
              self.coefficients(segments, out, check_signals);
            });
            return rows;
          })
      .def("solution", &Path::solution, py::call_guard<py::gil_scoped_release>())
      .def("state", &state_of);
  module.def("restore_path", &restore_path);
}

Overrides overrides_from(const py::kwargs& forced) {
  Overrides overrides;
  const auto take = [&](const char* name, auto& choice) {
    choice = py::cast<std::decay_t<decltype(choice)>>(forced.attr("pop")(name, py::none()));
  };
  if (forced.empty()) return overrides;
  take("basis", overrides.basis);
  take("starts", overrides.starts);
  take("precision", overrides.precision);
  take("screens_rows", overrides.screens_rows);
  take("screens_columns", overrides.screens_columns);
  if (!forced.empty())
    throw py::type_error("a plan has no such part: " + std::string(py::str(forced)));
  return overrides;
}

void bind_calls(py::module_& module) {
  py::class_<DesignHandle>(module, "Design", py::module_local())
      .def(py::init([](const py::tuple& parts) {
        Viewer viewer;
        const Problem problem = viewer.problem(parts);
        return DesignHandle{without_gil([&] { return share_design(problem); })};
      }));
  module.def("fit", [](const py::tuple& parts, double lambda, py::handle start,
                       double start_intercept, py::handle progress, const py::kwargs& forced) {
    Viewer viewer;
    const Problem problem = viewer.problem(parts);
    const FitOptions options{lambda, viewer.vector(start), start_intercept, reporting_to(progress),
                             overrides_from(forced)};
    return without_gil([&] { return fit(problem, options); });
  });
  module.def(
      "fit_path",
      [](const py::tuple& parts, double lambda_max, double lambda_min, double lambda_min_ratio,
         double max_df, py::handle progress, int threads, const py::kwargs& forced) {
        Viewer viewer;
        const Problem problem = viewer.problem(parts);
        const PathOptions options{lambda_max,
                                  lambda_min,
                                  lambda_min_ratio,
                                  max_df,
                                  reporting_to(progress),
                                  overrides_from(forced),
                                  threads};
        return without_gil([&] { return fit_path(problem, options); });
      },
      py::arg("problem"), py::arg("lambda_max"), py::arg("lambda_min"), py::arg("lambda_min_ratio"),
      py::arg("max_df"), py::arg("progress"), py::arg("threads") = 1);
  module.def("fit_fold_path", [](const py::tuple& parts, py::handle held_out_weights,
                                 double lambda_max, double lambda_min, py::handle progress) {
    Viewer viewer;
    const Problem problem = viewer.problem(parts);
    const VectorView weights = viewer.vector(held_out_weights);
    PathOptions options;
    options.lambda_max = lambda_max;
    options.lambda_min = lambda_min;
    options.progress = reporting_to(progress);
    FoldPath fold = without_gil([&] { return fit_fold_path(problem, weights, options); });
    const std::vector<double>& loss = fold.held_out_loss;
    return py::make_tuple(std::move(fold.path),
                          to_array(loss.data(), static_cast<py::ssize_t>(loss.size())));
  });
  module.def("fit_process", [](const py::tuple& parts, double lambda, py::handle progress) {
    Viewer viewer;
    const Problem problem = viewer.problem(parts);
    return without_gil([&] { return fit_process(problem, lambda, reporting_to(progress)); });
  });
}

void bind_errors(py::module_& module) {
  static const py::handle infeasible = py::exception<Infeasible>(module, "Infeasible").release();
  static const py::handle failure =
      py::exception<NumericalFailure>(module, "NumericalFailure").release();
  py::register_local_exception<Unbounded>(module, "Unbounded");
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    const auto to_list = [](const std::vector<std::int64_t>& rows) {
      return view_of(rows, {}).attr("tolist")();
    };
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Infeasible& error) {
      py::set_error(infeasible,
                    py::make_tuple(to_list(error.inequality_rows), to_list(error.equality_rows)));
    } catch (const NumericalFailure& error) {
      py::set_error(failure, py::make_tuple(error.what(), error.verified
                                                              ? py::cast(std::move(*error.verified))
                                                              : py::none()));
    }
  });
}

}  // namespace
}  // namespace quantilepath::bindings

PYBIND11_MODULE(_core, module) {
  namespace bindings = quantilepath::bindings;
  module.attr("instruction_set") = quantilepath::instruction_set();
  module.def("supported_instruction_sets", &quantilepath::supported_instruction_sets);
  bindings::bind_solution(module);
  bindings::bind_path(module);
  bindings::bind_calls(module);
  bindings::bind_least_squares(module);
  bindings::bind_many(module);
  bindings::bind_groups(module);
  bindings::bind_smooth(module);
  bindings::bind_ridge(module);
  bindings::bind_criteria(module);
  bindings::bind_errors(module);
}
