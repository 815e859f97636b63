// Basic rows whose edges are flat. The observations add only rounding to their multipliers. Where
// that could be mistaken for a reason to leave, it is cancelled by a shift of the gradient that is
// about as small as the rounding of the columns.
#include "lp/simplex/simplex.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

namespace {

constexpr double kLongFlatEdge = 1e3;

}  // namespace

void Simplex::open_direction(Index position) {
  monitor_.tick();
  basis_->solve_for_edge(position, direction_);
  flatness_.open(position);
}

// The multiplier is the sum of z_j times each other row's rate, so its noise is that of the rates.
Affine<double> Simplex::noise_of_multiplier() const {
  double nonbasic = 0;
  for (Index row = 0; row < model_.first_penalty; ++row) {
    if (model_.weight[row] == 0) continue;
    nonbasic += model_.weight[row] * flatness_.noise_of_observation(row);
  }
  const Box<double>& box = costs_.observation;
  Affine<double> noise{
      nonbasic * (costs_.has_row_levels ? 1 : std::max(-box.lower.constant, box.upper.constant)),
      nonbasic * std::max(std::abs(box.lower.slope), std::abs(box.upper.slope))};
  if (costs_.has_linear_term) noise.constant += noise_of_linear_rate();
  for (Index position = 0; position < model_.columns; ++position) {
    const Affine<Real> value = multipliers_->value(position);
    noise.constant += flatness_.noise_at(position) * rounded(abs(value.constant));
    noise.slope += flatness_.noise_at(position) * rounded(abs(value.slope));
  }
  return noise;
}

// Brings the multiplier's constant and slope between those of its bounds, if noise put them
// outside.
bool Simplex::snap(const FlatRow& flat, bool may_disturb_others) {
  const auto snapped = [](Real value, Real lower, Real upper, double noise) {
    const Real inside = larger(lower, smaller(value, upper));
    return abs(value - inside) <= noise ? inside : value;
  };
  const Box<Real> box = costs_.of<Real>(model_, flat.row);
  const Affine<Real> before = multipliers_->value(flat.position);
  const Affine<Real> after{
      snapped(before.constant, box.lower.constant, box.upper.constant, flat.noise.constant),
      snapped(before.slope, box.lower.slope, box.upper.slope, flat.noise.slope)};
  if (after.constant == before.constant && after.slope == before.slope) return false;

  // A shift along the row itself changes no other multiplier. But if the edge moves some column far
  // more than its own row, the noise is that column's, and a far smaller shift there cancels it.
  Affine<Real> shift{before.constant - after.constant, before.slope - after.slope};
  Index along = flat.row;
  if (may_disturb_others && abs(flat.rate) > kLongFlatEdge) {
    along = model_.first_artificial + flat.column;
    shift = {shift.constant / flat.rate, shift.slope / flat.rate};
    combination_.assign(1, {along, 1});
    basis_->solve_transposed_for(combination_, expansion_);
    multipliers_->subtract(expansion_, shift);
  } else if (model_.entries(along) == 1 &&
             larger(abs(shift.constant), abs(shift.slope)) > largest_shift()) {
    // No rounding explains so much in one column. Two long flat edges can differ by one that is not
    // flat, and the descent on that is real.
    return false;
  }
  multipliers_->set_value(flat.position, after);
  if (shift_constant_.size() == 0) shift_constant_ = shift_slope_ = Vector::Zero(model_.columns);
  add_row(model_, along, shift.constant, shift_constant_);
  add_row(model_, along, shift.slope, shift_slope_);
  return true;
}

bool Simplex::snap_if_flat(Index position) {
  if (!flatness_.is_flat()) return false;
  const Index row = basis_->rows()[position];
  const auto is_this_row = [row](const FlatRow& flat) { return flat.row == row; };
  const auto known = std::find_if(flat_rows_.begin(), flat_rows_.end(), is_this_row);
  // Two rows must not go on undoing each other's shifts.
  const bool is_new = known == flat_rows_.end();
  if (!is_new) flat_rows_.erase(known);
  Index most = 0;
  direction_.values.head(direction_.size).cwiseAbs().maxCoeff(&most);
  flat_rows_.push_back(
      {row, position, direction_.columns[most], direction_.values[most], noise_of_multiplier()});
  if (!snap(flat_rows_.back(), is_new)) return false;
  multipliers_->price_again(basis_->tracked());
  return true;
}

bool Simplex::snap_flat_rows() {
  const std::vector<Index>& rows = basis_->rows();
  bool has_changed = false;
  for (FlatRow& flat : flat_rows_) {
    if (rows[flat.position] != flat.row) {
      flat.position =
          static_cast<Index>(std::find(rows.begin(), rows.end(), flat.row) - rows.begin());
    }
    if (flat.position < basis_->tracked()) has_changed |= snap(flat, true);
  }
  return has_changed;
}

void Simplex::cancel_flat_noise(Real parameter, double least) {
  const std::vector<Index>& rows = basis_->rows();
  for (Index position = 0; !model_.plan.trend && position < model_.columns; ++position) {
    if (model_.is_observation(rows[position])) continue;
    const Box<Real> box = costs_.of<Real>(model_, rows[position]);
    const Real value = multipliers_->value(position).at(parameter);
    if (larger(box.lower.at(parameter) - value, value - box.upper.at(parameter)) <= least) continue;
    if (position >= basis_->tracked()) {
      track_all_positions();
      return cancel_flat_noise(parameter, least);
    }
    open_direction(position);
    snap_if_flat(position);
  }
}

void Simplex::track_all_positions() {
  std::vector<Index> optional(model_.columns - basis_->first_optional());
  std::iota(optional.begin(), optional.end(), basis_->first_optional());
  Swaps swaps;
  basis_->track(optional, swaps);
  for (const auto& [one, other] : swaps) multipliers_->swap(one, other);
}

// The objective is bounded below along this edge, so a descent that no row stops cannot be real.
bool Simplex::excuse_unblocked(const Leaving& leaving, Real judged_at) {
  double unseen = least_rate() * model_.first_artificial;
  if (costs_.has_linear_term) {
    unseen += noise_of_linear_rate();
  }
  if (!flatness_.is_flat() && !flatness_.has_passed_over_rows() &&
      !(kIsExtended && multipliers_->is_within(leaving, judged_at, unseen))) {
    return false;
  }
  if (!snap_if_flat(leaving.position)) multipliers_->snap_to_bound(leaving, judged_at);
  return true;
}

double Simplex::largest_shift() const {
  return kLongFlatEdge * DataRounding(model_).of_any_direction() * multipliers_->constant_scale() *
         model_.first_penalty;
}

Vector Simplex::gradient_shift(Real parameter) const {
  if (shift_constant_.size() == 0) return Vector::Zero(model_.columns);
  const Real most = largest_shift();
  return (shift_constant_ + shift_slope_ * parameter).cwiseMin(most).cwiseMax(-most);
}

double Simplex::unaccounted_loss() const {
  if (shift_constant_.size() == 0) return 0;
  return DataRounding(model_).of_any_direction() * theta_magnitude_ * model_.first_penalty;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
