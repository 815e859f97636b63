#include "lp/window/tableau_basis.hpp"

#include <algorithm>
#include <numeric>

#include "base/precision_failure.hpp"

namespace quantilepath::detail::standard {

TableauBasis::TableauBasis(const Model& model, Monitor& monitor)
    : FactoredBasis(model),
      monitor_(monitor),
      reader_(model),
      tableau_(model.columns + model.first_artificial, monitor),
      variable_at_(model.columns),
      reciprocal_(model.columns) {}

Index TableauBasis::variable_of(Index row) const {
  const Index column = model_.unit_column(row);
  return column >= 0 ? column : model_.columns + row;
}

void TableauBasis::place(Index position, Index row) {
  rows_[position] = row;
  variable_at_[position] = variable_of(row);
  reciprocal_[position] =
      model_.unit_column(row) < 0 ? 1 : 1 / model_.design.sparse.values[model_.begin(row)];
}

void TableauBasis::swap_positions(Index first, Index second) {
  std::swap(rows_[first], rows_[second]);
  std::swap(variable_at_[first], variable_at_[second]);
  std::swap(reciprocal_[first], reciprocal_[second]);
}

// The general rows come first, then the unit rows whose columns the tableau holds, then the others.
void TableauBasis::arrange(const std::vector<Index>& rows) {
  std::vector<char> is_fixed(model_.columns);
  Index position = 0;
  for (const Index row : rows) {
    const Index column = model_.unit_column(row);
    if (column < 0) {
      place(position++, row);
    } else if (std::exchange(is_fixed[column], 1) != 0) {
      throw PrecisionFailure(Cause::kSingularBasis, "the basis is singular");
    }
  }
  for (const bool is_held : {true, false}) {
    tracked_ = position;
    for (const Index row : rows) {
      const Index column = model_.unit_column(row);
      if (column >= 0 && tableau_.holds(column) == is_held) place(position++, row);
    }
  }
  free_columns_.clear();
  for (Index column = 0; column < model_.columns; ++column) {
    if (is_fixed[column] == 0) free_columns_.push_back(column);
  }
}

// A basis near the present one is reached by exchanges.
void TableauBasis::factorize(const std::vector<Index>& rows) {
  arrange(rows);
  const auto inputs = variable_at_.begin();
  const auto is_missing = [this](Index variable) { return !tableau_.holds(variable); };
  Variables missing_rows;
  Variables missing_columns;
  std::copy_if(inputs, inputs + first_optional(), std::back_inserter(missing_rows), is_missing);
  std::copy_if(free_columns_.begin(), free_columns_.end(), std::back_inserter(missing_columns),
               is_missing);
  if (count(missing_rows) + count(missing_columns) >= first_optional()) return invert();
  hold_columns(missing_columns);
  hold_rows(missing_rows);
  tableau_.exchange_all({inputs, inputs + tracked_});
}

// Computes the tableau from the data, for the same tracked rows and columns.
void TableauBasis::invert() {
  const auto inputs = variable_at_.begin();
  const Variables general(inputs, inputs + first_optional());
  Variables nonbasic = held_rows();
  tableau_.invert(entries(general, free_columns_).transpose(), general, free_columns_);
  hold_columns({inputs + first_optional(), inputs + tracked_});
  const auto is_held = [this](Index variable) { return tableau_.holds(variable); };
  nonbasic.erase(std::remove_if(nonbasic.begin(), nonbasic.end(), is_held), nonbasic.end());
  hold_rows(nonbasic);
}

Tableau::Variables TableauBasis::held_rows() const {
  Variables held;
  for (Index row = 0; row < model_.first_artificial; ++row) {
    if (tracks_row(row)) held.push_back(model_.columns + row);
  }
  return held;
}

Tableau::Variables TableauBasis::held_columns() const {
  Variables held;
  for (Index column = 0; column < model_.columns; ++column) {
    if (tableau_.holds(column)) held.push_back(column);
  }
  return held;
}

// Entry (j, k) is that of rows[k] in columns[j], so that each row is written in order.
Matrix TableauBasis::entries(const Variables& rows, const Variables& columns) {
  Matrix block(count(columns), count(rows));
  constexpr Index kBatch = 256;
  monitor_.split(count(rows), kBatch, [&](Index first, Index size) {
    RowReader reader(model_);
    for (Index k = first; k < first + size; ++k) {
      reader.read(rows[k] - model_.columns, columns.data(), count(columns),
                  [out = block.col(k).data()](Index at, double value) { out[at] = value; });
    }
  });
  return block;
}

Tableau::Factors TableauBasis::factors() {
  return [this](const Variables& rows, const Variables& columns) { return entries(rows, columns); };
}

void TableauBasis::hold_rows(const Variables& added) {
  if (!added.empty()) tableau_.add_outputs(added, held_columns(), factors());
}

void TableauBasis::hold_columns(const Variables& added) {
  if (!added.empty()) tableau_.add_inputs(added, held_rows(), factors());
}

void TableauBasis::track(const std::vector<Index>& positions, Swaps& swaps) {
  std::vector<char> is_wanted(model_.columns + model_.first_artificial, 1);
  for (Index position = first_optional(); position < model_.columns; ++position)
    is_wanted[variable_at_[position]] = 0;
  Variables added;
  for (const Index position : positions) {
    is_wanted[variable_at_[position]] = 1;
    if (position >= tracked_) added.push_back(variable_at_[position]);
  }
  tableau_.keep(is_wanted);
  std::sort(added.begin(), added.end());
  // In this order, the pivots read theta and the slacks from left to right.
  std::sort(free_columns_.begin(), free_columns_.end());
  hold_columns(added);

  swaps.clear();
  tracked_ = first_optional() + count(positions);
  for (Index position = first_optional(), donor = tracked_; position < tracked_; ++position) {
    if (is_wanted[variable_at_[position]] != 0) continue;
    while (is_wanted[variable_at_[donor]] == 0) ++donor;
    swap_positions(position, donor);
    swaps.emplace_back(position, donor++);
  }
}

void TableauBasis::track_rows(const std::vector<Index>& rows) {
  std::vector<char> is_wanted(model_.columns + model_.first_artificial);
  std::fill_n(is_wanted.begin(), model_.columns, 1);
  for (const Index variable : variable_at_) is_wanted[variable] = 1;
  Variables added;
  for (const Index row : rows) {
    is_wanted[model_.columns + row] = 1;
    if (!tracks_row(row)) added.push_back(model_.columns + row);
  }
  tableau_.keep(is_wanted);
  hold_rows(added);
}

void TableauBasis::solve_direction(Index position, Direction& out) {
  entries_.assign(1, {variable_at_[position], 1});
  tableau_.solve(entries_);
  const double scale = edge_scale_ = reciprocal_[position];
  out.size = first_optional();
  std::copy(free_columns_.begin(), free_columns_.end(), out.columns.begin());
  for (Index k = 0; k < first_optional(); ++k)
    out.values[k] = tableau_.value(free_columns_[k]) * scale;
  if (position >= first_optional()) {
    out.columns[out.size] = variable_at_[position];
    out.values[out.size++] = scale;
  }
  zero_padding(out.values.data(), out.size);
  out.amplification = out.largest = largest_magnitude(out.values.head(padded(out.size)));
}

// Now and then this checks the direction against one general row of the data.
bool TableauBasis::has_drifted(Index position, const Direction& direction) {
  constexpr Offset kEdgesPerProbe = 16;
  if (++edges_ % kEdgesPerProbe != 0 || first_optional() == 0) return false;
  const auto probe = static_cast<Index>(edges_ / kEdgesPerProbe % first_optional());
  double error = position == probe ? -1 : 0;
  reader_.read(rows_[probe], direction.columns.data(), direction.size,
               [&](Index k, double value) { error += value * direction.values[k]; });
  // The steps of a window are short, so they bear more error than those of a fit.
  return !(std::abs(error) <= kTolerance.drift * (1 + direction.size) * direction.largest);
}

void TableauBasis::solve_for_edge(Index position, Direction& out) {
  solve_direction(position, out);
  if (has_drifted(position, out)) {
    invert();
    solve_direction(position, out);
  }
}

void TableauBasis::solve_transposed_for(const Combination& combination, Expansion& out) {
  entries_.clear();
  for (const auto& [row, factor] : combination) {
    if (model_.unit_column(row) < 0 && tracks_row(row)) {
      entries_.push_back({variable_of(row), factor});
      continue;
    }
    for_each_entry(model_, row, [this, scale = factor](Index column, double value) {
      if (tableau_.holds(column)) entries_.push_back({column, scale * value});
    });
  }
  // An exchange needs the expansion of the entering column itself, not of its unit row.
  const bool is_unit_row = combination.size() == 1 && model_.unit_column(combination[0].row) >= 0;
  const double scale = is_unit_row && !entries_.empty() ? std::exchange(entries_[0].value, 1) : 1;
  tableau_.expand(entries_);
  for (Index position = 0; position < tracked_; ++position)
    out.values[position] = tableau_.weight(variable_at_[position]) * reciprocal_[position] * scale;
  out.leading = tracked_;
}

Index TableauBasis::exchange(Index position, Index entering, const Direction& /*direction*/,
                             const Expansion& /*expansion*/) {
  const Index leaving = variable_at_[position];
  const Index variable = variable_of(entering);
  if (variable != leaving) tableau_.exchange(leaving, variable);

  // The boundary between the general rows and the unit rows moves by one if the kinds differ.
  const Index boundary = first_optional();
  if (leaving < model_.columns) free_columns_.push_back(leaving);
  if (variable < model_.columns) {
    *std::find(free_columns_.begin(), free_columns_.end(), variable) = free_columns_.back();
    free_columns_.pop_back();
  }
  const Index target =
      first_optional() == boundary ? position : std::min(boundary, first_optional());
  swap_positions(position, target);
  place(target, entering);
  return target;
}

void TableauBasis::move_onto(const std::vector<Index>& positions, Vector& theta) {
  entries_.clear();
  for (const Index position : positions) {
    const double residual = model_.target_of(rows_[position]) - dot(model_, rows_[position], theta);
    entries_.push_back({variable_at_[position], residual * reciprocal_[position]});
  }
  tableau_.solve(entries_);
  for (const Index column : free_columns_) theta[column] += tableau_.value(column);
  for (const Index position : positions) {
    if (position >= first_optional())
      theta[variable_at_[position]] = model_.target_of(rows_[position]) * reciprocal_[position];
  }
}

// Most of a wide theta is zero, so only the other columns are read.
void TableauBasis::measure_general_rows(const Vector& theta, Vector& residuals) {
  constexpr Index kBatch = 128;
  std::vector<Index> support;
  for (Index column = 0; column < model_.columns; ++column) {
    if (theta[column] != 0) support.push_back(column);
  }
  const Vector values = theta(support);
  monitor_.split(first_optional(), kBatch, [&](Index first, Index size) {
    RowReader reader(model_);
    Vector entries(values.size());
    for (Index position = first; position < first + size; ++position) {
      reader.read(rows_[position], support.data(), count(support),
                  [out = entries.data()](Index k, double value) { out[k] = value; });
      residuals[position] = model_.target[rows_[position]] - entries.dot(values);
    }
  });
}

void TableauBasis::solve(Vector& vector) {
  Vector solution = Vector::Zero(model_.columns);
  for (Index position = first_optional(); position < model_.columns; ++position)
    solution[variable_at_[position]] = vector[position] * reciprocal_[position];
  const bool fixed_columns_move = largest_magnitude(solution) > 0;
  entries_.clear();
  for (Index position = 0; position < first_optional(); ++position) {
    const double moved = fixed_columns_move ? dot(model_, rows_[position], solution) : 0;
    entries_.push_back({variable_at_[position], vector[position] - moved});
  }
  tableau_.solve(entries_);
  for (const Index column : free_columns_) solution[column] = tableau_.value(column);
  vector.swap(solution);
}

void TableauBasis::expand_free_columns(const Vector& vector) {
  entries_.clear();
  for (const Index column : free_columns_) entries_.push_back({column, vector[column]});
  tableau_.expand(entries_);
}

// The tableau refines the tracked multipliers without a second pass over the rows.
Vector TableauBasis::multipliers(const Vector& gradient, const RowMultiplier& /*nonbasic*/) {
  Vector rest = -gradient;
  Vector solution = subtract_expansion(rest);
  expand_free_columns(rest);
  for (Index position = 0; position < tracked_; ++position)
    solution[position] += tableau_.weight(variable_at_[position]) * reciprocal_[position];
  return solution;
}

void TableauBasis::solve_transposed(Vector& vector) { vector = subtract_expansion(vector); }

// Returns the expansion of a vector, and takes the general rows' part of it from the vector. What
// is left in the free columns is the error.
Vector TableauBasis::subtract_expansion(Vector& vector) {
  expand_free_columns(vector);
  Vector solution(model_.columns);
  for (Index position = 0; position < first_optional(); ++position)
    solution[position] = tableau_.weight(variable_at_[position]);
  // Each batch has a sum of its own, kept at the place of its first row.
  constexpr Index kBatch = 128;
  std::vector<Vector> sums(first_optional());
  monitor_.split(first_optional(), kBatch, [&](Index first, Index size) {
    sums[first].setZero(model_.columns);
    for (Index position = first; position < first + size; ++position)
      add_row(model_, rows_[position], solution[position], sums[first]);
  });
  for (const Vector& sum : sums) {
    if (sum.size() > 0) vector -= sum;
  }
  for (Index position = first_optional(); position < model_.columns; ++position)
    solution[position] = vector[variable_at_[position]] * reciprocal_[position];
  return solution;
}

}  // namespace quantilepath::detail::standard
