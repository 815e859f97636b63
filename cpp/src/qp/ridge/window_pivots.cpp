// The pivots of the homotopy: a loose row joins the working set when its residual reaches zero, and
// a working row leaves it when its multiplier reaches a bound.
#include <optional>

#include "qp/ridge/window.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

Window::End Window::run(Real distance, Monitor& monitor) {
  std::optional<End> end;
  bool is_priced = false;
  while (!end && pivots < most_pivots_) {
    monitor.tick();
    if (!std::exchange(is_priced, false)) {
      price_residuals(motion_.theta);
      hold_repeated_columns();
      price_multipliers();
    }
    const Event event = first_event(kKinds);
    if (event.kind == kKinds || travelled + event.step >= distance * (1 - data_.noise)) {
      end = distance < kInfiniteParameter ? kArrived : kOpen;
      if (end == kArrived) advance(distance - travelled);
      break;
    }
    const Outcome outcome = event.kind < kRowLower ? bind(event) : release(event);
    if (outcome == Outcome::kUnblocked) end = kFlatRay;
    if (outcome == Outcome::kDone) ++pivots;
    // The rate of a dismissed event is taken for zero until the next pivot.
    is_priced = outcome == Outcome::kDismissed && is_fresh_;
    if (outcome == Outcome::kDismissed && !is_fresh_) refresh_motion();
  }
  if (end == kOpen) {
    stride_.df = present_df();
    record();
  }
  hand_back();
  return end.value_or(kFull);
}

// The column of a unit row becomes the last free one, in `direction` too, and gets the entry 1.
Vector Window::entries_of(const Event& event, Vector& direction) {
  Vector entries = face_.zeros();
  if (event.kind == kLoose) {
    for (Index k = 0; k < count(face_.columns()); ++k) entries[k] = loose_entries_(event.at, k);
    return entries;
  }
  const Index at = face_.position(unit_rows_[event.at].column);
  if (&direction != &motion_.theta) std::swap(direction[at], direction[face_.free() - 1]);
  swap_columns(at, face_.free() - 1);
  entries[face_.free() - 1] = 1;
  return entries;
}

Window::Outcome Window::bind(const Event& event) {
  const Vector entries = entries_of(event, motion_.theta);
  const Response response = face_.respond(entries);
  const Real rate = entries.dot(motion_.theta);
  // The rate is also the response's product with the force, which gives its rounding.
  if (response.is_dependent || abs(rate) <= force_noise_.dot(response.direction.cwiseAbs())) {
    slacks_[event.kind].fall[event.at] = 0;
    if (event.kind == kLooseUnit) motion_.theta[face_.free() - 1] = 0;
    return Outcome::kDismissed;
  }
  advance(event.step);

  // The row's multiplier now changes at a rate that stops its residual.
  const Real push = -rate / entries.dot(response.direction);
  motion_.theta += push * response.direction;
  motion_.multipliers -= push * response.weights;
  motion_.unit_forces -= push * response.rest;
  const Real own_rate = join(event, entries, response) + push;
  if (event.kind == kLoose) {
    motion_.multipliers.conservativeResize(count(row_members_));
    motion_.multipliers[count(row_members_) - 1] = own_rate;
  } else {
    motion_.theta[face_.free()] = 0;
    motion_.unit_forces[face_.free()] = own_rate;
  }
  tidy_motion();
  return Outcome::kDone;
}

Real Window::join(const Event& event, const Vector& entries, const Response& response) {
  const Index row = event.kind == kLoose ? loose_rows_[event.at].row : unit_rows_[event.at].row;
  const Status side = iterate_.status[row];
  const Real t = first_t_ + iterate_.pace * travelled;
  const Real width = data_.bound(row, kUpper, t) - data_.bound(row, kLower, t);
  const Real lower_slack = side == kLower ? kNoSlack : width;
  const Real upper_slack = side == kUpper ? kNoSlack : width;
  const Real slope = model_.is_observation(row) ? iterate_.pace * data_.bound(row, side) : 0;
  set_status(row, kBasic, entries.data());
  iterate_.perturbation[row] = 0;
  slacks_[event.kind].remove(event.at);

  if (event.kind == kLooseUnit) {
    unit_rows_[event.at] = unit_rows_.back();
    unit_rows_.pop_back();
    face_.bind_column(response);
    coefficients.value[column_members_[face_.free()]] = pinned_value(model_, row);
    set_column_slacks(row, lower_slack, upper_slack);
    return slope;
  }
  Index member = loose_rows_[event.at].member;
  if (member < 0) member = multipliers.add(row, data_.bound(row, side, first_t_), slope, travelled);
  add_working_row(row, member, lower_slack, upper_slack);
  face_.bind_row(row, entries, response);

  const Index last = count(loose_rows_) - 1;
  for (Index k = 0; k < count(face_.columns()); ++k)
    loose_entries_(event.at, k) = loose_entries_(last, k);
  loose_sides_[event.at] = loose_sides_[last];
  loose_sides_[last] = 0;
  loose_least_rates_[event.at] = loose_least_rates_[last];
  loose_rows_[event.at] = loose_rows_[last];
  loose_rows_.pop_back();
  return slope;
}

Window::Outcome Window::release(Event event) {
  const bool is_column = event.kind >= kColumnLower;
  if (is_column) swap_columns(std::exchange(event.at, face_.free()), face_.free());
  const Edge edge = is_column ? face_.edge_of_column() : face_.edge_of_row(event.at);
  // The multiplier's rate is the edge's product with the force, which gives its rounding.
  Real& fall = slacks_[event.kind].fall[event.at];
  if (fall <= force_noise_.dot(edge.direction.cwiseAbs())) {
    fall = 0;
    return Outcome::kDismissed;
  }
  const double sign = event.kind == kRowUpper || event.kind == kColumnUpper ? 1 : -1;
  const Real push = -sign * fall;
  advance(event.step);
  if (is_column && column_members_[event.at] < 0) {
    const Index column = face_.columns()[event.at];
    column_members_[event.at] = coefficients.add(column, iterate_.theta[column], 0, 0);
  }
  if (edge.curvature == 0) return jump(event, edge, sign);

  // The row's multiplier now keeps to its bound, and theta takes up the difference.
  const Vector changes = (push / edge.curvature) * edge.weights;
  motion_.theta += (push / edge.curvature) * edge.direction;
  motion_.multipliers += changes;
  motion_.unit_forces -= face_.combine(changes, face_.free());
  leave(event, edge, sign, kNoSlack);
  tidy_motion();
  return Outcome::kDone;
}

// `sign` is that of the bound which the row's multiplier, or its column's force, has reached.
void Window::leave(const Event& event, const Edge& edge, double sign, Real slack) {
  if (event.kind >= kColumnLower) {
    const Index row = iterate_.holder[face_.columns()[event.at]];
    const double entry = model_.design.sparse.values[model_.begin(row)];
    set_status(row, sign * entry > 0 ? kUpper : kLower, nullptr);
    add_unit_row(row, std::abs(entry) * slack);
    slacks_[kColumnLower].clear(event.at);
    slacks_[kColumnUpper].clear(event.at);
    face_.release_column(edge);
    return;
  }
  const Index at = event.at;
  const Index row = face_.rows()[at];
  const Index member = row_members_[at];
  const Status side = sign > 0 ? kUpper : kLower;
  set_status(row, side, face_.working_row(at));
  add_loose_row({row, member}, face_.working_row(at), slack);
  multipliers.value[member] = data_.bound(row, side, first_t_ + iterate_.pace * travelled);
  multipliers.rate[member] = (side == kUpper ? upper_slopes_ : lower_slopes_)[at];
  face_.release_row(at, edge);

  const Index last = count(row_members_) - 1;
  for (Vector* vector : {&lower_slopes_, &upper_slopes_, &motion_.multipliers}) {
    (*vector)[at] = (*vector)[last];
  }
  motion_.multipliers.conservativeResize(last);
  row_members_[at] = row_members_[last];
  row_members_.pop_back();
  slacks_[kRowLower].remove(at);
  slacks_[kRowUpper].remove(at);
}

// Along a flat edge the objective is level at this t, and falls at any later one. So theta jumps to
// the first row that it meets, which is a pivot of the simplex method.
Window::Outcome Window::jump(const Event& event, const Edge& edge, double sign) {
  Vector direction = Real{-sign} * edge.direction;
  price_residuals(direction);
  const Event block = first_event(kRowLower);
  if (block.kind == kKinds) {
    ray = face_.scatter(direction);
    return Outcome::kUnblocked;
  }
  leave(event, edge, sign, block.step);
  move_theta(block.step, direction);
  if (block.step > kSmallestReal) record();
  const Vector entries = entries_of(block, direction);
  join(block, entries, {direction, face_.expand(entries), {}});
  refresh_motion();
  return Outcome::kDone;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
