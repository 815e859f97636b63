#include "simplex/residuals.hpp"

#include "numeric/trouble.hpp"



namespace quantilepath::detail::QUANTILEPATH_PRECISION {

Residuals::Residuals(const Model& model)
    : model_(model), is_tied_(model.first_anchor - model.first_penalty), is_changed_(is_tied_) {
  states.slack.resize(model.first_anchor);
  lanes_.reserve(1);
}

void Residuals::reset() {
  forget_lanes();
  has_doubtful_tie_ = false;
  for (Index row = model_.first_penalty; row < model_.first_anchor; ++row) note_change(row);
}

void Residuals::rank_lanes(Index first, double orientation, Real least_rate) {
  for (Index lane = lanes_.size; lane < padded(lanes_.size); ++lane) lanes_.vacate(lane);
  QP_COUNT(7,lanes_.size-first);
  const Real* sign = lanes_.sign.data();
  const Real* slack = lanes_.slack.data();
  Real* rate = lanes_.rate.data();
  Real* closeness = lanes_.closeness.data();
  const Index last = padded(lanes_.size);
  QUANTILEPATH_INDEPENDENT
  for (Index lane = first; lane < last; ++lane) {
    const Real falling = rate[lane] * sign[lane] * orientation;
    rate[lane] = falling;
    closeness[lane] = (falling > least_rate ? falling : Real{0}) / slack[lane];
  }
}

// Stops a long step earlier, if that gives a sound pivot. Returns whether it is still negligible.
bool Residuals::avoid_small_pivot(const Edge& edge) {
  const auto is_below = [&](Index lane, double share) {
    return abs(lanes_.rate[lane]) < share * edge.direction.largest * rate_scale(edge, lane);
  };
  // A tie is a residual taken for zero, and a small pivot magnifies whatever it really was.
  const bool is_tie = !RowStates::is_real(lanes_.slack[entering_lane_]);
  if (!is_below(entering_lane_, is_tie ? kTolerance.smallest_tied_pivot : kTolerance.smallest_pivot)) return false;
  if (!kIsExtended) throw Trouble("a pivot is too small");
  bool moves_the_fit = model_.trend.has_value();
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

std::optional<Step> Residuals::ratio_test(const Edge& edge, const Costs& costs, Real parameter) {
  Step step;
  fill_lanes(edge);
  do {
    crossed_.clear();
    crossings_.clear();
    const Real closest = largest_value(lanes_.closeness.data(), lanes_.size);
    entering_lane_ = closest > 0 ? find_value(lanes_.closeness.data(), lanes_.size, closest) : -1;
    if (entering_lane_ >= 0 && edge.descent > 0) {
      entering_lane_ = long_step(entering_lane_, edge.descent, costs, parameter);
    }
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
  
  for (const Crossing& crossing : crossings_) crossed_.push_back(lanes_.row[crossing.lane]);
  return step;
}

// A weighted median: leaves the rows that are passed in crossings_, and returns the lane that
// stops.
Index Residuals::long_step(Index nearest, Real descent, const Costs& costs, Real parameter) {
  const Real* closeness = lanes_.closeness.data();
  const auto gain_of = [&](Index lane) {
    return lanes_.rate[lane] * costs.of<Real>(model_, lanes_.row[lane]).width().at(parameter);
  };
  Real wanted = descent * (1 - kSpentDescent);
  Real gained = gain_of(nearest);
  if (gained >= wanted) return nearest;

  // Gather rows in order of distance, in shells sized by what the rows so far have taken.
  Real upper = closeness[nearest];
  Index first = 0;
  for (bool is_first_shell = true;; is_first_shell = false) {
    constexpr double kWidestShell = 64;
    const Real growth = 2 * wanted < kWidestShell * gained ? 2 * wanted / gained : kWidestShell;
    const Real lower = upper / growth;
    if (is_first_shell) gained = 0;
    const Real before = gained;
    Real next = 0;
    for (Index lane = 0; lane < lanes_.size; ++lane) {
      const Real value = closeness[lane];
      next = larger(next, value < lower ? value : Real{0});
      if (value >= lower && value <= upper) {
        crossings_.push_back({value, gain_of(lane), lane});
        gained += crossings_.back().gain;
      }
    }
    if (gained >= wanted) {
      wanted -= before;
      break;
    }
    if (next == 0) {
      if (!holds_all_rows()) return -1;
      // Only rounding can leave some descent after the last row.
      wanted -= before;
      break;
    }
    upper = next;
    first = count(crossings_);
  }

  const auto begin = crossings_.begin();
  for (Index last = count(crossings_); last - first > 1;) {
    const Index middle = first + (last - first) / 2;
    std::nth_element(begin + first, begin + middle, begin + last);
    Real near_half = 0;
    for (Index at = first; at < middle; ++at) near_half += crossings_[at].gain;
    if (near_half >= wanted) {
      last = middle;
    } else {
      wanted -= near_half;
      first = middle;
    }
  }
  const Index stop = crossings_[first].lane;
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
