#include "quantilepath/groups.hpp"

#include <cmath>

#include "api/progress.hpp"
#include "cone/guess.hpp"
#include "cone/solution.hpp"

namespace quantilepath {
namespace detail::cone {
namespace {

class ConeSolver final : public GroupSolver {
 public:
  ConeSolver(const Problem& problem, const SparseView& G, const Solution& anchor)
      : problem_(problem, G, anchor) {}

  [[nodiscard]] GroupSolution solve(double lambda, const std::vector<Neighbour>& neighbours,
                                    const Progress& progress) const override {
    require(lambda > 0 && std::isfinite(lambda), "lambda must be positive and finite");
    Monitor monitor = reporting(progress, lambda);
    const Conditions whole = problem_.conditions(lambda);
    auto start = guess_from(problem_, lambda, neighbours);
    std::vector<std::string> starts{start.second.is_cold ? "cold" : "warm"};
    if (auto sampled =
            start.second.is_cold ? guess_by_sample(problem_, whole, monitor) : std::nullopt) {
      start = std::move(*sampled);
      starts.emplace_back(kGuessNames[kSubsample]);
    }
    const Approach approach = start.second;
    WorkingSets sets(problem_, whole, monitor);
    const std::optional<Optimum> optimum = sets.solve(std::move(start.first), approach);
    if (!optimum) {
      throw NumericalFailure("the multipliers do not prove the group lasso's solution optimal");
    }
    GroupSolution solution = solution_of(problem_, whole, *optimum, monitor);
    Statistics& statistics = solution.statistics;
    statistics.basis = "cone";
    statistics.starts = std::move(starts);
    statistics.precisions = {kPrecisionNames[kStandard]};
    statistics.screens_rows = !approach.is_cold && problem_.model.dense_rows > 0;
    statistics.screens_columns = true;
    statistics.pivots = solution.pivots = sets.factorisations();
    return solution;
  }

 private:
  ConeProblem problem_;
};

}  // namespace
}  // namespace detail::cone

std::unique_ptr<GroupSolver> group_solver(const Problem& problem, const SparseView& G,
                                          const Solution& anchor) {
  return std::make_unique<detail::cone::ConeSolver>(problem, G, anchor);
}

}  // namespace quantilepath
