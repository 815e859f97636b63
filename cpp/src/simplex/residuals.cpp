#include "simplex/residuals.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

void rank_lanes(Index size, Real orientation, Real least_rate, const Real* __restrict sign,
                const Real* __restrict slack, Real* __restrict rate, Real* __restrict closeness) {
  for (Index lane = 0; lane < size; ++lane) {
    const Real falling = rate[lane] * sign[lane] * orientation;
    rate[lane] = falling;
    closeness[lane] = (falling > least_rate ? falling : Real{0}) / slack[lane];
  }
}

// Returns how many slacks are then at most `tie`.
Offset lower_slacks(Index size, Real length, Real tie, const Real* __restrict rate,
                    Real* __restrict slack) {
  Offset ties = 0;
  for (Index lane = 0; lane < size; ++lane) {
    slack[lane] -= length * rate[lane];
    ties += slack[lane] <= tie ? 1 : 0;
  }
  return ties;
}

}  // namespace

Residuals::Residuals(const Model& model)
    : model_(model),
      screen_(model, states, lanes_),
      lane_of_row_(model.first_anchor - model.screened_rows, -1),
      is_changed_(model.first_anchor - model.first_penalty) {
  states.slack.resize(model.first_anchor);
  lanes_.reserve(1);
}

void Residuals::reset() {
  screen_.reset();
  tied_structural_ = 0;
  for (Index row = model_.first_penalty; row < model_.first_anchor; ++row) {
    if (is_nonbasic(states.status[row]) && states.is_tight(row)) ++tied_structural_;
    note_change(row);
  }
}

void Residuals::scatter(const Direction& direction) {
  const SparseMatrix& columns = model_.by_column;
  const Status* status = states.status.data();
  Index* lane_of_row = lane_of_row_.data();
  const Index first_row = model_.screened_rows;
  lanes_.reserve(lanes_.screened + count(lane_of_row_));
  Index* rows = lanes_.row.data();
  Real* rate = lanes_.rate.data();
  Index size = lanes_.screened;
  for (Index k = 0; k < direction.size; ++k) {
    const Index column = direction.columns[k];
    const Real value = direction.values[k];
    for (Offset at = columns.begin(column); at < columns.end(column); ++at) {
      const Index row = columns.indices[at];
      if (!is_nonbasic(status[row])) continue;
      Index& lane = lane_of_row[row - first_row];
      if (lane < 0) {
        lane = size++;
        rows[lane] = row;
        rate[lane] = value * columns.values[at];
      } else {
        rate[lane] += value * columns.values[at];
      }
    }
  }
  for (Index lane = lanes_.screened; lane < size; ++lane) {
    lane_of_row[rows[lane] - first_row] = -1;
    lanes_.sign[lane] = status[rows[lane]];
    lanes_.slack[lane] = states.slack[rows[lane]];
  }
  lanes_.size = size;
  for (Index lane = size; lane < padded(size); ++lane) {
    lanes_.vacate(lane);
    rate[lane] = 0;
  }
}

void Residuals::measure(const Edge& edge) {
  screen_.measure(edge.direction);
  scatter(edge.direction);
  rank_lanes(padded(lanes_.size), edge.orientation, edge.least_rate, lanes_.sign.data(),
             lanes_.slack.data(), lanes_.rate.data(), lanes_.closeness.data());
}

std::optional<Step> Residuals::ratio_test(const Edge& edge, const Costs& costs, Real parameter) {
  Step step;
  do {
    measure(edge);
    crossed_.clear();
    crossings_.clear();
    const Real closest = largest_value(lanes_.closeness.data(), lanes_.size);
    entering_lane_ = closest > 0 ? find_value(lanes_.closeness.data(), lanes_.size, closest) : -1;
    if (entering_lane_ >= 0 && edge.descent > 0) {
      entering_lane_ = long_step(entering_lane_, edge.descent, costs, parameter);
    }
    if (entering_lane_ >= 0) {
      step.entering = lanes_.row[entering_lane_];
      step.rate = lanes_.rate[entering_lane_];
      step.length = lanes_.slack[entering_lane_] / step.rate;
    } else if (screen_.holds_all_rows()) {
      return std::nullopt;
    } else {
      step.length = kUnbounded;
    }
  } while (!screen_.try_step(edge.direction, edge.orientation * step.length));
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
      if (!screen_.holds_all_rows()) return -1;
      // Only rounding can leave some descent after the last row.
      wanted -= before;
      break;
    }
    upper = next;
    first = count(crossings_);
  }

  const auto is_closer = [](const Crossing& a, const Crossing& b) {
    return a.closeness > b.closeness;
  };
  const auto begin = crossings_.begin();
  for (Index last = count(crossings_); last - first > 1;) {
    const Index middle = first + (last - first) / 2;
    std::nth_element(begin + first, begin + middle, begin + last, is_closer);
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

void Residuals::advance(const Step& step, Index leaving) {
  for (const Crossing& crossing : crossings_) {
    for (auto* values : {&lanes_.sign, &lanes_.slack, &lanes_.rate}) {
      (*values)[crossing.lane] = -(*values)[crossing.lane];
    }
  }
  if (model_.is_structural(step.entering)) {
    if (!RowStates::is_real(states.slack[step.entering])) --tied_structural_;
    note_change(step.entering);
  }
  states.slack[step.entering] = 0;
  entering_lane_ < lanes_.screened ? screen_.vacate(entering_lane_) : lanes_.vacate(entering_lane_);
  lanes_.rate[entering_lane_] = 0;

  const double tie = states.tie_after(step.length);
  Real* slack = lanes_.slack.data();
  if (lower_slacks(padded(lanes_.size), step.length, tie, lanes_.rate.data(), slack) > 0) {
    for (Index lane = 0; lane < lanes_.size; ++lane) {
      if (slack[lane] <= tie) slack[lane] = states.infinitesimal();
    }
  }
  for (Index lane = lanes_.screened; lane < lanes_.size; ++lane) {
    const Index row = lanes_.row[lane];
    if (row >= 0) store(row, slack[lane], !RowStates::is_real(states.slack[row]));
  }

  if (model_.is_anchor(leaving)) return;
  const Real opened = step.length > tie ? step.length : states.infinitesimal();
  if (leaving < model_.screened_rows) {
    screen_.add(leaving, opened);
    return;
  }
  store(leaving, opened, false);
  if (model_.is_structural(leaving)) note_change(leaving);
}

void Residuals::store(Index row, Real slack, bool was_tied) {
  states.slack[row] = slack;
  if (RowStates::is_real(slack) == was_tied && model_.is_structural(row)) {
    tied_structural_ += was_tied ? -1 : 1;
    note_change(row);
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
