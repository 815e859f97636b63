#include "engine/coefficients.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

namespace {

double unless_tied(Real value, double tie) { return abs(value) <= tie ? 0 : rounded(value); }

}  // namespace

Coefficients::Coefficients(const Model& model)
    : model_(model), values_(model.shape.features), state_(model.shape.features) {
  changed_.reserve(model.shape.features);
  for (Index row = model.first_penalty; row < model.first_anchor; ++row) {
    has_unit_rows_ |= model.end(row) - model.begin(row) == 1;
    has_differences_ |= model.end(row) - model.begin(row) == 2 &&
                        partner(row, model.sparse.indices[model.begin(row)]) >= 0;
  }
  note_all_changed();
}

void Coefficients::note_all_changed() {
  for (Index column = 0; column < count(values_); ++column) note_change(column);
}

void Coefficients::update(const Vector& theta, double tie, bool has_ties) {
  for (const Index column : changed_) {
    if (state_[column] != kChanged) continue;
    if ((has_ties && has_unit_rows_) || has_differences_) {
      settle_group(column, theta, tie);
    } else {
      values_[column] = unless_tied(theta[column], tie) * model_.coefficient_unit(column);
      state_[column] = kCurrent;
    }
  }
}

// The other column of a row that says two coefficients are equal; otherwise -1.
Index Coefficients::partner(Index row, Index column) const {
  const Offset at = model_.begin(row);
  if (model_.end(row) - at != 2 || model_.target[row] != 0) return -1;
  const Index* columns = &model_.sparse.indices[at];
  const double* entries = &model_.sparse.values[at];
  if (entries[0] * model_.column_scale[columns[1]] !=
      -entries[1] * model_.column_scale[columns[0]]) {
    return -1;
  }
  return columns[0] + columns[1] - column;
}

void Coefficients::settle_group(Index first, const Vector& theta, double tie) {
  const auto is_tight = [&](Index row) {
    const Real residual = model_.target[row] - dot(model_, row, theta);
    return residual >= -tie && (residual <= tie || model_.is_constraint(row));
  };
  const SparseMatrix& rows = model_.by_column;
  double value = unless_tied(theta[first], tie) * model_.coefficient_unit(first);
  bool is_pinned = false;
  group_.assign(1, first);
  state_[first] = kInGroup;
  for (Index member = 0; member < count(group_); ++member) {
    const Index column = group_[member];
    for (Offset at = model_.first_structural_entry(column); at < rows.end(column); ++at) {
      const Index row = rows.indices[at];
      if (model_.unit_column(row) >= 0 && is_tight(row)) {
        value = model_.target[row] / rows.values[at] * model_.coefficient_unit(column);
        is_pinned = true;
      }
      const Index other = partner(row, column);
      if (other < 0 || state_[other] == kInGroup || !is_tight(row)) continue;
      if (state_[other] == kChanged) {
        state_[other] = kInGroup;
        group_.push_back(other);
      } else if (!is_pinned) {
        value = values_[other];
      }
    }
  }
  for (const Index column : group_) {
    values_[column] = value + 0.0;  // never a negative zero
    state_[column] = kCurrent;
  }
}

double intercept_of(const Model& model, const Vector& theta, double tie) {
  if (!model.has_intercept) return 0;
  Real intercept = theta[model.shape.features];
  for (const Index column : model.centred_columns) {
    intercept -= theta[column] * (model.dense.centre[column] * model.column_scale[column]);
  }
  return unless_tied(intercept + model.response_centre / model.response_unit, tie) *
         model.response_unit;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
