#include "quantilepath/groups.hpp"

#include "calls.hpp"
#include "convert.hpp"

namespace quantilepath::bindings {
namespace {

// The solver, with the arrays that it reads.
struct SolverHandle {
  py::tuple parts;
  Viewer viewer;
  std::unique_ptr<GroupSolver> solver;
};

SolverHandle make_solver(const py::tuple& parts, py::handle groups, const Solution& anchor) {
  Viewer viewer;
  const Problem problem = viewer.problem(parts);
  const auto G = std::get<SparseView>(viewer.matrix(groups));
  auto solver = without_gil([&] { return group_solver(problem, G, anchor); });
  return {parts, std::move(viewer), std::move(solver)};
}

GroupSolution solve(const SolverHandle& self, double lambda, const py::list& known,
                    py::handle progress) {
  std::vector<Solution> partial(known.size());
  std::vector<Neighbour> neighbours;
  for (const py::handle pair : known) {
    const auto [its_lambda, source] = pair.cast<std::pair<double, py::object>>();
    Solution& room = partial[neighbours.size()];
    const bool is_whole = py::isinstance<Solution>(source);
    if (!is_whole) {
      room.coef = to_vector<double>(source.attr("coef"));
      room.intercept = source.attr("intercept").cast<double>();
    }
    neighbours.push_back({its_lambda, is_whole ? source.cast<const Solution*>() : &room});
  }
  const Progress report = reporting_to(progress);
  return without_gil([&] { return self.solver->solve(lambda, neighbours, report); });
}

}  // namespace

void bind_groups(py::module_& module) {
  py::class_<GroupSolution, Solution>(module, "GroupSolution", py::module_local())
      .def_property_readonly("group_multipliers", [](py::handle self) {
        return view_of(self.cast<const GroupSolution&>().group_multipliers, self);
      });
  py::class_<SolverHandle>(module, "GroupSolver", py::module_local())
      .def(py::init(&make_solver))
      .def("solve", &solve);
}

}  // namespace quantilepath::bindings
