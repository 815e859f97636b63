#include "qp/events.hpp"

#include <algorithm>
#include <numeric>

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
EventSearch::EventSearch(Face& face)
    : face_(face), model_(face.model), terms_(end_of_terms(model_) - model_.first_penalty) {
  std::iota(terms_.begin(), terms_.end(), model_.first_penalty);
  if (face.working.is_diagonal() && face.observations.is_dense())
    screen_ = std::make_unique<Screen>(face);
}

Event EventSearch::leaving(Index row, const Line& multipliers, double noise) const {
  const Index at = face_.working.position(row);
  const auto exactly = [&](const Vector& residual, Real pull) {
    return -(face_.observations.correlation(at, residual) + pull) /
           model_.design.sparse.values[model_.begin(row)];
  };
  const Real base = screen_ ? exactly(face_.residual.base, 0) : multipliers.base[at];
  const Status side = base > 0 ? kUpper : kLower;
  if (abs(base) <= noise || !has_bound(model_, row, side)) return {0};
  const Real slope =
      screen_ ? exactly(face_.residual.slope, face_.pull[at]) : multipliers.slope[at];
  return {crossing(abs(base), price(model_, row) - side * slope), row, side};
}

Event EventSearch::joining(Index row, const RowSizes& sizes) const {
  const Status side = face_.status[row];
  const Real base = residual_of(model_, row, face_.theta.base);
  const Real excess = side == kIdle ? abs(base) : -side * base;
  if (excess <= 0 || excess <= kSquaresNoise * sizes.of_residual(row)) return {0};
  const Real rate = side == kIdle ? 0 : -side * dot(model_, row, face_.theta.slope);
  return {crossing(excess, rate), row, kBasic};
}

Event EventSearch::first_among(const std::vector<Index>& rows, Real lambda, Real stop) {
  const Real same = lambda == kInfinity ? lambda : lambda - lambda * kTolerance.same_knot;
  const RowSizes sizes(model_, face_.theta.base);
  const Line multipliers = screen_ ? Line{} : face_.multipliers();
  // What is far smaller than a double can show comes from the rounding of an ill-conditioned face.
  // So no row leaves for such residuals, and none joins within such a rest of the line.
  constexpr double kInvisible = 1e-32;
  const bool interpolates = kIsExtended && largest_magnitude(face_.residual.base) <
                                               kInvisible * face_.observations.response_norm;
  const double noise = interpolates ? kInfinity : face_.multiplier_noise();
  const double speed = kIsExtended ? largest_magnitude(face_.theta.slope) : 0;
  const double unseen = speed > 0 ? kInvisible * largest_magnitude(face_.theta.base) / speed : 0;
  Event first{stop};
  for (const Index row : rows) {
    const bool is_working = face_.status[row] == kBasic;
    const Event event = is_working ? leaving(row, multipliers, noise) : joining(row, sizes);
    if (!(event.lambda > first.lambda) ||
        (!is_working && (event.lambda < unseen || !face_.can_move(row))) ||
        std::find(dismissed_.begin(), dismissed_.end(), row) != dismissed_.end()) {
      continue;
    }
    if (event.lambda >= same) return {lambda, row, event.status};
    first = event;
  }
  return first;
}

void EventSearch::confirm_end() {
  constexpr Index kFewestTried = 32;
  if (face_.residual.base.norm() <= face_.observations.rounding_of_residual(face_.theta.base))
    return;
  const Vector multipliers = face_.multipliers().base;
  const double noise = face_.multiplier_noise();
  // Each test costs as much as a knot. A design with many more than df columns to test is simply
  // rank deficient.
  Index left = std::max(face_.working.dimension(), kFewestTried);
  for (const Index row : terms_) {
    if (face_.status[row] != kBasic || abs(multipliers[face_.working.position(row)]) > noise)
      continue;
    if (left-- == 0) return;
    static_cast<void>(face_.edge(row));
  }
}

Event EventSearch::next(Real lambda, Real stop) {
  // The nearer the horizon, the fewer rows the screen lets through.
  constexpr double kShortestStep = 1e-4;
  constexpr double kWidening = 3;
  constexpr double kLongestLook = 0.9;
  if (screen_ && lambda > 0 && lambda < kInfinity) {
    double look = usual_step_;
    while (look * kWidening < kLongestLook) {
      look *= kWidening;
      const Real horizon = larger(stop, lambda * (1 - look));
      const Event event = first_among(screen_->suspects(horizon), lambda, horizon);
      if (event.row < 0 && horizon > stop) continue;
      usual_step_ =
          std::max((7 * usual_step_ + 1 - rounded(event.lambda / lambda)) / 8, kShortestStep);
      return event;
    }
    usual_step_ /= 2;
  }
  return first_among(terms_, lambda, stop);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
