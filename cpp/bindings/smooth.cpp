#include "quantilepath/smooth.hpp"

#include "calls.hpp"
#include "convert.hpp"

namespace quantilepath::bindings {
namespace {

struct SmoothHandle {
  py::tuple parts;  // these two keep alive the arrays that the solver reads
  Viewer viewer;
  std::unique_ptr<smooth::Solver> solver;
};

SmoothHandle make_smooth_solver(const py::tuple& parts, bool is_logistic, py::handle start,
                                double start_intercept, py::handle progress) {
  Viewer viewer;
  const Problem problem = viewer.problem(parts);
  const VectorView coef = viewer.vector(start);
  const smooth::Loss loss = is_logistic ? smooth::Loss::kLogistic : smooth::Loss::kSquared;
  auto solver = without_gil([&] {
    return smooth::make_solver(problem, loss, coef, start_intercept, reporting_to(progress));
  });
  return {parts, std::move(viewer), std::move(solver)};
}

py::tuple solve_smooth(SmoothHandle& handle, double lambda, py::handle confirm_minimum,
                       py::handle progress) {
  const smooth::Options options{lambda, reporting_to(progress), [confirm_minimum] {
                                  const py::gil_scoped_acquire gil;
                                  confirm_minimum();
                                }};
  smooth::Fit fit = without_gil([&] { return handle.solver->solve(options); });
  return py::make_tuple(std::move(fit.solution), fit.df);
}

}  // namespace

void bind_smooth(py::module_& module) {
  py::class_<SmoothHandle>(module, "SmoothSolver", py::module_local())
      .def(py::init(&make_smooth_solver))
      .def("solve", &solve_smooth);
}

}  // namespace quantilepath::bindings
