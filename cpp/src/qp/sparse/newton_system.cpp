#include "qp/sparse/newton_system.hpp"

#include <algorithm>
#include <utility>

#include "qp/sparse/series.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

// The observations, and the other rows but for the first few long ones.
std::vector<Index> short_rows_of(const Model& model) {
  constexpr Index kLongRow = 50;
  Index long_rows_left = 16;
  std::vector<Index> rows;
  for (Index row = 0; row < end_of_terms(model); ++row) {
    if (model.is_observation(row) || model.entries(row) < kLongRow || long_rows_left-- <= 0) {
      rows.push_back(row);
    }
  }
  return rows;
}

}  // namespace

NewtonSystem::NewtonSystem(const Model& model)
    : model_(model),
      short_rows_(short_rows_of(model)),
      entries_(model.begin(end_of_terms(model))),
      factors_(model.design.sparse, model.columns, short_rows_) {
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    if (!std::binary_search(short_rows_.begin(), short_rows_.end(), row))
      long_rows_.push_back({row, {}, {}, 0});
  }
  for (Offset at = 0; at < model.begin(end_of_terms(model)); ++at) {
    entries_[at] = sparse_entry(model, at);
  }
}

// A series is given more room, since its df is usually too large for a dense factor.
bool NewtonSystem::analyse() {
  const Offset products_per_entry = is_series(model_) ? 2000 : 100;
  const Offset values_per_entry = is_series(model_) ? 50 : 20;
  const Offset entries = model_.begin(end_of_terms(model_));
  return factors_.analyse(products_per_entry * entries, values_per_entry * entries);
}

void NewtonSystem::factorize(Vector stiffness, Monitor& monitor) {
  stiffness_ = std::move(stiffness);
  factors_.clear();
  for (const Index row : short_rows_) {
    const Real weight =
        model_.is_observation(row) ? model_.weight[row] : stiffness_[row - model_.first_penalty];
    if (weight > 0) factors_.add_row(row, entries_.data() + model_.begin(row), weight);
  }
  // This holds a coefficient that nothing else does where it is.
  for (Index column = 0; column < model_.columns; ++column) {
    factors_.add_diagonal(column, 1 / kGreatestStiffness);
  }
  factors_.factorize(kTolerance.drop / 10, monitor);
  const Vector no_misses = Vector::Zero(long_rows_.empty() ? 0 : count(stiffness_));
  for (Index at = 0; at < count(long_rows_); ++at) {
    auto& [row, solved, changes, divisor] = long_rows_[at];
    solved.setZero(model_.columns);
    add_row(model_, row, stiffness_[row - model_.first_penalty], solved);
    changes = solve_with(at, no_misses, solved);
    changes[at] = stiffness_[row - model_.first_penalty];
    divisor = 1 + dot(model_, row, solved);
  }
}

Vector NewtonSystem::solve_with(Index long_rows, const Vector& misses, Vector& vector) {
  factors_.solve_in_place(vector);
  Vector all_changes = Vector::Zero(count(long_rows_));
  for (Index at = 0; at < long_rows; ++at) {
    const auto& [row, solved, changes, divisor] = long_rows_[at];
    const Real amount = (misses[row - model_.first_penalty] - dot(model_, row, vector)) / divisor;
    vector += amount * solved;
    all_changes += amount * changes;
  }
  return all_changes;
}

Vector NewtonSystem::imbalance(const Vector& theta, const Vector& multipliers) const {
  Vector sum = Vector::Zero(model_.columns);
  for (Index row = 0; row < end_of_terms(model_); ++row) {
    const Real factor = model_.is_observation(row)
                            ? model_.weight[row] * residual_of(model_, row, theta)
                            : multipliers[row - model_.first_penalty];
    add_row(model_, row, factor, sum);
  }
  return sum;
}

Vector NewtonSystem::solve(Vector imbalance, Vector& misses) {
  for (const Index row : short_rows_) {
    const Index at = row - model_.first_penalty;
    if (at >= 0) add_row(model_, row, stiffness_[at] * misses[at], imbalance);
  }
  const Vector changes = solve_with(count(long_rows_), misses, imbalance);
  for (Index at = 0; at < count(misses); ++at) {
    misses[at] = stiffness_[at] * (misses[at] - dot(model_, model_.first_penalty + at, imbalance));
  }
  for (Index at = 0; at < count(long_rows_); ++at) {
    misses[long_rows_[at].row - model_.first_penalty] = changes[at];
  }
  return imbalance;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
