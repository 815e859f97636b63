#include "lp/window/tableau.hpp"

#include <algorithm>
#include <utility>

#include "base/precision_failure.hpp"

namespace quantilepath::detail::standard {
namespace {

constexpr Index kLargestCorner = 160;  // the size of I and J
constexpr Index kStrip = 256;          // rows or columns that are multiplied at once

using VectorMap = Eigen::Map<Vector>;

Index find_index(const std::vector<Index>& list, Index wanted) {
  return static_cast<Index>(std::find(list.begin(), list.end(), wanted) - list.begin());
}

// Removes entry `at` from a list and from the panel whose columns go with it.
void remove_entry(std::vector<Index>& list, Panel& panel, Index at) {
  const Index last = count(list) - 1;
  if (at != last) std::copy_n(panel.column(last), panel.stride(), panel.column(at));
  list[at] = list[last];
  list.pop_back();
}

// Removes the variables that are not wanted by moving the last ones into their places. Returns the
// moves, each as (from, to).
std::vector<std::pair<Index, Index>> compact(Tableau::Variables& variables,
                                             const std::vector<char>& is_wanted) {
  std::vector<std::pair<Index, Index>> moves;
  for (Index at = 0; at < count(variables); ++at) {
    if (is_wanted[variables[at]] != 0) continue;
    while (count(variables) > at && is_wanted[variables.back()] == 0) variables.pop_back();
    if (count(variables) == at) break;
    moves.emplace_back(count(variables) - 1, at);
    variables[at] = variables.back();
    variables.pop_back();
  }
  return moves;
}

}  // namespace

Tableau::Tableau(Index variables, Monitor& monitor)
    : monitor_(monitor),
      place_(variables, kAbsent),
      corner_inverse_(monitor),
      left_values_(Vector::Zero(padded(kLargestCorner + 1))),
      entered_weights_(left_values_),
      corner_scratch_(left_values_) {}

// There is room for the rows that exchanges may add before T is next brought up to date.
void Tableau::assign_places() {
  first_row_ = kFirstColumn + padded(columns());
  for (Index column = 0; column < columns(); ++column)
    place_[column_variables_[column]] = kFirstColumn + column;
  for (Index row = 0; row < rows(); ++row) place_[row_variables_[row]] = first_row_ + row;
  const Index room = padded(rows() + kLargestCorner);
  base_.reserve(room, columns());
  entered_rows_.reserve(columns(), kLargestCorner);
  left_columns_.reserve(room, kLargestCorner);
  for (Vector* vector : {&values_, &weights_, &base_row_, &scratch_})
    vector->setZero(first_row_ + room);
}

void Tableau::invert(const Matrix& kernel, const Variables& inputs, const Variables& outputs) {
  std::fill(place_.begin(), place_.end(), kAbsent);
  column_variables_ = inputs;
  row_variables_ = outputs;
  assign_places();
  entered_.clear();
  left_.clear();
  bring_up_to_date();
  DenseInverse inverse(monitor_);
  inverse.invert(kernel);
  for (Index column = 0; column < columns(); ++column) inverse.column(column, base_.column(column));
}

// The inputs J of T take the values that hold its outputs I where they are wanted.
void Tableau::solve(const std::vector<Entry>& inputs) {
  const Index waiting = count(left_);
  VectorMap direct(scratch_.data(), rows());
  direct.setZero();
  corner_scratch_.setZero();
  for (const auto& [variable, value] : inputs) {
    if (is_row(variable)) {
      corner_scratch_[find_index(entered_, row_of(variable))] = value;
    } else {
      direct += VectorMap(base_.column(column_of(variable)), rows()) * value;
    }
  }
  for (Index k = 0; k < waiting; ++k) corner_scratch_[k] -= direct[entered_[k]];
  if (waiting > 0) corner_inverse_.multiply(corner_scratch_.data(), left_values_.data());

  left_columns_.multiply(0, rows(), waiting, left_values_.data(), &values_[first_row_]);
  values_.segment(first_row_, rows()) += direct;
  for (Index k = 0; k < waiting; ++k) values_[kFirstColumn + left_[k]] = left_values_[k];
}

// Sets `base_row_`.
void Tableau::expand_in_base(const std::vector<Entry>& sum) {
  constexpr Index kEntriesPerLine = 8;  // a row of T costs as much to read as this many
  const auto base = base_.corner(rows(), columns());
  const bool is_dense = count(sum) * kEntriesPerLine > rows();
  if (is_dense) {
    scratch_.setZero();
    for (const auto& [variable, value] : sum) {
      if (is_row(variable)) scratch_[row_of(variable)] += value;
    }
    monitor_.split(columns(), kStrip, [&](Index first, Index width) {
      base_row_.segment(first, width).noalias() =
          base.middleCols(first, width).transpose() * scratch_.head(rows());
    });
  } else {
    base_row_.head(columns()).setZero();
  }
  for (const auto& [variable, value] : sum) {
    if (!is_row(variable)) {
      base_row_[column_of(variable)] += value;
    } else if (!is_dense) {
      base_row_.head(columns()) += base.row(row_of(variable)) * value;
    }
  }
}

// The outputs I of T take the weights that cancel those of its inputs J.
void Tableau::expand(const std::vector<Entry>& sum) {
  expand_in_base(sum);
  const Index waiting = count(left_);
  corner_scratch_.setZero();
  for (Index k = 0; k < waiting; ++k) corner_scratch_[k] = base_row_[left_[k]];
  if (waiting > 0)
    corner_inverse_.multiply_transposed(corner_scratch_.data(), entered_weights_.data());
  entered_rows_.multiply(0, columns(), waiting, entered_weights_.data(), scratch_.data());
  weights_.segment(kFirstColumn, columns()) = base_row_.head(columns()) - scratch_.head(columns());
  for (Index k = 0; k < waiting; ++k) weights_[first_row_ + entered_[k]] = entered_weights_[k];
}

void Tableau::append_expanded_row(Index variable) {
  const Index row = rows();
  row_variables_.push_back(variable);
  place_[variable] = first_row_ + row;
  for (Index column = 0; column < columns(); ++column) base_(row, column) = base_row_[column];
  for (Index k = 0; k < count(left_); ++k) left_columns_(row, k) = base_row_[left_[k]];
}

// A leaving input of T first joins J, and an entering one is taken out of J afterwards, so that
// every exchange replaces one row of T[I, J].
void Tableau::exchange(Index leaving, Index entering) {
  if (!holds(entering)) append_expanded_row(entering);
  const bool is_input = is_row(entering) ? find_index(entered_, row_of(entering)) < count(entered_)
                                         : find_index(left_, column_of(entering)) == count(left_);
  if (is_input) throw PrecisionFailure(Cause::kSingularBasis, "the basis is singular");
  Index slot = count(left_);
  if (is_row(leaving)) {
    slot = find_index(entered_, row_of(leaving));
  } else {
    left_values_[slot] = 1;
    std::copy_n(base_.column(column_of(leaving)), rows(), left_columns_.column(slot));
    left_.push_back(column_of(leaving));
    entered_.push_back(-1);
  }
  zero_padding(left_values_.data(), count(left_));
  corner_inverse_.replace_row(slot, left_values_.data(), entered_weights_.data(), weight(leaving));
  if (is_row(entering)) {
    entered_[slot] = row_of(entering);
    std::copy_n(base_row_.data(), columns(), entered_rows_.column(slot));
  } else {
    const Index returning = find_index(left_, column_of(entering));
    corner_inverse_.shrink(returning, slot);
    remove_entry(left_, left_columns_, returning);
    remove_entry(entered_, entered_rows_, slot);
  }

  // A pivot reads (rows + columns) entries for each waiting exchange, and the update multiplies
  // rows * columns. This interval balances the two.
  constexpr double kInterval = 0.25;
  const double balance = 1.0 * rows() * columns() / (rows() + columns());
  const bool is_full = count(left_) == kLargestCorner || first_row_ + rows() == values_.size();
  if (++exchanges_ > kInterval * balance || is_full) bring_up_to_date();
}

void Tableau::exchange_all(const Variables& inputs) {
  std::vector<char> stays(columns());
  entered_.clear();
  left_.clear();
  for (const Index variable : inputs) {
    if (is_row(variable)) {
      entered_.push_back(row_of(variable));
    } else {
      stays[column_of(variable)] = 1;
    }
  }
  for (Index column = 0; column < columns(); ++column) {
    if (stays[column] == 0) left_.push_back(column);
  }
  entered_rows_.reserve(columns(), count(entered_));
  left_columns_.reserve(rows(), count(left_));
  for (Index k = 0; k < count(left_); ++k) {
    std::copy_n(base_.column(left_[k]), rows(), left_columns_.column(k));
  }
  for (Index column = 0; column < columns(); ++column) {
    for (Index k = 0; k < count(left_); ++k) entered_rows_(column, k) = base_(entered_[k], column);
  }
  bring_up_to_date();
}

// With M the inverse of T[I, J], the rows I become -M T[I, :], the columns J become T[:, J] M,
// their crossing becomes M, and T[:, J] M T[I, :] is taken from the rest. M is computed anew, so
// the rounding errors of the bases in between do not last.
void Tableau::bring_up_to_date() {
  const Index waiting = count(left_);
  if (waiting > 0) {
    Matrix corner(waiting, waiting);
    for (Index k = 0; k < waiting; ++k) {
      for (Index at = 0; at < waiting; ++at) corner(at, k) = left_columns_(entered_[at], k);
    }
    corner_inverse_.invert(corner);
    Panel inverse;
    inverse.reserve(waiting, waiting);
    for (Index k = 0; k < waiting; ++k) corner_inverse_.column(k, inverse.column(k));
    monitor_.split(columns(), kStrip, [&](Index first, Index width) {
      Matrix solved = inverse.corner(waiting, waiting) *
                      entered_rows_.corner(columns(), waiting).middleRows(first, width).transpose();
      for (Index k = 0; k < waiting; ++k) {
        if (left_[k] < first || left_[k] >= first + width) continue;
        solved.col(left_[k] - first) = -VectorMap(inverse.column(k), waiting);
        std::fill_n(base_.column(left_[k]), rows(), 0.0);
      }
      auto strip = base_.corner(rows(), columns()).middleCols(first, width);
      strip.noalias() -= left_columns_.corner(rows(), waiting) * solved;
      for (Index column = 0; column < width; ++column) {
        for (Index k = 0; k < waiting; ++k) strip(entered_[k], column) = -solved(k, column);
      }
    });
    for (Index k = 0; k < waiting; ++k)
      std::swap(row_variables_[entered_[k]], column_variables_[left_[k]]);
  }
  entered_.clear();
  left_.clear();
  corner_inverse_.invert(Matrix());
  exchanges_ = 0;
  assign_places();
}

void Tableau::keep(const std::vector<char>& is_wanted) {
  bring_up_to_date();
  for (const Variables* variables : {&row_variables_, &column_variables_}) {
    for (const Index variable : *variables) place_[variable] = kAbsent;
  }
  for (const auto& [from, to] : compact(column_variables_, is_wanted))
    std::copy_n(base_.column(from), rows(), base_.column(to));
  const auto moves = compact(row_variables_, is_wanted);
  monitor_.split(columns(), kStrip, [&](Index first, Index width) {
    for (Index column = first; column < first + width; ++column) {
      double* entries = base_.column(column);
      for (const auto& [from, to] : moves) entries[to] = entries[from];
    }
  });
  assign_places();
}

// Returns how many of the variables are rows of T. Each kind stays in order, so that the data are
// read from left to right.
Index Tableau::put_rows_first(Variables& variables) const {
  const auto of_row = [this](Index variable) { return is_row(variable); };
  Variables ordered;
  std::copy_if(variables.begin(), variables.end(), std::back_inserter(ordered), of_row);
  const Index found = count(ordered);
  std::remove_copy_if(variables.begin(), variables.end(), std::back_inserter(ordered), of_row);
  variables.swap(ordered);
  return found;
}

void Tableau::add_outputs(const Variables& added, Variables terms, const Factors& factors) {
  bring_up_to_date();
  const Index held = rows();
  base_.reserve(held + count(added) + kLargestCorner, columns());
  auto fresh = base_.corner(held + count(added), columns()).bottomRows(count(added));
  const Index through = put_rows_first(terms);
  const Matrix entries = factors(added, terms);
  monitor_.split(columns(), kStrip, [&](Index first, Index width) {
    Matrix strip(through, width);
    for (Index column = 0; column < width; ++column) {
      const double* values = base_.column(first + column);
      for (Index k = 0; k < through; ++k) strip(k, column) = values[row_of(terms[k])];
    }
    fresh.middleCols(first, width).noalias() = entries.topRows(through).transpose() * strip;
    for (Index k = through; k < count(terms); ++k) {
      const Index column = column_of(terms[k]);
      if (column >= first && column < first + width) fresh.col(column) += entries.row(k);
    }
  });
  row_variables_.insert(row_variables_.end(), added.begin(), added.end());
  assign_places();
}

// A sum that is an input keeps its value, so the outputs must make up for its new term.
void Tableau::add_inputs(const Variables& added, Variables sums, const Factors& factors) {
  bring_up_to_date();
  const Index held = columns();
  base_.reserve(rows(), held + count(added));
  auto fresh = base_.corner(rows(), held + count(added)).rightCols(count(added));
  const Index outputs = put_rows_first(sums);
  const Index inputs = count(sums) - outputs;
  const Matrix entries = factors(sums, added);
  monitor_.split(rows(), kStrip, [&](Index first, Index height) {
    Matrix strip(height, inputs);
    for (Index k = 0; k < inputs; ++k)
      strip.col(k) = VectorMap(base_.column(column_of(sums[outputs + k])) + first, height);
    fresh.middleRows(first, height).noalias() = -strip * entries.rightCols(inputs).transpose();
    for (Index k = 0; k < outputs; ++k) {
      const Index row = row_of(sums[k]);
      if (row >= first && row < first + height) fresh.row(row) += entries.col(k);
    }
  });
  column_variables_.insert(column_variables_.end(), added.begin(), added.end());
  assign_places();
}

}  // namespace quantilepath::detail::standard
