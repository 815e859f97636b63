#include "cone/working_sets.hpp"

#include <cmath>

#include "base/tolerances.hpp"
#include "rows/row_chunk.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::cone {

// A residual below this share of its terms is a tie.
constexpr double kTied = 1e-12;

std::vector<Index> positions_of(const Flags& flags) {
  std::vector<Index> positions;
  for (Index position = 0; position < count(flags); ++position) {
    if (flags[position]) positions.push_back(position);
  }
  return positions;
}

WorkingSets::WorkingSets(const ConeProblem& problem, const Conditions& whole, Monitor& monitor)
    : problem_(problem),
      model_(problem.model),
      whole_(whole),
      monitor_(monitor),
      has_column_(Flags::Zero(model_.columns)),
      has_observation_(Flags::Zero(model_.first_penalty)),
      is_aliased_(has_column_) {
  for (const std::int64_t column : problem.aliased) is_aliased_[column] = true;
  if (model_.has_intercept) add_column(model_.shape.features);
}

// The one pass over X. The multipliers of the columns that are left out are chosen to balance them.
Surveyed WorkingSets::survey(Point point) const {
  Surveyed at{std::move(point), Array(problem_.rows), Vector::Zero(model_.columns), {}, {}};
  const Vector& theta = at.point.theta;
  const Array terms = whole_.residual_terms(theta);
  const auto multiplier_of = [&](Index row, double residual) {
    double& multiplier = at.point.multipliers[row];
    at.residuals[row] = residual;
    if (std::isnan(multiplier)) {
      multiplier =
          whole_.boxes.on_side(row, std::abs(residual) > kTied * terms[row] ? residual : 0, 0);
    }
    return multiplier = whole_.boxes.clip(row, multiplier);
  };
  for (standard::RowChunk chunk(model_, 1, theta); chunk.advance(); monitor_.tick()) {
    for (Index k = 0; k < chunk.size(); ++k) {
      chunk.factors()[k] = multiplier_of(chunk.row(k), chunk.residuals()[k]);
    }
    chunk.add_to(at.pull);
  }
  for (Index row = model_.first_penalty; row < problem_.rows; ++row) {
    const double residual = model_.target[row] - standard::dot(model_, row, theta);
    bool is_left_out = true;
    for (Offset entry = model_.begin(row); entry < model_.end(row); ++entry) {
      is_left_out &= !has_column_[model_.design.sparse.indices[entry]];
    }
    double& multiplier = at.point.multipliers[row];
    if (is_left_out && residual != 0) multiplier = whole_.boxes.on_side(row, residual, 0);
    standard::add_row(model_, row, multiplier_of(row, residual), at.pull);
  }
  if (!model_.linear.empty()) at.pull -= standard::linear_gradient(model_);
  at.residuals = without_rounding(at.residuals, terms);
  balance_unit_rows(at);
  balance_groups(at);
  return at;
}

void WorkingSets::balance_unit_rows(Surveyed& at) const {
  for (Index row = model_.first_penalty; row < problem_.rows; ++row) {
    const Index column = model_.unit_column(row);
    if (column < 0 || has_column_[column] || at.residuals[row] != 0) continue;
    const double entry = model_.design.sparse.values[model_.begin(row)];
    double& multiplier = at.point.multipliers[row];
    const double balancing = whole_.boxes.clip(row, multiplier - at.pull[column] / entry);
    at.pull[column] += entry * (balancing - multiplier);
    multiplier = balancing;
  }
}

void WorkingSets::balance_groups(Surveyed& at) const {
  const SparseMatrix& groups = whole_.groups;
  at.imbalance = at.pull - (whole_.ridge * at.point.theta.array()).matrix();
  at.pressures.setZero(groups.lines());
  Array& directions = at.point.directions;
  for (Index group = 0; group < groups.lines(); ++group) {
    double room = 1;
    double need = 0;
    for (Offset member = groups.begin(group); member < groups.end(group); ++member) {
      const Index column = groups.indices[member];
      if (!has_column_[column]) directions[member] = at.imbalance[column] / groups.values[member];
      const double square = directions[member] * directions[member];
      (has_column_[column] ? room : need) += has_column_[column] ? -square : square;
    }
    // Without room the pressure is infinite, and the direction stays zero in those columns.
    if (need > 0) at.pressures[group] = std::sqrt(need / std::max(room, 0.0));
    const double shrinkage = 1 / std::max(at.pressures[group], 1.0);
    for (Offset member = groups.begin(group); member < groups.end(group); ++member) {
      const Index column = groups.indices[member];
      if (!has_column_[column]) directions[member] *= shrinkage;
      at.imbalance[column] -= groups.values[member] * directions[member];
    }
  }
}

void WorkingSets::add_column(Index column) { has_column_[column] = !is_aliased_[column]; }

void WorkingSets::add_group(Index group) {
  for (Offset member = whole_.groups.begin(group); member < whole_.groups.end(group); ++member) {
    add_column(whole_.groups.indices[member]);
  }
}

// Adds the columns where theta is not zero, with all others of their groups.
void WorkingSets::add_support(const Vector& theta) {
  has_column_ = (has_column_ || theta.array() != 0) && !is_aliased_;
  const Array values = member_values(whole_.groups, theta);
  for (Index group = 0; group < whole_.groups.lines(); ++group) {
    if ((members_of(whole_.groups, group, values) != 0).any()) add_group(group);
  }
}

// Returns whether any column that is left out is out of balance. It adds the worst of them, with
// their groups, and the groups that are nearly so.
bool WorkingSets::add_unbalanced_columns(const Surveyed& at, bool adds_near_groups) {
  constexpr double kBalanced = 1e-12;
  constexpr double kNearPressure = 0.97;
  constexpr Index kFewColumns = 200;
  Array excess = at.imbalance.array().abs() / whole_.imbalance_terms(at.point);
  excess = (has_column_ || is_aliased_).select(0, excess);
  const bool is_unbalanced = (excess > kBalanced).any();
  if (!is_unbalanced && !adds_near_groups) return false;

  // The working set may double.
  const Index most = std::max(kFewColumns, static_cast<Index>(has_column_.count()));
  const SparseMatrix& groups = whole_.groups;
  std::vector<Index> pressed = positions_of(at.pressures > kNearPressure);
  std::sort(pressed.begin(), pressed.end(),
            [&](Index a, Index b) { return at.pressures[a] > at.pressures[b]; });
  Offset added = 0;
  for (const Index group : pressed) {
    if (added < most) add_group(group);
    added += groups.end(group) - groups.begin(group);
    for (Offset member = groups.begin(group); member < groups.end(group); ++member) {
      excess[groups.indices[member]] = 0;
    }
  }
  std::vector<Index> ungrouped = positions_of(excess > kBalanced);
  std::sort(ungrouped.begin(), ungrouped.end(),
            [&](Index a, Index b) { return excess[a] > excess[b]; });
  for (Index k = 0; k < std::min(count(ungrouped), most); ++k) add_column(ungrouped[k]);
  return is_unbalanced;
}

// Adds the observations whose multipliers do not go with their residuals; false if there are none.
bool WorkingSets::add_misplaced_rows(const Surveyed& at) {
  bool is_any = false;
  for (Index row = 0; row < model_.first_penalty; ++row) {
    const double multiplier = at.point.multipliers[row];
    if (has_observation_[row] ||
        multiplier == whole_.boxes.on_side(row, at.residuals[row], multiplier)) {
      continue;
    }
    is_any = has_observation_[row] = true;
  }
  return is_any;
}

// A sparse row can move much further than the typical one, and costs little, so all are taken.
void WorkingSets::add_near_rows(const Surveyed& at, const Approach& approach) {
  constexpr double kMargin = 3.5;
  constexpr Index kFewRows = 20;
  const Array distances = at.residuals.head(model_.first_penalty).abs();
  double reach = kNoBound;
  const Index least = static_cast<Index>(has_observation_.count()) + kFewRows;
  if (!approach.is_cold && model_.dense_rows > 2 * least) {
    const Array weighted = (whole_.boxes.upper > whole_.boxes.lower)
                               .head(model_.first_penalty)
                               .select(-distances, -kNoBound);
    reach = std::max(kMargin * approach.spread, -standard::nth_largest(weighted, least));
  }
  has_observation_ = has_observation_ || distances <= reach;
}

// The working observations, and the other rows that have an entry in a working column. A row
// without weight has nothing to say.
std::vector<Index> WorkingSets::working_rows() const {
  std::vector<Index> rows;
  for (Index row = 0; row < problem_.rows; ++row) {
    if (!(whole_.boxes.lower[row] < whole_.boxes.upper[row])) continue;
    bool is_working = model_.is_observation(row) && has_observation_[row];
    if (!model_.is_observation(row)) {
      for (Offset entry = model_.begin(row); entry < model_.end(row); ++entry) {
        is_working |= has_column_[model_.design.sparse.indices[entry]];
      }
    }
    if (is_working) rows.push_back(row);
  }
  return rows;
}

// Gives the groups that are not zero the directions of their coefficients.
void WorkingSets::aim_directions(Point& point) const {
  const Array values = member_values(whole_.groups, point.theta);
  for (Index group = 0; group < whole_.groups.lines(); ++group) {
    const auto members = members_of(whole_.groups, group, values);
    const double norm = members.matrix().norm();
    if (norm > 0) members_of(whole_.groups, group, point.directions) = members / norm;
  }
}

Flags WorkingSets::tight_rows(const Surveyed& at) const {
  return at.residuals.abs() <= kTied * whole_.residual_terms(at.point.theta);
}

std::optional<Optimum> WorkingSets::solve_part(const Surveyed& start, const Approach& approach) {
  const Subproblem part(model_, whole_, working_rows(), positions_of(has_column_), start.point,
                        start.pull);
  Point first = part.part_of(start.point);
  if (approach.is_cold) {
    first.multipliers.setZero();
    first.directions.setZero();
  }
  CentralPath path(part, std::move(first), approach);
  const Candidate found = path.run(monitor_);
  factorisations_ += path.factorisations();
  if (!(found.error < kCertified)) return {};

  Point point = start.point;
  part.store(found.point, point);
  Optimum optimum{survey(std::move(point)), {}, {}};
  optimum.is_tight = tight_rows(optimum);
  optimum.is_tight(part.row_list) = optimum.is_tight(part.row_list).eval() || found.is_tight;
  optimum.duality = whole_.measure(optimum.point, optimum.residuals, optimum.imbalance, kNoBound);
  return optimum;
}

std::optional<Optimum> WorkingSets::solve(Point guess, Approach approach) {
  constexpr double kExact = 1e-12;
  constexpr double kGood = 1e-9;
  // The anchor's columns make sure that the constraints can be met on the working set.
  if (model_.has_constraints()) add_support(problem_.anchor.theta);
  add_support(guess.theta);
  guess.theta = has_column_.select(guess.theta, 0);
  aim_directions(guess);
  Surveyed start = survey(std::move(guess));
  // Once a fit interpolates all rows it stays the same, and the guess is then exact.
  const Duality guessed = whole_.measure(start.point, start.residuals, start.imbalance, kOutlier);
  if (guessed.error() < kExact) return Optimum{start, tight_rows(start), guessed};
  add_unbalanced_columns(start, true);

  // These three are factors of the spread.
  constexpr double kNearer = 0.3;
  constexpr double kSlightlyWider = 1.5;
  constexpr double kWider = 8;
  std::optional<Optimum> best;
  while (true) {
    add_misplaced_rows(start);
    add_near_rows(start, approach);
    std::optional<Optimum> found = solve_part(start, approach);
    if (found && add_misplaced_rows(*found)) {
      approach.spread *= kSlightlyWider;
      continue;
    }
    if (found && add_unbalanced_columns(*found, false)) {
      start = static_cast<Surveyed&&>(*found);
      if (approach.is_cold && !approach.is_careful) approach = {kNearer * approach.spread, false};
      continue;
    }
    if (found && (!best || found->duality.error() < best->duality.error())) best = std::move(found);
    if ((best && best->duality.error() < kGood) || approach.is_careful) break;
    // Each failure leads to a start that relies less on the guess.
    approach.is_careful = approach.is_cold;
    approach.spread *= kWider;
    approach.is_cold |= approach.spread > 1;
  }
  if (!best || best->duality.error() + best->duality.doubt > kCertified ||
      best->duality.infeasibility > kFeasibility) {
    return {};
  }
  return best;
}

}  // namespace quantilepath::detail::cone
