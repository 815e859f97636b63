#include "lp/engine/walk.hpp"

#include "base/precision_failure.hpp"
#include "lp/engine/optimise.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

Walk::Walk(Simplex& simplex, ColumnScreen& screen, Recorder& recorder, Recorder::Mark& verified)
    : simplex_(simplex),
      screen_(screen),
      recorder_(recorder),
      verified_(verified),
      degrees_of_freedom_(simplex),
      coefficients_(simplex.model()),
      boundary_(simplex),
      held_out_(make_held_out_loss(simplex.model(), recorder.held_out_weights)),
      parameter_(recorder.parameter()) {}

bool Walk::run(Pause pause, bool is_restored) {
  simplex_.log_to(recorder_);
  if (is_restored) {
    // A vertex from another precision may need a few pivots to be optimal in this one.
    simplex_.refine();
    repair();
  }
  boundary_.check(returned());
  if (held_out_) held_out_->recompute(simplex_.theta());
  verified_loss_ = simplex_.loss();
  screen_.price(Pricing::kBreakpoint, parameter_);
  const Offset first_pivot = simplex_.pivots();
  while (true) {
    if (++idle_rounds_ > patience(simplex_.model()))
      throw PrecisionFailure(Cause::kStall, "the path makes no progress");
    if (recorder_.between_pivots) recorder_.between_pivots();
    const std::optional<Leaving> leaving = simplex_.multipliers().best();
    const Real next = leaving ? breakpoint_of(*leaving) : 0;
    // No level this near to 0 can be asked for, and there the rounding of X alone would make
    // breakpoints.
    const double least = recorder_.record.in_tau ? kLeastLevel / 10 : 0;
    const bool is_done =
        is_cut_short_ || next <= std::max(recorder_.end() * (1 + kSameParameter), least);
    const bool is_paused = simplex_.pivots() - first_pivot >= pause.pivots &&
                           simplex_.basis().first_optional() >= pause.general_rows;
    if (simplex_.is_fresh() && (is_done || is_paused)) {
      if (is_done && !is_cut_short_) {
        set_parameter(recorder_.end());
        close_segment();
      }
      return is_done;
    }
    if (!leaving || is_done || is_paused || is_checkpoint_due() || is_fleeting(next)) {
      checkpoint();
    } else if (!screen_.is_block_full()) {
      pivot_or_checkpoint(next, *leaving);
    } else if (verify_columns()) {
      screen_.price(Pricing::kBreakpoint, parameter_);
    }
  }
}

// Optimises again at the present parameter, and starts a new segment if that moves theta.
void Walk::repair() {
  const Vector before = simplex_.theta();
  simplex_.set_costs(simplex_.costs(), parameter_);
  reoptimise(simplex_, screen_);
  const double moved = largest_magnitude(simplex_.theta() - before);
  if (moved > kSameVertex) {
    recorder_.note_move(moved);
    recorder_.open_segment();
  }
}

// A negligible pivot leads through nearly singular bases, each optimal over a tiny range of the
// parameter. Optimising with long steps just below that range reaches the same vertex without them.
// Returns false if the range is too wide to skip.
bool Walk::leap_past(Real parameter, const Leaving& leaving, const Step& step) {
  const Real gain =
      step.rate * simplex_.costs().of<Real>(simplex_.model(), step.entering).width().at(parameter);
  const Real leap = larger(4 * gain / abs(leaving.excess.slope), parameter * kSameParameter / 2);
  if (!(leap <= kLongestLeap * parameter)) return false;
  if (!verify_columns()) return true;
  // A leap is so short that it does not count as progress, or leaps could follow without end.
  const Offset idle_rounds = idle_rounds_;
  set_parameter(parameter);
  checkpoint();
  set_parameter(larger(parameter - leap, recorder_.end()));
  idle_rounds_ = idle_rounds;
  repair();
  mark_verified();
  return true;
}

Real Walk::breakpoint_of(const Leaving& leaving) const {
  const Affine<Real>& excess = leaving.excess;
  return excess.at(parameter_) >= 0 ? parameter_ : excess.constant / -excess.slope;
}

void Walk::set_parameter(Real parameter) {
  if (verified_parameter_ == 0) verified_parameter_ = parameter;
  if (parameter < parameter_) idle_rounds_ = 0;
  parameter_ = parameter;
  recorder_.set_parameter(rounded(parameter));
  simplex_.multipliers().follow(parameter);
}

// The ratio test for the leaving row. The result is empty if the row need not leave after all, or
// if the objective is unbounded at every smaller parameter.
std::optional<Step> Walk::first_block(Real parameter, const Leaving& leaving,
                                      bool takes_any_pivot) {
  const std::optional<Step> step = simplex_.ratio_test(leaving, 0, takes_any_pivot);
  if (!step && simplex_.is_unbounded(leaving.side, recorder_.end())) {
    recorder_.end_at(rounded(parameter));
    return std::nullopt;
  }
  if (step || simplex_.excuse_unblocked(leaving, recorder_.end())) return step;
  throw PrecisionFailure(Cause::kUnblockedStep, "no row stops a step of the path");
}

// Along a trend, the pivots that need more digits are few and far apart. If one is refused before
// it has changed the basis, the walk so far is verified, so that a wider precision can start right
// there.
void Walk::pivot_or_checkpoint(Real parameter, const Leaving& leaving) {
  if (!simplex_.model().plan.trend) return pivot_at(parameter, leaving);
  const Recorder::Mark before = recorder_.mark();
  const Real parameter_before = parameter_;
  const Offset idle_rounds_before = idle_rounds_;
  try {
    pivot_at(parameter, leaving);
  } catch (const PrecisionFailure&) {
    if (simplex_.is_fresh() || recorder_.mark().log_size != before.log_size) throw;
    recorder_.return_to(before);
    parameter_ = parameter_before;
    idle_rounds_ = idle_rounds_before;
    checkpoint();
  }
}

void Walk::pivot_at(Real parameter, const Leaving& leaving) {
  const Verdict verdict = simplex_.open_edge(leaving, recorder_.end());
  if (verdict == Verdict::kDoubtful) checkpoint();
  if (verdict != Verdict::kLeaves) return;
  // The wider precisions resolve descents that only the rounding of the data has caused. If the
  // walk goes round in circles on one of those, it is taken for zero.
  const double rounding = kDataRounding * simplex_.multipliers().constant_scale() *
                          std::max(simplex_.direction().largest, 1.0);
  if (kIsExtended && idle_rounds_ > simplex_.model().rows && leaving.excess.constant < rounding) {
    return simplex_.multipliers().snap_to_bound(leaving, recorder_.end());
  }
  if (simplex_.multipliers().tolerance(parameter) > kTolerance.largest_multiplier_tolerance ||
      parameter >= kInfiniteParameter) {
    throw PrecisionFailure(Cause::kLargeMultipliers, "the multipliers are too large");
  }
  std::optional<Step> block = first_block(parameter, leaving, false);
  if (block && block->is_negligible) {
    if (leap_past(parameter, leaving, *block)) return;
    block = first_block(parameter, leaving, true);
  }
  if (!block) return;
  const Step& step = *block;
  if (simplex_.is_futile(leaving, step, recorder_.end()))
    return simplex_.multipliers().snap_to_bound(leaving, recorder_.end());
  if (screen_.is_active()) {
    block_.push_back(recorder_.mark());
    screen_.note_breakpoint(parameter, step.entering);
  }
  set_parameter(parameter);

  const bool moves = RowStates::is_real(step.length);
  if (moves) {
    require_no_jump(leaving.excess.at(parameter) * step.length);
    close_segment();
    const Direction& direction = simplex_.direction();
    recorder_.note_move(rounded(step.length) * direction.largest);
    if (held_out_) held_out_->move(direction, -sign_of(leaving.side) * step.length);
    if (!simplex_.model().plan.trend) {
      for (Index k = 0; k < direction.size; ++k) coefficients_.note_change(direction.columns[k]);
    }
  }
  simplex_.pivot(leaving, step);
  simplex_.require_no_hidden_penalty(parameter);
  ++recorder_.record.pivots;
  if (moves) recorder_.open_segment();
}

// Both ends of a pivot are optimal at its breakpoint. If the new vertex is better, a descent that
// was taken for rounding error was real, and the segments since then were not optimal.
void Walk::require_no_jump(Real gain) const {
  const Model& model = simplex_.model();
  const Real size = abs(simplex_.objective().at(parameter_)) + abs(simplex_.linear_value()) +
                    kGapFloor * model.mean_weight * model.first_penalty;
  if (gain > kCertified * size)
    throw PrecisionFailure(Cause::kMissedDescent, "the path has passed a breakpoint");
}

Returned Walk::returned() {
  const double tie = simplex_.states().visible_tie;
  coefficients_.update(simplex_.theta(), tie, &simplex_.residuals());
  return {coefficients_.values(),
          intercept_of(simplex_.model(), simplex_.theta(), coefficients_.values(), tie)};
}

void Walk::close_segment() {
  if (is_cut_short_) return;
  if (!recorder_.is_new_segment()) {
    degrees_of_freedom_.watch();
    recorder_.merge_segment(kPrecision);
    return;
  }
  const Index df = degrees_of_freedom_.degrees();
  is_cut_short_ = recorder_.exceeds_max_df(df);
  if (is_cut_short_) return;
  const Model& model = simplex_.model();
  Recorder::Vertex vertex{{rounded(simplex_.loss()), rounded(simplex_.objective().slope)},
                          rounded(simplex_.linear_value()),
                          0,
                          df,
                          kPrecision,
                          held_out_ ? held_out_->value() : 0};
  // The loss needs no check in a path in tau, which reports none, or for a trend, whose
  // coefficients are its fitted values.
  const bool is_in_doubt = !recorder_.record.in_tau && !model.plan.trend &&
                           !boundary_.is_safe(vertex.objective.constant);
  if (recorder_.keeps_coefficients() || is_in_doubt || !model.design.centred_columns.empty()) {
    const Returned numbers = returned();
    vertex.intercept = numbers.intercept;
    double& loss = vertex.objective.constant;
    if (is_in_doubt) loss = boundary_.loss_of(numbers, loss, parameter_);
    if (recorder_.keeps_coefficients()) {
      for (const Index column : coefficients_.changed()) {
        recorder_.add_coefficient(column, numbers.coef[column]);
      }
      recorder_.end_coefficients();
    }
    coefficients_.clear();
  } else {
    vertex.intercept = intercept_of(model, simplex_.theta(), {}, simplex_.states().visible_tie);
  }
  recorder_.add_segment(vertex);
}

bool Walk::is_checkpoint_due() const {
  if (simplex_.is_due_for_recomputation() || simplex_.residuals().has_doubtful_tie()) return true;
  return !simplex_.is_fresh() && (simplex_.loss() < kCancelledLoss * verified_loss_ ||
                                  parameter_ < kCancelled * verified_parameter_);
}

// The vertex of a very short segment is ill-conditioned, so its tracked loss can be off though
// those of its neighbours are right. A long trend has many such segments, but also a loss that
// dwarfs their errors.
bool Walk::is_fleeting(Real next) const {
  if (kIsExtended || !simplex_.model().plan.trend || simplex_.is_fresh()) return false;
  constexpr double kShort = 1e-3;
  const double rows = simplex_.model().first_penalty;
  const Real length = 1 - next / parameter_;
  return length > kSameParameter && length < kShort / (rows * rows);
}

// Checks the multipliers that the column screen did not track. If one left its box, this goes back
// to the last breakpoint before that, and returns false.
bool Walk::verify_columns() {
  const std::optional<Index> failure = screen_.verify();
  if (failure) {
    recorder_.return_to(block_[*failure]);
    parameter_ = recorder_.parameter();
    is_cut_short_ = false;
    simplex_.restore(status_after(recorder_.record, block_[*failure].log_size));
    recompute_and_verify(std::nullopt);
  }
  block_.clear();
  return !failure;
}

void Walk::checkpoint() {
  if (!verify_columns()) return;
  recompute_and_verify(simplex_.objective());
}

bool Walk::is_optimal() {
  Multipliers& multipliers = simplex_.multipliers();
  if (!simplex_.recomputed().flipped.empty()) return false;
  if (parameter_ >= kInfiniteParameter) return true;
  // A violation is allowed if snapping to avoid a negligible pivot, or the rounding of the data,
  // can account for it.
  const double explained_violation =
      10 * kSnappedDescent + kDriftedMultipliers * kDataRounding * multipliers.constant_scale();
  simplex_.cancel_flat_noise(parameter_, explained_violation);
  for (Index position = 0; position < count(simplex_.basis().rows()); ++position) {
    const double allowed = kDriftedMultipliers * multipliers.tolerance(parameter_, position);
    const Real blur = kBlurredParameter * parameter_ * abs(multipliers.value(position).slope);
    if (!(multipliers.margin(position, parameter_) + blur >=
          -std::max(allowed, explained_violation)))
      return false;
  }
  return true;
}

// Recomputes the vertex, checks that it is optimal and has the objective that the pivots have
// tracked, and marks it as verified.
void Walk::recompute_and_verify(std::optional<Affine<Real>> tracked) {
  const bool has_grown = simplex_.has_grown();
  double unaccounted = simplex_.unaccounted_loss();  // with the largest theta of the stretch
  bool holds = false;
  try {
    simplex_.recompute();
    holds = is_optimal();
  } catch (const LostFeasibility&) {
    holds = false;
  }
  // In extended precision a failure is seldom due to rounding. The walk goes on from the optimum
  // nearby, provided that it has the tracked value, so that the recorded segments are still right.
  if (!holds && kIsExtended) repair();
  unaccounted = std::max(unaccounted, simplex_.unaccounted_loss());
  const Affine<Real>& objective = simplex_.objective();
  const Real at = parameter_ < kInfiniteParameter ? parameter_ : 0;
  const Affine<Real> error{tracked ? tracked->constant - objective.constant : 0,
                           tracked ? tracked->slope - objective.slope : 0};
  const Real drift =
      holds && !has_grown ? abs(error.constant) + at * abs(error.slope) : abs(error.at(at));
  const Real size = abs(verified_loss_) + abs(objective.constant) + at * abs(objective.slope) +
                    simplex_.recomputed().linear_terms;
  // The tie tolerance grows with theta, and in double precision it would then excuse a visible
  // error.
  const double tie = kIsExtended ? simplex_.states().tie : kTolerance.tie;
  if (!((holds || kIsExtended) &&
        drift <= kDriftedObjective * size + tie * simplex_.model().first_penalty + unaccounted)) {
    throw PrecisionFailure(Cause::kDrift, "the path has drifted from the optimum");
  }

  mark_verified();
}

void Walk::mark_verified() {
  if (held_out_) held_out_->recompute(simplex_.theta());
  coefficients_.note_all_changed();
  simplex_.require_no_hidden_penalty(parameter_);
  boundary_.check(returned());
  close_segment();
  verified_ = recorder_.mark();
  verified_loss_ = simplex_.loss();
  verified_parameter_ = parameter_ < kInfiniteParameter ? parameter_ : 0;
  screen_.price(Pricing::kBreakpoint, parameter_);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
