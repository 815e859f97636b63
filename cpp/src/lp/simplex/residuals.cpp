#include "lp/simplex/residuals.hpp"

#include "base/precision_failure.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

Residuals::Residuals(const Model& model)
    : model_(model),
      is_degenerate_(model.first_artificial - model.first_penalty),
      is_changed_(is_degenerate_) {
  states.slack.resize(model.first_artificial);

  candidates_.reserve(1);
  crossings_.reserve(64);
  crossed_.reserve(64);
}

void Residuals::reset() {
  forget_candidates();
  has_doubtful_tie_ = false;
  for (Index row = model_.first_penalty; row < model_.first_artificial; ++row) note_change(row);
}

void Residuals::rank_candidates(Index first, double orientation, Real least_rate) {
  for (Index candidate = candidates_.size; candidate < padded(candidates_.size); ++candidate)
    candidates_.vacate(candidate);
  const Real* sign = candidates_.sign.data();
  const Real* slack = candidates_.slack.data();
  Real* rate = candidates_.rate.data();
  Real* closeness = candidates_.closeness.data();
  const Index last = padded(candidates_.size);
  const double least = rounded(least_rate);
  QUANTILEPATH_INDEPENDENT
  for (Index candidate = first; candidate < last; ++candidate) {
    const Real falling = rate[candidate] * sign[candidate] * orientation;
    rate[candidate] = falling;
    closeness[candidate] = (rounded(falling) > least ? falling : Real{0}) / slack[candidate];
  }
}

// If the pivot element is too small, this stops a long step at an earlier row that gives a sound
// one. Returns whether the pivot is still negligible.
bool Residuals::avoid_small_pivot(const Edge& edge) {
  const auto is_below = [&](Index candidate, double fraction) {
    return abs(candidates_.rate[candidate]) <
           fraction * edge.direction.largest * rate_scale(edge, candidate);
  };
  // A small degenerate pivot magnifies a residual that was taken for zero. `Simplex::pivot`
  // measures that residual, but a trend does not keep theta, so it needs a stricter limit here.
  const bool is_degenerate_step =
      model_.plan.trend && !RowStates::is_real(candidates_.slack[entering_candidate_]);
  if (!is_below(entering_candidate_, is_degenerate_step ? kTolerance.smallest_degenerate_pivot
                                                        : kTolerance.smallest_pivot))
    return false;
  if (!kIsExtended) throw PrecisionFailure(Cause::kSmallPivot, "a pivot is too small");
  if (model_.plan.has_fine_scales) return false;  // tiny rates are normal there
  bool moves_the_fit = model_.plan.trend != nullptr;
  for (Index candidate = 0; candidate < candidates_.size && !moves_the_fit; ++candidate) {
    moves_the_fit =
        !is_below(candidate, kOrdinaryRate) && model_.is_observation(candidates_.row[candidate]);
  }
  if (!moves_the_fit) return false;  // the columns are nearly collinear

  std::sort(crossings_.begin(), crossings_.end());
  while (!crossings_.empty() && is_below(entering_candidate_, kTolerance.smallest_pivot)) {
    entering_candidate_ = crossings_.back().candidate;
    crossings_.pop_back();
  }
  if (!is_below(entering_candidate_, kTolerance.smallest_pivot)) return false;
  // A constraint cannot be passed, however slowly it is approached.
  return !model_.is_constraint(candidates_.row[entering_candidate_]);
}

bool Residuals::moves_an_observation(double rate) const {
  for (Index candidate = 0; candidate < candidates_.size; ++candidate) {
    if (std::abs(rounded(candidates_.rate[candidate])) > rate &&
        model_.is_observation(candidates_.row[candidate]))
      return true;
  }
  return false;
}

void Residuals::choose_entering_candidate(const Edge& edge, const Costs& costs, Real parameter) {
  for (Index candidate = 0; edge.flatness->is_known_flat() && candidate < candidates_.size;
       ++candidate) {
    if (candidates_.closeness[candidate] > 0 &&
        edge.flatness->is_rounding(candidates_.row[candidate], candidates_.rate[candidate])) {
      candidates_.closeness[candidate] = 0;
    }
  }
  crossed_.clear();
  crossings_.clear();
  const Real closest = largest_value(candidates_.closeness.data(), candidates_.size);
  entering_candidate_ =
      closest > 0 ? find_value(candidates_.closeness.data(), candidates_.size, closest) : -1;
  if (entering_candidate_ >= 0 && edge.descent > 0) {
    entering_candidate_ = long_step(entering_candidate_, edge.descent, costs, parameter);
  }
}

// Chooses again if the entering row's rate is only rounding error, which takes a slow rate.
void Residuals::pass_over_rounding(const Edge& edge, const Costs& costs, Real parameter) {
  Flatness& flatness = *edge.flatness;
  const double slow = flatness.fastest_rate();
  if (entering_candidate_ < 0 || candidates_.rate[entering_candidate_] > slow) return;
  // Double precision takes no pivot that is small enough to be an error of the solve.
  const auto is_error_of_solve = [&](Index candidate) {
    return candidates_.closeness[candidate] > 0 &&
           candidates_.rate[candidate] < kTolerance.smallest_pivot * edge.direction.largest &&
           flatness.is_error_of_solve(candidates_.row[candidate], candidates_.rate[candidate]);
  };
  if (kIsExtended && is_error_of_solve(entering_candidate_)) {
    for (Index candidate = 0; candidate < candidates_.size; ++candidate) {
      if (is_error_of_solve(candidate)) candidates_.closeness[candidate] = 0;
    }
    choose_entering_candidate(edge, costs, parameter);
    if (entering_candidate_ < 0 || candidates_.rate[entering_candidate_] > slow) return;
  }
  constexpr double kFar = 1e6;
  const auto is_far = [&] {
    return kIsExtended && entering_candidate_ >= 0 &&
           model_.is_observation(candidates_.row[entering_candidate_]) &&
           candidates_.rate[entering_candidate_] <= slow &&
           candidates_.closeness[entering_candidate_] * kFar < edge.direction.largest;
  };
  if (flatness.is_undecided() && !moves_an_observation(slow) && flatness.is_flat()) {
    choose_entering_candidate(edge, costs, parameter);
  }
  // Where the observations that really move cost nothing, as at tau = 1, the step is stopped by no
  // row but a far one whose rate is rounding.
  while (is_far() && moves_an_observation(slow) &&
         flatness.passes_over(candidates_.row[entering_candidate_],
                              candidates_.rate[entering_candidate_])) {
    const Real rate = candidates_.rate[entering_candidate_];
    for (Index candidate = 0; candidate < candidates_.size; ++candidate) {
      if (candidates_.rate[candidate] <= rate &&
          model_.is_observation(candidates_.row[candidate])) {
        candidates_.closeness[candidate] = 0;
      }
    }
    choose_entering_candidate(edge, costs, parameter);
  }
}

std::optional<Step> Residuals::ratio_test(const Edge& edge, const Costs& costs, Real parameter) {
  Step step;
  fill_candidates(edge);
  do {
    choose_entering_candidate(edge, costs, parameter);
    pass_over_rounding(edge, costs, parameter);
    if (entering_candidate_ >= 0) {
      step.is_negligible = avoid_small_pivot(edge);
      step.entering = candidates_.row[entering_candidate_];
      step.rate = candidates_.rate[entering_candidate_];
      step.length = candidates_.slack[entering_candidate_] / step.rate;
      if (step.is_negligible && !edge.takes_any_pivot) return step;
    } else if (holds_all_rows()) {
      return std::nullopt;
    } else {
      step.length = kUnbounded;
    }
  } while (!try_step(edge, step.length));

  for (const Crossing& crossing : crossings_) {
    crossed_.emplace_back(candidates_.row[crossing.candidate],
                          candidates_.sign[crossing.candidate] > 0 ? kLower : kUpper);
  }
  return step;
}

// Adds the candidates whose closeness is in [lower, upper] to the crossings. Returns the descent
// that they use up.
Real Residuals::gather_shell(Real lower, Real upper, const Costs& costs, Real parameter) {
  const Real* closeness = candidates_.closeness.data();
  shell_.resize(candidates_.row.size());
  Index size = 0;
  for (Index first = 0; first < candidates_.size; first += kPack) {
    if (!(Eigen::Map<const Pack>(closeness + first) >= lower).any()) continue;
    for (Index candidate = first; candidate < first + kPack; ++candidate) {
      shell_[size] = candidate;
      size += static_cast<Index>(closeness[candidate] >= lower) &
              static_cast<Index>(closeness[candidate] <= upper);
    }
  }
  Real gained = 0;
  for (Index at = 0; at < size; ++at) {
    const Index candidate = shell_[at];
    crossings_.push_back({closeness[candidate], gain_of(candidate, costs, parameter), candidate});
    gained += crossings_.back().gain;
  }
  return gained;
}

// The long step of Barrodale and Roberts, which is a weighted median of the ratios. Leaves the
// crossed rows in crossings_, and returns the candidate that stops the step.
Index Residuals::long_step(Index nearest, Real descent, const Costs& costs, Real parameter) {
  Real wanted = descent * (1 - kSpentDescent);
  Real gained = gain_of(nearest, costs, parameter);
  if (gained >= wanted) return nearest;

  // The rows are gathered in shells of growing distance. Each shell is sized by how much of the
  // descent the rows so far have used.
  const Eigen::Map<const Eigen::Array<Real, Eigen::Dynamic, 1>> closeness(
      candidates_.closeness.data(), padded(candidates_.size));
  Real upper = closeness[nearest];
  Index first = 0;
  while (true) {
    constexpr double kWidestShell = 64;
    const Real growth = 2 * descent < kWidestShell * gained ? 2 * descent / gained : kWidestShell;
    const Real lower = upper / growth;
    const Real shell_gain = gather_shell(lower, upper, costs, parameter);
    if (shell_gain >= wanted) break;
    upper = (closeness < lower).select(closeness, Real{0}).maxCoeff();
    if (upper == 0 && !holds_all_rows()) return -1;
    if (upper == 0) break;  // only rounding can leave some descent after the last row
    gained = descent - (wanted -= shell_gain);
    first = count(crossings_);
  }

  // Quickselect finds the stopping row in the last shell, with a partition that does not branch on
  // the data.
  Crossing* crossings = crossings_.data();
  for (Index last = count(crossings_); last - first > 1;) {
    std::swap(crossings[first + (last - first) / 2], crossings[last - 1]);
    const Crossing divider = crossings[last - 1];
    Index middle = first;
    Real nearer = 0;
    for (Index at = first; at < last - 1; ++at) {
      const Crossing crossing = crossings[at];
      const bool is_nearer = crossing < divider;
      crossings[at] = crossings[middle];
      crossings[middle] = crossing;
      nearer += crossing.gain * static_cast<double>(is_nearer);
      middle += static_cast<Index>(is_nearer);
    }
    std::swap(crossings[middle], crossings[last - 1]);
    if (nearer >= wanted) {
      last = middle;
    } else if (nearer + divider.gain >= wanted || middle + 1 == last) {
      first = middle;
      break;
    } else {
      wanted -= nearer + divider.gain;
      first = middle + 1;
    }
  }
  const Index stop = crossings[first].candidate;
  crossings_.resize(first);
  return stop;
}

void Residuals::advance(const Edge& edge, const Step& step, Index leaving) {
  for (const Crossing& crossing : crossings_) {
    for (auto* values : {&candidates_.sign, &candidates_.slack, &candidates_.rate}) {
      (*values)[crossing.candidate] = -(*values)[crossing.candidate];
    }
  }
  if (model_.is_penalty_or_constraint(step.entering)) {
    set_degenerate(step.entering, false);
    note_change(step.entering);
  }
  states.slack[step.entering] = 0;
  candidates_.vacate(entering_candidate_);
  move_slacks(edge, step, leaving);
}

void Residuals::lower_slacks(Index first, Real length) {
  const Real tie = states.tie_after(length);
  const Real* rate = candidates_.rate.data();
  Real* slack = candidates_.slack.data();
  const Index last = padded(candidates_.size);
  Offset near_zero = 0;
  QUANTILEPATH_INDEPENDENT
  for (Index candidate = first; candidate < last; ++candidate) {
    slack[candidate] -= length * rate[candidate];
    near_zero += slack[candidate] <= tie ? 1 : 0;
  }
  for (Index candidate = first; near_zero > 0 && candidate < last; ++candidate) {
    if (slack[candidate] <= tie) slack[candidate] = states.perturbation();
  }
}

void Residuals::note_change(Index row) {
  if (std::exchange(is_changed_[row - model_.first_penalty], 1) == 0) changed_.push_back(row);
}

void Residuals::take_changed_rows(std::vector<Index>& rows) {
  for (const Index row : changed_) is_changed_[row - model_.first_penalty] = 0;
  rows.swap(changed_);
  changed_.clear();
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
