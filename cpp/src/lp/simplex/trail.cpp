#include "lp/simplex/trail.hpp"

#include <limits>

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

void Trail::start(Index dimension, Index length) {
  clear();
  points_.reserve(dimension + length, length);
}

// The earlier points are zero in the entries that are new.
Real* Trail::append(Real parameter, Index dimension) {
  for (Index at = 0; dimension > dimension_ && at < size(); ++at)
    std::fill(points_.column(at) + dimension_, points_.column(at) + dimension, Real{0});
  dimension_ = dimension;
  parameters_.push_back(parameter);
  return points_.column(size() - 1);
}

Vector Trail::last() const { return point(size() - 1); }

bool Trail::Checkpoints::prove_clear(const Excess& excess, const Eigen::MatrixXf& products, Index k,
                                     double norm) const {
  const double reach = norm * std::abs(excess.factor);
  for (Index at = 0; at < count(parameters); ++at) {
    if (!(excess.at(parameters[at], products(k, at)) < -errors[at] * reach)) return false;
  }
  return true;
}

Trail::Checkpoints Trail::checkpoints() const {
  constexpr Index kLeastSpacing = 16;
  constexpr Index kMostChords = 11;
  return checkpoints_every(std::max(kLeastSpacing, (size() + kMostChords - 2) / kMostChords));
}

// A point's place on its chord is set by its parameter, as the limits are affine in that.
Trail::Checkpoints Trail::checkpoints_every(Index spacing) const {
  const Index last = size() - 1;
  const Index chords = (last + spacing - 1) / spacing;
  Checkpoints out{Eigen::MatrixXf(dimension_, chords + 1), {}, std::vector<double>(chords + 1)};
  const double rounding = (dimension_ + 4.0) * std::numeric_limits<float>::epsilon();
  double error_before = 0;
  for (Index chord = 0; chord <= chords; ++chord) {
    const Index from = std::min(chord * spacing, last);
    const Index to = std::min(from + spacing, last);
    const Real span = parameters_[from] - parameters_[to];
    double square = 0;
    for (Index at = from + 1; at < to; ++at) {
      const Real fraction = span > 0 ? (parameters_[from] - parameters_[at]) / span : Real{0.5};
      square = std::max(
          square,
          rounded((point(at) - point(from) * (1 - fraction) - point(to) * fraction).squaredNorm()));
    }
    const double error =
        std::max(std::sqrt(square), std::exchange(error_before, std::sqrt(square)));
    out.points.col(chord) = point(from).cast<float>();
    out.parameters.push_back(parameters_[from]);
    out.errors[chord] = error + rounding * (error + std::sqrt(rounded(point(from).squaredNorm())));
  }
  return out;
}

Trail::Violation Trail::first_violation(const std::vector<Excess>& excesses,
                                        const std::function<void(Index, Matrix&)>& read,
                                        const std::function<double(Real)>& allowed) {
  constexpr Index kBatch = 256;
  constexpr Index kCloseSpacing = 4;
  Violation violation{size() - 1, {}};
  if (excesses.empty()) return violation;
  const Checkpoints close = checkpoints_every(kCloseSpacing);
  for (Index first = 0; first < count(excesses); first += kBatch) {
    Matrix entries(std::min(kBatch, count(excesses) - first), dimension_);
    read(first, entries);
    const Eigen::MatrixXf rough = entries.cast<float>();
    const Eigen::MatrixXf at_checkpoints = rough * close.points;
    const Eigen::VectorXf squares = rough.rowwise().squaredNorm();
    std::vector<Index> open;
    for (Index k = 0; k < entries.rows(); ++k) {
      if (close.prove_clear(excesses[first + k], at_checkpoints, k, std::sqrt(squares[k])))
        continue;
      entries.row(count(open)) = entries.row(k);
      open.push_back(first + k);
    }
    const Matrix products =
        entries.topRows(count(open)) * points_.corner(dimension_, violation.point + 1);
    for (Index at = 0; at <= violation.point; ++at) {
      const double most = allowed(parameters_[at]);
      for (Index k = 0; k < count(open); ++k) {
        if (excesses[open[k]].at(parameters_[at], products(k, at)) <= most) continue;
        if (at < violation.point) violation = {at, {}};
        violation.limits.push_back(open[k]);
      }
    }
  }
  return violation;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
