#include "lp/start/gram_system.hpp"

#include <Eigen/Cholesky>

#include "base/tolerances.hpp"

namespace quantilepath::detail {

void GramSystem::reweigh(std::vector<Index> listed, Eigen::ArrayXd weights,
                         Eigen::ArrayXd diagonal) {
  listed_ = std::move(listed);
  weights_ = std::move(weights);
  diagonal_ = std::move(diagonal);
  last_solution_.resize(0);
  if (is_fresh_) fresh_passes_ = factor_.size() == 0 ? 0 : passes_;
  // A preconditioner that is kept needs about six times the passes in its second step, and twice as
  // many again in each further one.
  const double expected = (is_fresh_ && factor_.size() > 0 ? 6 : 2) * passes_;
  is_fresh_ = false;
  passes_ = 0;
  most_passes_ = fresh_passes_ + passes_per_factorization();
  if (expected > most_passes_) return factorize();
  if (factor_.size() == 0) measure_diagonal();
}

void GramSystem::measure_diagonal() {
  scale_ = (weighted_squares() + diagonal_ + kSmallestReal).rsqrt();
}

void GramSystem::factorize() {
  measure_diagonal();
  // The scaled K has ones on its diagonal. The ridge covers the rounding of single precision.
  for (;; ridge_ *= 4) {
    form_preconditioner();
    factor_.diagonal().setConstant(static_cast<float>(1 + ridge_));
    if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXf>>(factor_).info() == Eigen::Success || ridge_ > 1)
      break;
  }
  is_fresh_ = true;
  passes_ = 0;
}

Eigen::VectorXd GramSystem::precondition(const Eigen::VectorXd& residual) const {
  Eigen::ArrayXd scaled = residual.array() * scale_;
  Eigen::VectorXf part(count(factored_));
  for (Index k = 0; k < count(part); ++k) part[k] = static_cast<float>(scaled[factored_[k]]);
  factor_.triangularView<Eigen::Lower>().solveInPlace(part);
  factor_.triangularView<Eigen::Lower>().transpose().solveInPlace(part);
  for (Index k = 0; k < count(part); ++k) scaled[factored_[k]] = part[k];
  return scaled * scale_;
}

Eigen::VectorXd GramSystem::solve(const Eigen::VectorXd& side, double scale) {
  constexpr double kTolerance = 3e-3;
  // What the next iteration may gain, given the last one. The preconditioner alone would miss that
  // in the directions that its ridge hides.
  constexpr double kNextGain = 0.1;
  constexpr int kMostIterations = 200;
  Eigen::VectorXd x = Eigen::VectorXd::Zero(size_);
  Eigen::VectorXd residual = side;
  // The step's last solution is for a similar side, so its best multiple is a good start.
  if (last_solution_.size() > 0 && last_solution_.dot(last_product_) > 0) {
    const double multiple = last_solution_.dot(side) / last_solution_.dot(last_product_);
    x = multiple * last_solution_;
    residual -= multiple * last_product_;
  }
  Eigen::VectorXd search = Eigen::VectorXd::Zero(size_);
  double last_square = 1;
  double gain = 0;  // of the last iteration, in the square of the error
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    if (!is_fresh_ && (passes_ > most_passes_ || iteration == kMostIterations / 2)) {
      factorize();
      search.setZero();
    }
    const Eigen::VectorXd gradient = precondition(residual);
    const double square = gradient.dot(residual);
    if (!(std::max(square, kNextGain * gain) > kTolerance * std::min(x.dot(side), scale))) break;
    search = gradient + search * (square / std::exchange(last_square, square));
    const Eigen::VectorXd product = rough_product(search).array() + diagonal_ * search.array();
    const double length = square / search.dot(product);
    x += length * search;
    residual -= length * product;
    gain = length * square;
    ++passes_;
  }
  last_solution_ = x;
  last_product_ = side - residual;
  return x;
}

}  // namespace quantilepath::detail
