#include "lp/start/guesses.hpp"

#include <algorithm>
#include <cmath>

#include "rows/rows.hpp"

namespace quantilepath::detail {

Start cold_start(const Model& model, double tau) {
  constexpr Index kFewestRows = 256;
  constexpr Index kSamples = 2048;
  Start start{std::vector<double>(model.columns), false};
  for (Index row = model.first_penalty; row < model.first_constraint; ++row) {
    if (model.target[row] != 0)
      start.theta[model.unit_column(row)] = standard::pinned_value(model, row);
  }
  if (!model.has_intercept || model.first_penalty < kFewestRows) return start;
  const standard::Vector centers = standard::to_reals(start.theta);
  std::vector<double> sample;
  for (Index row = 0; row < model.first_penalty; row += model.first_penalty / kSamples + 1) {
    const double fitted = model.penalty_center.empty() ? 0 : standard::dot(model, row, centers);
    sample.push_back(model.target[row] - fitted);
  }
  const auto quantile = sample.begin() + static_cast<Index>(tau * (count(sample) - 1));
  std::nth_element(sample.begin(), quantile, sample.end());
  start.theta.back() = *quantile;
  return start;
}

Start interpolating_start(const Model& model) {
  Start start{std::vector<double>(model.columns), true};
  for (Index row = 0; row < model.first_penalty; ++row) {
    start.theta[model.design.sparse.indices[model.begin(row)]] =
        model.target[row] / model.design.sparse.values[model.begin(row)];
  }
  return start;
}

std::optional<Start> subsample_start(const Model& model, const Problem& problem, double lambda,
                                     const SolveAt& solve) {
  constexpr Index kStride = 7;
  constexpr Index kProbes = 128;
  const Index rows = model.dense_rows / kStride;
  const auto every = [](const double* values, Index size, Offset stride) {
    std::vector<double> kept(size);
    for (Index at = 0; at < size; ++at) kept[at] = values[at * stride];
    return kept;
  };
  const auto repeats = [&](auto value_at) {
    std::vector<double> probes(kProbes);
    for (Index at = 0; at < kProbes; ++at) probes[at] = value_at(at * (model.dense_rows / kProbes));
    std::sort(probes.begin(), probes.end());
    return std::unique(probes.begin(), probes.end()) - probes.begin() < kProbes * 3 / 4;
  };
  if (!repeats([&](Index row) { return problem.y.values[row]; })) return std::nullopt;
  // Unless some column has repeats too, only a constant fit can interpolate many rows, and the cold
  // start is that fit.
  Index column = 0;
  while (column < model.shape.features &&
         !repeats([&](Index row) { return model.design.dense.entry(row, column); }))
    ++column;
  if (column == model.shape.features) return std::nullopt;

  Problem subsample = problem;
  subsample.design = nullptr;
  subsample.X = select_rows(dense_view(problem.X).value_or(TypedView{}), 0, kStride, rows);
  const std::vector<double> y = every(problem.y.values, rows, kStride);
  const std::vector<double> weights = every(model.weight.data(), rows, kStride);
  if (*std::max_element(weights.begin(), weights.end()) == 0) return std::nullopt;
  subsample.y = {y.data(), rows};
  subsample.sample_weight = {weights.data(), rows};
  const Solution solution = solve(subsample, lambda / model.weight_unit / kStride);
  if (count(solution.interpolated) < rows / 50) return std::nullopt;
  return warm_start(model, {solution.coef.data(), model.shape.features}, solution.intercept);
}

Start warm_start(const Model& model, const VectorView& coef, double intercept) {
  require(coef.size == model.shape.features,
          "warm_start must have one coefficient for each column of X");
  require_finite(coef, "warm_start");
  require_finite({&intercept, 1}, "warm_start's intercept");
  Start start{std::vector<double>(model.columns), true};
  for (Index column = 0; column < model.shape.features; ++column) {
    start.theta[column] = coef.values[column] / model.coefficient_unit(column);
  }
  for (const Index column : model.design.centred_columns) {
    intercept += model.design.dense.centre[column] * coef.values[column];
  }
  if (model.has_intercept) {
    start.theta.back() = (intercept - model.response_centre) / model.response_unit;
  }
  return start;
}

}  // namespace quantilepath::detail
