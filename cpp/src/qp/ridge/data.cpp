#include "qp/ridge/data.hpp"

#include <numeric>

#include "rows/data_rounding.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {
namespace {

// The wider precisions resolve what only the rounding of the data has caused. A tolerance is raised
// to that level, unless the problem's own scales or differences go so far down, or no wider
// precision is left.
double above_rounding(const Model& model, double tolerance, double rounding) {
  const Plan& plan = model.plan;
  return kPrecision == kWidest || plan.has_fine_scales || plan.trend || !plan.tails.empty()
             ? tolerance
             : std::max(tolerance, rounding);
}

}  // namespace

Data::Data(const Model& problem)
    : model(problem),
      curvature(to_reals(model.ridge)),
      linear(model.linear.empty() ? Vector::Zero(model.columns) : to_reals(model.linear)),
      row_norms(Eigen::VectorXd::Zero(model.first_artificial)),
      column_norms(Eigen::VectorXd::Zero(model.columns)),
      noise(above_rounding(model, kTolerance.squares_tie, kRoundedEntry)),
      loss_noise(kPrecision == kWidest ? noise : std::max(noise, kRoundedEntry)),
      least_rate(above_rounding(model, kTolerance.rate, kRoundedData)),
      fitted_rounding(model.design.reads_single_columns ? 0
                                                        : DataRounding(model).of_any_direction()),
      largest_error(std::max(kTolerance.wrong_side, kSameVertex)),
      heavy_share(std::min(1.0, kTiedMultipliers * noise / largest_error)),
      lower_(model.first_artificial),
      upper_(model.first_artificial),
      rows_(model.first_artificial) {
  std::iota(rows_.begin(), rows_.end(), 0);
  const Costs costs = Costs::in_lambda(model);
  Eigen::VectorXd entries(model.columns);
  for (Index row = 0; row < model.first_artificial; ++row) {
    const Box<Real> box = costs.of<Real>(model, row);
    lower_[row] = box.lower.at(1);
    upper_[row] = box.upper.at(1);
    if (model.weight[row] == 0) continue;
    if (row < model.dense_rows) {
      read_range(model, row, 0, entries);
      row_norms[row] = entries.norm();
      column_norms += entries.cwiseAbs2();
      continue;
    }
    const bool is_unit = model.unit_column(row) >= 0;
    for_each_entry(model, row, [&](Index column, double value) {
      row_norms[row] += value * value;
      if (!is_unit) column_norms[column] += value * value;
    });
    row_norms[row] = std::sqrt(row_norms[row]);
  }
  column_norms = column_norms.cwiseSqrt();
  const double level_factor = std::min(1.0, 10 * std::min(model.tau, 1 - model.tau));
  loss_sizes = column_norms * model.mean_weight * level_factor + linear.cast<double>().cwiseAbs();
}

bool Data::falls_along(const Vector& ray, Real t) const {
  if (model.linear.empty()) return false;
  const Vector rates = products(ray);
  Real slope = t * linear.dot(ray);
  for (Index row = 0; row < model.first_constraint; ++row) {
    slope += cost(row, -rates[row]) * (model.is_observation(row) ? t : 1);
  }
  return slope < -kLeastFall * t * linear.cwiseAbs().dot(ray.cwiseAbs());
}

Vector Data::products(const std::vector<Index>& rows, const Vector& vector) const {
  // Gathering an entry of a dense row costs about as much as streaming this many.
  constexpr Index kGatherCost = 6;
  const Index features = model.dense_rows > 0 ? model.shape.features : 0;
  Vector scaled(features);
  std::vector<Index> support;
  for (Index column = 0; column < features; ++column) {
    scaled[column] = vector[column] * model.design.column_scale[column];
    if (scaled[column] != 0) support.push_back(column);
  }
  const Real intercept = model.has_intercept ? vector[model.columns - 1] : 0;
  Vector out(count(rows));
  RowRoom room;
  for (Index at = 0; at < count(rows); ++at) {
    Real sum = intercept;
    if (rows[at] >= model.dense_rows) {
      sum = dot(model, rows[at], vector);
    } else if (kIsExtended || kGatherCost * count(support) < features) {
      model.design.dense.for_each_listed(
          rows[at], support.data(), count(support),
          [&](Index k, double value) { sum += scaled[support[k]] * value; });
    } else {
      const double* entries = model.design.dense.row(rows[at], room);
      sum += Eigen::Map<const Eigen::VectorXd>(entries, features).cast<Real>().dot(scaled);
    }
    out[at] = sum;
  }
  return out;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
