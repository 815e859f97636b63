#include "qp/start.hpp"

#include <algorithm>
#include <utility>

#include "base/precision_failure.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

// A primal active-set method, which compares multipliers by their slope in lambda first.
class Descent {
 public:
  explicit Descent(Face& face) : face_(face), model_(face.model), point_(face.theta.base) {}

  std::vector<std::int64_t> run(Monitor& monitor) {
    const std::vector<Index> artificials = face_.artificial_rows();
    auto next_artificial = artificials.begin();
    for (Offset pivots = 0; pivots < most_pivots(model_); ++pivots) {
      monitor.look();
      if (!face_.is_fresh()) face_.refine();
      if (!reach_minimiser()) continue;
      if (next_artificial != artificials.end()) {
        free_artificial(*next_artificial++);
      } else if (!release_violated_row()) {
        return aliased_;
      }
    }
    throw PrecisionFailure(Cause::kStall, "the start of the path does not settle");
  }

 private:
  struct Violation {
    Index row;
    Status side;
    bool in_penalty;
    Real amount;
  };

  // Moves towards the minimiser on the face. Returns false if a row blocked the way, and has joined
  // the working set.
  bool reach_minimiser() {
    const bool lowers_penalty = largest_magnitude(face_.working.reduce(face_.pull)) >
                                slope_tolerance_ * largest_magnitude(face_.pull);
    const Vector direction = lowers_penalty ? face_.theta.slope : face_.theta.base - point_;
    const bool has_arrived = !lowers_penalty && largest_magnitude(direction) <=
                                                    kSquaresNoise * largest_magnitude(point_);
    const Block block = has_arrived
                            ? Block{-1, 1}
                            : face_.first_block(point_, direction, lowers_penalty ? kInfinity : 1);
    if (block.step == kInfinity)
      throw PrecisionFailure(Cause::kUnproved, "the least penalty could not be confirmed");
    point_ += block.step * direction;
    flush_to_zero(model_, point_);
    if (block.row >= 0) {
      stalls_ = block.step > 0 ? 0 : stalls_ + 1;
      face_.bind(block.row);
      return false;
    }
    face_.theta.slope.setZero();
    face_.residual.slope.setZero();
    return true;
  }

  // Follows a flat edge to the first row that it meets, if there is one.
  bool slide(const Edge& edge, Status side) {
    const Vector direction = Real(-side) * edge.direction;
    const Block block = face_.first_block_outside(point_, direction, edge.uncertainty);
    if (block.row < 0) return false;
    point_ += block.step * direction;
    ++stalls_;
    face_.swap(edge, side, block.row);
    face_.theta.base = point_;
    return true;
  }

  void free_artificial(Index row) {
    const Edge edge = face_.edge(row);
    if (!edge.is_flat) return face_.release(edge, kUpper);
    const Status downhill = edge.direction.dot(face_.pull) > 0 ? kLower : kUpper;
    if (slide(edge, downhill) || slide(edge, opposite(downhill))) return;
    aliased_.push_back(edge.column);
    point_ -= point_[edge.column] * edge.direction;
    point_[edge.column] = 0;
    face_.theta.base = point_;
  }

  bool release_violated_row() {
    const Line multipliers = face_.multipliers();
    const double noise = face_.multiplier_noise();
    const double largest_pull = largest_magnitude(face_.pull);
    std::vector<Violation> violations;
    for (Index row = model_.first_penalty; row < end_of_terms(model_); ++row) {
      if (face_.status[row] != kBasic) continue;
      const Index at = face_.working.position(row);
      const double flat = slope_tolerance_ * (price(model_, row) + largest_pull);
      for (const Status side : {kLower, kUpper}) {
        if (!has_bound(model_, row, side)) continue;
        const Real slope = side * multipliers.slope[at] - price(model_, row);
        const Real base = side * multipliers.base[at];
        if (slope > flat) {
          violations.push_back({row, side, true, slope});
        } else if (slope >= -flat && base > noise) {
          violations.push_back({row, side, false, base});
        }
      }
    }
    // The largest violation is the fastest choice, but only the least index (Bland's rule) rules
    // out cycling.
    constexpr Index kMostStalls = 20;
    std::sort(violations.begin(), violations.end(), [this](const auto& a, const auto& b) {
      if (a.in_penalty != b.in_penalty) return a.in_penalty;
      if (stalls_ < kMostStalls && a.amount != b.amount) return a.amount > b.amount;
      return a.row < b.row;
    });
    for (const Violation& violation : violations) {
      const Edge edge = face_.edge(violation.row);
      if (violation.in_penalty && edge.is_flat) {
        if (slide(edge, violation.side)) return true;
      } else if (violation.in_penalty || face_.descends(edge, violation.side)) {
        face_.release(edge, violation.side);
        return true;
      }
    }
    return false;
  }

  Face& face_;
  const Model& model_;
  const double slope_tolerance_ = at_least_data_rounding(model_, kTolerance.flat_slope);
  Vector point_;      // always feasible
  Index stalls_ = 0;  // rows that have joined since the point last moved
  std::vector<std::int64_t> aliased_;
};

}  // namespace

Face least_penalty_point(const Model& model, const WeightedColumns& observations,
                         const Solution* vertex) {
  Vector point = Vector::Zero(model.columns);
  std::vector<Status> status(model.rows, kIdle);
  std::fill(status.begin() + model.first_constraint, status.begin() + model.first_equality, kLower);
  if (vertex != nullptr) {
    for (Index column = 0; column < model.shape.features; ++column) {
      point[column] = vertex->coef[column] / model.coefficient_unit(column);
    }
    for (Index row = model.first_penalty; row < model.first_constraint; ++row) {
      status[row] = residual_of(model, row, point) > 0 ? kUpper : kLower;
    }
    for (const std::int64_t row : vertex->zero_penalty_rows) {
      status[model.first_penalty + row] = kIdle;
    }
  }
  std::vector<Index> tight;
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    if (status[row] == kIdle) tight.push_back(row);
  }
  WorkingSet working(model, tight);
  working.spread_artificials();
  return {model, observations, point, std::move(status), std::move(working)};
}

Face restored_face(const Model& model, const WeightedColumns& observations,
                   std::vector<Status> status, const Vector& point,
                   const std::vector<std::int64_t>& aliased, Monitor& monitor) {
  const std::vector<Index> rows = basic_rows(status);
  WorkingSet working(model, rows);
  const auto is_basic = [&status](Index row) { return status[row] == kBasic; };
  if (!std::all_of(working.rows().begin(), working.rows().end(), is_basic)) {
    throw PrecisionFailure(Cause::kSingularBasis, "the working set is singular");
  }
  std::replace(status.begin(), status.end(), kBasic, kIdle);
  Face face(model, observations, point, std::move(status), std::move(working));
  for (const Index row : rows) {
    const Index column = row - model.first_artificial;
    if (column < 0 || std::find(aliased.begin(), aliased.end(), column) != aliased.end()) continue;
    monitor.look();
    const Edge edge = face.edge(row);
    if (!edge.is_flat) face.release(edge, kUpper);
  }
  face.refine();
  face.refine();  // the first step may have been a long one
  return face;
}

std::vector<std::int64_t> optimise_at_infinity(Face& face, Monitor& monitor) {
  return Descent(face).run(monitor);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
