#include "lp/start/projected_start.hpp"

#include <Eigen/Cholesky>

#include "problem/costs.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail {
namespace {

// The weight of each column's magnitude in the penalty. Empty if it is not such a sum.
Eigen::VectorXd lasso_weights(const Model& model) {
  Eigen::VectorXd weights = Eigen::VectorXd::Zero(model.columns);
  for (Index row = model.first_penalty; row < model.first_constraint; ++row) {
    if (model.entries(row) > 1 || model.center(row) != 0) return {};
    if (model.entries(row) == 0) continue;
    weights[model.unit_column(row)] +=
        std::abs(model.design.sparse.values[model.begin(row)]) * model.design.row_unit(row);
  }
  return weights;
}

}  // namespace

bool ProjectedStart::pays(const Model& model) {
  constexpr Index kRowsPerColumn = 4;
  constexpr Index kMostRows = 2000;
  return model.dense_rows >= kRowsPerColumn * model.columns && model.dense_rows <= kMostRows &&
         model.columns > 1 && !model.has_constraints() && model.linear.empty() &&
         model.row_tau.empty() && model.plan.least_precision == kStandard &&
         !model.plan.tries[kInterior];
}

ProjectedStart::ProjectedStart(const Model& model)
    : coef(model.shape.features),
      model_(model),
      weights_(Eigen::Map<const Eigen::ArrayXd>(model.weight.data(), model.dense_rows)),
      penalties_(lasso_weights(model)) {
  // A column of which the earlier ones leave less than this fraction of the squared norm is taken
  // to repeat them.
  constexpr double kLeastIndependence = 1e-9;
  Eigen::MatrixXd rows(model.columns, model.dense_rows);
  for (Index row = 0; row < model.dense_rows; ++row) {
    standard::read_range(model, row, 0, rows.col(row));
  }
  columns_ = rows.transpose();
  rows.array().rowwise() *= weights_.transpose();
  gram_.noalias() = rows * columns_;
  const Eigen::LLT<Eigen::MatrixXd> factors(gram_);
  const Eigen::ArrayXd left = factors.matrixLLT().diagonal().array().square();
  if (factors.info() != Eigen::Success ||
      (left < kLeastIndependence * gram_.diagonal().array()).any()) {
    return;
  }
  inverse_ = factors.solve(Eigen::MatrixXd::Identity(model.columns, model.columns));
}

// Of the residuals of a few evenly spaced rows.
double ProjectedStart::sample_quantile(double level, bool of_magnitudes) {
  constexpr Index kSamples = 32;
  sample_.clear();
  for (Index row = 0; row < model_.dense_rows; row += model_.dense_rows / kSamples + 1) {
    sample_.push_back(of_magnitudes ? std::abs(residuals_[row]) : residuals_[row]);
  }
  const auto cut = sample_.begin() + static_cast<Index>(level * count(sample_));
  std::nth_element(sample_.begin(), cut, sample_.end());
  return *cut;
}

double ProjectedStart::objective(double lambda) const {
  const auto residuals = residuals_.array();
  const double loss = (weights_ * (model_.tau * residuals).max((model_.tau - 1) * residuals)).sum();
  return lambda > 0 ? loss + lambda * penalties_.dot(theta_.cwiseAbs()) : loss;
}

// Moves theta towards the t that minimises (t - theta)' gram (t - theta) / 2 + amount * lasso(t),
// one coordinate at a time.
void ProjectedStart::shrink(double amount) {
  constexpr int kShrinkingSweeps = 3;
  gradient_.setZero();
  for (int sweep = 0; sweep < kShrinkingSweeps; ++sweep) {
    for (Index column = 0; column < model_.columns; ++column) {
      const double free = theta_[column] - gradient_[column] / gram_(column, column);
      const double threshold = amount * penalties_[column] / gram_(column, column);
      const double value = free - std::clamp(free, -threshold, threshold);
      gradient_ += gram_.col(column) * (value - std::exchange(theta_[column], value));
    }
  }
}

void ProjectedStart::descend(const Eigen::Map<const Eigen::VectorXd>& y, double lambda) {
  // Each step saves fewer pivots than the one before, and there are more to save in more columns.
  const int steps = std::min(model_.columns / 2, 8);
  const double tau = model_.tau;
  const double total_weight = weights_.sum();
  double least = kUnbounded;
  previous_ = theta_;
  for (int step = 0; step < steps; ++step) {
    const double present = objective(lambda);
    if (!(present < least)) {
      theta_ = previous_;
      return;
    }
    least = present;
    // The density at the quantile is measured in a wide band, and the kink is smoothed over a
    // part of it that shrinks.
    const double wide = sample_quantile(std::min(tau, 1 - tau), true);
    const double narrow = wide / (1 + step);
    const double wide_weight = (residuals_.array().abs() <= wide).select(weights_, 0).sum();
    if (wide == 0 || wide_weight == 0) return;
    const double sparsity = 2 * wide * total_weight / wide_weight;
    scores_ = weights_ * (residuals_.array() * (0.5 / narrow) + (tau - 0.5)).max(tau - 1).min(tau);
    gradient_.noalias() = columns_.transpose() * scores_;
    previous_ = theta_;
    theta_.noalias() += sparsity * inverse_ * gradient_;
    if (lambda > 0) shrink(lambda * sparsity);
    if (step + 1 < steps) residuals_.noalias() = y - columns_ * theta_;
  }
}

bool ProjectedStart::guess(const VectorView& y, double lambda) {
  if (inverse_.size() == 0 || !std::isfinite(lambda) || (lambda > 0 && penalties_.size() == 0)) {
    return false;
  }
  const Eigen::Map<const Eigen::VectorXd> response(y.values, y.size);
  scores_ = weights_ * response.array();
  gradient_.noalias() = columns_.transpose() * scores_;
  theta_.noalias() = inverse_ * gradient_;
  residuals_.noalias() = response - columns_ * theta_;
  if (!std::isfinite(residuals_.sum())) return false;
  if (model_.has_intercept) {
    const double shift = sample_quantile(model_.tau, false);
    theta_[model_.shape.features] += shift;
    residuals_.array() -= shift;
  }
  descend(response, lambda / model_.weight_unit);

  intercept = model_.has_intercept ? theta_[model_.shape.features] : 0;
  for (Index column = 0; column < count(coef); ++column) {
    coef[column] = theta_[column] * model_.design.column_scale[column];
    intercept -= coef[column] * model_.design.dense.centre[column];
  }
  return std::isfinite(intercept);  // any coefficient that is not finite has made it NaN
}

}  // namespace quantilepath::detail
