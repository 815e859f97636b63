#include "lp/engine/coefficients.hpp"

#include "results/recorder.hpp"
#include "results/returned.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

namespace {

double zero_if_within(Real value, double tie) { return abs(value) <= tie ? 0 : rounded(value); }

}  // namespace

Coefficients::Coefficients(const Model& model)
    : model_(model),
      values_(model.shape.features),
      state_(model.shape.features),
      roles_(model.first_artificial - model.first_penalty, kNone) {
  changed_.reserve(model.shape.features);
  for (Index row = model.first_penalty; row < model.first_artificial; ++row) {
    const Offset at = model.begin(row);
    Role& role = roles_[row - model.first_penalty];
    if (model.end(row) - at == 1) role = kPins;
    if (model.end(row) - at == 2 && model.target[row] == 0 &&
        model.design.sparse.values[at] *
                model.design.column_scale[model.design.sparse.indices[at + 1]] ==
            -model.design.sparse.values[at + 1] *
                model.design.column_scale[model.design.sparse.indices[at]]) {
      role = kJoins;
    }
    // A lasso row needs no role, since a coefficient within the tie tolerance becomes zero anyway.
    // That is not enough in a model with fine scales, which keeps tiny coefficients.
    if (role == kPins && !model.is_constraint(row) && model.target[row] == 0 &&
        !model.plan.has_fine_scales)
      role = kNone;
    has_centers_ |= role == kPins && !model.is_constraint(row) && model.target[row] != 0;
    has_bounds_ |= role == kPins;
    has_differences_ |= role == kJoins;
  }
  note_all_changed();
}

void Coefficients::note_all_changed() {
  changed_.resize(values_.size());
  std::iota(changed_.begin(), changed_.end(), 0);
  std::fill(state_.begin(), state_.end(), kChanged);
}

void Coefficients::update(const Vector& theta, double tie, const Residuals* residuals) {
  const bool may_be_degenerate =
      has_centers_ || residuals == nullptr || residuals->degenerate_penalties_and_constraints() > 0;
  for (const Index column : changed_) {
    if (state_[column] != kChanged) continue;
    if ((may_be_degenerate && has_bounds_) || has_differences_) {
      settle_group(column, theta, tie, residuals);
    } else {
      values_[column] = zero_if_within(theta[column], tie) * model_.coefficient_unit(column);
      state_[column] = kCurrent;
    }
  }
}

void Coefficients::settle_group(Index first, const Vector& theta, double tie,
                                const Residuals* residuals) {
  const auto is_tight = [&](Index row) {
    if (residuals != nullptr) return residuals->is_tight(row);
    const Real residual = model_.target[row] - dot(model_, row, theta);
    return residual >= -tie && (residual <= tie || model_.is_constraint(row));
  };
  const SparseMatrix& rows = model_.by_column;
  // A group is a set of columns joined by tight differences. It takes its value from a tight bound,
  // or else from the member with the smallest unit, which has the least rounding error.
  double value = 0;
  double resolution = kUnbounded;
  const auto offer = [&](double offered, double unit) {
    if (unit > resolution) return;
    value = offered;
    resolution = unit;
  };
  group_.assign(1, first);
  state_[first] = kInGroup;
  for (Index member = 0; member < count(group_); ++member) {
    const Index column = group_[member];
    const double unit = model_.coefficient_unit(column);
    if (unit < resolution) offer(zero_if_within(theta[column], tie) * unit, unit);
    for (Offset at = model_.first_penalty_or_constraint_entry(column); at < rows.end(column);
         ++at) {
      const Index row = rows.indices[at];
      const Role role = roles_[row - model_.first_penalty];
      if (role == kPins && is_tight(row)) {
        const bool is_bound = model_.is_constraint(row);
        offer(is_bound ? model_.target[row] / rows.values[at] * unit : model_.center(row), 0);
      }
      if (role != kJoins) continue;
      const Index* pair = &model_.design.sparse.indices[model_.begin(row)];
      const Index other = pair[0] + pair[1] - column;
      if (state_[other] == kInGroup || !is_tight(row)) continue;
      if (state_[other] == kChanged) {
        state_[other] = kInGroup;
        group_.push_back(other);
      } else {
        offer(values_[other], std::min(model_.coefficient_unit(other), unit));
      }
    }
  }
  for (const Index column : group_) {
    values_[column] = value + 0.0;  // never a negative zero
    state_[column] = kCurrent;
  }
}

// Whether no penalty or constraint is tight that a small move of this column would disturb.
bool Coefficients::is_loose(Index column, const Vector& theta) const {
  const SparseMatrix& rows = model_.by_column;
  for (Offset at = model_.first_penalty_or_constraint_entry(column); at < rows.end(column); ++at) {
    const Index row = rows.indices[at];
    if (abs(model_.target[row] - dot(model_, row, theta)) <=
        kLargestTieShift * abs(rows.values[at]))
      return false;
  }
  return true;
}

// The recorded intercept goes with the walk's theta, whose rounding errors are not those of the
// rebuilt one. A column far from zero magnifies their difference in every prediction. Moving the
// coefficient of the farthest such column by about one of those errors cancels that.
void Coefficients::write_rebuilt(const Vector& theta, const PathRecord& record, Offset log_size,
                                 double* out) {
  note_all_changed();
  update(theta, visible_tie(model_, largest_magnitude(theta)), nullptr);
  clear();
  std::copy(values_.begin(), values_.end(), out);
  if (model_.design.centred_columns.empty()) return;

  const Offset segment = segment_at(record, log_size);
  const double error = intercept_of(model_, theta, values_, 0) - record.intercept[segment];
  const double fitted_error = std::abs(error) / model_.response_unit;
  if (!(fitted_error > kDoubleTolerances.tie)) return;
  const std::vector<double>& centre = model_.design.dense.centre;
  Index farthest = -1;
  double distance = fitted_error / kLargestTieShift;  // a nearer column would have to move too far
  for (const Index column : model_.design.centred_columns) {
    const double its_distance = std::abs(centre[column]) * model_.design.column_scale[column];
    if (its_distance <= distance || values_[column] == 0 || !is_loose(column, theta)) continue;
    farthest = column;
    distance = its_distance;
  }
  if (farthest >= 0) out[farthest] += error / centre[farthest];
}

double intercept_of(const Model& model, const Vector& theta, const std::vector<double>& coef,
                    double tie) {
  if (!model.has_intercept) return 0;
  const Real centred = theta[model.shape.features];
  const double intercept =
      user_intercept(model, coef, rounded(centred), rounded(centred - rounded(centred)));
  return std::abs(intercept) <= tie * model.response_unit ? 0 : intercept;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
