// With many more rows than columns, a few Newton steps on a smoothed loss cost less than the
// pivots that they save, and leave so short a way that nearly all rows can be screened out.
#include <Eigen/Cholesky>

#include "lp/start/gram.hpp"
#include "lp/start/guesses.hpp"
#include "rows/row_chunk.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail {
namespace {

using standard::Matrix;
using standard::RowChunk;
using standard::Vector;

constexpr Index kSampleGrowth = 6;
constexpr Index kRowsPerColumn = 24;  // in the first sample, and in the last band
constexpr int kSweeps = 20;
constexpr double kTiedBandwidth = 1e-7;  // so narrow that the band holds only zero residuals

// Newton's method on the check loss with its kink made quadratic within the band |r| < bandwidth.
// It works on growing samples of the rows, and narrows the band as it goes.
class SmoothedNewton {
 public:
  SmoothedNewton(const Model& model, const Costs& costs, double parameter, Vector theta);

  // If theta fits many rows exactly and appears to be the optimum, this returns the start's `tilt`.
  std::optional<Vector> balance_ties(Monitor& monitor);
  Vector run(Monitor& monitor);

 private:
  struct Pass {
    double loss = 0;
    double weight = 0;
    double band_weight = 0;
    Vector descent;
  };

  [[nodiscard]] double tied_fraction() const;
  bool balance_on_sample(Index stride, Monitor& monitor);
  bool descend_on_sample(Index stride, bool is_first, Monitor& monitor);
  [[nodiscard]] double bandwidths_of(const Vector& move) const;
  bool choose_bandwidth(Index stride, double fraction);
  Pass pass_over(Index stride, bool collects_band);
  void update_curvature(Monitor& monitor);
  Vector newton_target(const Pass& pass);
  [[nodiscard]] double penalty_and_linear_term() const;

  const Model& model_;
  std::vector<Index> penalties_and_constraints_;
  std::vector<Box<double>> boxes_;  // at the parameter
  Vector theta_, multipliers_;
  double bandwidth_ = 1;
  bool starts_tied_ = false;
  std::vector<Index> band_;
  Matrix curvature_;  // the mean of a a' over the rows in the band
  Eigen::LLT<Matrix> factors_;
  Matrix responses_;  // how theta moves with each penalty or constraint row's multiplier
};

SmoothedNewton::SmoothedNewton(const Model& model, const Costs& costs, double parameter,
                               Vector theta)
    : model_(model), theta_(std::move(theta)) {
  for (Index row = model.first_penalty; row < model.first_artificial; ++row) {
    const Box<double> box = costs.of<double>(model, row);
    if (box.width().at(parameter) == 0 || model.begin(row) == model.end(row)) continue;
    penalties_and_constraints_.push_back(row);
    boxes_.push_back({{box.lower.at(parameter), 0}, {box.upper.at(parameter), 0}});
  }
  multipliers_.setZero(count(penalties_and_constraints_));
}

// Sets the bandwidth so that this fraction of the sample lies in the band. Returns false if the
// whole sample is fitted exactly.
bool SmoothedNewton::choose_bandwidth(Index stride, double fraction) {
  constexpr double kWithin = 48;
  const Index rows = model_.first_penalty;
  fraction = std::min(fraction, 0.8 * std::min(model_.tau, 1 - model_.tau) + 0.005);
  const double probed_fraction =
      std::max(fraction, std::min(0.1, std::min(model_.tau, 1 - model_.tau)));
  stride *= std::max(1, static_cast<Index>(probed_fraction * rows / stride / kWithin));
  std::vector<double> sizes;
  for (Index row = 0; row < rows; row += stride) {
    const double size = std::abs(model_.target[row] - standard::dot(model_, row, theta_));
    if (model_.weight[row] > 0 && size > kDoubleTolerances.tie) sizes.push_back(size);
  }
  if (sizes.empty()) return false;
  const auto cut = sizes.begin() + static_cast<Index>(probed_fraction * count(sizes));
  std::nth_element(sizes.begin(), cut, sizes.end());
  bandwidth_ = *cut * fraction / probed_fraction;
  return true;
}

SmoothedNewton::Pass SmoothedNewton::pass_over(Index stride, bool collects_band) {
  const Index most_in_band = 200 + 10 * model_.columns;
  Pass pass{0, 0, 0, Vector::Zero(model_.columns)};
  band_.clear();
  for (RowChunk chunk(model_, stride, theta_); chunk.advance();) {
    const auto residuals = chunk.residuals();
    const auto weights = chunk.weights();
    const auto tau = chunk.levels();
    pass.loss += (weights * (tau * residuals).max((tau - 1) * residuals)).sum();
    pass.weight += weights.sum();
    pass.band_weight += (residuals.abs() < bandwidth_).select(weights, 0).sum();
    for (Index k = 0; collects_band && k < chunk.size(); ++k) {
      if (std::abs(residuals[k]) < bandwidth_ && weights[k] > 0) band_.push_back(chunk.row(k));
    }
    chunk.factors() =
        weights * (residuals * (0.5 / bandwidth_) + (tau - 0.5)).max(tau - 1).min(tau);
    chunk.add_to(pass.descent);
  }
  const Index thinning = count(band_) / most_in_band + 1;
  for (Index k = 0; k * thinning < count(band_); ++k) band_[k] = band_[k * thinning];
  band_.resize((count(band_) + thinning - 1) / thinning);
  return pass;
}

void SmoothedNewton::update_curvature(Monitor& monitor) {
  const Index size = model_.columns;
  const Eigen::ArrayXd weights =
      Eigen::Map<const Eigen::ArrayXd>(model_.weight.data(), model_.first_penalty)(band_);
  const Matrix mean = weighted_gram<float>(model_, band_, weights.data(), monitor) /
                      std::max(weights.sum(), kSmallestReal);
  curvature_ = curvature_.size() == 0 ? mean : (curvature_ + mean) / 2;

  // The ridge covers the rounding, and the rare columns that the band has missed.
  Matrix ridged = curvature_;
  for (Index column = 0; column < size; ++column) {
    double& square = ridged(column, column);
    const double usual = model_.design.column_density[column];
    square = (square < usual / 4 ? usual : square * (1 + 1e-5)) + kSmallestReal;
  }
  factors_.compute(ridged);
  responses_.setZero(size, count(penalties_and_constraints_));
  for (Index k = 0; k < count(penalties_and_constraints_); ++k) {
    standard::read_range(model_, penalties_and_constraints_[k], 0, responses_.col(k));
  }
  factors_.solveInPlace(responses_);
}

// Minimises the quadratic model of the loss plus the costs of the penalty and constraint rows, by
// coordinate ascent on their multipliers.
Vector SmoothedNewton::newton_target(const Pass& pass) {
  const double scale = model_.first_penalty * model_.mean_weight / pass.weight;
  const double stiffness =
      scale * std::max(pass.band_weight, model_.mean_weight) / (2 * bandwidth_);
  Vector descent = pass.descent * scale;
  if (!model_.linear.empty()) descent -= standard::linear_gradient(model_);
  Vector target = theta_ + (factors_.solve(descent) + responses_ * multipliers_) / stiffness;

  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (Index k = 0; k < count(penalties_and_constraints_); ++k) {
      const Index row = penalties_and_constraints_[k];
      double compliance = 0;
      standard::for_each_entry(model_, row, [&](Index column, double value) {
        compliance += value * responses_(column, k);
      });
      const double wanted =
          multipliers_[k] +
          (model_.target[row] - standard::dot(model_, row, target)) * stiffness / compliance;
      const double change =
          std::clamp(wanted, boxes_[k].lower.constant, boxes_[k].upper.constant) - multipliers_[k];
      multipliers_[k] += change;
      if (change != 0) target += responses_.col(k) * (change / stiffness);
    }
  }
  for (Index k = 0; k < count(penalties_and_constraints_); ++k) {
    const Index column = model_.unit_column(penalties_and_constraints_[k]);
    if (column >= 0 && multipliers_[k] > boxes_[k].lower.constant &&
        multipliers_[k] < boxes_[k].upper.constant) {
      target[column] = model_.target[penalties_and_constraints_[k]] /
                       model_.design.sparse.values[model_.begin(penalties_and_constraints_[k])];
    }
  }
  return target;
}

double SmoothedNewton::penalty_and_linear_term() const {
  double sum = model_.linear.empty() ? 0 : standard::linear_gradient(model_).dot(theta_);
  for (Index k = 0; k < count(penalties_and_constraints_) &&
                    penalties_and_constraints_[k] < model_.first_constraint;
       ++k) {
    const Index row = penalties_and_constraints_[k];
    sum += boxes_[k].upper.constant *
           std::abs(model_.target[row] - standard::dot(model_, row, theta_));
  }
  return sum;
}

// The root mean square of what the move does to the residuals in the band, in bandwidths.
double SmoothedNewton::bandwidths_of(const Vector& move) const {
  return std::sqrt(move.dot(curvature_.selfadjointView<Eigen::Lower>() * move)) / bandwidth_;
}

double SmoothedNewton::tied_fraction() const {
  constexpr Index kProbes = 128;
  Index ties = 0;
  for (Index probe = 0; probe < kProbes; ++probe) {
    const Index row = probe * (model_.first_penalty / kProbes);
    const double residual = model_.target[row] - standard::dot(model_, row, theta_);
    ties += std::abs(residual) <= kDoubleTolerances.tie ? 1 : 0;
  }
  return static_cast<double>(ties) / kProbes;
}

// Within the band, the multiplier of a row that the vertex fits exactly is linear in theta. So
// these steps seek multipliers that prove the vertex optimal. If there are none, theta runs off and
// the band empties.
bool SmoothedNewton::balance_on_sample(Index stride, Monitor& monitor) {
  constexpr int kMostSteps = 10;
  for (int step = 0; step < kMostSteps; ++step) {
    monitor.look();
    const Pass pass = pass_over(stride, true);
    if (count(band_) < 2 * model_.columns) return false;
    update_curvature(monitor);
    const Vector move = newton_target(pass) - theta_;
    if (factors_.info() != Eigen::Success || !move.allFinite()) return false;
    theta_ += move;
    // The sides are drawn at random, and no step can do better than the noise of that draw.
    const double band_rows = pass.band_weight / model_.mean_weight;
    if (bandwidths_of(move) < std::min(0.5, 4 * std::sqrt(model_.columns / band_rows))) return true;
  }
  return false;
}

std::optional<Vector> SmoothedNewton::balance_ties(Monitor& monitor) {
  constexpr double kFewTies = 0.02;
  const double fraction = tied_fraction();
  starts_tied_ = fraction > kFewTies;
  if (!starts_tied_) return std::nullopt;
  Index stride = 1;
  while (fraction * model_.first_penalty / (stride * kSampleGrowth) >=
         2 * kRowsPerColumn * model_.columns) {
    stride *= kSampleGrowth;
  }
  const Vector vertex = theta_;
  bandwidth_ = kTiedBandwidth;
  while (stride > 0 && balance_on_sample(stride, monitor)) stride /= kSampleGrowth;
  if (stride == 0) return (theta_ - vertex) / (2 * bandwidth_);
  theta_ = vertex;
  multipliers_.setZero();
  curvature_.resize(0, 0);
  return std::nullopt;
}

// Steps until the gradient is as small as the smoothing leaves it. False if that is hopeless.
bool SmoothedNewton::descend_on_sample(Index stride, bool is_first, Monitor& monitor) {
  constexpr int kMostSteps = 16;
  constexpr double kLeastTrust = 0.03;
  constexpr double kFarthestMove = 4;  // bandwidths
  const double sampled = static_cast<double>(model_.first_penalty) / stride;
  const double narrowest =
      std::max(kRowsPerColumn * model_.columns / 2.0, 2 * std::sqrt(sampled * model_.columns));
  double band_rows = is_first ? sampled : 2 * narrowest;
  double renewed_at = kUnbounded;
  double trust = 1;
  Vector previous = theta_;
  double previous_objective = kUnbounded;
  for (int step = 0; step < kMostSteps; ++step) {
    monitor.look();
    if (!choose_bandwidth(stride, band_rows / sampled)) return false;
    const bool renews_curvature = band_rows < renewed_at / 3;
    const Pass pass = pass_over(stride, renews_curvature);
    if (pass.weight == 0) return true;
    if (renews_curvature) {
      update_curvature(monitor);
      renewed_at = band_rows;
    }
    const double objective = pass.loss / pass.weight * model_.first_penalty * model_.mean_weight +
                             penalty_and_linear_term();
    // The first step may raise the objective, to meet the constraints or to leave a degenerate
    // vertex.
    const bool may_rise = is_first && step == 1 &&
                          (starts_tied_ || model_.first_constraint < model_.first_artificial);
    if (objective > previous_objective && !may_rise) {
      trust /= 3;
      theta_ = trust < kLeastTrust ? previous : previous + (theta_ - previous) / 3;
      if (trust < kLeastTrust) return true;
      continue;
    }
    const Vector move = newton_target(pass) - theta_;
    if (factors_.info() != Eigen::Success || !move.allFinite()) return false;
    // The curvature was measured within the band, and says little about a move far beyond it.
    const double bandwidths = bandwidths_of(move);
    const double farthest = step == 0 && is_first ? kUnbounded : kFarthestMove;
    previous = theta_;
    previous_objective = objective;
    theta_ += (bandwidths > farthest ? std::min(trust, farthest / bandwidths) : trust) * move;
    trust = std::min(1.5 * trust, 1.0);

    // About how many rows of the sample the whole move would cross.
    const double crossed = bandwidths / 2 * pass.band_weight / model_.mean_weight;
    if (band_rows <= 2 * narrowest &&
        crossed < std::sqrt(narrowest * model_.columns) * (stride > 1 ? 2 : 1))
      return true;
    band_rows = std::max({narrowest, std::min(band_rows, 2 * crossed), band_rows / 4});
  }
  return true;
}

Vector SmoothedNewton::run(Monitor& monitor) {
  const Index rows = model_.first_penalty;
  const double band_rows = kRowsPerColumn * model_.columns;
  const double tail = std::min(model_.tau, 1 - model_.tau);
  Index stride = 1;
  while (std::sqrt(2 * tail) * rows / (stride * kSampleGrowth) >= band_rows / 2)
    stride *= kSampleGrowth;

  for (bool is_first = true; stride > 0; stride /= kSampleGrowth, is_first = false) {
    if (!descend_on_sample(stride, is_first, monitor)) break;
  }
  return theta_;
}

}  // namespace

Start smoothed_start(const Model& model, const Costs& costs, double parameter, Start start,
                     Monitor& monitor) {
  Eigen::Map<Vector> theta(start.theta.data(), model.columns);
  SmoothedNewton newton(model, costs, parameter, theta);
  if (const std::optional<Vector> tilt = newton.balance_ties(monitor)) {
    start.tilt.assign(tilt->begin(), tilt->end());
    return start;
  }
  const Vector guess = newton.run(monitor);
  start.is_warm = false;
  if (standard::largest_magnitude(guess) < kDoubleTolerances.largest_theta / 10) theta = guess;
  return start;
}

}  // namespace quantilepath::detail
