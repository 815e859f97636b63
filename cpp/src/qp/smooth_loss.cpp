#include "qp/smooth_loss.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

// exp(-x), for x from 0 to 300. In a wider precision it has only 16 digits too, but is smooth to
// all of them, so that Newton's method can converge that far.
Array decay(const Array& x) {
#if defined(QUANTILEPATH_EXTENDED) || defined(QUANTILEPATH_WIDEST)
  constexpr int kHalvings = 20;
  constexpr int kDegree = 5;
  Array values(x.size());
  for (Index k = 0; k < count(x); ++k) {
    const Real small = x[k] * std::ldexp(-1.0, -kHalvings);
    Real value = 1;
    for (int power = kDegree; power > 0; --power) value = 1 + value * small * (1.0 / power);
    for (int halving = 0; halving < kHalvings; ++halving) value *= value;
    values[k] = value;
  }
  return values;
#else
  return (-x).exp();
#endif
}

}  // namespace

SmoothLoss::SmoothLoss(const Model& model, const WeightedColumns& observations, smooth::Loss kind)
    : curvature(Vector::Ones(model.first_penalty)), observations_(observations) {
  if (kind == smooth::Loss::kSquared) return;
  const Index rows = model.first_penalty;
  residual.resize(rows);
  signed_root_ = margin_at_zero_ = margin_per_fitted_ = Eigen::ArrayXd::Zero(rows);
  for (Index row = 0; row < rows; ++row) {
    const double root = rounded(observations.root_weight[row]);
    if (root == 0) continue;
    const double y = model.response_centre + model.response_unit * model.target[row];
    signed_root_[row] = y * root / model.response_unit;
    margin_at_zero_[row] = y * model.response_centre;
    margin_per_fitted_[row] = y * model.response_unit / root;
  }
}

void SmoothLoss::evaluate(const Vector& fitted) {
  if (!is_logistic()) {
    residual = observations_.response - fitted;
    return;
  }
  constexpr double kLargestMargin = 300;  // beyond it, products of the odds would be subnormal
  margins_ = margin_at_zero_.cast<Real>() + margin_per_fitted_.cast<Real>() * fitted.array();
  odds_ = decay(margins_.abs().min(Real{kLargestMargin}));
  for (Index row = 0; row < count(fitted); ++row) {
    const Real likelier = 1 / (1 + odds_[row]);
    residual[row] = signed_root_[row] * likelier * (margins_[row] > 0 ? odds_[row] : 1);
    curvature[row] = signed_root_[row] == 0 ? 0 : odds_[row] * likelier * likelier;
  }
}

double SmoothLoss::value() const {
  if (!is_logistic()) return rounded(residual.squaredNorm()) / 2;
  // This is log1p of the odds, which Eigen does not vectorise.
  const auto& odds = odds_.cast<double>();
  const auto sums = 1 + odds;
  const auto logarithms = sums.log() + (odds - (sums - 1)) / sums;
  return (signed_root_.square() * (logarithms + (-margins_.cast<double>()).max(0.0))).sum();
}

double SmoothLoss::reach(const Vector& change) const {
  if (!is_logistic()) return 0;
  return (margin_per_fitted_ * change.cast<double>().array()).abs().maxCoeff();
}

bool SmoothLoss::separates_classes() const {
  constexpr double kClearMargin = 0.1;
  for (Index row = 0; row < count(margins_); ++row) {
    if (signed_root_[row] != 0 && !(margins_[row] > kClearMargin)) return false;
  }
  return true;
}

double SmoothLoss::least_residual() const {
  double least = kInfinity;
  for (Index row = 0; row < count(residual); ++row) {
    if (observations_.root_weight[row] > 0) least = std::min(least, abs(rounded(residual[row])));
  }
  return least;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
