// With many free columns, even a close start is several pivots for each column from the optimum,
// and each pivot is limited by the speed of memory. A few interior-point steps find nearly all of
// the optimal basis instead.
#include "lp/start/dense_equations.hpp"
#include "lp/start/guesses.hpp"
#include "lp/start/interior_point.hpp"
#include "lp/start/iterative_equations.hpp"
#include "rows/row_chunk.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail {
namespace {

// The observations nearest to theta, as in Portnoy and Koenker's preprocessing, and the other rows
// that have a cost.
std::vector<Index> nearest_rows(const Model& model, const Costs& costs, double parameter,
                                const std::vector<double>& theta) {
  constexpr Index kRowsPerColumn = 20;
  const Index observations = model.first_penalty;
  Eigen::ArrayXd closeness = Eigen::ArrayXd::Zero(observations);
  double least = 0;
  // All rows are kept if they are sparse, since they are cheap and a rare column needs all of its
  // own. So they are from a cold start, whose residuals say little about those at the optimum.
  const bool is_cold = std::all_of(theta.begin(), theta.begin() + model.shape.features,
                                   [](double value) { return value == 0; });
  if (model.plan.packs_rows && model.columns < observations / kRowsPerColumn && !is_cold) {
    const Eigen::VectorXd near = standard::to_reals(theta);
    RowRoom room;
    for (standard::RowChunk chunk(model, 1, near); chunk.advance();) {
      for (Index k = 0; k < chunk.size(); ++k) {
        const double size =
            model.dense_rows > 0 ? standard::dense_row(model, chunk.row(k), room).norm() : 1;
        closeness[chunk.row(k)] =
            chunk.weights()[k] > 0 ? -std::abs(chunk.residuals()[k]) / (1 + size) : -kUnbounded;
      }
    }
    least = standard::nth_largest(closeness, kRowsPerColumn * model.columns);
  }
  std::vector<Index> rows;
  for (Index row = 0; row < model.first_artificial; ++row) {
    if (costs.of<double>(model, row).width().at(parameter) > 0 &&
        (row >= observations || closeness[row] >= least)) {
      rows.push_back(row);
    }
  }
  return rows;
}

// The normal equations for these rows, or null where pivots are cheaper.
std::unique_ptr<NormalEquations> suitable_equations(const Model& model,
                                                    const std::vector<Index>& rows,
                                                    Monitor& monitor) {
  if (model.plan.solves_steps_roughly) return iterative_equations(model, rows, monitor);
  constexpr Index kMostDenseColumns = 3000;
  constexpr double kRunsBeyondATree = 2.5;  // with fewer, the basis is nearly a tree
  if (model.plan.is_sparse() &&
      (model.design.difference_order > 1 ||
       Offset{model.columns} * model.columns > model.begin(model.first_artificial))) {
    constexpr Offset kFewProducts = 40;
    // On a surface the sparse basis fills in too, so dearer equations still pay.
    const Offset products = model.design.difference_order > 1 && model.design.reads_single_columns
                                ? kMostProducts
                                : kFewProducts;
    if (auto equations = standard::sparse_equations(model, rows, products)) return equations;
    if (model.design.difference_order > 0 || model.design.runs_per_row() < kRunsBeyondATree)
      return nullptr;
  }
  return model.columns > kMostDenseColumns ? nullptr : std::make_unique<DenseEquations>(model);
}

// Where tight shape constraints span a difference, they are the better rows for the basis: they
// magnify errors less, and their multipliers have more room.
void drop_implied_differences(const Model& model, std::vector<Index>& tight) {
  const auto columns_of = [&model](Index row) {
    return &model.design.sparse.indices[model.begin(row)];
  };
  std::vector<Index> constraint_from(model.columns, -1);
  for (const Index row : tight) {
    if (model.is_constraint(row) && model.entries(row) > 1) constraint_from[*columns_of(row)] = row;
  }
  const auto is_implied = [&](Index row) {
    if (model.is_observation(row) || model.is_constraint(row)) return false;
    const Index* last = columns_of(row) + model.entries(row);
    for (const Index* first = columns_of(row); first < last; ++first) {
      const Index constraint = constraint_from[*first];
      if (constraint < 0 || model.entries(constraint) > last - first) break;
      const Index* end = first + model.entries(constraint);
      if (!std::equal(first, end, columns_of(constraint))) break;
      if (end == last) return true;
    }
    return false;
  };
  tight.erase(std::remove_if(tight.begin(), tight.end(), is_implied), tight.end());
}

}  // namespace

Index moving_columns(const Model& model, const Costs& costs, double parameter, const Start& near) {
  if (!near.tilt.empty()) return 0;  // it is most likely the optimum already
  const std::vector<double>& theta = near.theta;
  const bool is_sparse = model.plan.is_sparse();
  if (is_sparse && model.design.difference_order > 0) return model.columns;
  Eigen::ArrayXd hold = Eigen::ArrayXd::Zero(model.columns);
  for (Index row = model.first_penalty; row < model.first_artificial; ++row) {
    const double strength = costs.of<double>(model, row).upper.at(parameter);
    if (model.is_constraint(row) && model.entries(row) > 1) continue;
    standard::for_each_entry(model, row, [&](Index column, double) {
      if (theta[column] == 0 || !model.penalty_center.empty()) hold[column] += strength;
    });
  }
  if (2 * (hold > 0).count() <= model.columns) return model.columns;

  // A column moves if its gradient, the pull, exceeds its penalty, the hold. But dense columns
  // whose pull is far above noise are mostly correlated with one cause, and few of them will move.
  constexpr double kCorrelatedPull = 5;
  const double noise =
      model.mean_weight * std::sqrt(model.tau * (1 - model.tau) * model.first_penalty);
  const Eigen::ArrayXd pull = gradient_without(model, standard::to_reals(theta), {}).cwiseAbs();
  const double correlated = is_sparse ? kUnbounded : kCorrelatedPull * noise;
  return model.columns -
         static_cast<Index>((hold > pull || (hold > 0 && pull > correlated)).count());
}

std::optional<Start> interior_start(const Model& model, const Costs& costs, double parameter,
                                    const Start& near, Monitor& monitor) {
  std::vector<Index> rows = nearest_rows(model, costs, parameter, near.theta);
  auto equations = count(rows) > model.columns ? suitable_equations(model, rows, monitor) : nullptr;
  if (!equations) return std::nullopt;
  InteriorPoint point(model, costs, parameter, near.theta, std::move(rows));
  std::optional<Start> start = point.run(std::move(equations), monitor);
  if (start && start->has_multipliers()) drop_implied_differences(model, start->basis);
  return start;
}

}  // namespace quantilepath::detail
