#include "cone/conditions.hpp"

#include <cmath>
#include <limits>

namespace quantilepath::detail::cone {
namespace {

constexpr double kRoundingOfTerms = 2e-15;

}  // namespace

Array without_rounding(const Array& residuals, const Array& terms) {
  return (residuals.abs() > kRoundingOfTerms * terms).select(residuals, 0);
}

double Conditions::finest_term(Index row) const {
  if (row < observations) return 1;
  const Index line = row - first_sparse_row;
  double finest = row_units[row];
  for (Offset at = sparse_rows->begin(line); at < sparse_rows->end(line); ++at) {
    finest = std::min(finest,
                      std::abs(sparse_rows->values[at]) * column_units[sparse_rows->indices[at]]);
  }
  return finest;
}

Array Conditions::residual_terms(const Vector& theta) const {
  Array terms = targets.abs();
  terms.head(first_sparse_row) += theta.lpNorm<1>();  // a typical entry is 1
  // A solve leaves errors in proportion to the largest unknown. A unit row is met exactly.
  const double largest = std::min(theta.lpNorm<Eigen::Infinity>(), 1.0);
  for (Index row = first_sparse_row; row < count(targets); ++row) {
    const Index line = row - first_sparse_row;
    if (row < observations || sparse_rows->end(line) > sparse_rows->begin(line) + 1) {
      terms[row] += largest * finest_term(row);
    }
    for (Offset at = sparse_rows->begin(line); at < sparse_rows->end(line); ++at) {
      terms[row] += std::abs(sparse_rows->values[at] * theta[sparse_rows->indices[at]]);
    }
  }
  return terms;
}

double Conditions::shared_terms(const Point& point) const {
  return point.multipliers.head(observations).abs().sum() + linear_size + least_multiplier;
}

Array Conditions::imbalance_terms(const Point& point) const {
  Array terms = shared_terms(point) + ridge * point.theta.array().abs();
  for (Index row = observations; row < count(targets); ++row) {
    const Index line = row - first_sparse_row;
    for (Offset at = sparse_rows->begin(line); at < sparse_rows->end(line); ++at) {
      terms[sparse_rows->indices[at]] += std::abs(sparse_rows->values[at] * point.multipliers[row]);
    }
  }
  for (Offset at = 0; at < groups.entries(); ++at) {
    terms[groups.indices[at]] += std::abs(groups.values[at] * point.directions[at]);
  }
  return terms;
}

double Conditions::typical_multiplier(const Point& point) const {
  const double total = point.multipliers.head(observations).abs().sum();
  return std::max(total / std::max(observations, 1), least_multiplier);
}

void Conditions::subtract_members(const Array& directions, Vector& sum) const {
  for (Offset at = 0; at < groups.entries(); ++at) {
    sum[groups.indices[at]] -= groups.values[at] * directions[at];
  }
}

Duality Conditions::measure(const Point& point, const Array& residuals, const Vector& imbalance,
                            double cap) const {
  // So that the gap is defined for a perfect fit too, the size includes this share of its terms.
  constexpr double kFloor = 1e-6;
  const Array terms = residual_terms(point.theta);
  const Array& multipliers = point.multipliers;
  Duality duality;
  duality.size = kFloor * (least_multiplier + (multipliers.abs() * terms).head(observations).sum());
  for (Index row = 0; row < count(targets); ++row) {
    const double residual = residuals[row];
    if (residual == 0) continue;
    const double on_side = boxes.on_side(row, residual, 0);
    duality.gap += std::abs((on_side - multipliers[row]) * residual);
    duality.size += std::abs(on_side) * std::min(std::abs(residual), cap);
    if ((residual > 0 ? boxes.upper[row] : -boxes.lower[row]) >= kNoBound) {
      duality.infeasibility = std::max(duality.infeasibility, std::abs(residual) / terms[row]);
    }
  }
  const Array values = member_values(groups, point.theta);
  for (Index group = 0; group < groups.lines(); ++group) {
    const auto members = members_of(groups, group, values);
    const double norm = members.matrix().norm();
    duality.gap += std::abs(norm - (members * members_of(groups, group, point.directions)).sum());
    duality.size += norm;
  }
  duality.size += (ridge * point.theta.array().square()).sum() / 2;
  const Array pulls = imbalance_terms(point);
  // On a column of tiny entries a ridge is so stiff that it balances any pull by a move that no
  // fitted value could show.
  constexpr double kUnseenMove = 1e-20;
  const Array excess = (imbalance.array().abs() <= kUnseenMove * ridge)
                           .select(0, without_rounding(imbalance, pulls));
  duality.imbalance = (excess.abs() / pulls).matrix().lpNorm<Eigen::Infinity>();
  duality.gap = (duality.gap + std::abs((excess * point.theta.array()).sum())) / duality.size;
  // Where the multipliers of penalties or constraints dwarf the observations', an imbalance that is
  // small beside them can still matter. It counts by what it would gain over a typical move.
  constexpr double kHeavy = 100;
  const Array moves = (pulls > kHeavy * shared_terms(point))
                          .select(point.theta.array().abs().max(column_units), 0) /
                      duality.size;
  duality.gap += (moves * excess).matrix().norm();
  duality.doubt =
      (moves * (imbalance.array().abs() + std::numeric_limits<double>::epsilon() * pulls))
          .matrix()
          .norm();
  // Comparisons pass over a NaN, so one anywhere is turned into an error that none can miss.
  if (!std::isfinite(duality.gap + imbalance.sum() + point.theta.sum())) duality.gap = kNoBound;
  return duality;
}

}  // namespace quantilepath::detail::cone
