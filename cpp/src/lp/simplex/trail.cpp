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

// Among the excesses that go with the rows of `entries`, which this overwrites.
Trail::Violation Trail::first_violation_in(const Excess* excesses, Matrix& entries,
                                           const Checkpoints& close,
                                           const std::function<double(Real)>& allowed) {
  const Eigen::MatrixXf rough = entries.cast<float>();
  const Eigen::MatrixXf at_checkpoints = rough * close.points;
  const Eigen::VectorXf squares = rough.rowwise().squaredNorm();
  std::vector<Index> open;
  for (Index k = 0; k < entries.rows(); ++k) {
    if (close.prove_clear(excesses[k], at_checkpoints, k, std::sqrt(squares[k]))) continue;
    entries.row(count(open)) = entries.row(k);
    open.push_back(k);
  }
  const Matrix products = entries.topRows(count(open)) * points_.corner(dimension_, size());
  for (Index at = 0; at < size(); ++at) {
    const double most = allowed(parameters_[at]);
    Violation violation{at, {}};
    for (Index k = 0; k < count(open); ++k) {
      if (!(excesses[open[k]].at(parameters_[at], products(k, at)) <= most))
        violation.limits.push_back(open[k]);
    }
    if (!violation.limits.empty()) return violation;
  }
  return {size() - 1, {}};
}

Trail::Violation Trail::first_violation(const std::vector<Excess>& excesses,
                                        const std::function<void(Index, Matrix&)>& read,
                                        const std::function<double(Real)>& allowed,
                                        Monitor& monitor) {
  constexpr Index kBatch = 256;
  constexpr Index kCloseSpacing = 4;
  Violation earliest{size() - 1, {}};
  if (excesses.empty()) return earliest;
  const Checkpoints close = checkpoints_every(kCloseSpacing);
  // Each batch's own is kept at the place of its first excess.
  std::vector<Violation> found(excesses.size(), earliest);
  monitor.split(count(excesses), kBatch, [&](Index first, Index length) {
    Matrix entries(length, dimension_);
    read(first, entries);
    found[first] = first_violation_in(&excesses[first], entries, close, allowed);
  });
  for (Index first = 0; first < count(found); ++first) {
    if (found[first].point < earliest.point) earliest = {found[first].point, {}};
    if (found[first].point > earliest.point) continue;
    for (const Index limit : found[first].limits) earliest.limits.push_back(first + limit);
  }
  return earliest;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
