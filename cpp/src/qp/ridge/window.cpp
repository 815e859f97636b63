// A window's bookkeeping. Its pivots are in window_pivots.cpp.
#include "qp/ridge/window.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {
namespace {

constexpr Index kDrawOffsets = 61;

Projector& covering(Projector& face, const std::vector<Index>& columns) {
  face.cover(columns);
  return face;
}

}  // namespace

Window::Window(Iterate& iterate, const Watch& watch, Index most_pivots)
    : coefficients(iterate.face.free() + std::min(count(watch.columns), most_pivots + 2)),
      multipliers(count(iterate.face.rows()) + std::min(count(watch.rows), most_pivots + 2)),
      shift(Vector::Zero(coefficients.value.size())),
      iterate_(iterate),
      data_(*iterate.data),
      model_(iterate.model()),
      face_(covering(iterate.face, watch.columns)),
      first_t_(iterate.t),
      most_pivots_(most_pivots),
      column_members_(face_.columns().size(), -1),
      loss_pull_(face_.gather(iterate.loss_pull)),
      penalty_pull_(face_.gather(iterate.penalty_pull)),
      force_(face_.gather(iterate.force_rate())),
      force_noise_(face_.gather(iterate.force_rate_noise())) {
  for (Index at = 0; at < face_.free(); ++at) {
    const Index column = face_.columns()[at];
    column_members_[at] = coefficients.add(column, iterate.theta[column], 0, 0);
  }
  watch_rows(watch.rows);
  watch_multipliers();
  Index longest = 0;
  for (const Slacks& slacks : slacks_) longest = std::max(longest, count(slacks.slack));
  perturbations_.resize(longest + kDrawOffsets);
  for (Real& value : perturbations_) value = iterate.fresh_perturbation();
  coefficients.record(0);
  multipliers.record(0);
  refresh_motion();
}

void Window::watch_rows(const std::vector<Index>& rows) {
  std::vector<Index> unit_rows;
  for (Index row = model_.first_penalty; row < model_.first_artificial; ++row) {
    const Index column = model_.unit_column(row);
    if (column >= 0 && face_.position(column) >= 0 && is_nonbasic(iterate_.status[row]))
      unit_rows.push_back(row);
  }
  const Index width = count(face_.columns());
  const Index most_loose = count(rows) + std::min(count(face_.rows()), most_pivots_ + 2);
  const Index most_working = count(multipliers.value);
  slacks_ = {Slacks(most_loose),   Slacks(count(unit_rows) + width),
             Slacks(most_working), Slacks(most_working),
             Slacks(width),        Slacks(width)};
  loose_entries_.reserve(most_loose + 1, width);
  loose_sides_ = loose_least_rates_ = slacks_[kLoose].fall;
  lower_slopes_ = upper_slopes_ = slacks_[kRowLower].fall;
  RowReader reader(model_);
  for (const Index row : rows) {
    add_loose_row({row, -1}, face_.read(row, reader).data(), iterate_.slack(row));
  }
  for (const Index row : unit_rows) add_unit_row(row, iterate_.slack(row));
}

void Window::watch_multipliers() {
  const auto slack = [this](Index row, Status side, Real multiplier) {
    const Real exact = iterate_.margin(row, side, multiplier).slack;
    return exact > kSmallestReal ? exact : iterate_.fresh_perturbation();
  };
  for (Index at = 0; at < count(face_.rows()); ++at) {
    const Index row = face_.rows()[at];
    const Real value = iterate_.multipliers[at];
    add_working_row(row, multipliers.add(row, value, 0, 0), slack(row, kLower, value),
                    slack(row, kUpper, value));
  }
  slacks_[kColumnLower].size = slacks_[kColumnUpper].size = count(face_.columns());
  for (Index at = face_.free(); at < count(face_.columns()); ++at) {
    const Index row = iterate_.holder[face_.columns()[at]];
    const Real value = iterate_.unit_multiplier(face_.columns()[at]);
    set_column_slacks(row, slack(row, kLower, value), slack(row, kUpper, value));
  }
}

void Window::add_loose_row(LooseRow loose, const Real* entries, Real slack) {
  const Index at = count(loose_rows_);
  for (Index k = 0; k < count(face_.columns()); ++k) loose_entries_(at, k) = entries[k];
  loose_sides_[at] = sign_of(iterate_.status[loose.row]);
  loose_least_rates_[at] = data_.least_rate_of(loose.row);
  watches_penalties_ |= !model_.is_observation(loose.row);
  loose_rows_.push_back(loose);
  slacks_[kLoose].push(slack);
}

void Window::add_unit_row(Index row, Real slack) {
  const double entry = model_.design.sparse.values[model_.begin(row)];
  unit_rows_.push_back({row, model_.unit_column(row), sign_of(iterate_.status[row]) * entry});
  slacks_[kLooseUnit].push(slack);
}

void Window::add_working_row(Index row, Index member, Real lower_slack, Real upper_slack) {
  const Real pace = model_.is_observation(row) ? iterate_.pace : 0;
  lower_slopes_[count(row_members_)] = pace * data_.bound(row, kLower);
  upper_slopes_[count(row_members_)] = pace * data_.bound(row, kUpper);
  row_members_.push_back(member);
  slacks_[kRowLower].push(lower_slack);
  slacks_[kRowUpper].push(upper_slack);
}

// A column's slacks are those of the force z_j a_j that its unit row exerts.
void Window::set_column_slacks(Index row, Real lower_slack, Real upper_slack) {
  const double entry = model_.design.sparse.values[model_.begin(row)];
  const Index at = face_.position(model_.unit_column(row));
  slacks_[entry > 0 ? kColumnLower : kColumnUpper].slack[at] = std::abs(entry) * lower_slack;
  slacks_[entry > 0 ? kColumnUpper : kColumnLower].slack[at] = std::abs(entry) * upper_slack;
}

void Window::swap_columns(Index first, Index second) {
  if (first == second) return;
  face_.swap_columns(first, second);
  std::swap_ranges(loose_entries_.column(first), loose_entries_.column(first) + count(loose_rows_),
                   loose_entries_.column(second));
  std::swap(column_members_[first], column_members_[second]);
  for (Vector* vector : {&loss_pull_, &penalty_pull_, &force_, &force_noise_, &motion_.theta,
                         &motion_.unit_forces, &cancelling_rate_}) {
    std::swap((*vector)[first], (*vector)[second]);
  }
  slacks_[kColumnLower].swap(first, second);
  slacks_[kColumnUpper].swap(first, second);
}

// `entries` are the row's own, unless it is a unit row.
void Window::set_status(Index row, Status side, const Real* entries) {
  const auto bound = [&](Status end) { return is_nonbasic(end) ? data_.bound(row, end) : 0; };
  const Real change = bound(side) - bound(iterate_.status[row]);
  iterate_.set_status(row, side);
  if (const Index column = model_.unit_column(row); column >= 0) {
    penalty_pull_[face_.position(column)] = iterate_.penalty_pull[column];
    iterate_.holder[column] = side == kBasic ? row : -1;
    return;
  }
  const Eigen::Map<const Vector> values(entries, force_.size());
  (model_.is_observation(row) ? loss_pull_ : penalty_pull_) += change * values;
  if (model_.is_observation(row)) force_ += (iterate_.pace * change) * values;
}

void Window::refresh_motion() {
  motion_ = iterate_.motion(force_, force_noise_);
  cancelling_rate_ = face_.zeros();
  largest_rate_ = largest_magnitude(motion_.theta);
  largest_multiplier_rate_ = largest_magnitude(motion_.multipliers);
  is_fresh_ = true;
}

// Updates leave the rounding error of the largest rates so far.
void Window::tidy_motion() {
  is_fresh_ = false;
  if (iterate_.is_still(motion_.theta, force_noise_)) {
    motion_.theta.setZero();
    largest_rate_ = 0;
  }
  const auto has_cancelled = [](const Vector& rates, double& largest) {
    const double size = largest_magnitude(rates);
    largest = std::max(largest, size);
    return size < kCancelled * largest;
  };
  if (has_cancelled(motion_.theta, largest_rate_) ||
      has_cancelled(motion_.multipliers, largest_multiplier_rate_)) {
    refresh_motion();
  }
}

// A coefficient that is on a bound, and whose rate is rounding, has that rate set to zero.
void Window::price_residuals(Vector& direction) {
  const double size = largest_magnitude(direction);
  Slacks& units = slacks_[kLooseUnit];
  for (Index at = 0; at < units.size; ++at) {
    const Index place = face_.position(unit_rows_[at].column);
    Real& rate = direction[place];
    if (units.slack[at] < kSmallestReal && abs(rate) <= data_.least_rate * size &&
        abs(rate) * face_.curvature()[place] <= kWrongTies * force_noise_[place]) {
      rate = 0;
    }
    units.fall[at] = unit_rows_[at].closing * rate;
  }
  Slacks& loose = slacks_[kLoose];
  const Index columns = size == 0 ? 0 : std::min(face_.free() + 1, count(face_.columns()));
  Real* falls = loose.fall.data();
  loose_entries_.multiply(0, loose.size, columns, direction.data(), falls);
  const Real* sides = loose_sides_.data();
  const Real* least_rates = loose_least_rates_.data();
  // Under a very heavy ridge, a row that has slipped past zero by a mere rounding of the data takes
  // a huge force to bring back. So once the direction is known not to be flat, every rate counts.
  bool counts_all = false;
  for (Index at = 0; kPrecision == kWidest && at < loose.size; ++at) {
    counts_all |=
        model_.is_observation(loose_rows_[at].row) && abs(falls[at]) > least_rates[at] * size;
  }
  QUANTILEPATH_INDEPENDENT
  for (Index at = 0, length = padded(loose.size); at < length; ++at) {
    const Real fall = falls[at] * sides[at];
    const Real least = counts_all ? Real{data_.least_rate} : least_rates[at];
    falls[at] = abs(fall) > least * size ? fall : 0;
  }
}

// Whether the direction that was last priced moves a loose observation faster than this.
bool Window::moves_an_observation(double rate) const {
  for (Index at = 0; at < count(loose_rows_); ++at) {
    if (model_.is_observation(loose_rows_[at].row) && abs(slacks_[kLoose].fall[at]) > rate)
      return true;
  }
  return false;
}

// The rounding of the data pushes theta along directions that move no observation, and would end in
// huge coefficients that fit that rounding. A force of the same size, on the column that moves
// most, stops such a motion and keeps the gradient balanced. A far slower real motion may be left.
void Window::hold_repeated_columns() {
  struct Hold {
    Index at;
    Vector force;
    Response response;
  };
  std::vector<Hold> holds;
  constexpr double kSuspectRate = 1e-5;
  const Real rounding =
      iterate_.pace * data_.fitted_rounding * model_.mean_weight * model_.first_penalty;
  while (rounding > 0) {
    const double size = largest_magnitude(motion_.theta);
    if (size == 0 || moves_an_observation(kSuspectRate * size)) return;
    Hold hold{0, face_.zeros(), {}};
    motion_.theta.cwiseAbs().maxCoeff(&hold.at);
    hold.force[hold.at] = 1;
    // The columns that are held already must stay still.
    hold.response = face_.respond(hold.force, true);
    for (const auto& [at, force, response] : holds) {
      const Real share = hold.response.direction[at] / response.direction[at];
      hold.force -= share * force;
      hold.response.direction -= share * response.direction;
      hold.response.weights -= share * response.weights;
      hold.response.rest -= share * response.rest;
    }
    const Real push = -motion_.theta[hold.at] / hold.response.direction[hold.at];
    price_residuals(hold.response.direction);
    if (!(abs(push) <= rounding) || moves_an_observation(0)) return price_residuals(motion_.theta);
    cancelling_rate_ += push * hold.force;
    motion_.theta += push * hold.response.direction;
    motion_.multipliers -= push * hold.response.weights;
    motion_.unit_forces -= push * hold.response.rest;
    holds.push_back(std::move(hold));
    if (count(holds) >= face_.dimension() ||
        !(largest_magnitude(motion_.theta) > data_.least_rate * size)) {
      motion_.theta.setZero();
    }
    price_residuals(motion_.theta);
  }
}

void Window::price_multipliers() {
  const Index rows = count(row_members_);
  slacks_[kRowLower].fall.head(rows) = lower_slopes_.head(rows) - motion_.multipliers;
  slacks_[kRowUpper].fall.head(rows) = motion_.multipliers - upper_slopes_.head(rows);
  Real* lower = slacks_[kColumnLower].fall.data();
  Real* upper = slacks_[kColumnUpper].fall.data();
  const Real* rates = motion_.unit_forces.data();
  const Real* noise = force_noise_.data();
  QUANTILEPATH_INDEPENDENT
  for (Index at = face_.free(), end = count(face_.columns()); at < end; ++at) {
    const Real rate = abs(rates[at]) > noise[at] ? rates[at] : 0;
    upper[at] = rate;
    lower[at] = -rate;
  }
}

Window::Event Window::first_event(Kind end) {
  Event event;
  Real fastest = 1 / kInfiniteParameter;
  for (int kind = 0; kind < end; ++kind) {
    if (const Real speed = slacks_[kind].largest_speed(); speed > fastest) {
      fastest = speed;
      event.kind = static_cast<Kind>(kind);
    }
  }
  if (event.kind == kKinds) return event;
  event.at = slacks_[event.kind].find_speed(fastest);
  event.step = 1 / fastest;
  return event;
}

// The residuals must have been priced for this direction.
void Window::move_theta(Real step, const Vector& direction) {
  const double length = rounded(step) * largest_magnitude(direction);
  const bool is_real = step > kSmallestReal && length > 0;
  has_moved |= is_real;
  Vector& moved = is_real ? coefficients.value : shift;
  for (Index at = 0; at < std::min(face_.free() + 1, count(column_members_)); ++at) {
    if (column_members_[at] >= 0) moved[column_members_[at]] += step * direction[at];
  }
  for (const Kind kind : {kLoose, kLooseUnit}) {
    slacks_[kind].advance(step, &perturbations_[++draws_ % kDrawOffsets]);
  }
  if (!is_real) return;
  longest_move_ = std::max(longest_move_, length);
  stride_.loss -= rounded(step * loss_pull_.dot(direction));
  stride_.l1_penalty -= rounded(step * penalty_pull_.dot(direction));
  for (Index at = 0; at < count(unit_rows_); ++at) {
    if (slacks_[kLooseUnit].slack[at] > kSmallestReal) continue;
    const Index member = column_members_[face_.position(unit_rows_[at].column)];
    if (member >= 0) coefficients.value[member] = pinned_value(model_, unit_rows_[at].row);
  }
}

void Window::advance(Real step) {
  const bool is_real = step > kSmallestReal;
  if (is_real && iterate_.pace > 0) stride_.df = present_df();
  move_theta(step, motion_.theta);
  for (const Kind kind : {kRowLower, kRowUpper, kColumnLower, kColumnUpper}) {
    slacks_[kind].advance(step, &perturbations_[++draws_ % kDrawOffsets]);
  }
  if (!is_real) return;
  for (Index at = 0; at < count(row_members_); ++at) {
    multipliers.rate[row_members_[at]] = motion_.multipliers[at];
  }
  multipliers.advance(step);
  for (Index at = 0; at < count(face_.columns()); ++at)
    iterate_.cancelling_force[face_.columns()[at]] += step * cancelling_rate_[at];
  travelled += step;
  record();
}

void Window::record() {
  coefficients.record(travelled);
  multipliers.record(travelled);
  strides.push_back(std::exchange(stride_, {0, 0, stride_.df}));
}

Index Window::present_df() const {
  std::vector<Index> tied;
  const auto note = [&](Kind kind, Index at, Index row) {
    const Slacks& slacks = slacks_[kind];
    if (slacks.slack[at] < kSmallestReal && slacks.fall[at] == 0 && !model_.is_observation(row))
      tied.push_back(row);
  };
  for (Index at = 0; watches_penalties_ && at < count(loose_rows_); ++at)
    note(kLoose, at, loose_rows_[at].row);
  for (Index at = 0; at < count(unit_rows_); ++at) {
    if (slacks_[kLooseUnit].slack[at] < kSmallestReal &&
        face_.position(unit_rows_[at].column) < face_.free())
      note(kLooseUnit, at, unit_rows_[at].row);
  }
  return degrees_of_freedom(model_, face_, tied);
}

void Window::hand_back() {
  iterate_.t = first_t_ + iterate_.pace * travelled;
  if (iterate_.pace == 0) iterate_.left -= travelled;
  for (Index member = 0; member < coefficients.size(); ++member) {
    iterate_.theta[coefficients.members[member]] = coefficients.value[member];
  }
  iterate_.note_excursion(longest_move_);
  iterate_.multipliers.resize(count(row_members_));
  for (Index at = 0; at < count(row_members_); ++at) {
    iterate_.multipliers[at] = multipliers.value[row_members_[at]];
  }
  const auto keep = [this](Index row, Real slack) {
    iterate_.perturbation[row] = slack < kSmallestReal ? rounded(slack) : 0;
  };
  for (Index at = 0; at < count(loose_rows_); ++at)
    keep(loose_rows_[at].row, slacks_[kLoose].slack[at]);
  for (Index at = 0; at < count(unit_rows_); ++at)
    keep(unit_rows_[at].row, slacks_[kLooseUnit].slack[at]);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
