#include "cone/face.hpp"

#include <cmath>

namespace quantilepath::detail::cone {
namespace {

// A tight row's term is zero if it is the only one left, or lost in the rounding of a solve.
// Returns whether any has changed.
bool set_implied_zeros(const Subproblem& part, Index row, Vector& theta) {
  constexpr double kRounding = 1e-14;
  const SparseMatrix& rows = part.sparse;
  const Index line = row - part.dense_rows();
  Index terms = part.targets[row] != 0 ? 1 : 0;
  for (Offset at = rows.begin(line); at < rows.end(line); ++at) {
    if (theta[rows.indices[at]] != 0) ++terms;
  }
  const double negligible = terms == 1 ? kNoBound : kRounding * part.finest_term(row);
  bool has_changed = false;
  for (Offset at = rows.begin(line); at < rows.end(line); ++at) {
    double& value = theta[rows.indices[at]];
    if (value == 0 || std::abs(rows.values[at] * value) >= negligible) continue;
    value = 0;
    has_changed = true;
  }
  return has_changed;
}

// Where a group is about to enter, the face may hold it, and a solve then leaves only rounding
// there.
void clear_rounding(const Subproblem& part, Vector& theta) {
  constexpr double kInGroup = 1e-12;
  constexpr double kInColumn = 1e-14;
  const SparseMatrix& groups = part.groups;
  const Array sizes = (theta.array().abs() / part.column_units)(groups.indices);
  for (Index group = 0; group < groups.lines(); ++group) {
    const bool is_zero = members_of(groups, group, sizes).maxCoeff() < kInGroup;
    for (Offset at = groups.begin(group); at < groups.end(group); ++at) {
      const Index column = groups.indices[at];
      if (is_zero || (sizes[at] < kInColumn && part.ridge[column] == 0)) theta[column] = 0;
    }
  }
}

// Makes exact what the face and the bounds say of single coefficients.
void snap(const Subproblem& part, const Face& face, Vector& theta) {
  clear_rounding(part, theta);
  for (Index row = part.dense_rows(); row < part.rows(); ++row) {
    const Index column = part.unit_column(row);
    if (column < 0) continue;
    const double entry = part.unit_entry(row);
    const bool is_missed =
        part.boxes.upper[row] >= kNoBound && entry * theta[column] < part.targets[row];
    if (face.is_tight[row] || is_missed) theta[column] = part.targets[row] / entry + 0.0;
  }
  for (Index group = 0; group < part.groups.lines(); ++group) {
    if (!face.is_zero[group]) continue;
    for (Offset at = part.groups.begin(group); at < part.groups.end(group); ++at) {
      theta[part.groups.indices[at]] = 0;
    }
  }
  // A zero spreads along a chain of differences, in either direction.
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (Index k = part.observations; k < part.rows(); ++k) {
      for (const Index row : {k, part.rows() - 1 - (k - part.observations)}) {
        if (face.is_tight[row]) has_changed |= set_implied_zeros(part, row, theta);
      }
    }
  }
}

// Brings the multipliers into their boxes and balls, and the other directions onto their spheres.
void clip(const Subproblem& part, const Flags& may_be_inside, Point& point) {
  point.multipliers = point.multipliers.max(part.boxes.lower).min(part.boxes.upper);
  for (Index group = 0; group < part.groups.lines(); ++group) {
    auto direction = members_of(part.groups, group, point.directions);
    const double norm = direction.matrix().norm();
    if (norm > (may_be_inside[group] ? 1 : 0)) direction /= norm;
  }
}

// Tight rows and zero groups are nearly rigid, and the other rows give way freely. The little that
// the former give, and a slight curvature in every column, keep the equations regular under ties.
// Both only slow the convergence, since each step starts from the true errors.
//
// With `frees_blocked`, a multiplier that has reached the edge of its box or ball stays there.
Linearisation linearise(const Subproblem& part, const Face& face, const Point& point,
                        bool is_careful, bool frees_blocked) {
  const double give = is_careful ? 1e-13 : 1e-9;
  const double curvature = is_careful ? 1e-10 : 1e-7;
  constexpr double kOnSphere = 1 - 1e-12;
  const double typical = part.typical_multiplier(point);
  const Array& multipliers = point.multipliers;
  const Array& units = part.column_units;
  const SparseMatrix& groups = part.groups;
  Flags is_rigid = face.is_tight;
  if (frees_blocked) {
    is_rigid = is_rigid && multipliers > part.boxes.lower && multipliers < part.boxes.upper;
  }
  const Array compliances = give * part.row_units / multipliers.abs().max(typical / part.row_units);
  Linearisation at{
      is_rigid.select(compliances, kNoBound),
      part.ridge + curvature * typical / (units * point.theta.array().abs().max(units)),
      Array(groups.lines()), Array::Zero(groups.lines()), point.directions};
  const Array values = member_values(groups, point.theta);
  const Array sizes = member_values(groups, units);
  for (Index group = 0; group < groups.lines(); ++group) {
    const double least = members_of(groups, group, sizes).minCoeff();
    const double rigid = give * least * least / std::max(typical, least);
    at.lengths[group] = std::max(members_of(groups, group, values).matrix().norm(), rigid);
    auto direction = members_of(groups, group, at.directions);
    const double square = direction.square().sum();
    if (square > kOnSphere && (frees_blocked || !face.is_zero[group])) continue;
    at.slacks[group] = 1;
    direction.setZero();
  }
  return at;
}

// b - l u, where l is the length of b along u.
Array misalignments_of(const SparseMatrix& groups, const Point& point) {
  Array values = member_values(groups, point.theta);
  for (Index group = 0; group < groups.lines(); ++group) {
    const auto direction = members_of(groups, group, point.directions);
    auto members = members_of(groups, group, values);
    members -= (members * direction).sum() * direction;
  }
  return values;
}

}  // namespace

Candidate rounded_to_face(const Subproblem& part, const Face& face, Point point) {
  snap(part, face, point.theta);
  clip(part, Flags::Ones(part.groups.lines()), point);
  const Array residuals = part.clean_residuals(point.theta);
  const double error = part.measure(point, residuals, part.imbalance(point), kOutlier).error();
  return {std::move(point), face.is_tight, error};
}

Candidate solve_on_face(const Subproblem& part, const Face& face, Point point, Newton& newton,
                        Monitor& monitor) {
  constexpr int kMostSteps = 20;
  constexpr double kSolved = 1e-13;
  constexpr double kLeastGain = 0.5;
  constexpr double kRightFace = 1e-7;  // steps that stall below this error are only blocked
  Candidate best{{}, face.is_tight};
  double last_error = kNoBound;
  int last_factorised = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    snap(part, face, point.theta);
    clip(part, face.is_zero, point);
    const Array residuals = part.clean_residuals(point.theta);
    Newton::Errors errors{part.imbalance(point), face.is_tight.select(residuals, 0),
                          misalignments_of(part.groups, point), Array::Zero(part.groups.lines())};
    const Duality duality = part.measure(point, residuals, errors.imbalance, kOutlier);
    if (duality.error() < best.error) best = {point, face.is_tight, duality.error()};
    // The gap is of second order in a misalignment, and the coefficients' error of first order.
    const double error = duality.error() + errors.misalignments.abs().sum() / duality.size;
    const bool is_stalled = step > last_factorised + 1 && !(error < kLeastGain * last_error);
    if (error < kSolved || (is_stalled && (last_factorised > 0 || error > kRightFace))) break;
    last_error = error;
    if (step == 0 || is_stalled) {
      newton.factorize(linearise(part, face, point, newton.is_careful(), is_stalled), monitor);
      last_factorised = step;
    }
    const Newton::Step change = newton.step(std::move(errors));
    point.theta += change.theta;
    point.multipliers += face.is_tight.select(change.multipliers, 0);
    point.directions += change.directions;
  }
  return best;
}

}  // namespace quantilepath::detail::cone
