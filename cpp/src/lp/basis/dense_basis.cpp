#include "lp/basis/dense_basis.hpp"

#include "base/precision_failure.hpp"
#include "lp/basis/elimination.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

// A basis of as many of these sparse rows as are independent, and of artificial ones.
std::vector<Index> independent_rows(const Model& model, const std::vector<Index>& candidates) {
  Elimination elimination(model);
  elimination.run(candidates);
  std::vector<Index> rows(model.columns);
  for (Index step = 0; step < model.columns; ++step) {
    const Index chosen = elimination.pivot_candidate[step];
    rows[step] =
        chosen < 0 ? model.first_artificial + elimination.pivot_column[step] : candidates[chosen];
  }
  return rows;
}

}  // namespace

DenseBasis::DenseBasis(const Model& model, Monitor& monitor)
    : FactoredBasis(model),
      reader_(model),
      column_at_(model.columns),
      place_of_column_(model.columns),
      unit_reciprocal_(Vector::Zero(model.columns)),
      inverse_(monitor),
      combined_(Vector::Zero(padded(model.columns))),
      product_(combined_),
      scratch_(combined_) {}

void DenseBasis::crash(const std::vector<Index>& candidates) {
  std::vector<Index> rows(model_.columns);
  std::iota(rows.begin(), rows.end(), model_.first_artificial);
  std::vector<Index> whole;
  for (const Index row : candidates) {
    const Index column = model_.unit_column(row);
    if (column >= 0 && !model_.is_artificial(rows[column])) continue;
    if (column >= 0) rows[column] = row;
    whole.push_back(row);
  }
  // Finding the independent ones among dense rows would cost as much as the pivots that it saves.
  // So general rows are taken only if they are a basis as they stand, as at a vertex without ties.
  const bool is_square = count(whole) == model_.columns;
  if (is_square && try_to_factorize(whole)) return;
  if (is_square && !model_.plan.packs_rows && try_to_factorize(independent_rows(model_, whole)))
    return;
  factorize(rows);
}

bool DenseBasis::try_to_factorize(const std::vector<Index>& rows) {
  constexpr double kLeastReciprocalCondition = 1e-9;
  try {
    factorize(rows);
  } catch (const PrecisionFailure&) {
    return false;
  }
  return inverse_.reciprocal_condition() > kLeastReciprocalCondition;
}

void DenseBasis::fix_column(Index position, Index row) {
  rows_[position] = row;
  unit_reciprocal_[position] = Real{1} / model_.design.sparse.values[model_.begin(row)];
}

void DenseBasis::factorize(const std::vector<Index>& rows) {
  std::fill(place_of_column_.begin(), place_of_column_.end(), -1);
  const auto place = [this](Index column, Index position) {
    if (place_of_column_[column] >= 0)
      throw PrecisionFailure(Cause::kSingularBasis, "the basis is singular");
    column_at_[position] = column;
    place_of_column_[column] = position;
  };
  Index size = 0;
  for (const Index row : rows) {
    if (model_.unit_column(row) < 0) rows_[size++] = row;
  }
  Index position = size;
  for (const Index row : rows) {
    if (model_.unit_column(row) < 0) continue;
    place(model_.unit_column(row), position);
    fix_column(position++, row);
  }
  position = 0;
  for (Index column = 0; column < model_.columns; ++column) {
    if (place_of_column_[column] < 0) place(column, position++);
  }

  constexpr Index kFirstRoom = 64;
  const Index room = std::max(size, std::min(model_.columns, kFirstRoom));
  tracked_ = size;
  general_.reserve(room, room);
  for (position = 0; position < size; ++position) {
    Real* entries = general_.column(position);
    reader_.read(rows_[position], column_at_.data(), size,
                 [entries](Index k, Real value) { entries[k] = value; });
  }
  invert(size);
}

void DenseBasis::invert(Index size) {
  inverse_.invert(general_.corner(size, size).transpose());
  exchanges_ = 0;
}

void DenseBasis::solve_direction(Index position, Direction& out) {
  const Index size = inverse_.size();
  std::copy_n(column_at_.begin(), size, out.columns.begin());
  out.size = size;
  if (position < size) {
    inverse_.column(position, out.values.data());
  } else {
    const Real reciprocal = unit_reciprocal_[position];
    for (Index k = 0; k < size; ++k) scratch_[k] = -reciprocal * general_(position, k);
    zero_padding(scratch_.data(), size);
    inverse_.multiply(scratch_.data(), out.values.data());
    out.columns[size] = column_at_[position];
    out.values[size] = reciprocal;
    zero_padding(out.values.data(), ++out.size);
  }
  out.amplification = out.largest = largest_magnitude(out.values.head(padded(out.size)));
}

// Checks the direction against one general row, a different one each time.
bool DenseBasis::has_drifted(Index position, const Direction& direction) {
  const Index size = inverse_.size();
  if (size == 0 || exchanges_ == 0) return false;
  probe_ = probe_ + 1 < size ? probe_ + 1 : 0;
  Real error = Eigen::Map<Vector>(general_.column(probe_), size).dot(direction.values.head(size));
  if (position >= size) error += general_(position, probe_) * direction.values[size];
  if (position == probe_) error -= 1;
  return !(abs(error) <= kTolerance.drift * (1 + size / 16.0) * direction.largest);
}

void DenseBasis::solve_for_edge(Index position, Direction& out) {
  solve_direction(position, out);
  if (has_drifted(position, out)) {
    invert(inverse_.size());
    solve_direction(position, out);
  }
}

// Leaves the weighted sum of the general rows, over the fixed and tracked columns, in product_.
void DenseBasis::combine_general_rows(const Real* weights) {
  const Index size = inverse_.size();
  if (tracked_ - size <= model_.plan.row_cost)
    return general_.multiply(size, tracked_, size, weights, product_.data());
  // The sums in the other columns are written too, but never read.
  product_.head(tracked_).setZero();
  for (Index k = 0; k < size; ++k) {
    for_each_entry(model_, rows_[k], [&](Index column, Real value) {
      product_[place_of_column_[column]] += weights[k] * value;
    });
  }
}

void DenseBasis::solve_transposed_for(const Combination& combination, Expansion& out) {
  const Index size = inverse_.size();
  Real* combined = combined_.data();
  std::fill_n(combined, tracked_, Real{0});
  for (const auto& [row, factor] : combination) {
    if (row < model_.dense_rows) {
      reader_.read(
          row, column_at_.data(), tracked_,
          [combined, scale = factor](Index k, Real value) { combined[k] += scale * value; });
    } else {
      for_each_entry(model_, row, [&, scale = factor](Index column, Real value) {
        if (place_of_column_[column] < tracked_) {
          combined[place_of_column_[column]] += scale * value;
        }
      });
    }
  }

  Real* values = out.values.data();
  const Index column = combination.size() == 1 ? model_.unit_column(combination[0].row) : -1;
  if (column >= 0 && place_of_column_[column] < size) {
    inverse_.row(place_of_column_[column], values);
    out.values.head(size) *= combined[place_of_column_[column]];
  } else {
    std::copy_n(combined, size, scratch_.data());
    zero_padding(scratch_.data(), size);
    inverse_.multiply_transposed(scratch_.data(), values);
  }
  if (tracked_ > size) combine_general_rows(values);
  for (Index position = size; position < tracked_; ++position) {
    values[position] = (combined[position] - product_[position]) * unit_reciprocal_[position];
  }
  out.leading = tracked_;
}

void DenseBasis::swap_columns(Index first, Index second) {
  std::swap(column_at_[first], column_at_[second]);
  place_of_column_[column_at_[first]] = first;
  place_of_column_[column_at_[second]] = second;
  if (first == second || std::max(first, second) >= tracked_) return;
  std::swap(combined_[first], combined_[second]);
  for (Index k = 0; k < inverse_.size(); ++k) std::swap(general_(first, k), general_(second, k));
}

void DenseBasis::swap_positions(Index first, Index second) {
  swap_columns(first, second);
  std::swap(rows_[first], rows_[second]);
  std::swap(unit_reciprocal_[first], unit_reciprocal_[second]);
}

// A leaving unit row first joins the kernel, and an entering one is taken out of it afterwards,
// so that every exchange is the same rank-one update.
Index DenseBasis::exchange(Index position, Index entering, const Direction& direction,
                           const Expansion& expansion) {
  const Index old_size = inverse_.size();
  const Real pivot = expansion.values[position];
  if (position >= old_size) {
    swap_positions(position, old_size);
    position = old_size;
    general_.reserve(tracked_, old_size + 1);
  }
  inverse_.replace_row(position, direction.values.data(), expansion.values.data(), pivot);
  ++exchanges_;

  const Index column = model_.unit_column(entering);
  if (column < 0) {
    rows_[position] = entering;
    std::copy_n(combined_.data(), tracked_, general_.column(position));
    return position;
  }
  const Index last = inverse_.size() - 1;
  const Index place = place_of_column_[column];
  inverse_.shrink(place, position);
  if (position != last) std::copy_n(general_.column(last), tracked_, general_.column(position));
  rows_[position] = rows_[last];
  swap_columns(place, last);
  fix_column(last, entering);
  return last;
}

// Fixed columns are mostly at zero, and then the packed rows are all that is needed.
void DenseBasis::measure_general_rows(const Vector& theta, Vector& residuals) {
  const Index size = inverse_.size();
  const auto is_zero = [&theta](Index column) { return theta[column] == 0; };
  if (!std::all_of(column_at_.begin() + size, column_at_.end(), is_zero)) {
    FactoredBasis::measure_general_rows(theta, residuals);
    return;
  }
  for (Index k = 0; k < size; ++k) scratch_[k] = theta[column_at_[k]];
  zero_padding(scratch_.data(), size);
  general_.multiply_transposed(size, size, scratch_.data(), residuals.data());
  for (Index k = 0; k < size; ++k) residuals[k] = model_.target[rows_[k]] - residuals[k];
}

void DenseBasis::solve(Vector& vector) {
  const Index size = inverse_.size();
  std::copy_n(vector.data(), size, scratch_.data());
  zero_padding(scratch_.data(), size);
  Vector solution = Vector::Zero(model_.columns);
  bool fixed_columns_move = false;
  for (Index position = size; position < model_.columns; ++position) {
    solution[column_at_[position]] = vector[position] * unit_reciprocal_[position];
    fixed_columns_move |= vector[position] != 0;
  }
  for (Index k = 0; fixed_columns_move && k < size; ++k) {
    scratch_[k] -= dot(model_, rows_[k], solution);
  }
  inverse_.multiply(scratch_.data(), product_.data());
  for (Index k = 0; k < size; ++k) solution[column_at_[k]] = product_[k];
  vector.swap(solution);
}

Vector DenseBasis::multipliers(const Vector& gradient, const RowMultiplier& /*nonbasic*/) {
  Vector solution = -gradient;
  if (largest_magnitude(gradient) > 0) solve_transposed(solution);
  return solution;
}

// Only the kernel's part can be inaccurate, so that alone is refined.
void DenseBasis::solve_transposed(Vector& vector) {
  const Index size = inverse_.size();
  for (Index k = 0; k < size; ++k) scratch_[k] = vector[column_at_[k]];
  zero_padding(scratch_.data(), size);
  inverse_.multiply_transposed(scratch_.data(), product_.data());
  general_.multiply(0, size, size, product_.data(), combined_.data());
  scratch_.head(size) -= combined_.head(size);
  inverse_.multiply_transposed(scratch_.data(), combined_.data());
  product_.head(size) += combined_.head(size);
  for (Index k = 0; size < model_.columns && k < size; ++k) {
    add_row(model_, rows_[k], -product_[k], vector);
  }
  for (Index position = size; position < model_.columns; ++position) {
    product_[position] = vector[column_at_[position]] * unit_reciprocal_[position];
  }
  vector = product_.head(model_.columns);
}

void DenseBasis::track(const std::vector<Index>& positions, Swaps& swaps) {
  const Index size = inverse_.size();
  const Index wanted_end = size + count(positions);
  wanted_.assign(model_.columns, 0);
  for (const Index position : positions) wanted_[position] = 1;

  swaps.clear();
  fresh_places_.clear();
  fresh_columns_.clear();
  Index donor = wanted_end;
  for (Index position = size; position < wanted_end; ++position) {
    bool is_fresh = position >= tracked_;
    if (wanted_[position] == 0) {
      while (wanted_[donor] == 0) ++donor;
      is_fresh |= donor >= tracked_;
      swap_positions(position, donor);
      swaps.emplace_back(position, donor++);
    }
    if (is_fresh) {
      fresh_places_.push_back(position);
      fresh_columns_.push_back(column_at_[position]);
    }
  }
  tracked_ = wanted_end;
  general_.reserve(tracked_, size);
  for (Index position = 0; position < size; ++position) {
    Real* entries = general_.column(position);
    reader_.read(rows_[position], fresh_columns_.data(), count(fresh_columns_),
                 [&](Index k, Real value) { entries[fresh_places_[k]] = value; });
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
