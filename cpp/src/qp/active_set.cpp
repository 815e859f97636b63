#include "qp/active_set.hpp"

#include <algorithm>
#include <utility>

#include "base/precision_failure.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

constexpr double kSolvedDecrement = 1e-10;  // of the root of the objective
// A slope of this fraction of its terms is never neglected, however steep a ridge makes the face.
constexpr double kNegligibleSlope = 1e-9;

Vector theta_at(const Model& model, const Returned& start) {
  Vector theta(model.columns);
  for (Index column = 0; column < model.shape.features; ++column) {
    theta[column] = start.coef[column] / model.coefficient_unit(column);
  }
  if (model.has_intercept) {
    theta[model.columns - 1] =
        (start.intercept - user_intercept(model, start.coef, 0, 0)) / model.response_unit;
  }
  return theta;
}

// The rows that are tight at a feasible point, as a face that is only that point.
std::unique_ptr<CurvedFace> face_at(const Model& model, const WeightedColumns& observations,
                                    const Vector& theta) {
  const RowSizes sizes(model, theta);
  std::vector<Status> status(model.rows, kIdle);
  std::vector<Index> tight;
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    const Real residual = residual_of(model, row, theta);
    const Status side = residual > 0 ? kUpper : kLower;
    if (has_bound(model, row, side) &&
        abs(residual) > kDoubleTolerances.squares_tie * sizes.of_residual(row)) {
      status[row] = side;
    } else if (row >= model.first_constraint && row < model.first_equality &&
               model.entries(row) > 1) {
      status[row] =
          kLower;  // it may repeat a penalty's row but for rounding, so it joins on demand
    } else {
      tight.push_back(row);
    }
  }
  WorkingSet working(model, tight);
  working.spread_artificials();
  return std::make_unique<CurvedFace>(model, observations, std::move(status), std::move(working));
}

bool is_unfinished(const Edge& edge) { return edge.is_delicate && edge.fitted.size() == 0; }

}  // namespace

ActiveSet::ActiveSet(const Model& problem, smooth::Loss loss, const Returned& start)
    : model(problem),
      observations(model),
      point(model, observations, loss, theta_at(model, start)) {}

void ActiveSet::set_lambda(double value) {
  // A ridge gives curvature to directions that are flat without it.
  const bool needs_face = !face || (has_ridge() && (value == 0) != (lambda == 0));
  lambda = value;
  needs_face ? span_face() : measure();
}

// Makes the face of the present point, and frees its artificial rows.
void ActiveSet::span_face() {
  face = face_at(model, observations, point.theta);
  recompute();
  renew_hessian();
  if (lambda > 0) aliased.clear();
  const std::vector<Index> rows = face->artificial_rows();
  face->expect(rows, monitor);
  for (const Index row : rows) {
    monitor.tick();
    Edge edge = face->quick_edge(row);
    if (is_unfinished(edge)) face->orthogonalise(edge);
    if (!edge.is_flat) {
      face->append(edge, kUpper);
      continue;
    }
    // The ridge has chosen this value, which stays unless a constraint comes to need it changed.
    if (has_ridge() && lambda == 0) continue;
    const Status downhill = edge.direction.dot(face->pull) > 0 ? kLower : kUpper;
    if (slide(edge, downhill) || slide(edge, opposite(downhill))) continue;
    aliased.push_back(edge.column);
    point.theta -= point.theta[edge.column] / edge.direction[edge.column] * edge.direction;
    point.theta[edge.column] = 0;
    is_exact = false;
  }
}

void ActiveSet::recompute() {
  face->pull = pull_of(model, face->status);
  face->working.settle(point.theta, 1);
  point.recompute();
  point.correlate();
  is_exact = is_fully_correlated_ = true;
  measure();
}

// Sets the tolerances, which follow the objective.
void ActiveSet::measure() {
  const double steepest = largest_magnitude(point.loss.curvature);
  const double noise = kSquaresNoise * observations.term_size(point.theta);
  root_objective = std::sqrt(point.loss.value() + lambda * penalty());
  tolerance = kSolvedDecrement * root_objective + std::sqrt(steepest) * noise;
  residual_norm_ = rounded(point.loss.residual.norm());
  negligible_slope =
      (kNegligibleSlope * residual_norm_ + steepest * noise) * observations.norms.maxCoeff();
}

void ActiveSet::renew_hessian() {
  // A direction that moves only rows without curvature must not be taken for a flat one.
  constexpr double kFlattestRow = kPrecision == kStandard   ? 1e-12
                                  : kPrecision == kExtended ? 1e-24
                                                            : 1e-40;
  const Vector& rows = point.loss.curvature;
  face->refactor(
      {rows.cwiseMax(Real{kFlattestRow * largest_magnitude(rows)}), Real{lambda} * point.ridge},
      monitor);
  measure();
}

double ActiveSet::penalty() const {
  const RowSizes sizes(model, point.theta);
  double sum = rounded(point.half_ridge());
  for (const Index row : face->loose) {
    const Real residual = residual_of(model, row, point.theta);
    if (!sizes.looks_tied(row, residual)) sum += price(model, row) * abs(rounded(residual));
  }
  return sum;
}

Vector ActiveSet::descent() const { return point.descent(lambda) + Real{lambda} * face->pull; }

void ActiveSet::move(const Vector& direction, double fall) {
  // A unit row's rate is one entry of the direction, and no cancellation can have caused it.
  const double least_rate = face->working.is_diagonal() ? 0 : kSquaresTie;
  const Block block = face->first_block(point.theta, direction, kInfinity, least_rate);
  if (block.step > 0) {
    const Real step = point.search_line(direction, lambda, fall, block.step);
    if (!std::isfinite(rounded(step)))
      throw PrecisionFailure(Cause::kUnblockedStep, "a Newton step has no end");
    is_exact = false;
    is_fully_correlated_ = !face->working.is_diagonal();
    is_fully_correlated_ ? point.correlate() : point.correlate(face->working.free_columns());
    stalls_ = 0;
    if (step < block.step) return;
  }
  face->drop_direction(block.row);
  arrive_at(block.row);
}

void ActiveSet::arrive_at(Index row) {
  meet_unit_row(model, row, 1, point.theta);
  if (!has_ridge()) flush_to_zero(model, point.theta);
  is_exact = false;
  ++pivots;
}

// Follows a flat edge to the first row that it meets, if there is one.
bool ActiveSet::slide(const Edge& edge, Status side) {
  const Vector direction = Real(-side) * edge.direction;
  const Block block = face->first_block_outside(point.theta, direction, edge.uncertainty);
  if (block.row < 0) return false;
  point.theta += block.step * direction;
  face->exchange_direction(edge, side, block.row);
  arrive_at(block.row);
  return true;
}

bool ActiveSet::can_leave(Index row, Status side) const {
  return model.is_artificial(row) ? has_ridge() && lambda == 0 : has_bound(model, row, side);
}

// The held rows whose multipliers are beyond this share of their bounds, or within `doubt` of it.
// The largest excess is the fastest choice, but only the least index (Bland's rule) rules out
// cycling.
std::vector<ActiveSet::Violation> ActiveSet::violations(double share, double doubt, bool by_index) {
  const Vector multipliers = face->working.solve_transposed_for(-descent());
  std::vector<Violation> found;
  for (const Index row : face->held_rows()) {
    const double value = rounded(multipliers[face->working.position(row)]);
    const Status side = value > 0 && can_leave(row, kUpper) ? kUpper : kLower;
    const double excess = side * value - share * lambda * price(model, row);
    if (excess > -doubt && can_leave(row, side)) found.push_back({row, side, excess});
  }
  std::sort(found.begin(), found.end(), [by_index](const auto& a, const auto& b) {
    return by_index || a.excess == b.excess ? a.row < b.row : a.excess > b.excess;
  });
  return found;
}

// The rate at which the objective falls along an edge, or 0 if that may be rounding. An edge is
// conjugate to the face, so the rate is the one that will remain once the face is solved.
double ActiveSet::fall_along(const Edge& edge, Status side) const {
  const Vector sizes = edge.direction.cwiseAbs();
  const Real cost = lambda * price(model, edge.row) * abs(dot(model, edge.row, edge.direction));
  const Real of_penalty = cost + lambda * sizes.dot(face->pull.cwiseAbs());
  Real fall = -cost;
  Real noise = kSquaresNoise * of_penalty;
  if (edge.is_flat) {
    fall -= side * lambda * edge.direction.dot(face->pull);
    noise = std::max(kTolerance.flat_slope, edge.uncertainty) * of_penalty;
  } else {
    fall -= side * edge.direction.dot(descent());
    noise += kSquaresNoise * residual_norm_ * observations.norms.dot(sizes.cast<double>());
  }
  return fall > noise ? rounded(fall) : 0;
}

bool ActiveSet::release_violated_rows(bool is_solved) {
  constexpr Index kMostStalls = 20;
  constexpr Index kSmallestBatch = 16;
  const bool may_cycle = ++stalls_ > kMostStalls;
  if (!is_fully_correlated_) {
    // A row that was far from its bound when last seen can wait until the face is solved.
    constexpr double kNearBound = 0.8;
    std::vector<Index> columns;
    for (const Violation& suspect : violations(kNearBound, 0, true)) {
      columns.push_back(face->working.position(suspect.row));
    }
    point.correlate(columns);
  }
  // A multiplier is only as accurate as the face is solved. A column that nearly repeats the free
  // ones has an excess below that error, and may yet gain much. Its edge tells, and on which side.
  const double doubt = is_solved ? tolerance * observations.norms.maxCoeff() : 0;
  const std::vector<Violation> all = violations(1, doubt, may_cycle);
  const Index batch = may_cycle ? 1 : std::max(kSmallestBatch, face->working.dimension() / 2);
  const Offset before = pivots;
  for (Index begin = 0; begin < count(all) && pivots == before; begin += batch) {
    std::vector<Index> rows;
    for (Index k = begin; k < std::min(begin + batch, count(all)); ++k) rows.push_back(all[k].row);
    face->expect(rows, monitor);
    for (Index k = begin; k < begin + count(rows); ++k) {
      monitor.tick();
      auto [row, side, excess] = all[k];
      Edge edge = face->quick_edge(row);
      if (is_solved && can_leave(row, kUpper) && fall_along(edge, side) == 0) side = opposite(side);
      if (is_unfinished(edge)) {
        if (!is_solved || fall_along(edge, side) == 0) continue;
        face->orthogonalise(edge);
      }
      const double fall = fall_along(edge, side);
      if (edge.is_flat) {
        if (is_solved && pivots == before && fall > 0 && slide(edge, side)) return true;
      } else if (fall > tolerance || (fall > 0 && excess > 2 * negligible_slope)) {
        face->append(edge, side);
        ++pivots;
      }
    }
    if (!is_solved) break;
  }
  return pivots > before;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
