#include "least_squares/events.hpp"

#include <algorithm>
#include <numeric>

namespace quantilepath::detail::standard::squares {
namespace {

// Where a violation of `excess` at lambda = 0, which shrinks at `rate`, is gone.
double crossing(double excess, double rate) { return rate > 0 ? excess / rate : kInfinity; }

}  // namespace

EventSearch::EventSearch(Face& face)
    : face_(face), model_(face.model), terms_(end_of_terms(model_) - model_.first_penalty) {
  std::iota(terms_.begin(), terms_.end(), model_.first_penalty);
  if (face.working.is_diagonal() && face.design.is_dense())
    screen_ = std::make_unique<Screen>(face);
}

Event EventSearch::leaving(Index row, const Line& multipliers, double noise) const {
  const Index at = face_.working.position(row);
  const auto exactly = [&](const Vector& residual, double pull) {
    return -(face_.design.correlation(at, residual) + pull) /
           model_.sparse.values[model_.begin(row)];
  };
  const double base = screen_ ? exactly(face_.residual.base, 0) : multipliers.base[at];
  const Status side = base > 0 ? kUpper : kLower;
  if (abs(base) <= noise || !has_bound(model_, row, side)) return {0};
  const double slope =
      screen_ ? exactly(face_.residual.slope, face_.pull[at]) : multipliers.slope[at];
  return {crossing(abs(base), price(model_, row) - side * slope), row, side};
}

Event EventSearch::joining(Index row, const RowSizes& sizes) const {
  const Status side = face_.status[row];
  const double base = residual_of(model_, row, face_.theta.base);
  const double excess = side == kIdle ? abs(base) : -side * base;
  if (excess <= 0 || excess <= kSquaresNoise * sizes.of_residual(row)) return {0};
  const double rate = side == kIdle ? 0 : -side * dot(model_, row, face_.theta.slope);
  return {crossing(excess, rate), row, kBasic};
}

Event EventSearch::first_among(const std::vector<Index>& rows, double lambda, double stop) {
  const RowSizes sizes(model_, face_.theta.base);
  const double noise = face_.multiplier_noise();
  const Line multipliers = screen_ ? Line{} : face_.multipliers();
  Event first{stop};
  for (const Index row : rows) {
    const bool is_working = face_.status[row] == kBasic;
    const Event event = is_working ? leaving(row, multipliers, noise) : joining(row, sizes);
    if (!(event.lambda > first.lambda) || (!is_working && !face_.can_move(row)) ||
        std::find(dismissed_.begin(), dismissed_.end(), row) != dismissed_.end()) {
      continue;
    }
    if (event.lambda >= lambda * (1 - kSameParameter)) return {lambda, row, event.status};
    first = event;
  }
  return first;
}

Event EventSearch::next(double lambda, double stop) {
  // The nearer the horizon, the fewer rows the screen lets through.
  constexpr double kShortestStep = 1e-4;
  constexpr double kWidening = 3;
  constexpr double kLongestLook = 0.9;
  if (screen_ && lambda > 0 && lambda < kInfinity) {
    double look = usual_step_;
    while (look * kWidening < kLongestLook) {
      look *= kWidening;
      const double horizon = std::max(stop, lambda * (1 - look));
      const Event event = first_among(screen_->suspects(horizon), lambda, horizon);
      if (event.row < 0 && horizon > stop) continue;
      usual_step_ = std::max((7 * usual_step_ + 1 - event.lambda / lambda) / 8, kShortestStep);
      return event;
    }
    usual_step_ /= 2;
  }
  return first_among(terms_, lambda, stop);
}

}  // namespace quantilepath::detail::standard::squares
