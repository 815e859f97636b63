#include "qp/smooth_point.hpp"

#include <utility>

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

SmoothPoint::SmoothPoint(const Model& model, const WeightedColumns& observations, smooth::Loss kind,
                         Vector start)
    : theta(std::move(start)),
      ridge(to_reals(model.ridge)),
      loss(model, observations, kind),
      observations_(observations) {}

void SmoothPoint::recompute() {
  fitted_ = observations_.times(theta);
  loss.evaluate(fitted_);
}

void SmoothPoint::correlate() { correlations = observations_.correlations(loss.residual); }

void SmoothPoint::correlate(const std::vector<Index>& columns) {
  for (const Index column : columns) {
    correlations[column] = observations_.correlation(column, loss.residual);
  }
}

Vector SmoothPoint::descent(double lambda) const {
  if (ridge.size() == 0) return correlations;
  return correlations - Real{lambda} * ridge.cwiseProduct(theta);
}

Real SmoothPoint::half_ridge() const {
  return ridge.size() == 0 ? Real{0} : ridge.dot(theta.cwiseAbs2()) / 2;
}

// Newton's method in one dimension, within a bracket. It reads only derivatives, which stay
// accurate where the changes of the objective itself are lost in rounding.
Real SmoothPoint::search_line(const Vector& direction, double lambda, double fall, Real longest) {
  constexpr int kMostTrials = 100;
  constexpr double kFlatEnough = 0.1;  // of the first slope
  constexpr double kSafeReach = 0.5;   // within it, a Newton step is sure to lower the objective
  constexpr double kGrowth = 4;
  const Vector change = observations_.times(direction);
  const Vector squares = change.cwiseAbs2();
  const Vector start = fitted_;
  const double ridge_curvature =
      ridge.size() == 0 ? 0 : lambda * rounded(ridge.dot(direction.cwiseAbs2()));
  const double reach = loss.reach(change);
  const Real first_slope = loss.residual.dot(change);
  double low = 0;
  double high = kInfinity;
  double rate = fall;
  Real step = 0;
  for (int trial = 0; trial < kMostTrials; ++trial) {
    const double newton =
        rounded(step) + rate / (rounded(loss.curvature.dot(squares)) + ridge_curvature);
    double next = std::min(newton, kGrowth * std::max(rounded(step), 1 / reach));
    if (!(next > low && next < high)) next = (low + high) / 2;
    step = smaller(next, longest);
    fitted_ = start + step * change;
    loss.evaluate(fitted_);
    if (trial == 0 && rounded(step) * reach <= kSafeReach) break;
    rate = fall - rounded(first_slope - loss.residual.dot(change) + step * ridge_curvature);
    const bool is_flat = abs(rate) <= kFlatEnough * fall;
    if (rate >= 0 ? is_flat || step == longest : is_flat && rounded(step - low) * reach <= 1) break;
    (rate > 0 ? low : high) = rounded(step);
  }
  theta += step * direction;
  return step;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
