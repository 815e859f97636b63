#include "cone/central_path.hpp"

#include <cmath>

namespace quantilepath::detail::cone {
namespace {

// The positive x with x y = product and x - stiffness * y = difference.
double smoothed_part(double difference, double product, double stiffness) {
  const double root = std::sqrt(difference * difference + 4 * stiffness * product);
  return difference > 0 ? (difference + root) / 2 : 2 * stiffness * product / (root - difference);
}

// The fastest relative fall among some positive values.
double fastest_fall(const Array& changes, const Array& values) {
  return values.size() == 0 ? 0 : -(changes / values).minCoeff();
}

// Under the hinge loss, or between inequalities, the optima can run to infinity along a column that
// no norm holds, and the barrier would follow them. So it has the further term tether * theta^2
// / 2.
Array tether_of(const Subproblem& part, bool is_careful) {
  const double reach = is_careful ? 1e5 : 10;
  Array tether = (reach * part.column_units).square().inverse();
  tether(part.groups.indices).setZero();
  return tether;
}

}  // namespace

CentralPath::CentralPath(const Subproblem& part, Point start, const Approach& approach)
    : part_(part),
      approach_(approach),
      newton_(part, approach.is_careful),
      point_(std::move(start)),
      residuals_(part.residuals(point_.theta)),
      tether_(tether_of(part, approach.is_careful)) {
  // The start takes the residuals to move by the spread while the multipliers move by `travel`. It
  // keeps the multipliers this share of that from their bounds, and the groups' slacks at least at
  // about kSlack. A start nearer to the edge takes more steps, not fewer.
  constexpr double kRoom = 0.5;
  constexpr double kSlack = 0.05;
  constexpr double kTravel = 1.3;
  const double travel =
      approach.is_cold ? part.typical_weight / 2 : kTravel * part.typical_multiplier(point_);
  double product = approach.spread * travel;
  if (approach.is_cold) product = std::max(product, 2 * size() / pair_count());
  const double stiffness = product / (travel * travel);
  product *= kRoom * kRoom;
  centre_rows(product, stiffness);
  centre_groups(product, product / (kSlack * kSlack));
  gap_ = product * (2 * part.rows() + part.groups.lines());
}

// Moves each row to the nearest point at which both of its products are the given one. A stiffness
// is the change in a residual that counts as much as a unit change in a multiplier.
void CentralPath::centre_rows(double product, double typical_stiffness) {
  pairs_.above.resize(part_.rows());
  pairs_.below.resize(part_.rows());
  for (Index row = 0; row < part_.rows(); ++row) {
    const double stiffness = typical_stiffness * part_.row_units[row] * part_.row_units[row];
    const double lower = part_.boxes.lower[row];
    const double upper = part_.boxes.upper[row];
    double& multiplier = point_.multipliers[row];
    const double pushed = multiplier + residuals_[row] / stiffness;
    const double middle = (lower + upper) / 2;
    const double side = pushed > middle ? 1 : -1;
    const double bound = side > 0 ? upper : lower;
    const double size = smoothed_part(side * stiffness * (pushed - bound), product, stiffness);
    const double room = std::min(product / size, (upper - lower) / 2);
    // Of two ways to the same number, this takes the one that does not cancel.
    multiplier = room == (upper - lower) / 2 && upper < kNoBound ? middle
                 : room < size / stiffness                       ? bound - side * room
                                                                 : pushed - side * size / stiffness;
    pairs_.above[row] = side > 0 ? room : upper - lower - room;
    pairs_.below[row] = side > 0 ? upper - lower - room : room;
  }
  pairs_.positive = product / pairs_.above;
  pairs_.negative = product / pairs_.below;
}

// Likewise for the groups, whose directions become a blend of their own and those of theta.
void CentralPath::centre_groups(double product, double stiffness) {
  const SparseMatrix& groups = part_.groups;
  const Array values = member_values(groups, point_.theta);
  pairs_.slacks.resize(groups.lines());
  for (Index group = 0; group < groups.lines(); ++group) {
    const auto members = members_of(groups, group, values);
    auto direction = members_of(groups, group, point_.directions);
    const double slack = (1 - direction.square().sum()) / 2;
    const double length =
        smoothed_part(members.matrix().norm() - stiffness * slack, product, stiffness);
    pairs_.slacks[group] = std::min(product / length, 0.5);
    direction = members + stiffness * direction;
    const double norm = direction.matrix().norm();
    if (norm > 0) direction *= std::sqrt(1 - 2 * pairs_.slacks[group]) / norm;
  }
  pairs_.lengths = product / pairs_.slacks;
}

// The size of the objective's parts.
double CentralPath::size() const {
  const Array residuals = without_rounding(residuals_, part_.residual_terms(point_.theta));
  return part_.measure(point_, residuals, Vector::Zero(part_.columns()), kOutlier).size;
}

double CentralPath::gap_after(const Move& move, double fraction) const {
  const auto products = [&](Array Pairs::* first, Array Pairs::* second) {
    return ((pairs_.*first + fraction * move.pairs.*first) *
            (pairs_.*second + fraction * move.pairs.*second))
        .sum();
  };
  return products(&Pairs::positive, &Pairs::above) + products(&Pairs::negative, &Pairs::below) +
         products(&Pairs::lengths, &Pairs::slacks);
}

// Equalities would be rigid, and free columns flat. Each gets the compliance or the curvature that
// a distant bound would give it. The bound is nearer on the side that the equations invert.
Linearisation CentralPath::linearise(double product) const {
  constexpr double kNear = 10;
  const double distant = approach_.is_careful ? 1e7 : 1e3;
  const bool inverts_curvature = newton_.inverts_curvature();
  const Array multipliers = point_.multipliers.abs().max(part_.typical_weight / part_.row_units);
  const Array theta = point_.theta.array().abs().max(part_.column_units);
  return {pairs_.positive / pairs_.above + pairs_.negative / pairs_.below +
              product / ((inverts_curvature ? distant : kNear) * multipliers).square(),
          part_.ridge + product * tether_ +
              product / ((inverts_curvature ? kNear : distant) * theta).square(),
          pairs_.lengths, pairs_.slacks, point_.directions};
}

// The step that aims at `product` for every pair. It makes up for the predictor's terms of second
// order, if there is one.
CentralPath::Move CentralPath::newton(double product, const Move* predictor) {
  const SparseMatrix& groups = part_.groups;
  Array positive = Array::Constant(part_.rows(), product);
  Array negative = positive;
  Array products = product - pairs_.lengths * pairs_.slacks;
  if (predictor != nullptr) {
    positive -= predictor->pairs.positive * predictor->pairs.above;
    negative -= predictor->pairs.negative * predictor->pairs.below;
    products -= predictor->pairs.lengths * predictor->pairs.slacks;
  }
  positive /= pairs_.above;
  negative /= pairs_.below;
  Newton::Errors errors{imbalance_ - (product * tether_ * point_.theta.array()).matrix(),
                        residuals_ - positive + negative, member_values(groups, point_.theta),
                        products};
  for (Index group = 0; group < groups.lines(); ++group) {
    const auto direction = members_of(groups, group, point_.directions);
    auto misalignment = members_of(groups, group, errors.misalignments);
    misalignment -= pairs_.lengths[group] * direction;
    double wanted_slack = (1 - direction.square().sum()) / 2;
    if (predictor != nullptr && !approach_.is_careful) {
      const auto turn = members_of(groups, group, predictor->point.directions);
      misalignment -= predictor->pairs.lengths[group] * turn;
      wanted_slack -= turn.square().sum() / 2;
    }
    errors.products[group] -= pairs_.lengths[group] * (wanted_slack - pairs_.slacks[group]);
  }

  Newton::Step step = newton_.step(std::move(errors));
  const Array& change = step.multipliers;
  Pairs changes{positive + pairs_.positive * (change / pairs_.above - 1),
                negative - pairs_.negative * (change / pairs_.below + 1),
                -change,
                change,
                step.lengths,
                (products - pairs_.slacks * step.lengths) / pairs_.lengths};
  double fall = 1 / kNoBound;
  for (const auto member : kPairMembers) {
    fall = std::max(fall, fastest_fall(changes.*member, pairs_.*member));
  }
  return {static_cast<Point&&>(step), std::move(changes), 1 / fall};
}

// Returns false if the step has failed.
bool CentralPath::step(Monitor& monitor) {
  const double product = gap_ / pair_count();
  imbalance_ = part_.imbalance(point_);
  newton_.factorize(linearise(product), monitor);
  Move predictor = newton(0, nullptr);
  const double predicted = std::min(predictor.reach, 1.0);
  const double centring = std::pow(std::min(gap_after(predictor, predicted) / gap_, 1.0), 3);
  Move move = newton(centring * product, &predictor);
  constexpr double kShort = 0.1;
  constexpr double kCentring = 0.3;
  // Far from the path, the predictor's terms of second order can mislead.
  if (move.reach < std::max(predicted / 2, kShort)) {
    Move plain = newton(std::max(centring, kCentring) * product, nullptr);
    if (plain.reach > move.reach) move = std::move(plain);
  }
  // How much of the way to the edge a step goes.
  const double share = approach_.is_careful ? 0.9 : std::clamp(1 - 10 * centring, 0.99, 0.999);
  const double fraction = std::min(share * move.reach, 1.0);
  gap_ = gap_after(move, fraction);
  if (!std::isfinite(gap_ + move.point.theta.sum())) return false;
  take(move, fraction);
  return true;
}

void CentralPath::take(const Move& move, double fraction) {
  Pairs kept;
  for (const auto member : kPairMembers) {
    kept.*member = 1 + fraction * move.pairs.*member / pairs_.*member;
    pairs_.*member *= kept.*member;
  }
  point_.theta += fraction * move.point.theta;
  point_.multipliers += fraction * move.point.multipliers;
  point_.directions += fraction * move.point.directions;
  residuals_ = part_.residuals(point_.theta);
  guess_face(kept);
}

// Near the optimum a step keeps little of one number of each pair, and most of the other.
void CentralPath::guess_face(const Pairs& kept) {
  // If both numbers fall alike, both are zero at the optimum, and the zero is worth having exactly.
  constexpr double kClear = 1.3;
  constexpr double kBias = 1.5;
  const Array rows = kept.positive.max(kept.negative) / kept.above.min(kept.below);
  const Array groups = kept.lengths / kept.slacks;
  // The pairs of a row or a group that costs next to nothing fall with the gap, wherever it stands.
  const double product = gap_ / pair_count();
  constexpr double kRoots = 100;
  const double small = kRoots * std::sqrt(product / part_.typical_multiplier(point_));
  const Array members = (point_.theta.array().abs() / part_.column_units)(part_.groups.indices);
  face_ = {(rows < kBias && residuals_.abs() < small * part_.row_units) ||
               part_.boxes.lower <= -kNoBound,
           groups < kBias};
  for (Index group = 0; group < part_.groups.lines(); ++group) {
    face_.is_zero[group] &= members_of(part_.groups, group, members).maxCoeff() < small;
  }
  unclear_ =
      (rows.max(rows.inverse()) < kClear).count() + (groups.max(groups.inverse()) < kClear).count();
}

Candidate CentralPath::try_face(Monitor& monitor) {
  Point point = point_;
  for (Index row = 0; row < part_.rows(); ++row) {
    if (face_.is_tight[row]) continue;
    point.multipliers[row] =
        part_.boxes.on_side(row, pairs_.positive[row] - pairs_.negative[row], 0);
  }
  return solve_on_face(part_, face_, std::move(point), newton_, monitor);
}

Candidate CentralPath::run(Monitor& monitor) {
  constexpr double kProved = 1e-11;
  constexpr double kWorse = 0.01;  // a point that was only rounded has less accurate coefficients
  // These three are gaps, relative to the size of the objective.
  constexpr double kNear = 1e-4;       // a face is tried if it is clear
  constexpr double kVeryNear = 1e-10;  // it is tried even if not
  constexpr double kExhausted = 1e-16;
  const int most_steps = approach_.is_cold ? 200 : 40;
  const Vector start = point_.theta;
  // A subproblem has no minimum if it lacks rows that it needs, or if the problem has none.
  const double farthest = approach_.is_cold ? 1e15 : 1e3 * approach_.spread;
  Candidate best;
  for (int steps = 0; steps < most_steps && step(monitor); ++steps) {
    if ((point_.theta - start).lpNorm<Eigen::Infinity>() > farthest) break;
    const double left = gap_ / size();
    if (left > (unclear_ == 0 ? kNear : kVeryNear)) continue;
    Candidate candidate = try_face(monitor);
    if (candidate.error < best.error) best = std::move(candidate);
    if (best.error > kProved && left < kVeryNear) {
      candidate = rounded_to_face(part_, face_, point_);
      if (candidate.error < kWorse * best.error) best = std::move(candidate);
    }
    if (best.error < kProved || left < kExhausted) break;
  }
  return best;
}

}  // namespace quantilepath::detail::cone
