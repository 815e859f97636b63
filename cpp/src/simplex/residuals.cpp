#include "simplex/residuals.hpp"

#include "numeric/trouble.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

Residuals::Residuals(const Model& model)
    : model_(model), is_tied_(model.first_anchor - model.first_penalty), is_changed_(is_tied_) {
  states.slack.resize(model.first_anchor);

  lanes_.reserve(1);
  crossings_.reserve(64);
  crossed_.reserve(64);
}

void Residuals::reset() {
  forget_lanes();
  has_doubtful_tie_ = false;
  for (Index row = model_.first_penalty; row < model_.first_anchor; ++row) note_change(row);
}

void Residuals::rank_lanes(Index first, double orientation, Real least_rate) {
  for (Index lane = lanes_.size; lane < padded(lanes_.size); ++lane) lanes_.vacate(lane);
  const Real* sign = lanes_.sign.data();
  const Real* slack = lanes_.slack.data();
  Real* rate = lanes_.rate.data();
  Real* closeness = lanes_.closeness.data();
  const Index last = padded(lanes_.size);
  const double least = rounded(least_rate);
  QUANTILEPATH_INDEPENDENT
  for (Index lane = first; lane < last; ++lane) {
    const Real falling = rate[lane] * sign[lane] * orientation;
    rate[lane] = falling;
    closeness[lane] = (rounded(falling) > least ? falling : Real{0}) / slack[lane];
  }
}

// Stops a long step earlier, if that gives a sound pivot. Returns whether it is still negligible.
bool Residuals::avoid_small_pivot(const Edge& edge) {
  const auto is_below = [&](Index lane, double share) {
    return abs(lanes_.rate[lane]) < share * edge.direction.largest * rate_scale(edge, lane);
  };
  // A tie is a residual taken for zero, and a small pivot magnifies whatever it really was. The
  // pivot measures that, except for a trend, which does not keep theta.
  const bool is_tie = model_.trend && !RowStates::is_real(lanes_.slack[entering_lane_]);
  if (!is_below(entering_lane_,
                is_tie ? kTolerance.smallest_tied_pivot : kTolerance.smallest_pivot))
    return false;
  if (!kIsExtended) throw Trouble("a pivot is too small");
  if (model_.has_fine_scales) return false;  // where tiny rates are the rule
  bool moves_the_fit = model_.trend != nullptr;
  for (Index lane = 0; lane < lanes_.size && !moves_the_fit; ++lane) {
    moves_the_fit = !is_below(lane, kOrdinaryRate) && model_.is_observation(lanes_.row[lane]);
  }
  if (!moves_the_fit) return false;  // the columns are nearly collinear

  std::sort(crossings_.begin(), crossings_.end());
  while (!crossings_.empty() && is_below(entering_lane_, kTolerance.smallest_pivot)) {
    entering_lane_ = crossings_.back().lane;
    crossings_.pop_back();
  }
  if (!is_below(entering_lane_, kTolerance.smallest_pivot)) return false;
  // A constraint cannot be passed, however slowly it is approached.
  return !model_.is_constraint(lanes_.row[entering_lane_]);
}

bool Residuals::moves_an_observation(double rate) const {
  for (Index lane = 0; lane < lanes_.size; ++lane) {
    if (std::abs(rounded(lanes_.rate[lane])) > rate && model_.is_observation(lanes_.row[lane]))
      return true;
  }
  return false;
}

void Residuals::choose_entering_lane(const Edge& edge, const Costs& costs, Real parameter) {
  for (Index lane = 0; edge.flatness->is_known_flat() && lane < lanes_.size; ++lane) {
    if (lanes_.closeness[lane] > 0 &&
        edge.flatness->is_rounding(lanes_.row[lane], lanes_.rate[lane])) {
      lanes_.closeness[lane] = 0;
    }
  }
  crossed_.clear();
  crossings_.clear();
  const Real closest = largest_value(lanes_.closeness.data(), lanes_.size);
  entering_lane_ = closest > 0 ? find_value(lanes_.closeness.data(), lanes_.size, closest) : -1;
  if (entering_lane_ >= 0 && edge.descent > 0) {
    entering_lane_ = long_step(entering_lane_, edge.descent, costs, parameter);
  }
}

// Chooses again if the entering row owes its rate to rounding. Only a slow row can.
void Residuals::pass_over_rounding(const Edge& edge, const Costs& costs, Real parameter) {
  Flatness& flatness = *edge.flatness;
  const double slow = flatness.fastest_rate();
  if (entering_lane_ < 0 || lanes_.rate[entering_lane_] > slow) return;
  constexpr double kFar = 1e6;
  const auto is_far = [&] {
    return kIsExtended && entering_lane_ >= 0 &&
           model_.is_observation(lanes_.row[entering_lane_]) &&
           lanes_.rate[entering_lane_] <= slow &&
           lanes_.closeness[entering_lane_] * kFar < edge.direction.largest;
  };
  if (flatness.is_undecided() && !moves_an_observation(slow) && flatness.is_flat()) {
    choose_entering_lane(edge, costs, parameter);
  }
  // Where the observations that really move cost nothing, as at tau = 1, the step is stopped by no
  // row but a far one whose rate is rounding.
  while (is_far() && moves_an_observation(slow) &&
         flatness.passes_over(lanes_.row[entering_lane_], lanes_.rate[entering_lane_])) {
    const Real rate = lanes_.rate[entering_lane_];
    for (Index lane = 0; lane < lanes_.size; ++lane) {
      if (lanes_.rate[lane] <= rate && model_.is_observation(lanes_.row[lane])) {
        lanes_.closeness[lane] = 0;
      }
    }
    choose_entering_lane(edge, costs, parameter);
  }
}

std::optional<Step> Residuals::ratio_test(const Edge& edge, const Costs& costs, Real parameter) {
  Step step;
  fill_lanes(edge);
  do {
    choose_entering_lane(edge, costs, parameter);
    pass_over_rounding(edge, costs, parameter);
    if (entering_lane_ >= 0) {
      step.is_negligible = avoid_small_pivot(edge);
      step.entering = lanes_.row[entering_lane_];
      step.rate = lanes_.rate[entering_lane_];
      step.length = lanes_.slack[entering_lane_] / step.rate;
      if (step.is_negligible && !edge.takes_any_pivot) return step;
    } else if (holds_all_rows()) {
      return std::nullopt;
    } else {
      step.length = kUnbounded;
    }
  } while (!try_step(edge, step.length));

  for (const Crossing& crossing : crossings_) {
    crossed_.emplace_back(lanes_.row[crossing.lane],
                          lanes_.sign[crossing.lane] > 0 ? kLower : kUpper);
  }
  return step;
}

// Adds the lanes whose closeness is in [lower, upper] to the crossings. Returns what they gain.
Real Residuals::gather_shell(Real lower, Real upper, const Costs& costs, Real parameter) {
  const Real* closeness = lanes_.closeness.data();
  shell_.resize(lanes_.row.size());
  Index size = 0;
  for (Index first = 0; first < lanes_.size; first += kPack) {
    if (!(Eigen::Map<const Pack>(closeness + first) >= lower).any()) continue;
    for (Index lane = first; lane < first + kPack; ++lane) {
      shell_[size] = lane;
      size += static_cast<Index>(closeness[lane] >= lower) &
              static_cast<Index>(closeness[lane] <= upper);
    }
  }
  Real gained = 0;
  for (Index at = 0; at < size; ++at) {
    const Index lane = shell_[at];
    crossings_.push_back({closeness[lane], gain_of(lane, costs, parameter), lane});
    gained += crossings_.back().gain;
  }
  return gained;
}

// A weighted median: leaves the passed rows in crossings_, and returns the lane that stops.
Index Residuals::long_step(Index nearest, Real descent, const Costs& costs, Real parameter) {
  Real wanted = descent * (1 - kSpentDescent);
  Real gained = gain_of(nearest, costs, parameter);
  if (gained >= wanted) return nearest;

  // Gather rows in order of distance, in shells sized by what the rows so far have taken.
  const Eigen::Map<const Eigen::Array<Real, Eigen::Dynamic, 1>> closeness(lanes_.closeness.data(),
                                                                          padded(lanes_.size));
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

  // Selection, with a partition that does not branch on the data.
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
  const Index stop = crossings[first].lane;
  crossings_.resize(first);
  return stop;
}

void Residuals::advance(const Edge& edge, const Step& step, Index leaving) {
  for (const Crossing& crossing : crossings_) {
    for (auto* values : {&lanes_.sign, &lanes_.slack, &lanes_.rate}) {
      (*values)[crossing.lane] = -(*values)[crossing.lane];
    }
  }
  if (model_.is_structural(step.entering)) {
    set_tied(step.entering, false);
    note_change(step.entering);
  }
  states.slack[step.entering] = 0;
  lanes_.vacate(entering_lane_);
  move_slacks(edge, step, leaving);
}

void Residuals::lower_slacks(Index first, Real length) {
  const Real tie = states.tie_after(length);
  const Real* rate = lanes_.rate.data();
  Real* slack = lanes_.slack.data();
  const Index last = padded(lanes_.size);
  Offset ties = 0;
  QUANTILEPATH_INDEPENDENT
  for (Index lane = first; lane < last; ++lane) {
    slack[lane] -= length * rate[lane];
    ties += slack[lane] <= tie ? 1 : 0;
  }
  for (Index lane = first; ties > 0 && lane < last; ++lane) {
    if (slack[lane] <= tie) slack[lane] = states.infinitesimal();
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
