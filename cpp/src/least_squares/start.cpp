#include "least_squares/start.hpp"

#include <algorithm>
#include <utility>

#include "numeric/trouble.hpp"

namespace quantilepath::detail::standard::squares {
namespace {

// A primal active-set method, which compares multipliers by their slope in lambda first.
class Descent {
 public:
  explicit Descent(Face& face) : face_(face), model_(face.model), point_(face.theta.base) {}

  std::vector<std::int64_t> run(Monitor& monitor) {
    // The intercept goes first, so that it is never the one left aliased.
    std::vector<Index> anchors;
    for (const Index row : face_.working.rows()) {
      if (model_.is_anchor(row)) anchors.push_back(row);
    }
    std::sort(anchors.rbegin(), anchors.rend());
    if (model_.has_intercept) std::rotate(anchors.begin(), anchors.begin() + 1, anchors.end());

    for (Offset pivots = 0; pivots < most_pivots(model_); ++pivots) {
      monitor.look();
      if (!face_.is_fresh()) face_.refine();
      if (!reach_minimiser()) continue;
      if (!anchors.empty()) {
        free_anchor(anchors.back());
        anchors.pop_back();
      } else if (!release_violated_row()) {
        return aliased_;
      }
    }
    throw Trouble("the start of the path does not settle");
  }

 private:
  struct Block {
    Index row;
    double step;
  };
  struct Violation {
    Index row;
    Status side;
    bool in_penalty;
    double amount;
  };

  // The first row that a move of the point meets; of several, the one of least index.
  Block first_block(const Vector& direction, double longest, bool within_face) {
    const RowSizes sizes(model_, point_);
    const RowSizes rates(model_, direction);
    Block block{-1, longest};
    for (const Index row : face_.loose) {
      const Status side = face_.status[row];
      const double rate = dot(model_, row, direction);
      if (abs(rate) <= kSquaresTie * rates.of_product(row)) continue;
      if (side != kIdle && side * rate < 0) continue;
      const double residual = residual_of(model_, row, point_);
      const bool is_tied = side == kIdle || sizes.is_tied(row, residual);
      const double step = is_tied ? 0 : std::max(residual / rate, 0.0);
      if (step < block.step && (!within_face || face_.can_move(row))) block = {row, step};
    }
    return block;
  }

  // Returns false if a row was met on the way, and bound.
  bool reach_minimiser() {
    const bool lowers_penalty = largest_magnitude(face_.working.reduce(face_.pull)) >
                                kTolerance.flat_slope * largest_magnitude(face_.pull);
    const Vector direction = lowers_penalty ? face_.theta.slope : face_.theta.base - point_;
    const bool has_arrived = !lowers_penalty && largest_magnitude(direction) <=
                                                    kSquaresNoise * largest_magnitude(point_);
    const Block block =
        has_arrived ? Block{-1, 1} : first_block(direction, lowers_penalty ? kInfinity : 1, true);
    if (block.step == kInfinity) throw Trouble("the least penalty could not be confirmed");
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
    const Vector direction = -side * edge.direction;
    const Block block = first_block(direction, kInfinity, false);
    if (block.row < 0) return false;
    point_ += block.step * direction;
    ++stalls_;
    face_.swap(edge, side, block.row);
    face_.theta.base = point_;
    return true;
  }

  void free_anchor(Index row) {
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
      const double flat = kTolerance.flat_slope * (price(model_, row) + largest_pull);
      for (const Status side : {kLower, kUpper}) {
        if (!has_bound(model_, row, side)) continue;
        const double slope = side * multipliers.slope[at] - price(model_, row);
        const double base = side * multipliers.base[at];
        if (slope > flat) {
          violations.push_back({row, side, true, slope});
        } else if (slope >= -flat && base > noise) {
          violations.push_back({row, side, false, base});
        }
      }
    }
    // The largest violation is the fastest choice, but only the least index rules out cycles.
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
  Vector point_;      // always feasible
  Index stalls_ = 0;  // rows bound since the point last moved
  std::vector<std::int64_t> aliased_;
};

}  // namespace

Face least_penalty_point(const Problem& problem, const Model& model, const Design& design,
                         const Progress& progress) {
  Vector point = Vector::Zero(model.columns);
  std::vector<Status> status(model.rows, kIdle);
  std::fill(status.begin() + model.first_constraint, status.begin() + model.first_equality, kLower);
  const auto excludes_zero = [](double target) { return target > 0; };
  if (std::any_of(model.target.begin() + model.first_constraint, model.target.end(),
                  excludes_zero)) {
    const Solution vertex = fit(problem, {kInfinity, {}, 0, progress});
    for (Index column = 0; column < model.shape.features; ++column) {
      point[column] = vertex.coef[column] / model.coefficient_unit(column);
    }
    for (Index row = model.first_penalty; row < model.first_constraint; ++row) {
      status[row] = residual_of(model, row, point) > 0 ? kUpper : kLower;
    }
    for (const std::int64_t row : vertex.zero_penalty_rows) {
      status[model.first_penalty + row] = kIdle;
    }
  }
  return {model, design, point, std::move(status)};
}

std::vector<std::int64_t> optimise_at_infinity(Face& face, Monitor& monitor) {
  return Descent(face).run(monitor);
}

}  // namespace quantilepath::detail::standard::squares
