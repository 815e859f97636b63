#include "qp/ridge/homotopy.hpp"

#include <limits>
#include <utility>

#include "base/precision_failure.hpp"
#include "quantilepath/errors.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {
namespace {

// A longer window spreads its passes over the data more thinly, but has to watch more.
Index window_length(const Model& model) {
  constexpr double kShortest = 24;
  return static_cast<Index>(kShortest + std::sqrt(model.first_artificial));
}

}  // namespace

double small_parameter(const Data& data) {
  constexpr double kShare = 1e-2;
  const Model& model = data.model;
  Eigen::VectorXd holds = data.curvature.cast<double>();
  for (Index row = model.first_penalty; row < model.first_constraint; ++row) {
    for_each_entry(model, row, [&](Index column, double value) {
      holds[column] += model.weight[row] * std::abs(value);
    });
  }
  const double weakest = (holds.array() > 0).select(holds, detail::kUnbounded).minCoeff();
  return kShare * weakest /
         (model.mean_weight * model.first_penalty + largest_magnitude(data.linear));
}

Homotopy::Homotopy(Iterate start, Offset& pivots, Monitor& monitor)
    : iterate_(std::move(start)),
      data_(*iterate_.data),
      model_(data_.model),
      pivots_(pivots),
      monitor_(monitor),
      full_length_(window_length(model_)),
      length_(full_length_),
      screen_(data_, full_length_) {}

// A course leaves the rounding error of its own excess, so a second one may have to follow.
void Homotopy::solve(Real t, bool is_guess) {
  constexpr int kMostCourses = 3;
  for (int course = 0; course < kMostCourses; ++course) {
    if (!iterate_.aim_at(t, is_guess || course > 0)) return;
    if (walk(t, {}) == kUnbounded) throw Unbounded();
  }
  iterate_.follow_path();
  if (!(iterate_.recompute() <= data_.largest_error)) {
    throw PrecisionFailure(Cause::kDrift, "the gradient cannot be balanced");
  }
  iterate_.find_ties();
}

Vector Homotopy::solve_at_top() {
  constexpr double kFall = 32;
  constexpr int kMostTries = 40;
  constexpr int kMostUnbounded = 6;
  Real t = iterate_.t;
  for (int tries = 0; tries < kMostTries; ++tries, t /= kFall) {
    try {
      solve(t, tries > 0);
    } catch (const Unbounded&) {
      if (tries >= kMostUnbounded) throw;
      continue;
    }
    bool reaches_top = true;
    const Vector rates = for_each_margin(iterate_, [&](const Margin& margin, Real fall) {
      reaches_top &= margin.slack + t * fall >= -data_.largest_error * margin.size;
    });
    if (reaches_top) return iterate_.theta - t * rates;
  }
  throw PrecisionFailure(Cause::kStall, "the start of the path does not settle");
}

Homotopy::End Homotopy::follow(Real last_t, const Observer& observer) {
  iterate_.follow_path();
  return last_t > iterate_.t ? walk(last_t, observer) : kArrived;
}

Homotopy::End Homotopy::walk(Real last_t, const Observer& observer) {
  const bool is_path = iterate_.pace > 0;
  const Offset most_stalled = 1000 + Offset{100} * model_.rows;
  Offset stalled = 0;
  for (;;) {
    const Iterate before = iterate_;
    Window window(iterate_, screen_.choose(iterate_), length_);
    const Real distance = is_path ? last_t - before.t : before.left;
    const Window::End end = window.run(distance, monitor_);
    if (end == Window::kArrived) {
      iterate_.t = last_t;
      iterate_.left = 0;
    }
    if (const Verdict verdict = judge(before, window); verdict != Verdict::kVerified) {
      iterate_ = before;
      if (verdict == Verdict::kInexact) recover(window.pivots);
      continue;
    }
    carry_perturbations(window);
    iterate_.find_ties();
    iterate_.require_no_hidden_penalty();
    pivots_ += window.pivots;
    pivots_since_rebuild_ += window.pivots;
    length_ = std::min(2 * length_, full_length_);
    if (window.pivots > 0) screen_.move_on();
    if (observer && !observer(before, iterate_, window)) return kStopped;
    if (end == Window::kArrived) return kArrived;
    if (end != Window::kFull && !screen_.look_ahead(iterate_, window.ray)) {
      if (end == Window::kOpen) return kEndless;
      // On the path the objective is level along the ray, and begins to fall.
      if (data_.falls_along(window.ray, is_path ? 2 * iterate_.t : iterate_.t)) return kUnbounded;
      // Where the optima themselves form a ray, rounding can bring it just before a course's end.
      if (!is_path) return kStopped;
      throw PrecisionFailure(Cause::kUnblockedStep, "no row ends a step");
    }

    const bool has_advanced = window.travelled > kSameParameter * (is_path ? before.t : 1);
    stalled = has_advanced ? 0 : stalled + window.pivots + 1;
    if (stalled > most_stalled) throw PrecisionFailure(Cause::kStall, "the path cycles at a knot");
    // A new inverse costs as much as a pivot for every other working row.
    if (last_error_ > data_.noise && pivots_since_rebuild_ > 2 * count(iterate_.face.rows())) {
      recover(2 * length_);
    }
  }
}

Homotopy::Verdict Homotopy::judge(const Iterate& before, const Window& window) {
  last_error_ = iterate_.recompute();
  if (!(last_error_ <= data_.largest_error)) return Verdict::kInexact;
  if (!screen_.confirms(before, iterate_, window)) return Verdict::kMissed;
  bool is_exact = true;
  const auto check = [&](Index row, Status side, Real multiplier) {
    const Margin margin = iterate_.margin(row, side, multiplier);
    is_exact &= margin.slack >= -data_.largest_error * margin.size;
  };
  for (Index row = 0; row < model_.first_artificial; ++row) {
    if (is_nonbasic(iterate_.status[row]) && iterate_.status[row] * iterate_.residual[row] < 0)
      check(row, iterate_.status[row], 0);
  }
  const Projector& face = iterate_.face;
  for (const Status side : {kLower, kUpper}) {
    for (Index at = 0; at < count(face.rows()); ++at)
      check(face.rows()[at], side, iterate_.multipliers[at]);
    for (Index at = face.free(); at < count(face.columns()); ++at) {
      const Index column = face.columns()[at];
      check(iterate_.holder[column], side, iterate_.unit_multiplier(column));
    }
  }
  return is_exact ? Verdict::kVerified : Verdict::kInexact;
}

// Among ties, the pivots follow a perturbed problem. The tied rows that were not watched keep their
// places in it, so that the next window takes those that are then nearest.
void Homotopy::carry_perturbations(const Window& window) {
  std::vector<Index> rows;
  for (Index row = 0; row < model_.first_artificial; ++row) {
    if (iterate_.is_tied(row) && !screen_.has_watched(row)) rows.push_back(row);
  }
  if (window.has_moved || rows.empty()) return;
  Vector shift = Vector::Zero(model_.columns);
  for (Index member = 0; member < window.coefficients.size(); ++member) {
    shift[window.coefficients.members[member]] = window.shift[member];
  }
  const Vector changes = data_.products(rows, shift);
  for (Index at = 0; at < count(rows); ++at) {
    double& slack = iterate_.perturbation[rows[at]];
    slack = std::max(slack - sign_of(iterate_.status[rows[at]]) * rounded(changes[at]), 0.0);
  }
}

// Rounding errors have grown too large. A new inverse and a shorter window may keep them down.
void Homotopy::recover(Index pivots_tried) {
  if (pivots_since_rebuild_ == 0 && pivots_tried <= 1 && length_ == 1) {
    throw PrecisionFailure(Cause::kDrift, "the working set is too ill-conditioned");
  }
  length_ = std::max(std::min(length_, pivots_tried / 2), 1);
  pivots_since_rebuild_ = 0;
  std::vector<Real> by_row(model_.first_artificial);
  Projector& face = iterate_.face;
  for (Index at = 0; at < count(face.rows()); ++at)
    by_row[face.rows()[at]] = iterate_.multipliers[at];
  face.rebuild();
  for (Index at = 0; at < count(face.rows()); ++at)
    iterate_.multipliers[at] = by_row[face.rows()[at]];
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
