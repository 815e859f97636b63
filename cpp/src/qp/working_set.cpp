#include "qp/working_set.hpp"

#include <algorithm>

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// One round of refinement makes up for growth in the sparse factors.
template <bool kTransposed>
void WorkingSet::solve(Vector& vector) {
  if (is_diagonal()) {
    vector.array() /= diagonal_.array();
    return;
  }
  Vector error = vector;
  kTransposed ? basis_->solve_transposed(vector) : basis_->solve(vector);
  for (Index at = 0; at < model_.columns; ++at) {
    if constexpr (kTransposed) {
      add_row(model_, rows_[at], -vector[at], error);
    } else {
      error[at] -= dot(model_, rows_[at], vector);
    }
  }
  kTransposed ? basis_->solve_transposed(error) : basis_->solve(error);
  vector += error;
}

WorkingSet::WorkingSet(const Model& model, const std::vector<Index>& candidates)
    : model_(model), position_(model.rows - model.first_penalty) {
  for (Index row = model.first_penalty; row < model.first_artificial; ++row) {
    if (model.entries(row) <= 1) continue;
    basis_ = std::make_unique<SparseBasis>(model);
    basis_->crash(candidates);
    adopt_rows();
    return;
  }
  diagonal_.setOnes(model.columns);
  for (Index column = 0; column < model.columns; ++column) {
    rows_.push_back(model.first_artificial + column);
    position_[rows_.back() - model.first_penalty] = column;
  }
  for (const Index row : candidates) {
    if (model.unit_column(row) >= 0) exchange(rows_[model.unit_column(row)], row);
  }
}

void WorkingSet::spread_artificials() {
  constexpr int kSweeps = 2;
  constexpr double kLargestEntry = 2;
  for (int sweep = 0; sweep < kSweeps && !is_diagonal(); ++sweep) {
    for (const Index row : std::vector<Index>(rows_)) {
      Index column = 0;
      if (model_.is_artificial(row) &&
          direction(row).cwiseAbs().maxCoeff(&column) > kLargestEntry) {
        exchange(row, model_.first_artificial + column);
        factorize();
      }
    }
  }
}

void WorkingSet::mark(std::vector<Status>& status) const {
  for (const Index row : rows_) status[row] = kBasic;
}

void WorkingSet::adopt_rows() {
  rows_ = basis_->rows();
  for (Index at = 0; at < count(rows_); ++at) position_[rows_[at] - model_.first_penalty] = at;
}

void WorkingSet::exchange(Index leaving, Index entering) {
  const Index at = position(leaving);
  if (is_diagonal()) {
    rows_[at] = entering;
    position_[entering - model_.first_penalty] = at;
    diagonal_[at] = sparse_entry(model_, model_.begin(entering));
    return;
  }
  Direction edge(model_.columns);
  Expansion expansion(model_.columns);
  basis_->solve_for_edge(at, edge);
  basis_->solve_transposed_for({{entering, 1}}, expansion);
  basis_->exchange(at, entering, edge, expansion);
  adopt_rows();
  if (++exchanges_ % basis_->exchanges_per_factorization() == 0) factorize();
}

void WorkingSet::factorize() {
  std::sort(rows_.begin(), rows_.end());
  basis_->factorize(rows_);
  adopt_rows();
}

Vector WorkingSet::extend(const Vector& coordinates) {
  Vector vector = Vector::Zero(model_.columns);
  for (Index k = 0; k < dimension(); ++k) {
    vector[position(model_.first_artificial + free_[k])] = coordinates[k];
  }
  if (!is_diagonal()) solve<false>(vector);
  return vector;
}

Vector WorkingSet::direction(Index row) {
  Vector vector = Vector::Unit(model_.columns, position(row));
  solve<false>(vector);
  return vector;
}

Vector WorkingSet::likely_error(const Vector& direction) {
  const RowSizes sizes(model_, direction);
  Random random;
  Vector error = Vector::Zero(model_.columns);
  for (Index at = 0; at < model_.columns; ++at) {
    if (model_.is_artificial(rows_[at])) continue;
    error[at] = kSquaresTie * sizes.of_product(rows_[at]) * (random.uniform() - 0.5);
  }
  basis_->solve(error);
  return error;
}

void WorkingSet::settle(Vector& theta, double target_factor) {
  Vector correction = Vector::Zero(model_.columns);
  for (Index at = 0; at < model_.columns; ++at) {
    const Index row = rows_[at];
    if (model_.is_artificial(row)) continue;
    correction[at] = target_factor * model_.target[row] - dot(model_, row, theta);
  }
  solve<false>(correction);
  theta += correction;
  for (const Index row : rows_) {
    if (!model_.is_artificial(row)) meet_unit_row(model_, row, target_factor, theta);
  }
}

Vector WorkingSet::solve_transposed_for(Vector vector) {
  solve<true>(vector);
  return vector;
}

Vector WorkingSet::reduce(const Vector& gradient) {
  const Vector expansion = solve_transposed_for(gradient);
  Vector slopes(dimension());
  for (Index k = 0; k < dimension(); ++k) {
    slopes[k] = expansion[position(model_.first_artificial + free_[k])];
  }
  return slopes;
}

Vector WorkingSet::reduce_row(Index row) {
  Vector entries = Vector::Zero(model_.columns);
  add_row(model_, row, 1, entries);
  return reduce(entries);
}

void WorkingSet::release(Index row, Index column) {
  last_artificial_ = model_.first_artificial + column;
  if (!model_.is_artificial(row)) exchange(row, last_artificial_);
  free_.push_back(column);
}

void WorkingSet::bind(Index row, Index coordinate) {
  last_artificial_ = model_.first_artificial + free_[coordinate];
  exchange(last_artificial_, row);
  free_[coordinate] = free_.back();
  free_.pop_back();
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
