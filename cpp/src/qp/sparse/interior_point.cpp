#include "qp/sparse/interior_point.hpp"

#include <algorithm>
#include <numeric>

#include "base/precision_failure.hpp"
#include "lp/basis/elimination.hpp"
#include "qp/solver.hpp"
#include "qp/sparse/crossover.hpp"
#include "qp/sparse/series.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

// A generous guess at the size of a constraint's multiplier. From too small a start, the method
// crawls. That of a shape is the sum of the residuals times a power of their distances.
double multiplier_scale(const Model& model, Index row) {
  const double observations = model.first_penalty;
  if (model.entries(row) < 2 || !is_series(model)) return observations;
  const RowOverPoints difference = model.design.over_points(row);
  if (!difference.is_divided_difference()) return observations;
  const std::vector<double>& points = model.design.points;
  const double width =
      points[difference.columns[difference.size - 1]] - points[*difference.columns];
  const double span = std::pow(points.back() - points.front(), difference.size - 2);
  return observations * std::max(std::abs(span * width / difference.multiple(0)), 1.0);
}

// Mehrotra's predictor-corrector method. Each bound of a multiplier has a complementary pair: the
// multiplier's slack, and the part of the row's residual that lies on that side.
class CentralPath {
 public:
  CentralPath(const Model& model, NewtonSystem& system, Real lambda)
      : model_(model), system_(system), point_(model) {
    for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
      const Real limit = lambda * price(model, row);
      if (model.entries(row) == 0 || (row < model.first_constraint && limit == 0)) continue;
      const Index term = row - model.first_penalty;
      point_.status[row] = kBasic;
      if (row < model.first_constraint) {
        pairs_.push_back({term, kLower, limit});
        pairs_.push_back({term, kUpper, limit});
      } else if (row < model.first_equality) {
        pairs_.push_back({term, kLower, point_.multipliers[term] = multiplier_scale(model, row)});
      }
    }
    Real product = 1;
    for (const Pair& pair : pairs_) product = larger(product, pair.slack);
    for (Pair& pair : pairs_) pair.part = product / pair.slack;
  }

  // The mean of the pairs' products.
  [[nodiscard]] double barrier() const { return barrier_after(0); }

  void step(Monitor& monitor) {
    constexpr double kNearBoundary = 0.995;
    factorize(monitor);
    const Vector imbalance = system_.imbalance(point_.theta, point_.multipliers);
    const double before = barrier();
    for (Pair& pair : pairs_) pair.product = 0;
    find_direction(imbalance);
    const double centring = before > 0 ? std::pow(barrier_after(longest_step()) / before, 3) : 0;
    for (Pair& pair : pairs_) {
      // Along this direction one of the two falls to zero, and the other settles (Tapia's test).
      pair.is_on_side = pair.part_change * pair.slack > pair.slack_change * pair.part;
      pair.product = centring * before - pair.slack_change * pair.part_change;
    }
    find_direction(imbalance);
    const double length = std::min(1.0, kNearBoundary * longest_step(1 / kNearBoundary));
    point_.theta += Real{length} * theta_change_;
    point_.multipliers += Real{length} * multiplier_changes_;
    for (Pair& pair : pairs_) {
      pair.slack += length * pair.slack_change;
      pair.part += length * pair.part_change;
    }
  }

  [[nodiscard]] PrimalDual guess() const {
    PrimalDual guess = point_;
    for (const Pair& pair : pairs_) {
      if (pair.is_on_side) guess.status[model_.first_penalty + pair.term] = pair.side;
    }
    return guess;
  }

 private:
  struct Pair {
    Index term;
    Status side;
    Real slack, part = 0;
    Real slack_change = 0, part_change = 0;
    Real product = 0;  // that the step aims for
    bool is_on_side = false;
  };

  void factorize(Monitor& monitor) {
    Vector stiffness = Vector::Zero(count(point_.multipliers));
    for (const Pair& pair : pairs_) stiffness[pair.term] += pair.part / pair.slack;
    for (Index term = 0; term < count(stiffness); ++term) {
      const bool takes_part = point_.status[model_.first_penalty + term] == kBasic;
      if (takes_part) stiffness[term] = 1 / (stiffness[term] + 1 / system_.kGreatestStiffness);
    }
    system_.factorize(std::move(stiffness), monitor);
  }

  void find_direction(const Vector& imbalance) {
    Vector& misses = multiplier_changes_;
    misses.resize(count(point_.multipliers));
    for (Index term = 0; term < count(misses); ++term) {
      misses[term] = residual_of(model_, model_.first_penalty + term, point_.theta);
    }
    for (Pair& pair : pairs_) {
      pair.part_change = pair.product / pair.slack;
      misses[pair.term] -= sign_of(pair.side) * pair.part_change;
    }
    theta_change_ = system_.solve(imbalance, misses);
    for (Pair& pair : pairs_) {
      pair.slack_change = -sign_of(pair.side) * multiplier_changes_[pair.term];
      pair.part_change -= pair.part + pair.part * pair.slack_change / pair.slack;
    }
  }

  [[nodiscard]] double longest_step(double length = 1) const {
    const auto keep_positive = [&length](Real value, Real change) {
      if (rounded(value) + length * rounded(change) < 0) length = -rounded(value) / rounded(change);
    };
    for (const Pair& pair : pairs_) {
      keep_positive(pair.slack, pair.slack_change);
      keep_positive(pair.part, pair.part_change);
    }
    return length;
  }

  [[nodiscard]] double barrier_after(double length) const {
    double sum = 0;
    for (const Pair& pair : pairs_) {
      sum += (rounded(pair.slack) + length * rounded(pair.slack_change)) *
             (rounded(pair.part) + length * rounded(pair.part_change));
    }
    return pairs_.empty() ? 0 : sum / count(pairs_);
  }

  const Model& model_;
  NewtonSystem& system_;
  PrimalDual point_;  // the rows that take part count as basic
  std::vector<Pair> pairs_;
  Vector theta_change_, multiplier_changes_;
};

// It tries to cross over whenever the barrier has fallen by another large factor.
PrimalDual optimum_of(const Model& model, NewtonSystem& system, Real lambda, Monitor& monitor) {
  constexpr int kPatience = 15;  // the steps within which the barrier must halve
  constexpr double kFallBetweenTries = 1e-3;
  CentralPath path(model, system, lambda);
  double next_try = 1e-9;
  double to_halve = kInfinity;
  for (int idle_steps = 0; idle_steps < kPatience; ++idle_steps) {
    monitor.look();
    path.step(monitor);
    const double barrier = path.barrier();
    if (!std::isfinite(barrier)) break;
    if (barrier < to_halve / 2) {
      to_halve = barrier;
      idle_steps = 0;
    }
    if (barrier > next_try) continue;
    PrimalDual point = path.guess();
    if (cross_over(model, system, lambda, point, monitor)) return point;
    if (barrier < 1e-6 / NewtonSystem::kGreatestStiffness) break;
    next_try = barrier * kFallBetweenTries;
  }
  throw PrecisionFailure(Cause::kStall, "the interior points do not reach the optimal face");
}

Index rank_of(const Model& model, const std::vector<Index>& rows) {
  Elimination elimination(model);
  elimination.run(rows);
  const std::vector<Index>& pivots = elimination.pivot_candidate;
  return model.columns - static_cast<Index>(std::count(pivots.begin(), pivots.end(), -1));
}

// The rank of these rows together with the observations that have weight.
Index rank_with_observations(const Model& model, std::vector<Index> rows) {
  if (is_series(model)) {
    const std::vector<Real> mass = Series(model).mass;
    if (std::find(mass.begin(), mass.end(), Real{0}) == mass.end()) return model.columns;
  }
  for (Index row = 0; row < model.first_penalty; ++row) {
    if (model.weight[row] > 0) rows.push_back(row);
  }
  return rank_of(model, rows);
}

// Gives each row the status that its residual shows, and returns those that are tight.
std::vector<Index> settle_statuses(const Model& model, Real lambda, PrimalDual& point) {
  const RowSizes sizes(model, point.theta);
  std::vector<Index> tight;
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    const Real residual = residual_of(model, row, point.theta);
    // A kink below the rounding of the data is real only if it has a cost, as at a huge lambda.
    const bool is_rounding = abs(residual) <= kRoundedEntry * sizes.of_residual(row) &&
                             abs(residual) * lambda * price(model, row) <= kRoundedData;
    if (point.status[row] == kBasic || is_rounding || sizes.looks_tied(row, residual)) {
      tight.push_back(row);
    } else {
      point.status[row] = residual > 0 ? kUpper : kLower;
    }
  }
  for (const Index row : tight) meet_unit_row(model, row, 1, point.theta);
  return tight;
}

}  // namespace

std::optional<Solution> fit_by_interior_points(const Model& model, double lambda,
                                               Monitor& monitor) {
  NewtonSystem system(model);
  if (!system.analyse()) return std::nullopt;
  // Aliased columns need naming. At lambda = 0, the penalty must choose among the optima.
  std::vector<Index> others(lambda > 0 ? end_of_terms(model) - model.first_penalty : 0);
  std::iota(others.begin(), others.end(), model.first_penalty);
  if (rank_with_observations(model, others) < model.columns) return std::nullopt;

  lambda /= squares_lambda_unit(model);
  PrimalDual point = optimum_of(model, system, lambda, monitor);
  const std::vector<Index> tight = settle_statuses(model, lambda, point);
  const Index rank = rank_with_observations(model, tight);
  // With a design, users expect a vertex, where one of two identical columns takes the whole
  // coefficient. A series that is not unique only fills a gap in its data in some other way.
  if (rank < model.columns && !is_series(model)) return std::nullopt;
  Solution solution = proved_solution(model, WeightedColumns(model), point, lambda);
  solution.df = rank - rank_of(model, tight);
  return solution;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
